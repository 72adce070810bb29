"""Float32 arrays as kernels see them, and reusing large ones to avoid page faults."""

import ctypes
import math
import sys
import threading
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

_SMALL = 1 << 13  # floats; malloc reuses such blocks by itself
_MOST_KEPT = 1 << 27  # floats, of which only the pages that were used take memory
_ALIGNMENT = 16  # floats in a cache line
_blocks: dict[int, list[np.ndarray]] = defaultdict(list)  # by size
_lock = threading.Lock()
_pointer_at, _HEADER = ctypes.c_size_t.from_address, object.__basicsize__
_FLOAT32 = np.dtype(np.float32)


def empty(shape: Sequence[int]) -> np.ndarray:
    count = math.prod(shape)
    if not _SMALL <= count <= _MOST_KEPT // 2:
        return np.empty(shape, np.float32)
    size = 1 << (count - 1).bit_length()
    with _lock:
        for block in _blocks[size]:
            # The pool, this loop and the call hold it, but no array that views it.
            if sys.getrefcount(block) == 3:
                break
        else:
            block = np.empty(size + _ALIGNMENT, np.float32)
            if size + sum(each * len(kept) for each, kept in _blocks.items()) > _MOST_KEPT:
                _blocks.clear()
            _blocks[size].append(block)
        first = -address(block) % _ALIGNMENT
        return block[first : first + count].reshape(shape)


def byte_address(values: np.ndarray) -> int:
    # An array's first field, in NumPy's C interface. `values.ctypes.data` is ten times slower.
    return _pointer_at(id(values) + _HEADER).value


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
