"""Mini-batches of sequences of about one length."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bilstm_theano.data.corpus import Sequences
from bilstm_theano.features.vocabulary import Vocabulary

Batch = dict[str, np.ndarray]  # the arrays for a graph's inputs, by name
Random = np.random.Generator | None  # given in training only
Part = Callable[[Batch, np.ndarray, Random], None]  # adds some arrays for these examples

# A batch has fewer rows than asked for rather than more padded positions than this.
TOKEN_BUDGET = 32_768
# Training sorts this many batches' worth at a time, so that batches differ from epoch to epoch.
_POOL_BATCHES = 50


@dataclass(frozen=True, eq=False)
class Encoded:
    """A corpus whose distinct strings have been looked up, so that a batch takes only indexing."""

    lengths: Any = 0  # (N,): of each example, for batching like with like
    parts: Sequence[Part] = ()

    def __add__(self, other: "Encoded") -> "Encoded":
        return Encoded(self.lengths + other.lengths, [*self.parts, *other.parts])

    def batch(self, rows: np.ndarray, rng: Random = None) -> Batch:
        batch = {} if rng is None else {"seed": np.array(rng.integers(2**62), np.int64)}
        for part in self.parts:
            part(batch, rows, rng)
        return batch


def batch_indices(
    lengths: np.ndarray,
    batch_size: int,
    rng: np.random.Generator | None = None,
    token_budget: int = TOKEN_BUDGET,
) -> list[np.ndarray]:
    """Every example once, longest first within its batch. With `rng`, in a shuffled order."""
    if len(lengths) == 1:
        return [np.zeros(1, np.int64)]
    lengths = np.asarray(lengths, np.int64)
    order = np.arange(len(lengths)) if rng is None else rng.permutation(len(lengths))
    pool_size = max(len(order), 1) if rng is None else batch_size * _POOL_BATCHES
    batches = []
    for first in range(0, len(order), pool_size):
        pool = order[first : first + pool_size]
        pool = pool[(-lengths[pool]).argsort(kind="stable")]
        while len(pool):
            rows = max(1, min(batch_size, token_budget // max(int(lengths[pool[0]]), 1)))
            batches.append(pool[:rows])
            pool = pool[rows:]
    return batches if rng is None else [batches[i] for i in rng.permutation(len(batches))]


def lane_batches(lanes: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Batch j has the j-th row of each lane that is so long. The longest lanes come first."""
    lanes = sorted(lanes, key=len, reverse=True)
    table = np.full((len(lanes[0]), len(lanes)), -1)
    for column, lane in zip(table.T, lanes, strict=True):
        column[: len(lane)] = lane
    return [rows[rows >= 0] for rows in table]


def pad(
    values: np.ndarray, offsets: np.ndarray, indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of a flat array as a zero-padded (B, T, ...) and its mask (B, T). T is at least 1."""
    if len(indices) == 1 and len(row := values[offsets[indices[0]] : offsets[indices[0] + 1]]):
        return row[None].copy(), np.ones((1, len(row)), np.float32)  # in a fifth of the time
    rows = np.asarray(indices, np.int64)
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    steps = np.arange(lengths.max(initial=1))
    real = steps < lengths[:, None]  # (B, T)
    padded = np.zeros((*real.shape, *values.shape[1:]), values.dtype)
    padded[real] = values[(starts[:, None] + steps)[real]]
    return padded, real.astype(np.float32)


def class_ids(targets: Sequences, known: Vocabulary) -> np.ndarray:
    # One that training lacks has no output, so any id will do: scores compare the strings.
    return np.maximum(known.encode(targets.symbols), 0)[targets.ids]


def labels_part(labels: Sequences, known: Vocabulary) -> Part:
    ids = class_ids(labels, known)
    return lambda batch, rows, rng: batch.update(labels=ids[rows])
