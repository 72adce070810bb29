"""The meanings that are too long for a row of the table of operations."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from numpy import ndarray

from bilstm_theano.compiler.ir.graph import Index, Span

# MurmurHash3's and SplitMix64's constants.
POSITION_FACTORS = (0x9E3779B9, 0x85EBCA6B, 0xC2B2AE35)
SEED_FACTORS = (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
STATES_PER_PEAK = 16
NARROW_LENGTH = 32700
TINY = 2.0**-126  # the largest square that may be taken for 0


class Failed(Exception):
    """The arguments are not what the program was made for."""


def special(name: str) -> Callable[[ndarray], Any]:
    return lambda x: getattr(import_module("scipy.special"), name)(x)


def numpy_index(index: Index) -> tuple[Any, ...]:
    def entry(span: Any) -> Any:
        if not isinstance(span, Span):
            return slice(None) if span is None else span
        start, count, step = map(int, span)  # type: ignore[arg-type]
        stop = start + count * step
        return slice(start, None if stop < 0 else stop, step) if count else slice(0)

    return (*map(entry, index), ...)


def noise(position: Any, seed: Any) -> Any:
    """Of NumPy arrays, and of a kernel's vectors too. Close seeds give unrelated noise."""
    key = seed.astype("uint64")
    for factor, shift in zip(SEED_FACTORS, (30, 27, 31), strict=True):
        key = key * factor
        key = key ^ (key >> shift)
    x = position.astype("uint32") * POSITION_FACTORS[0] + key.astype("uint32")
    x = (x ^ (x >> 16)) * POSITION_FACTORS[1]
    x = (x ^ (x >> 13) ^ (key >> 32).astype("uint32")) * POSITION_FACTORS[2]
    return ((x ^ (x >> 16)) >> 8).astype("int32").astype("float32") * 2.0**-24


def in_range(ids: ndarray, limit: ndarray) -> ndarray:
    if ((ids < -limit) | (ids >= limit)).any():
        raise Failed
    return np.where(ids < 0, ids + limit, ids)


def check(at: Any, holds: ndarray) -> ndarray:
    if not holds:
        raise at.error.value() if at.error else Failed
    return holds


def total(at: Any, x: ndarray) -> Any:
    return x.sum(at.axes, "float64" if at.wide else x.dtype, keepdims=True)


def place(at: Any, *pieces: ndarray) -> ndarray:
    whole = np.zeros(at.shape, at.dtype)
    for index, piece in zip(at.indices, pieces, strict=True):
        whole[numpy_index(index)] += piece
    return whole


def overwrite(at: Any, x: ndarray, new: ndarray) -> ndarray:
    x = x.copy()
    x[numpy_index(at.index)] = new
    return x


def running_sum(at: Any, x: ndarray) -> ndarray:
    return (
        np.flip(np.flip(x, at.axis).cumsum(at.axis), at.axis) if at.reverse else x.cumsum(at.axis)
    )


def scatter_add(at: Any, base: ndarray, ids: ndarray, rows: ndarray) -> ndarray:
    base = base.copy()
    np.add.at(base, ids, rows)
    return base


def scatter_set(at: Any, base: ndarray, ids: ndarray, rows: ndarray) -> ndarray:
    base = base.copy()
    base[ids] = rows
    return base


def first_places(at: Any, ids: ndarray) -> ndarray:
    _, first, inverse = np.unique(ids, return_index=True, return_inverse=True)
    return first[inverse]


def holders(at: Any, ranks: ndarray) -> ndarray:
    n_steps, batch = at.shape
    held, latest = np.empty(at.shape, np.int64), ranks[-1] + np.arange(batch)
    for t in range(n_steps)[:: -1 if at.reverse else 1]:
        own = ranks[t * batch : (t + 1) * batch + 1]
        latest = held[t] = np.where(np.diff(own), own[:-1], latest)
    return held


def narrow(at: Any, x: ndarray) -> ndarray:
    x = x if at.axis else x.T
    scales = np.sqrt((x * x).sum(1, keepdims=True) + x.shape[1] * TINY) / NARROW_LENGTH
    pairs = np.zeros((len(x), x.shape[1] + x.shape[1] % 2), np.int16)
    pairs[:, : x.shape[1]] = np.rint(x / scales)
    words = np.hstack([pairs.view(np.int32), scales.view(np.int32)])
    return words if at.axis else words.T


def _widened(words: ndarray) -> ndarray:
    words = np.ascontiguousarray(words)
    return words[:, :-1].view(np.int16) * words[:, -1:].view(np.float32)


def products(at: Any, addend: ndarray, *factors: ndarray) -> ndarray:
    for a, b in zip(factors[::2], factors[1::2], strict=True):
        addend = addend + (_widened(a) @ _widened(b.T).T if a.dtype == np.int32 else a @ b)
    return addend


def best_path(
    at: Any, emissions: ndarray, lengths: ndarray, moves: ndarray, start: ndarray, end: ndarray
) -> ndarray:
    paths = np.zeros(at.shape, np.int64)
    for row, length in enumerate(lengths.clip(0, len(emissions))):
        best: list[ndarray] = []  # of any path that reaches a state at a position
        for emission in emissions[:length, row]:
            ways = (best[-1] - best[-1].max())[:, None] + moves if best else start[None]
            best.append(ways.max(axis=0) + emission)
        onward = end
        for t in reversed(range(length)):
            paths[t, row] = (best[t] + onward).argmax()
            onward = moves[:, paths[t, row]]
    return paths
