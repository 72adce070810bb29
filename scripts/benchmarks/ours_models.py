"""Our models, through `bt.train`, `predict` and the `predict` command."""

import contextlib
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any

import harness
from harness import examples_for, lines_to_tag, seconds_per_call

import bilstm_theano as bt
from bilstm_theano.cli.main import main

_OPTIONS: dict[str, dict[str, Any]] = {
    "tagger": {"task": "tag", "layers": 1, "crf": False, "chars": False},
    "crf": {"task": "tag", "layers": 1, "crf": True, "chars": True, "normalize": False},
    "sentences": {
        "task": "classify",
        "layers": 1,
        "ngrams": False,
        "chars": False,
        "pooling": "max",
    },
    "reviews": {"task": "classify", "layers": 1, "ngrams": False, "chars": False, "pooling": "max"},
    "seq2seq": {"task": "seq2seq", "layers": 2},
}
_trained: dict[str, Any] = {}
_folder = tempfile.TemporaryDirectory()


def train(work: str, data: str, precision: str = "float32") -> float:
    """The fastest whole epoch, batching and weight averaging included."""
    examples = examples_for(work, data)
    model = _trained[work] = bt.train(
        train=examples,
        dev=examples[:32],
        embedding=harness.EMBEDDING,
        hidden=harness.HIDDEN,
        dropout=harness.DROPOUT,
        batch_size=harness.BATCH_SIZE,
        epochs=harness.EPOCHS,
        precision=precision,
        quiet=True,
        **_OPTIONS[work],
    )
    return float(min(line["train_seconds"] for line in model.history))


@cache
def _saved(work: str, data: str) -> str:
    if work not in _trained:
        train(work, data)
    _trained[work].save(f"{_folder.name}/{work}")
    return f"{_folder.name}/{work}"


@cache
def _model(work: str, data: str, precision: str) -> Any:
    return bt.load(_saved(work, data), precision=precision)


def beam_search(data: str, precision: str) -> float:
    words = [word for word, _ in examples_for("seq2seq", data)[::4]]
    model = _model("seq2seq", data, precision)
    return seconds_per_call(lambda: model.predict(words, beam=harness.BEAM), [()], passes=1)


def predict_file(data: str, precision: str) -> float:
    """Loading the model is counted, which on the peer's side it is not."""
    with tempfile.TemporaryDirectory() as folder:
        model = _saved("tagger", data)
        Path(folder, "in.txt").write_text("\n".join(lines_to_tag(data)), encoding="utf-8")
        with (
            Path(folder, "out.txt").open("w", encoding="utf-8") as out,
            contextlib.redirect_stdout(out),
        ):
            started = time.perf_counter()
            if main(["predict", model, f"{folder}/in.txt", "--precision", precision]):
                raise RuntimeError("predict failed")
            return time.perf_counter() - started


def predict_list(data: str, precision: str) -> float:
    model, lines = _model("tagger", data, precision), lines_to_tag(data)[:6000]
    model.predict(lines[:500])
    started = time.perf_counter()
    model.predict(lines)
    return time.perf_counter() - started


def predict_sentence(data: str, precision: str) -> float:
    calls = [([line],) for line in lines_to_tag(data)[:200]]
    return seconds_per_call(_model("tagger", data, precision).predict, calls)
