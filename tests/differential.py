"""Stock Aesara as the reference for what we compile, and guard pages around the kernels' memory."""

import ctypes
import math
import mmap
import sys
from contextlib import contextmanager
from unittest import mock

import aesara
import numpy as np
from aesara.compile import Mode

import bilstm_theano as bt
from bilstm_theano.compiler.runtime import memory
from bilstm_theano.compiler.runtime.executable import Executable
from bilstm_theano.compiler.runtime.workspace import Workspace

# Each Op's own Python code, with no rewrites. Give it to `scan` too, whose step has its own mode.
STOCK = Mode("vm", None)


def stock_function(inputs, outputs):
    compiled = aesara.function(inputs, outputs, mode=STOCK, on_unused_input="ignore")
    return np.errstate(all="ignore")(lambda *values: compiled(*values))


def our_function(inputs, outputs):
    return bt.function(inputs, outputs, on_unused_input="ignore")


def with_gradients(outputs, wrt):
    """The outputs, and the gradients of a loss that weighs each of their numbers differently."""
    loss = sum(bt.tensor.sin(each + 1).sum() for each in outputs)
    return [*outputs, *bt.grad(loss, wrt, disconnected_inputs="ignore")]


def assert_same(ours, expected, tolerance=3e-5):
    """To within rounding of each array's largest value."""
    for i, (mine, theirs) in enumerate(zip(ours, expected, strict=True)):
        assert (mine.shape, mine.dtype) == (theirs.shape, theirs.dtype), f"output {i}"
        scale = float(np.abs(theirs[np.isfinite(theirs)]).max(initial=1))
        np.testing.assert_allclose(mine, theirs, 0, tolerance * scale, err_msg=f"output {i}")


def guarded(values, side):
    """A copy that touches an unreadable page, "before" or "after" it."""
    if sys.platform == "win32":
        return values.copy()
    page = mmap.PAGESIZE
    size = -(-values.nbytes // page) * page
    block = np.frombuffer(mmap.mmap(-1, size + 2 * page), np.uint8)
    for start in (0, page + size):
        address = ctypes.c_void_p(block.ctypes.data + start)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0) == 0
    start = page if side == "before" else page + size - values.nbytes
    copy = block[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


@contextmanager
def guard_pages(side):
    """Every buffer that kernels get starts as NaN, and a step outside it ends the process.

    This is the only place where these tests know the compiler's insides.
    """
    sizes = []

    def empty(shape, dtype):
        return block(math.prod(shape) * dtype.itemsize).view(dtype).reshape(shape)

    def block(n_bytes):
        sizes.append(n_bytes)
        return guarded(np.full(n_bytes, 255, "uint8"), side)

    def run(self, *arguments):
        self._idle.clear()
        try:
            return plain_run(self, *arguments)
        finally:
            self._idle.clear()

    def grow(self, slot, n_bytes):
        plain_grow(self, slot, n_bytes)
        self._slots[slot, 1] = -1  # so that the next buffer in this slot gets a block of its own

    plain_run, plain_grow = Executable.run, Workspace._grow
    with (
        mock.patch.multiple(memory, empty=empty, block=block),
        mock.patch.object(Executable, "run", run),
        mock.patch.object(Workspace, "_grow", grow),
    ):
        yield sizes


def guarded_call(function, values, side, threads):
    bt.set_threads(threads)
    try:
        with guard_pages(side):
            return function(*(guarded(each, side) for each in values))
    finally:
        bt.set_threads(None)
