"""Time a language model's epoch and a streamed step against the peers', and print the ratios.

python scripts/benchmarks/language.py --peers peers/bin/python --data ../shared/data
"""

import argparse
import sys
from collections.abc import Iterator

from run import PEER_ENVIRONMENT, Row, Side, compared

from bilstm_theano.terminal import table

EPOCH = {"length": 100_000, "n_in": 64, "n_h": 384, "batch": 32, "window": 64, "dropout": 0.2}
STEPS = [("characters", 64, 128), ("characters", 64, 384), ("frames", 6, 64), ("frames", 6, 128)]


def epoch_rows(ours: Side, peer: Side, rounds: int, data: str) -> Iterator[Row]:
    mine, theirs = [], []
    for _ in range(rounds):
        mine.append(ours.seconds("ours_language.epoch", data=data, **EPOCH))
        theirs.append(peer.seconds("peer_language.epoch", data=data, **EPOCH))
    yield compared("language model epoch, 100,000 characters / PyTorch", (min(theirs), [min(mine)]))


def step_rows(ours: Side, peer: Side, rounds: int, data: str) -> Iterator[Row]:
    for kind, n_in, n_h in STEPS:
        work = {"data": data, "kind": kind, "n_in": n_in, "n_h": n_h}
        asked = [
            (ours, "ours_language.steps"),
            (peer, "peer_language.torch_steps"),
            (peer, "peer_language.onnx_steps"),
        ]
        times = [[side.seconds(name, **work) for side, name in asked] for _ in range(rounds)]
        mine, *theirs = map(min, zip(*times, strict=True))
        for name, seconds in zip(["PyTorch", "ONNX Runtime"], theirs, strict=True):
            yield compared(f"1,000 streamed {kind}, {n_h} units / {name}", (seconds, [mine]))


def main() -> None:
    groups = {"epoch": epoch_rows, "steps": step_rows}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peers", required=True, help="the Python of the peers' environment")
    parser.add_argument("--data", default="../shared/data", help="the folder of corpora")
    parser.add_argument("--only", nargs="+", choices=list(groups), default=list(groups))
    parser.add_argument("--rounds", type=int, default=2, help="each side's best of so many counts")
    args = parser.parse_args()
    sides = Side(sys.executable, "ours", {}), Side(args.peers, "peer", PEER_ENVIRONMENT)
    rows = [row for name in args.only for row in groups[name](*sides, args.rounds, args.data)]
    print(table(["work", "peer, ms", "ours, ms", "ratio"], rows))


if __name__ == "__main__":
    main()
