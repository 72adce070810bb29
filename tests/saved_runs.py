"""Tiny runs of each task that every later release must open. Run this to add a format version."""

import json
from pathlib import Path

import numpy as np

import bilstm_theano as bt
from bilstm_theano.model.description import FORMAT_VERSION

FIXTURES = Path(__file__).with_name("fixtures")
KEPT = ("model.json", "weights.safetensors", "checkpoint.safetensors", "run.json")
# By folder: the task and its examples. Old checkpoints are tied to these, so only ever add to them.
RUNS = {
    "tag": (
        "tag",
        [
            (["leave", "New", "York"], ["O", "B-from", "I-from"], "flight"),
            (["fares", "to", "Taipei", "2"], ["O", "O", "B-to", "B-day"], "fare"),
        ],
    ),
    "tag-chinese": ("tag", [(list("我在北京"), list("SSBE")), (list("北京很大"), list("BESS"))]),
    "classify": ("classify", [("a very good film", "good"), ("not a good plot", "bad")]),
    "generate": ("generate", [("elf", "Aelawen"), ("dwarf", "Bor")]),
    "seq2seq": ("seq2seq", [("cats", "K AE T S"), ("tack", "T AE K")]),
    "tag-ends": (
        "tag",
        [(["to", "New", "York"], ["O", "B-to", "I-to"]), (["Oslo"], ["B-to"])] * 100,
    ),
    "several-labels": ("classify", [("a warm comedy", ["warm", "fun"]), ("a farce", ["fun"])]),
    "regress": ("regress", [("a very good film", 4.5), ("not a good plot", 1.5)]),
    "forecast": ("forecast", np.arange(240.0)[:, None] % [6, 4]),
    "language": ("language", ["the cat sat", "on the mat"] * 10),
}
_OPTIONS = {"forecast": {"horizon": 3}}


def data_of(name):
    task, examples = RUNS[name]
    return {"task": task, "train": examples, "dev": examples, "quiet": True} | _OPTIONS.get(
        name, {}
    )


def predictions(name, folder):
    task, examples = RUNS[name]
    inputs = {"forecast": [examples], "language": ["the"]}.get(task)
    inputs = inputs or [example[0] for example in examples[:2]]
    return [record.as_dict() for record in bt.load(folder).predict(inputs)]


if __name__ == "__main__":
    for name in RUNS:
        folder = FIXTURES / f"format-{FORMAT_VERSION}" / name
        bt.train(**data_of(name), hidden=3, embedding=3, lr=0.1, epochs=8, out=folder)
        for path in folder.iterdir():
            if path.name not in KEPT:
                path.unlink()
        expected = json.dumps(predictions(name, folder), ensure_ascii=False, indent=1)
        (folder / "expected.json").write_text(expected + "\n", encoding="utf-8")
