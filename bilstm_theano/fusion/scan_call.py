"""One run of one fused scan: checking its arrays, and turning them into jobs.

Kernels check no bounds, so every size that they read is settled here, from the arrays.
"""

import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bilstm_theano.errors import UserError
from bilstm_theano.fusion import compiler, memory
from bilstm_theano.fusion.scan_layout import Layout, count_live
from bilstm_theano.fusion.scan_source import ScanSource, Source
from bilstm_theano.fusion.target import PANEL, TILE_ROWS
from bilstm_theano.fusion.threads import Job

Slot = tuple[int, tuple[int, ...]]  # an input of the Op, and the indices that lead to the operand
Shape = tuple[int, ...]
_SLICE_ROWS = 64  # a step over more examples than this would not stay in cache
_ELEMENTWISE_COST = 16  # multiply-adds that take as long as one float of a buffer


@dataclass(frozen=True)
class Sizes:
    results: list[int]  # the width of each
    strides: list[int]
    arguments: list[int]  # each width, then its stride
    matrices: dict[int, Shape]
    offsets: list[int]  # of each operand within its input
    cost: int  # per row


@dataclass(frozen=True)
class Packed:
    weights: list[np.ndarray]
    addresses: list[int]
    memory: np.ndarray


class Program:
    """A scan's kernels, and where in the Op's inputs its operands are."""

    def __init__(self, name: str, source: ScanSource, n_steps: int, slots: Sequence[Slot]):
        self.name, self.source, self.step = name, source, source.step
        self.n_steps, self.slots = n_steps, slots
        self.is_weight = [operand.is_weight for operand in self.step.operands]
        self.sizes = lru_cache(maxsize=8)(self._sizes)
        self.packed: Packed | None = None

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
        cost = sum(map(math.prod, matrices.values()))
        cost += _ELEMENTWISE_COST * sum(ordered[i] for i in self.source.forward.buffers)
        results = [ordered[self.source.width_index(each.width)] for each in self.step.results]
        return Sizes(results, strides, arguments, matrices, offsets, cost)


def _stride(width: int) -> int:
    """An odd number of cache lines, so that a column does not fall into few cache sets."""
    return (-(-width // 16) | 1) * 16


class Call:
    """Holds the arrays and the saved values from the forward pass until the backward one."""

    def __init__(self, program: Program, inputs: Sequence[np.ndarray], addresses: Sequence[int]):
        self.program, self.n_steps = program, int(inputs[program.n_steps])
        self.arrays = arrays = [inputs[slot] for slot, _ in program.slots]
        self.batch = len(arrays[0])
        self.sizes = program.sizes(
            tuple(
                each.shape if is_weight else each.shape[-1:]
                for each, is_weight in zip(arrays, program.is_weight, strict=True)
            )
        )
        self.operands: list[int] = []
        for i, (slot, _) in enumerate(program.slots):
            self.operands.append(addresses[slot] + self.sizes.offsets[i])
            if not program.is_weight[i]:
                self._check_rows(arrays[i], program.step.operands[i].kind == "sequence")
                self.operands += _row_strides(arrays[i])
        mask = program.step.mask
        # Decided once, in an array of our own, so that counting rows and filling them agree.
        self.live = None if mask is None else arrays[mask][: self.n_steps] != 0
        self.cost = self.sizes.cost * count_live(self.live, self.n_steps, self.batch)

    def _check_rows(self, values: np.ndarray, is_sequence: bool) -> None:
        rows = values.shape[1:-1] if is_sequence else values.shape[:-1]
        if (
            rows != (self.batch,)
            or self.n_steps < 0
            or (is_sequence and self.n_steps > len(values))
        ):
            raise UserError(
                f"{self.program.name}: an input of shape {values.shape[:-1]} and a width does not "
                f"fit {self.n_steps} steps over a batch of {self.batch}"
            )

    def result_shapes(self) -> list[Shape]:
        """Of each result: at every step, and then of the final one."""
        leading = (self.n_steps, self.batch), (self.batch,)
        return [(*axes, width) for width in self.sizes.results for axes in leading]

    def forward(self, results: Sequence[np.ndarray | None], n_threads: int) -> list[list[Job]]:
        """Rounds of jobs that fill each result's every and final array, where it has them."""
        turns = max(1, round(self.batch / (n_threads * _SLICE_ROWS)))
        n_slices = max(1, min(n_threads * turns, self.batch // TILE_ROWS))
        self.layout = Layout(self.live, self.n_steps, self.batch, n_slices)
        source = self.program.source.forward
        self.saved = self._memory(source)

        # Read-only weights cannot change, so they are packed only once.
        weights, earlier = [self.arrays[i] for i, _ in source.packs], self.program.packed
        is_packed = earlier is not None and all(map(_is_same_and_frozen, weights, earlier.weights))
        self.packed = earlier if earlier and is_packed else self._make_room(source)
        packing, slices, _ = self._jobs(source, 0, self.packed, results, [])
        return [[self.layout.job] if is_packed else [self.layout.job, packing], [slices]]

    def keep_packed(self) -> None:
        """Call once the forward jobs have run."""
        if all(map(_is_frozen, self.packed.weights)):
            self.program.packed = self.packed

    def backward(
        self,
        source: Source,
        given: Sequence[np.ndarray | None],
        gradients: dict[int, np.ndarray],
    ) -> list[list[Job]]:
        """Rounds of jobs that add to the zeroed gradients of some operands' inputs."""
        for values, expected in zip(given, self.result_shapes(), strict=True):
            if values is not None and values.shape != expected:
                raise UserError(f"a gradient has shape {values.shape}, not {expected}")
        places = []
        for i, values in gradients.items():
            places.append(memory.address(values) + self.sizes.offsets[i])
            places += [] if self.program.is_weight[i] else _row_strides(values)
        self.scratch, self.packed = self._memory(source), self._make_room(source)
        jobs = self._jobs(source, memory.address(self.scratch), self.packed, given, places)
        return [[job] for job in jobs]

    def _jobs(
        self,
        source: Source,
        scratch: int,
        packed: Packed,
        results: Sequence[np.ndarray | None],
        gradients: list[int],
    ) -> list[Job]:
        arguments = [*self.layout.arguments, memory.address(self.saved), scratch]
        arguments += self.sizes.arguments + self.operands + packed.addresses
        for values in results:
            arguments += (
                [0, 0, 0] if values is None else [memory.address(values), *_row_strides(values)]
            )
        kernel, table = compiler.kernel(source.text), array("q", arguments + gradients)
        n_packs, n_single = len(source.packs), len(source.packs) + source.n_weight_parts
        slices = range(n_single, n_single + self.layout.n_slices)
        return [
            (kernel, table, parts) for parts in (range(n_packs), slices, range(n_packs, n_single))
        ]

    def _memory(self, source: Source) -> np.ndarray:
        strides = self.sizes.strides
        return memory.empty([self.layout.n_rows * sum([strides[i] for i in source.buffers])])

    def _make_room(self, source: Source) -> Packed:
        offsets = [0]
        for i, transposed in source.packs:
            k, n = self.sizes.matrices[i][:: -1 if transposed else 1]
            offsets.append(offsets[-1] + k * -(-n // PANEL) * PANEL)
        packed = memory.empty([offsets.pop()])
        first, weights = memory.address(packed), [self.arrays[i] for i, _ in source.packs]
        return Packed(weights, [first + offset for offset in offsets], packed)


def _row_strides(values: np.ndarray) -> list[int]:
    """In time and in the batch. A (B, width) array is the same at every step."""
    strides = values.strides
    return [strides[0] >> 2, strides[1] >> 2] if values.ndim == 3 else [0, strides[0] >> 2]


def _is_same_and_frozen(values: np.ndarray, earlier: np.ndarray) -> bool:
    return values is earlier and _is_frozen(values)


def _is_frozen(values: np.ndarray) -> bool:
    return not values.flags.writeable and values.flags.owndata
