"""The memory of results, which is reused to avoid page faults, and of weights."""

import math
import weakref
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

_SMALL = 1 << 15  # bytes; malloc reuses such blocks by itself
MOST_KEPT = 1 << 29  # bytes, of which only the pages that were used take memory
_CACHE_LINE = 64
_free: dict[int, list[memoryview]] = defaultdict(list)  # by size
_lent: dict[int, tuple[weakref.ref[np.ndarray], memoryview]] = {}  # by the reference's id


def block(n_bytes: int) -> np.ndarray:
    """At least this many bytes, from the start of a cache line, with room for a larger batch."""
    whole = np.empty(n_bytes + n_bytes // 4 + _CACHE_LINE, np.uint8)
    return whole[-whole.ctypes.data % _CACHE_LINE :]


def empty(shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
    count = math.prod(shape)
    if not _SMALL <= count * dtype.itemsize <= MOST_KEPT // 2:
        return np.empty(shape, dtype)
    size = 1 << (count * dtype.itemsize - 1).bit_length()
    try:
        room = _free[size].pop()
    except IndexError:
        if size + sum(each * len(kept) for each, kept in _free.copy().items()) > MOST_KEPT:
            _free.clear()
        room = block(size)[:size].data
    # Every view keeps this array alive, so the block is free once the array is gone.
    lent = np.frombuffer(room, dtype, count)
    reference = weakref.ref(lent, _take_back)
    _lent[id(reference)] = reference, room
    return lent.reshape(shape)


def _take_back(reference: weakref.ref[np.ndarray]) -> None:
    _, room = _lent.pop(id(reference))
    _free[len(room)].append(room)


class _Frozen:
    """Lends an array that nothing else holds, for reading only."""

    def __init__(self, copy: np.ndarray):
        self._copy = copy
        self.__array_interface__ = copy.__array_interface__ | {"data": (copy.ctypes.data, True)}


def frozen(values: np.ndarray, dtype: np.dtype | None = None) -> np.ndarray:
    """A copy that cannot be made writeable again, so kernels may keep what they derive from it."""
    return np.asarray(_Frozen(aligned(values, dtype)))


def is_frozen(values: np.ndarray) -> bool:
    return isinstance(values.base, _Frozen)


def zeros(shape: Sequence[int], dtype: str | np.dtype) -> np.ndarray:
    """From the start of a cache line, so that no vector straddles two. Untouched pages cost
    no memory."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    whole = np.zeros(n_bytes + _CACHE_LINE, np.uint8)
    return whole[-whole.ctypes.data % _CACHE_LINE :][:n_bytes].view(dtype).reshape(shape)


def aligned(values: np.ndarray, dtype: np.dtype | None = None) -> np.ndarray:
    copy = zeros(values.shape, values.dtype if dtype is None else dtype)
    copy[...] = values
    return copy
