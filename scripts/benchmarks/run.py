"""Time this project and its peers side by side, and print the ratios.

python -m venv peers && peers/bin/pip install torch jax onnx onnxruntime
python scripts/benchmarks/run.py --peers peers/bin/python --data ../shared/data
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from waiting import start_up_rows

from bilstm_theano.terminal import note, table

SHAPES = [(16, 50, 64), (32, 100, 128), (64, 300, 256)]  # B, n_in, n_h
LAYERS = [  # title, peers, cell, ragged, train
    ("BiLSTM, ragged / PyTorch", ["torch"], "lstm", True, True),
    ("BiLSTM, equal lengths / PyTorch", ["torch"], "lstm", False, True),
    ("BiGRU, ragged / PyTorch", ["torch"], "gru", True, True),
    ("BiLSTM, ragged / JAX, same cell", ["jax"], "lstm", True, True),
    ("BiLSTM forward, ragged / ONNX Runtime or PyTorch", ["onnx", "torch"], "lstm", True, False),
]
MODELS: list[tuple[str, str, dict[str, Any]]] = [
    ("tagger epoch, words and softmax", "train", {"work": "tagger"}),
    ("tagger epoch, CRF and characters", "train", {"work": "crf"}),
    ("classifier epoch, sentences", "train", {"work": "sentences"}),
    ("classifier epoch, long reviews", "train", {"work": "reviews"}),
    ("seq2seq epoch", "train", {"work": "seq2seq"}),
    ("beam search, 2,000 words", "beam_search", {}),
    ("predict, a file of 470,000 tokens", "predict_file", {"copies": 10}),
    ("predict, one sentence", "predict_sentence", {}),
]
# Without these, PyTorch spends half its time on page faults.
PEER_ENVIRONMENT = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**31)}
Row = list[str]


class Side:
    """A process that times what it is asked to, and sleeps while the other side runs."""

    def __init__(self, python: str, name: str, environment: dict[str, str]):
        self.process = subprocess.Popen(
            [python, str(Path(__file__).with_name("worker.py")), name],
            env=os.environ | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def seconds(self, function: str, **arguments: Any) -> float:
        assert self.process.stdin and self.process.stdout
        time.sleep(0.3)  # until the other side's threads have stopped spinning
        print(json.dumps([function, arguments]), file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())


def compared(title: str, ours: float, peer: float) -> Row:
    note(f"{title}: {peer / ours:.2f}x")
    return [title, f"{1000 * ours:,.2f}", f"{1000 * peer:,.2f}", f"{peer / ours:.2f}x"]


def layer_rows(ours: Side, peer: Side, rounds: int) -> Iterator[Row]:
    for title, peers, cell, ragged, train in LAYERS:
        ratios = []
        for batch, n_in, n_h in SHAPES:
            work = {
                "cell": cell,
                "batch": batch,
                "n_in": n_in,
                "n_h": n_h,
                "ragged": ragged,
                "train": train,
            }
            mine, theirs = [], []
            for _ in range(rounds):
                mine.append(ours.seconds("ours_layers.layer", **work))
                theirs += [peer.seconds(f"peer_layers.{name}_layer", **work) for name in peers]
            ratios.append(min(theirs) / min(mine))
            yield compared(f"{title}: {batch}, {n_in}, {n_h}", min(mine), min(theirs))
        yield ["  geometric mean", "", "", f"{statistics.geometric_mean(ratios):.2f}x"]


def peak_rows(ours: Side, rounds: int) -> Iterator[Row]:
    batch, n_in, n_h = SHAPES[-1]
    work = {
        "cell": "lstm",
        "batch": batch,
        "n_in": n_in,
        "n_h": n_h,
        "ragged": False,
        "train": True,
    }
    # Inputs get no gradient, so their products are done twice and the recurrent ones three times.
    multiply_adds = 25 * batch * 2 * (2 * 4 * n_in * n_h + 3 * 5 * n_h * n_h)
    mine = min(ours.seconds("ours_layers.layer", **work) for _ in range(rounds))
    peak = min(ours.seconds("ours_layers.peak", multiply_adds=multiply_adds) for _ in range(rounds))
    title = f"largest equal-length batch / the peak of {2 * multiply_adds / peak / 1e9:.0f} GFLOP/s"
    yield compared(title, mine, peak)


def model_rows(ours: Side, peer: Side, rounds: int, data: str) -> Iterator[Row]:
    for title, function, arguments in MODELS:
        times = [
            [
                side.seconds(f"{module}.{function}", data=data, **arguments)
                for side, module in [(ours, "ours_models"), (peer, "peer_models")]
            ]
            for _ in range(rounds)
        ]
        yield compared(f"{title} / PyTorch", *map(min, zip(*times, strict=True)))


def main() -> None:
    groups = ["layers", "peak", "models", "start"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peers", required=True, help="the Python of the peers' environment")
    parser.add_argument("--data", default="../shared/data", help="the folder of corpora")
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    parser.add_argument(
        "--rounds", type=int, default=2, help="each side's best of this many counts"
    )
    args = parser.parse_args()
    ours, peer = Side(sys.executable, "ours", {}), Side(args.peers, "peer", PEER_ENVIRONMENT)
    rows = {
        "layers": layer_rows(ours, peer, args.rounds),
        "peak": peak_rows(ours, args.rounds),
        "models": model_rows(ours, peer, args.rounds, args.data),
        "start": start_up_rows(args.data),
    }
    print(
        table(
            ["work", "ours, ms", "peer, ms", "ratio"],
            [row for name in args.only for row in rows[name]],
        )
    )


if __name__ == "__main__":
    main()
