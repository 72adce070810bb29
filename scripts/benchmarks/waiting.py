"""How long a user waits for a command to begin, with no C compiler on the path."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

COMMAND = [sys.executable, "-m", "bilstm_theano"]
# `train`, cut short when its first update is done.
FIRST_STEP = """
import os, sys
from bilstm_theano.cli.main import main
from bilstm_theano.training.step import TrainingStep

step = TrainingStep.__call__
TrainingStep.__call__ = lambda *arguments: (step(*arguments), os._exit(0))
main(sys.argv[1:])
"""


def start_up_rows(data: str) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PATH": "", "BILSTM_THEANO_CACHE": f"{folder}/cache"}
        # Python's own bytecode is there from the start, as after `pip install`.
        environment |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{folder}/bytecode"}

        def seconds(command: list[str], repeats: int = 3) -> float:
            times = []
            for _ in range(repeats):
                started = time.perf_counter()
                subprocess.run(
                    command,
                    input=b"leave Taipei on Monday\n",
                    env=environment,
                    capture_output=True,
                    check=True,
                )
                times.append(time.perf_counter() - started)
            return min(times)

        train = ["train", "--train", f"{data}/atis/train", "--out", f"{folder}/run", "--overwrite"]
        first_step = [sys.executable, "-c", FIRST_STEP, *train]
        seconds([sys.executable, "-c", "import bilstm_theano as bt; bt.train"], 1)
        waits = {"first run ever, to its first step": seconds(first_step, 1)}
        waits["later runs, to the first step"] = seconds(first_step)
        seconds([*COMMAND, *train, "--epochs", "1"], 1)
        waits["predict, one line"] = seconds([*COMMAND, "predict", f"{folder}/run"])
        waits["debug, one line"] = seconds(
            [*COMMAND, "debug", f"{folder}/run", "--text", "to Taipei"]
        )
        waits["--help"] = seconds([*COMMAND, "train", "--help"])
    for title, wait in waits.items():
        yield [title, "", f"{1000 * wait:,.0f}", "", "", ""]
