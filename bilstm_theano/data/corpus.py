"""A data set in flat arrays, whatever file it came from."""

import hashlib
import json
from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np

from bilstm_theano.data.text.cutting import TextStyle, changed, normalized

Indices = Sequence[int] | np.ndarray


def offsets_of(lengths: Indices) -> np.ndarray:
    """Where each row starts in a flat array, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def _take_rows(
    values: np.ndarray, offsets: np.ndarray, indices: Indices
) -> tuple[np.ndarray, np.ndarray]:
    rows = np.asarray(indices, dtype=np.int64)
    lengths = offsets[rows + 1] - offsets[rows]
    new_offsets = offsets_of(lengths)
    shifts = offsets[rows] - new_offsets[:-1]
    taken = np.empty((new_offsets[-1], *values.shape[1:]), values.dtype)
    block = 8192  # 64-bit positions for a whole corpus would outweigh the corpus.
    for first in range(0, len(rows), block):
        last = min(first + block, len(rows))
        start, end = new_offsets[first], new_offsets[last]
        positions = np.arange(start, end) + np.repeat(shifts[first:last], lengths[first:last])
        taken[start:end] = values[positions]
    return taken, new_offsets


@dataclass(frozen=True, eq=False)
class Sequences:
    """Rows of strings. Each distinct string is kept once, so work per word is done per type."""

    ids: np.ndarray  # int32 (total,): positions in symbols
    offsets: np.ndarray  # int64 (N + 1,)
    symbols: list[str]  # exactly the strings that occur

    @classmethod
    def of(cls, rows: Iterable[Iterable[str]]) -> "Sequences":
        builder = SequencesBuilder()
        for row in rows:
            builder.add(row)
        return builder.build()

    @property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    def counts(self) -> np.ndarray:
        """How often each of the symbols occurs."""
        return np.bincount(self.ids, minlength=len(self.symbols))

    def flat(self) -> list[str]:
        """All rows as one list: for labels, the label of each example."""
        return list(map(self.symbols.__getitem__, self.ids.tolist()))

    def take(self, indices: Indices) -> "Sequences":
        ids, offsets = _take_rows(self.ids, self.offsets, indices)
        used = np.zeros(len(self.symbols), bool)
        used[ids] = True
        renumbered = np.cumsum(used, dtype=np.int32) - 1
        return Sequences(renumbered[ids], offsets, [self.symbols[i] for i in np.flatnonzero(used)])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> list[str]:
        ids = self.ids[self.offsets[row] : self.offsets[row + 1]]
        return list(map(self.symbols.__getitem__, ids.tolist()))

    def __iter__(self) -> Iterator[list[str]]:
        return map(self.__getitem__, range(len(self)))


class SequencesBuilder:
    """Collects rows straight into flat arrays, at four bytes a token."""

    def __init__(self) -> None:
        self._index: defaultdict[str, int] = defaultdict(count().__next__)
        self._ids = array("i")
        self._offsets = array("q", [0])

    def add(self, row: Iterable[str]) -> None:
        self._ids.extend(map(self._index.__getitem__, row))
        self._offsets.append(len(self._ids))

    @property
    def distinct(self) -> int:
        return len(self._index)

    def build(self) -> Sequences:
        ids, offsets = np.asarray(self._ids, np.int32), np.asarray(self._offsets, np.int64)
        # An accent is the same whether it was saved with its letter or after it.
        symbols = changed(normalized, given := list(self._index))
        if symbols is given:
            return Sequences(ids, offsets, symbols)
        composed: defaultdict[str, int] = defaultdict(count().__next__)
        merged = np.array([composed[symbol] for symbol in symbols], np.int32)
        return Sequences(merged[ids], offsets, list(composed))


@dataclass(frozen=True, eq=False)
class Frames:
    """Rows of feature vectors, in place of text."""

    values: np.ndarray  # float32 (total, n_in), NaN where a number is missing
    offsets: np.ndarray  # int64 (N + 1,)

    @property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    def take(self, indices: Indices) -> "Frames":
        return Frames(*_take_rows(self.values, self.offsets, indices))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.offsets[row] : self.offsets[row + 1]]  # (T, n_in)


@dataclass(frozen=True, eq=False)
class Windows:
    """Stretches of some series. They may overlap, so no row is copied for them."""

    values: np.ndarray  # float64 (total, n): the series one after another, NaN where not known
    offsets: np.ndarray  # (S + 1,): of the series
    starts: np.ndarray  # (N,)
    stops: np.ndarray  # (N,)
    ticks: np.ndarray | None = None  # (total,): each row's time
    ids: np.ndarray | None = None  # (total,): and a hash of its series' name

    @property
    def lengths(self) -> np.ndarray:
        return self.stops - self.starts

    def take(self, indices: Indices) -> "Windows":
        return replace(self, starts=self.starts[indices], stops=self.stops[indices])

    def covered(self) -> np.ndarray:
        """(total,): whether a row is in any window."""
        opened, closed = (
            np.bincount(x, None, len(self.values) + 1) for x in (self.starts, self.stops)
        )
        return np.cumsum(opened - closed)[:-1] > 0

    def last(self, count: int) -> np.ndarray:
        """(N, count, n): the end of each. A window's first row stands in for any before it."""
        rows = np.maximum(self.stops[:, None] + np.arange(-count, 0), self.starts[:, None])
        return self.values[rows]

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.starts[row] : self.stops[row]]  # (T, n)


_PARTS = ("tokens", "frames", "tags", "labels", "vectors", "outputs", "references",
          "numbers", "past", "future")  # fmt: skip


@dataclass(frozen=True, eq=False)
class Corpus:
    """N examples. The parts that a task does not use are None.

    tokens or frames -> tags, and labels if there are intents
    tokens or frames -> labels or numbers
    past -> future
    labels, vectors or tokens -> outputs
    """

    tokens: Sequences | None = None
    frames: Frames | None = None
    tags: Sequences | None = None
    labels: Sequences | None = None  # a class, an intent or a condition; see multi_label
    vectors: np.ndarray | None = None  # float32 (N, d): a condition
    outputs: Sequences | None = None  # an input with several references has a row for each
    references: Sequences | None = None  # one each: the output as it was written, for BLEU
    numbers: Frames | None = None  # float64: a row for each example, or for each position
    past: Windows | None = None
    future: Windows | None = None  # of the columns to forecast
    features: tuple[Sequences, ...] = ()  # further columns, each with a symbol for every token
    style: TextStyle = field(default_factory=TextStyle)
    in_order: bool = False  # the rows are consecutive windows of one text or recording
    description: str = ""  # what the reader understood

    @property
    def multi_label(self) -> bool:
        """Whether a row of `labels` has any number of them, none included, and not exactly one."""
        return self.style.multi_label

    def _parts(self) -> dict[str, Any]:
        return {name: part for name in _PARTS if (part := getattr(self, name)) is not None}

    def __len__(self) -> int:
        return len(self.tokens if self.tokens is not None else next(iter(self._parts().values())))

    def take(self, indices: Indices) -> "Corpus":
        rows = np.asarray(indices, dtype=np.int64)
        parts: dict[str, Any] = {
            name: part[rows] if isinstance(part, np.ndarray) else part.take(rows)
            for name, part in self._parts().items()
        }
        return replace(self, **parts, features=tuple(each.take(rows) for each in self.features))

    def digest(self) -> str:
        """A SHA-256 of the examples, the same however the file spelled them."""
        digest = hashlib.sha256()
        for name, part in [*self._parts().items(), *(("features", each) for each in self.features)]:
            digest.update(name.encode())
            for piece in [part] if isinstance(part, np.ndarray) else vars(part).values():
                if isinstance(piece, np.ndarray):
                    digest.update(np.ascontiguousarray(piece).data)
                else:
                    digest.update(json.dumps(piece).encode())
        return digest.hexdigest()

    def input_keys(self) -> list[Hashable]:
        """A short key per example, equal for equal inputs, in this corpus or another."""
        rows = range(len(self))
        inputs: Iterable[bytes]
        if self.tokens is not None:
            inputs = ("\0".join(row).encode("utf-8", "surrogatepass") for row in self.tokens)
        elif self.frames is not None:
            inputs = (self.frames[row].tobytes() for row in rows)
        elif self.vectors is not None:
            inputs = (self.vectors[row].tobytes() for row in rows)
        else:
            assert self.labels is not None
            return list(self.labels.flat())
        return [hashlib.blake2b(data, digest_size=12).digest() for data in inputs]

    def input_groups(self) -> list[list[int]]:
        """The rows that share an input, in order of first appearance."""
        groups = defaultdict(list)
        for row, key in enumerate(self.input_keys()):
            groups[key].append(row)
        return list(groups.values())
