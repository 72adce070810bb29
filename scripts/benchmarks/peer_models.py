"""Tuned PyTorch: length buckets, oneDNN, sparse embeddings and fused Adam."""

import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import harness
import numpy as np
import torch
from harness import examples_for, lines_to_tag, seconds_per_call
from peer_networks import Batch, Classifier, Seq2Seq, Tagger

_trained: dict[str, tuple[Any, dict[str, int], dict[str, int]]] = {}


def _numbered(rows: Iterable[Iterable[str]]) -> dict[str, int]:
    return {symbol: i for i, symbol in enumerate(sorted({s for row in rows for s in row}), 2)}


def _padded(rows: Sequence[Iterable[str]], ids: dict[str, int], end: Sequence[int] = ()) -> Any:
    numbers = [[ids.get(symbol, 1) for symbol in row] + list(end) for row in rows]
    padded = np.zeros((max(map(len, numbers)), len(rows)), np.int64)
    for column, row in enumerate(numbers):
        padded[: len(row), column] = row
    return torch.from_numpy(padded)


def _by_length(rows: Sequence[Any], size: int) -> list[list[int]]:
    order = sorted(range(len(rows)), key=lambda i: len(rows[i]))
    return [order[first : first + size] for first in range(0, len(rows), size)]


def train(work: str, data: str) -> float:
    """The fastest epoch. Batches are sorted over the whole corpus, and made beforehand."""
    inputs, targets = zip(*examples_for(work, data), strict=True)
    words, classes = _numbered(inputs), _numbered(targets)
    characters = _numbered(words) if work == "crf" else {}
    batches: list[Batch] = []
    for rows in _by_length(inputs, harness.BATCH_SIZE):
        own = [inputs[i] for i in rows]
        end = [1] if work == "seq2seq" else []
        batch = {
            "inputs": _padded(own, words),
            "targets": _padded([targets[i] for i in rows], classes, end),
        }
        if characters:
            distinct = {word: i for i, word in enumerate({word for row in own for word in row})}
            batch["characters"] = _padded([word[:20] for word in distinct], characters)
            batch["spellings"] = _padded(own, distinct)
        batches.append(batch)

    sizes = len(words) + 2, len(classes) + 2
    kind = Tagger if work in ("tagger", "crf") else Classifier
    model = (
        Seq2Seq(*sizes)
        if work == "seq2seq"
        else kind(*sizes, len(characters) and len(characters) + 2)
    )
    dense = [param for name, param in model.named_parameters() if name != "words.weight"]
    optimizers: list[Any] = [torch.optim.Adam(dense, 0.002, fused=True)]
    if work != "seq2seq":
        optimizers.append(torch.optim.SparseAdam([model.words.weight], 0.002))
    epochs, rng = [], np.random.default_rng(0)
    for _ in range(harness.EPOCHS):
        started = time.perf_counter()
        for index in rng.permutation(len(batches)):
            model.zero_grad()
            model(batches[index]).backward()
            torch.nn.utils.clip_grad_norm_(dense, 5.0, foreach=True)
            for optimizer in optimizers:
                optimizer.step()
        epochs.append(time.perf_counter() - started)
    _trained[work] = model.eval(), words, classes
    return min(epochs)


def _model(work: str, data: str) -> tuple[Any, dict[str, int], list[str]]:
    if work not in _trained:
        train(work, data)
    model, words, classes = _trained[work]
    return model, words, ["", "", *classes]


def beam_search(data: str) -> float:
    model, letters, phones = _model("seq2seq", data)
    words = [word for word, _ in examples_for("seq2seq", data)[::4]]

    @torch.inference_mode()
    def search() -> list[list[str]]:
        batches = [_padded([words[i] for i in rows], letters) for rows in _by_length(words, 128)]
        paths = [path for batch in batches for path in model.search(batch, harness.BEAM)]
        return [[phones[symbol] for symbol in path] for path in paths]

    return seconds_per_call(search, [()], passes=1)


@torch.inference_mode()
def _tag(
    lines: list[str], model: Any, words: dict[str, int], tags: list[str], size: int
) -> list[str]:
    sentences, tagged = [line.split() for line in lines], [""] * len(lines)
    for rows in _by_length(sentences, size):
        logits = model.logits({"inputs": _padded([sentences[i] for i in rows], words)})
        for i, best in zip(rows, logits.argmax(2).T.tolist(), strict=True):
            tagged[i] = " ".join(
                [f"{w}/{tags[t]}" for w, t in zip(sentences[i], best, strict=False)]
            )
    return tagged


def predict_file(data: str) -> float:
    """With the better of two batch sizes."""
    trained, times = _model("tagger", data), []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.txt").write_text("\n".join(lines_to_tag(data)), encoding="utf-8")
        for size in (64, 256):
            started = time.perf_counter()
            lines = Path(folder, "in.txt").read_text(encoding="utf-8").split("\n")
            Path(folder, "out.txt").write_text(
                "\n".join(_tag(lines, *trained, size)), encoding="utf-8"
            )
            times.append(time.perf_counter() - started)
    return min(times)


def predict_list(data: str) -> float:
    trained, lines, times = _model("tagger", data), lines_to_tag(data)[:6000], []
    for size in (64, 256):
        started = time.perf_counter()
        _tag(lines, *trained, size)
        times.append(time.perf_counter() - started)
    return min(times)


def predict_sentence(data: str) -> float:
    """With the better of one thread and all."""
    trained, times = _model("tagger", data), []
    calls = [([line], *trained, 1) for line in lines_to_tag(data)[:200]]
    for count in (1, torch.get_num_threads()):
        torch.set_num_threads(count)
        times.append(seconds_per_call(_tag, calls))
    return min(times)
