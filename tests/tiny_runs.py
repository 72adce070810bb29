"""A tagger small enough to train in a fraction of a second, for the tests of runs and commands."""

import json
import random
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from safetensors.numpy import load_file

from bilstm_theano.training import reports
from bilstm_theano.training.api import train

COMMAND = [sys.executable, "-m", "bilstm_theano"]
TINY = {"hidden": 8, "embedding": 8, "chars": False, "crf": False, "batch_size": 8, "lr": 0.03}
_scratch = TemporaryDirectory()


def trips(n, seed=0, cities=("Taipei", "Oslo", "Lima", "台北", "Cairo")):
    rng = random.Random(seed)
    examples = []
    for _ in range(n):
        verb, tag = rng.choice([("leave", "B-from"), ("arrive", "B-to")])
        before = rng.choices(["we", "they", "will", "soon", "may"], k=rng.randint(0, 4))
        tokens = [*before, verb, rng.choice(cities), "today"]
        examples.append((tokens, ["O"] * len(before) + ["O", tag, "O"]))
    return examples


def write_columns(path, examples):
    sentences = ["".join(map("{} {}\n".format, *example)) for example in examples]
    path.write_text("\n".join(sentences), encoding="utf-8")
    return path


@cache
def tiny_options():
    folder = Path(_scratch.name)
    sizes = {"train": 97, "dev": 20, "test": 20}  # the last batch has one example
    return TINY | {
        name: write_columns(folder / f"{name}.conll", trips(size, seed))
        for seed, (name, size) in enumerate(sizes.items())
    }


def train_tiny(out=None, **changes):
    with patch.object(reports, "draw_curves"):  # it takes longer than the training
        return train(**{**tiny_options(), "epochs": 4, "quiet": True, "out": out, **changes})


@cache
def finished_run():
    """Shared by many tests: copy it before changing it."""
    folder = Path(_scratch.name) / "run"
    train(**tiny_options(), epochs=4, quiet=True, out=folder)
    return folder


def flags(options):
    arguments = []
    for name, value in options.items():
        name = name.replace("_", "-")
        if isinstance(value, bool):
            arguments.append(f"--{name}" if value else f"--no-{name}")
        else:
            arguments += [f"--{name}", str(value)]
    return arguments


def history(folder):
    lines = (folder / "history.jsonl").read_text(encoding="utf-8").splitlines()
    return [{**json.loads(line), "train_seconds": None} for line in lines]


def assert_same_run(first, second):
    for name in ("weights.safetensors", "checkpoint.safetensors"):
        np.testing.assert_equal(load_file(first / name), load_file(second / name))
    assert history(first) == history(second)
