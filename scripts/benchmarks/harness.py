"""What both sides of a benchmark share: inputs and timing. NumPy only."""

import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

N_BATCHES = 4  # different batches per shape, so that no side gains from one lucky length
EMBEDDING, HIDDEN, DROPOUT, BEAM, EPOCHS = 100, 128, 0.5, 5, 2
BATCH_SIZE = 32
SECONDS = 0.2  # the least that a call is timed for


def layer_batches(batch: int, n_in: int, ragged: bool) -> list[tuple[np.ndarray, np.ndarray]]:
    """Pairs of seq_x (T, B, n_in) and mask (T, B)."""
    rng, batches = np.random.default_rng(0), []
    for _ in range(N_BATCHES):
        lengths = rng.gamma(2.5, 8, batch).clip(2, 80).astype(int) if ragged else np.full(batch, 25)
        mask = (np.arange(lengths.max())[:, None] < lengths).astype(np.float32)
        seq_x = rng.standard_normal((*mask.shape, n_in), np.float32) * mask[..., None]
        batches.append((seq_x, mask))
    return batches


def seconds_per_call(call: Callable[..., Any], calls: Sequence[Any], passes: int = 3) -> float:
    """The median of at least this many passes through `calls`, after two to warm up."""
    times: list[float] = []
    while len(times) < 2 + passes or sum(times[2:]) < SECONDS:
        started = time.perf_counter()
        for arguments in calls:
            call(*arguments)
        times.append(time.perf_counter() - started)
    return statistics.median(times[2:]) / len(calls)


def read_columns(path: str) -> list[tuple[list[str], list[str]]]:
    """Each sentence's first and last column."""
    blocks = Path(path).read_text(encoding="utf-8").strip().split("\n\n")
    rows = [[line.split() for line in block.split("\n")] for block in blocks]
    return [([row[0] for row in block], [row[-1] for row in block]) for block in rows]


def examples_for(work: str, data: str) -> list[tuple[Any, Any]]:
    """Inputs and targets, already cut into symbols, so that both sides learn the same thing."""
    if work in ("tagger", "crf"):
        return read_columns(f"{data}/conll2000/train.txt")
    name = {
        "sentences": "sst2/stsa.binary.train",
        "reviews": "chnsenticorp/dev.tsv",
        "seq2seq": "sigmorphon2021_g2p_fre/fre_train.tsv",
    }[work]
    lines = Path(data, name).read_text(encoding="utf-8").strip().split("\n")
    if work == "sentences":
        return [(line.split()[1:], line[0]) for line in lines]
    pairs = [line.split("\t") for line in lines]
    if work == "reviews":
        return [(list("".join(text.split())), label) for label, text in pairs[1:]]
    return [(list(word), phones.split()) for word, phones in pairs]


def lines_to_tag(data: str) -> list[str]:
    """News and then film reviews, 450,000 tokens. Copies of one text would flatter any cache."""
    news = [*read_columns(f"{data}/conll2000/test.txt"), *examples_for("tagger", data)]
    reviews = "".join(
        path.read_text(encoding="utf-8") for path in sorted(Path(data).glob("sst2/*"))
    )
    return [" ".join(words) for words, _ in news] + [line[2:] for line in reviews.splitlines()]
