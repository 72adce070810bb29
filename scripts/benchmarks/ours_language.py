"""Our language model through `bt.train`, and our streams through `model.stream()`."""

from functools import cache
from typing import Any

import numpy as np
from harness import EPOCHS, seconds_per_call
from streams import N_TAGS, items_of, text_of

import bilstm_theano as bt


def epoch(
    data: str, length: int, n_in: int, n_h: int, batch: int, window: int, dropout: float
) -> float:
    """The fastest one, batching and weight averaging included."""
    text = text_of(data, length)
    model = bt.train(
        task="language",
        train=text.split("\n"),
        dev=text[:500].split("\n"),
        embedding=n_in,
        hidden=n_h,
        batch_size=batch,
        window=window,
        dropout=dropout,
        epochs=EPOCHS,
        quiet=True,
    )
    return float(min(line["train_seconds"] for line in model.history))


@cache
def _stream(data: str, kind: str, n_in: int, n_h: int) -> Any:
    items = items_of(data, kind, n_in)
    options: dict[str, Any] = (
        {"task": "language", "train": items.split("\n")}
        if kind == "characters"
        else {
            "task": "tag",
            "train": [
                (rows, [f"t{i % N_TAGS}" for i in range(10)])
                for rows in np.reshape(items, (-1, 10, n_in))
            ],
        }
    )
    sizes: dict[str, Any] = {
        "embedding": n_in,
        "hidden": n_h,
        "bidirectional": False,
        "peephole": False,
    }
    return bt.train(epochs=1, quiet=True, **sizes, **options).stream()


def steps(data: str, kind: str, n_in: int, n_h: int) -> float:
    """From each item to the name of its best answer."""
    step, items = _stream(data, kind, n_in, n_h).step, items_of(data, kind, n_in)
    if kind == "characters":
        return seconds_per_call(lambda: [step(item).symbol for item in items], [()])
    return seconds_per_call(lambda: [step(item).tag for item in items], [()])
