"""How training's time and memory grow with the data, and what a second process does.

    python scripts/benchmarks/scale.py

The data is synthetic: Zipf-distributed words whose tags follow from them. Needs a Unix, and for
the two ranks `pip install mpi4py mpich`.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from bilstm_theano.terminal import table

TRAIN = [sys.executable, "-m", "bilstm_theano", "train", "--epochs", "1", "--no-chars", "--quiet"]
BASE = {"tokens": 200_000, "length": 25, "vocabulary": 20_000}
SIZES = {
    "base": BASE,
    "10x corpus": BASE | {"tokens": 2_000_000},
    "10x sentence length": BASE | {"length": 250},
    "10x vocabulary": BASE | {"vocabulary": 200_000},
}


def write_corpus(path: Path, tokens: int, length: int, vocabulary: int) -> Path:
    rng = np.random.default_rng(0)
    ids = (vocabulary ** rng.random(tokens)).astype(int) - 1
    ids[: vocabulary * 9 // 10] = np.arange(vocabulary * 9 // 10)  # so that most words occur
    rng.shuffle(ids)
    lines = np.array([f"w{word} T{word % 20}\n" for word in range(vocabulary)], object)
    with path.open("w", encoding="utf-8") as file:
        for first in range(0, tokens, length):
            file.write("".join(lines[ids[first : first + length]]) + "\n")
    return path


def measure(title: str, tokens: int, commands: list[list[str]], folder: Path) -> list[str]:
    """Run the commands at once, and report on the slowest and the largest."""
    outs = [Path(tempfile.mkdtemp(dir=folder)) for _ in commands]
    started = [
        subprocess.Popen([*command, "--out", str(out)], stdout=subprocess.DEVNULL)
        for command, out in zip(commands, outs, strict=True)
    ]
    kilobytes = max(os.wait4(process.pid, 0)[2].ru_maxrss for process in started)
    seconds = max(json.loads((out / "history.jsonl").read_bytes())["train_seconds"] for out in outs)
    return [
        title,
        f"{tokens:,}",
        f"{seconds:.1f}",
        f"{tokens / seconds:,.0f}",
        f"{kilobytes / 1024:.0f}",
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        dev = write_corpus(folder / "dev.txt", 2000, 25, 1000)

        def command(size: dict[str, int], *options: str) -> list[str]:
            train = write_corpus(folder / "train.txt", **size)
            return [*TRAIN, "--train", str(train), "--dev", str(dev), *options]

        measure("to compile the kernels", 2000, [command(BASE | {"tokens": 20_000})], folder)
        rows = [
            measure(title, size["tokens"], [command(size)], folder) for title, size in SIZES.items()
        ]
        mpiexec = [str(Path(sys.executable).with_name("mpiexec")), "-n", "2"]
        for title, commands in {
            "base, one thread": [command(BASE, "--threads", "1")],
            "base, two runs at once": [command(BASE)] * 2,
            "base, batches of 128, one thread": [
                command(BASE, "--threads", "1", "--batch-size", "128")
            ],
            "base, batches of 128, two ranks": [mpiexec + command(BASE, "--batch-size", "128")],
        }.items():
            rows.append(measure(title, BASE["tokens"], commands, folder))
        # The corpus's memory does not depend on the network, so a small one saves time.
        large = BASE | {"tokens": 20_000_000}
        small_network = command(large, "--hidden", "16", "--embedding", "16", "--batch-size", "256")
        rows.append(measure("100x corpus, 16 units", large["tokens"], [small_network], folder))
    print(table(["data", "tokens", "epoch, s", "tokens/s", "peak MB"], rows))


if __name__ == "__main__":
    main()
