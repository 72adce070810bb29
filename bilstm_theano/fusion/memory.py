"""Float32 arrays as kernels see them, and reusing large ones to avoid page faults."""

import math
import weakref
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

_SMALL = 1 << 13  # floats; malloc reuses such blocks by itself
_MOST_KEPT = 1 << 27  # floats, of which only the pages that were used take memory
_ALIGNMENT = 16  # floats in a cache line
_free: dict[int, list[memoryview]] = defaultdict(list)  # by size
_lent: dict[int, tuple[weakref.ref[np.ndarray], memoryview]] = {}  # by the reference's id
_FLOAT32 = np.dtype(np.float32)


def empty(shape: Sequence[int]) -> np.ndarray:
    count = math.prod(shape)
    if not _SMALL <= count <= _MOST_KEPT // 2:
        return np.empty(shape, np.float32)
    size = 1 << (count - 1).bit_length()
    try:
        block = _free[size].pop()
    except IndexError:
        if size + sum(each * len(kept) for each, kept in _free.copy().items()) > _MOST_KEPT:
            _free.clear()
        whole = np.empty(size + _ALIGNMENT, np.float32)
        block = whole[-address(whole) % _ALIGNMENT :][:size].data
    # Every view keeps this array alive, so the block is free once the array is gone.
    lent = np.frombuffer(block, np.float32, count)
    reference = weakref.ref(lent, _take_back)
    _lent[id(reference)] = reference, block
    return lent.reshape(shape)


def _take_back(reference: weakref.ref[np.ndarray]) -> None:
    _, block = _lent.pop(id(reference))
    _free[len(block)].append(block)


class _Frozen(bytes):
    """Memory that no array has ever been able to write to."""


def frozen(values: np.ndarray) -> np.ndarray:
    """A copy that cannot be made writeable again, so kernels may keep what they derive from it."""
    return np.ndarray(values.shape, values.dtype, _Frozen(values.tobytes()))


def is_frozen(values: np.ndarray) -> bool:
    return isinstance(values.base, _Frozen)


def byte_address(values: np.ndarray) -> int:
    return values.ctypes.data


def address(values: np.ndarray) -> int:
    """Counted in floats."""
    return byte_address(values) >> 2


def strides(values: np.ndarray) -> list[int]:
    """Counted in floats."""
    return [stride >> 2 for stride in values.strides]


def readable(values: np.ndarray) -> np.ndarray:
    """The same values as aligned, native float32."""
    # A NumPy scalar has a dtype and flags too, but no address.
    if isinstance(values, np.ndarray) and values.dtype == _FLOAT32 and values.flags.aligned:
        return values
    return np.array(values, np.float32)


def with_plain_rows(values: np.ndarray) -> np.ndarray:
    """`readable`, and contiguous along the last axis. The other strides may be anything."""
    values = readable(values)
    if values.ndim == 0 or values.strides[-1] == 4 or values.shape[-1] <= 1:
        return values
    return np.ascontiguousarray(values)
