"""Where arrays lie: buffers, and strided views of them whose numbers are symbolic."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bilstm_theano.compiler.ir.build import part_shape
from bilstm_theano.compiler.ir.graph import Index, Span
from bilstm_theano.compiler.ir.sizes import Shape, Size, product, symbol


@dataclass(eq=False)
class Buffer:
    """Its name is the symbol for its address.

    given     by the caller: an input, a constant or an output
    working   from the workspace, for as long as it is needed
    kept      computed from frozen weights, once
    python    made by a call back to Python
    counting  no memory at all: each element is its own offset
    """

    name: str
    kind: Literal["given", "working", "kept", "python", "counting"]
    n_bytes: Size = 0
    is_frozen: bool = False


COUNTING = Buffer("0", "counting", is_frozen=True)


@dataclass(frozen=True)
class View:
    buffer: Buffer
    dtype: str
    shape: Shape
    strides: Shape  # in elements, as is the offset
    offset: Size = 0

    def __str__(self) -> str:
        return f"{self.buffer.name if self.buffer is not COUNTING else 'count'}{list(self.shape)}"

    @property
    def itemsize(self) -> int:
        return np.dtype(self.dtype).itemsize

    @property
    def size(self) -> Size:
        return product(self.shape)

    @property
    def address(self) -> Size:
        if self.buffer is COUNTING:
            return self.offset
        return symbol(self.buffer.name) + self.itemsize * self.offset

    def stride(self, axis: int) -> Size:
        return 0 if self.shape[axis] == 1 else self.strides[axis]

    def part(self, index: Index) -> "View":
        offset, strides = self.offset, []
        for entry, stride in zip(index, self.strides, strict=True):
            if entry is None:
                strides.append(stride)
            elif isinstance(entry, Span):
                offset += entry.start * stride
                strides.append(entry.step * stride)
            else:
                offset += entry * stride
        return View(self.buffer, self.dtype, part_shape(self.shape, index), tuple(strides), offset)

    def transposed(self, order: Sequence[int]) -> "View":
        shape, strides = (
            tuple(each[axis] for axis in order) for each in (self.shape, self.strides)
        )
        return replace(self, shape=shape, strides=strides)

    def broadcast(self, shape: Shape) -> "View":
        return replace(self, shape=shape, strides=tuple(map(self.stride, range(len(shape)))))

    def reshaped(self, shape: Shape) -> "View | None":
        """None if it takes a copy."""
        runs: list[tuple[Size, Size]] = []  # the size and stride of axes that lie as one
        for size, stride in zip(self.shape, self.strides, strict=True):
            if runs and runs[-1][1] == size * stride:
                runs[-1] = (runs[-1][0] * size, stride)
            elif size != 1:
                runs.append((size, stride))
        runs, strides = runs or [(1, 1)], []
        taken: Size = 1
        for size in reversed(shape):
            if taken == runs[-1][0] and len(runs) > 1:
                runs, taken = runs[:-1], 1
            strides.append(runs[-1][1] * taken)
            taken *= size
        return (
            replace(self, shape=tuple(shape), strides=tuple(strides[::-1]))
            if len(runs) == 1
            else None
        )

    def as_rows(self, n_axes: int) -> "View | None":
        """As a matrix whose rows are these first axes and are each contiguous, if they are."""
        rows = self.reshaped((product(self.shape[:n_axes]), product(self.shape[n_axes:])))
        is_plain = (
            rows and self.buffer is not COUNTING and (rows.shape[1] == 1 or rows.strides[1] == 1)
        )
        return rows if is_plain else None


def contiguous(buffer: Buffer, dtype: str, shape: Shape) -> View:
    return View(
        buffer, dtype, shape, tuple(product(shape[axis + 1 :]) for axis in range(len(shape)))
    )
