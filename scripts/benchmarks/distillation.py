"""How much of --encoder's gain a plain model keeps, when it learns from that model's predictions.

    python scripts/benchmarks/distillation.py --data ../shared/data

Of CLUENER's training sentences 1,000 keep their labels, 500 are the dev set, and the other 9,248
stand in for unlabelled text. Finished models are kept in --out and not trained again.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from accuracy import CHINESE

import bilstm_theano as bt
from bilstm_theano.terminal import table

LABELLED, DEV = 1000, 500
TIMED_TEXTS = 400


def trained(folder: Path, **options: Any) -> bt.Model:
    if not (folder / "scores.json").exists():
        bt.train(task="tag", out=folder, overwrite=True, threads=1, **options)
    return bt.load(folder)


def characters_a_second(model: bt.Model, texts: list[str]) -> float:
    texts = [text[1:] for text in texts]  # so that the encoder's cache cannot have them
    model.predict(texts[:20])
    started = time.process_time()
    model.predict(texts)
    return sum(map(len, texts)) / (time.process_time() - started)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", type=Path, default="../shared/data", help="the folder of corpora")
    parser.add_argument("--out", type=Path, default="runs/distillation")
    args = parser.parse_args()
    bt.set_threads(1)
    out, test = args.out, args.data / "cluener" / "test.json"
    lines = (args.data / "cluener" / "train.json").read_text(encoding="utf-8").splitlines()
    random.Random(0).shuffle(lines)
    texts = [json.loads(line)["text"] for line in lines[LABELLED + DEV :]]
    train, dev, unlabelled = out / "train.json", out / "dev.json", out / "unlabelled.txt"
    out.mkdir(parents=True, exist_ok=True)
    for path, rows in {
        train: lines[:LABELLED],
        dev: lines[LABELLED:][:DEV],
        unlabelled: texts,
    }.items():
        path.write_text("\n".join(rows) + "\n", encoding="utf-8")

    models = {
        "from scratch": trained(out / "scratch", train=train, dev=dev),
        "--vectors": trained(out / "vectors", train=train, dev=dev, vectors=CHINESE),
        "--encoder": trained(out / "teacher", train=train, dev=dev, encoder=CHINESE),
    }
    if not (predicted := out / "predicted.jsonl").exists():
        command = ["-m", "bilstm_theano", "predict", out / "teacher", unlabelled, "--jsonl"]
        predicted.write_bytes(subprocess.check_output([sys.executable, *command, "--threads=1"]))
    models["distilled"] = trained(out / "student", train=[train, predicted], dev=dev)

    f1 = {name: 100 * model.evaluate(test).values["f1"] for name, model in models.items()}
    start, gain = f1["from scratch"], f1["--encoder"] - f1["from scratch"]
    speed = {name: characters_a_second(m, texts[:TIMED_TEXTS]) for name, m in models.items()}
    rows = [
        [n, f"{f1[n]:.1f}", f"{(f1[n] - start) / gain:.0%}", f"{speed[n]:,.0f}"] for n in models
    ]
    print(table(["model", "F1", "share of the gain", "characters a CPU second"], rows))


if __name__ == "__main__":
    main()
