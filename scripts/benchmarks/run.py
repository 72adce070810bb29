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
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from waiting import start_up_rows

from bilstm_theano.terminal import note, table

SHAPES = [(16, 50, 64), (32, 100, 128), (23, 77, 150), (64, 300, 256)]  # B, n_in, n_h
TORCH, JAX, ONNX = (("torch_layer", {}), ("jax_layer", {}), ("onnx_layer", {}))  # type: ignore[var-annotated]
INT8 = [(name, {"int8": True}) for name in ("torch_layer", "onnx_layer")]
LAYERS: list[tuple[str, list[Any], str, list[bool], bool]] = [  # title, peers, cell, ragged, train
    ("BiLSTM, ragged / PyTorch", [TORCH], "lstm", [True], True),
    ("BiLSTM, equal lengths / PyTorch", [TORCH], "lstm", [False], True),
    ("BiGRU / PyTorch", [TORCH], "gru", [True, False], True),
    ("BiLSTM / JAX, same cell", [JAX], "lstm", [True, False], True),
    ("BiLSTM forward / ONNX Runtime or PyTorch", [ONNX, TORCH], "lstm", [True], False),
    ("BiLSTM forward / the same in int8", INT8, "lstm", [True], False),
]
CELLS = {"mingru": 128, "slstm": 128, "mlstm": 64, "lru": 128, "norm_lstm": 128}  # with n_h
PRECISIONS = ["float32", "int16"]
MODELS: list[tuple[str, str, dict[str, Any]]] = [
    ("tagger epoch, words and softmax", "train", {"work": "tagger"}),
    ("tagger epoch, CRF and characters", "train", {"work": "crf"}),
    ("classifier epoch, sentences", "train", {"work": "sentences"}),
    ("classifier epoch, long reviews", "train", {"work": "reviews"}),
    ("seq2seq epoch", "train", {"work": "seq2seq"}),
    ("beam search, 2,000 words", "beam_search", {}),
    ("predict, a file of 450,000 tokens", "predict_file", {}),
    ("predict, a list of 140,000 tokens", "predict_list", {}),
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
        time.sleep(0.05)  # until the other side's threads have stopped spinning
        print(json.dumps([function, arguments]), file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())


Times = tuple[float, list[float]]  # the peer's, and ours in each precision


def in_turns(
    ours: Side, peer: Side, rounds: int, mine: str, theirs: list[Any], **work: Any
) -> Times:
    """Each side's best, of the faster of the peers `theirs`."""
    own, other = [], []
    for _ in range(rounds):
        own.append([ours.seconds(mine, precision=each, **work) for each in PRECISIONS])
        other += [peer.seconds(name, **work, **options) for name, options in theirs]
    return min(other), list(map(min, zip(*own, strict=True)))


def compared(title: str, times: Times) -> Row:
    peer, ours = times
    cells = [cell for each in ours for cell in (f"{1000 * each:,.2f}", f"{peer / each:.2f}x")]
    note(f"{title}: {1000 * peer:,.2f} against {' '.join(cells)}")
    return [title, f"{1000 * peer:,.2f}", *cells]


def with_mean(rows: Iterable[tuple[str, Times]]) -> Iterator[Row]:
    ratios = []
    for title, (peer, ours) in rows:
        ratios.append([peer / each for each in ours])
        yield compared(title, (peer, ours))
    means = map(statistics.geometric_mean, zip(*ratios, strict=True))
    yield ["  geometric mean", "", *(cell for mean in means for cell in ("", f"{mean:.2f}x"))]


def layer_rows(ours: Side, peer: Side, rounds: int) -> Iterator[Row]:
    for title, peers, cell, kinds, train in LAYERS:
        theirs = [(f"peer_layers.{name}", options) for name, options in peers]
        timed = partial(in_turns, ours, peer, rounds, "ours_layers.layer", theirs, cell=cell)
        yield from with_mean(
            (
                f"{title}: {batch}, {n_in}, {n_h}" + ", equal" * (len(kinds) > 1 and not ragged),
                timed(batch=batch, n_in=n_in, n_h=n_h, ragged=ragged, train=train),
            )
            for ragged in kinds
            for batch, n_in, n_h in SHAPES
        )


def cell_rows(ours: Side, peer: Side, rounds: int) -> Iterator[Row]:
    theirs: list[Any] = [(f"peer_layers.{name}_layer", {}) for name in ("jax", "torch_loop")]
    timed = partial(in_turns, ours, peer, rounds, "ours_layers.layer", theirs, batch=32, n_in=100)
    return with_mean(
        (
            f"{cell}, {'ragged' if ragged else 'equal lengths'} / JAX or PyTorch",
            timed(cell=cell, n_h=n_h, ragged=ragged, train=True),
        )
        for cell, n_h in CELLS.items()
        for ragged in (True, False)
    )


def model_rows(ours: Side, peer: Side, rounds: int, data: str) -> Iterator[Row]:
    for title, name, work in MODELS:
        theirs: list[Any] = [(f"peer_models.{name}", {})]
        times = in_turns(ours, peer, rounds, f"ours_models.{name}", theirs, data=data, **work)
        yield compared(f"{title} / PyTorch", times)


def number_rows(ours: Side, peer: Side, rounds: int, data: str) -> Iterator[Row]:
    for work in ("regress", "forecast"):
        theirs: list[Any] = [("peer_numbers.epoch", {})]
        times = in_turns(ours, peer, rounds, "ours_numbers.epoch", theirs, work=work, data=data)
        yield compared(f"{work} epoch, ETTh1 / PyTorch", times)


def main() -> None:
    groups = ["layers", "cells", "models", "numbers", "start"]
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
        "cells": cell_rows(ours, peer, args.rounds),
        "models": model_rows(ours, peer, args.rounds, args.data),
        "numbers": number_rows(ours, peer, args.rounds, args.data),
        "start": start_up_rows(args.data),
    }
    print(
        table(
            [
                "work",
                "peer, ms",
                *(f"{name}{unit}" for name in PRECISIONS for unit in (", ms", "")),
            ],
            [row for name in args.only for row in rows[name]],
        )
    )


if __name__ == "__main__":
    main()
