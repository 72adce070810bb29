"""A fused scan's kernels, and what stays the same from one run to the next.

Kernels check no bounds, so every width that they read is settled here, from the arrays.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bilstm_theano.errors import UserError
from bilstm_theano.fusion import memory
from bilstm_theano.fusion.scan_source import ScanSource, Source
from bilstm_theano.fusion.target import PANEL

Slot = tuple[int, tuple[int, ...]]  # an input of the Op, and the indices that lead to the operand
Shape = tuple[int, ...]
_ELEMENTWISE_COST = 16  # multiply-adds that take as long as one float of a buffer


@dataclass(frozen=True)
class Sizes:
    results: list[int]  # the width of each
    strides: list[int]
    arguments: list[int]  # each width, then its stride
    matrices: dict[int, Shape]
    offsets: list[int]  # of each operand within its input
    cost: int  # per row
    saved: int  # floats per row


class Program:
    """A scan's kernels, and where in the Op's inputs its operands are."""

    def __init__(self, name: str, source: ScanSource, n_steps: int, slots: Sequence[Slot]):
        self.name, self.source, self.step = name, source, source.step
        self.n_steps, self.slots = n_steps, slots
        operands = list(enumerate(self.step.operands))
        self.weights = {i: slots[i][0] for i, each in operands if each.is_weight}
        self.rows = {i: slots[i][0] for i, each in operands if not each.is_weight}
        self.sizes = lru_cache(maxsize=8)(self._sizes)
        self.frozen: Bound | None = None  # frozen weights cannot change, so they are bound once

    def bind(self, inputs: Sequence[np.ndarray]) -> "Bound":
        widths = [inputs[slot].shape[-1] for slot in self.rows.values()]
        earlier = self.frozen
        if earlier and earlier.widths == widths and earlier.is_frozen_in(inputs):
            return earlier
        return Bound(self, inputs, widths)

    def _sizes(self, shapes: tuple[Shape, ...]) -> Sizes:
        """From each weight's whole shape, and the last size of each other operand."""
        widths, matrices, offsets = {0: 1}, {}, []
        for i, (operand, (_, path), shape) in enumerate(
            zip(self.step.operands, self.slots, shapes, strict=True)
        ):
            if any(index >= size for index, size in zip(path, shape, strict=False)):
                raise UserError(f"{self.name}: index {path} is outside a weight of shape {shape}")
            offsets.append(sum(index * math.prod(shape[d + 1 :]) for d, index in enumerate(path)))
            for width, size in zip(operand.widths, shape[len(path) :], strict=True):
                expected = widths.setdefault(self.source.width_index(width), size)
                if size != expected or size == 0:
                    raise UserError(
                        f"{self.name}: the step's sizes disagree: a {operand.kind} that ends in "
                        f"{shape[len(path) :]} has {size} where {expected or 'more'} is needed"
                    )
            if operand.kind == "matrix":
                matrices[i] = shape[-2:]
        ordered = [widths[i] for i in range(len(widths))]
        strides = [_stride(width) for width in ordered]
        arguments = [size for pair in zip(ordered, strides, strict=True) for size in pair]
        buffers = self.source.forward.buffers
        cost = sum(map(math.prod, matrices.values()))
        cost += _ELEMENTWISE_COST * sum(ordered[i] for i in buffers)
        results = [ordered[self.source.width_index(each.width)] for each in self.step.results]
        saved = sum(strides[i] for i in buffers)
        return Sizes(results, strides, arguments, matrices, offsets, cost, saved)


def _stride(width: int) -> int:
    """An odd number of cache lines, so that a column does not fall into few cache sets."""
    return (-(-width // 16) | 1) * 16


class Bound:
    """A program's weights, for rows of these widths, with room to pack them."""

    def __init__(self, program: Program, inputs: Sequence[np.ndarray], widths: list[int]):
        self.widths, self._given = widths, {slot: inputs[slot] for slot in program.weights.values()}
        self._arrays = {
            slot: np.ascontiguousarray(memory.readable(each)) for slot, each in self._given.items()
        }
        self.sizes = program.sizes(
            tuple(
                inputs[slot].shape if i in program.weights else inputs[slot].shape[-1:]
                for i, (slot, _) in enumerate(program.slots)
            )
        )
        firsts = {slot: memory.address(each) for slot, each in self._arrays.items()}
        places = [firsts[slot] + self.sizes.offsets[i] for i, slot in program.weights.items()]
        self.arguments = self.sizes.arguments + places
        self.packed = self.make_room(program.source.forward)

    def is_frozen_in(self, inputs: Sequence[np.ndarray]) -> bool:
        return all(
            inputs[slot] is each and memory.is_frozen(each) for slot, each in self._given.items()
        )

    def make_room(self, source: Source) -> tuple[np.ndarray, list[int]]:
        """Memory for a kernel's packed matrices, and the address of each."""
        offsets = [0]
        for i, transposed in source.packs:
            k, n = self.sizes.matrices[i][:: -1 if transposed else 1]
            offsets.append(offsets[-1] + k * -(-n // PANEL) * PANEL)
        packed = memory.empty([offsets.pop()])
        first = memory.address(packed)
        return packed, [first + offset for offset in offsets]
