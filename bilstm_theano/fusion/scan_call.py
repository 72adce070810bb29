"""One run of one fused scan: checking its rows, and turning them into jobs."""

from array import array
from collections.abc import Sequence

import numpy as np

from bilstm_theano.errors import UserError
from bilstm_theano.fusion import compiler, memory
from bilstm_theano.fusion.scan_layout import Layout
from bilstm_theano.fusion.scan_program import Program, Shape
from bilstm_theano.fusion.scan_source import Source
from bilstm_theano.fusion.target import TILE_ROWS
from bilstm_theano.fusion.threads import Job

_SLICE_ROWS = 64  # a step over more examples than this would not stay in cache


class Call:
    """Holds the arrays and the saved values from the forward pass until the backward one."""

    def __init__(self, program: Program, inputs: Sequence[np.ndarray]):
        self.program, self.n_steps = program, int(inputs[program.n_steps])
        self.bound = program.bind(inputs)
        self._rows = {i: memory.with_plain_rows(inputs[slot]) for i, slot in program.rows.items()}
        self.batch = len(self._rows[0])
        self._places: list[int] = []
        self.spread: dict[int, Shape] = {}  # inputs of which every example reads the one row
        for i, values in self._rows.items():
            if program.step.operands[i].kind == "context" and len(values) == 1 < self.batch:
                self.spread[program.rows[i]] = shape = (self.batch, values.shape[1])
                values = np.broadcast_to(values, shape)
            is_short = self.n_steps < 0 or (values.ndim == 3 and self.n_steps > len(values))
            if is_short or values.shape[-2] != self.batch:
                raise UserError(
                    f"{program.name}: an input of shape {values.shape[:-1]} and a width does not "
                    f"fit {self.n_steps} steps over a batch of {self.batch}"
                )
            self._places += _place(values)
        mask = program.step.mask
        live = None if mask is None else self._rows[mask][: self.n_steps] != 0
        self.layout = Layout(live, self.n_steps, self.batch)
        self.cost = self.bound.sizes.cost * self.layout.n_live

    def result_shapes(self) -> list[Shape]:
        """Of each result: at every step, and then of the final one."""
        leading = (self.n_steps, self.batch), (self.batch,)
        return [(*axes, width) for width in self.bound.sizes.results for axes in leading]

    def forward(self, results: Sequence[np.ndarray | None], n_threads: int) -> list[list[Job]]:
        """Rounds of jobs that fill each result's every and final array, where it has them."""
        turns = max(1, round(self.batch / (n_threads * _SLICE_ROWS)))
        self.layout.cut(max(1, min(n_threads * turns, self.batch // TILE_ROWS)))
        self._saved = memory.empty([self.layout.n_rows * self.bound.sizes.saved])
        source = self.program.source.forward
        packing, slices, _ = self._jobs(source, 0, self.bound.packed[1], results, [])
        return [[] if self.bound is self.program.frozen else [packing], [slices]]

    def keep_packed(self, inputs: Sequence[np.ndarray]) -> None:
        """Call once the forward jobs have run."""
        if self.bound is not self.program.frozen and self.bound.is_frozen_in(inputs):
            self.program.frozen = self.bound

    def backward(
        self,
        source: Source,
        given: Sequence[np.ndarray | None],
        gradients: dict[int, np.ndarray],
    ) -> list[list[Job]]:
        """Rounds of jobs that set the gradients of matrices, and add to those of other operands."""
        for values, expected in zip(given, self.result_shapes(), strict=True):
            if values is not None and values.shape != expected:
                raise UserError(f"a gradient has shape {values.shape}, not {expected}")
        sizes, places = self.bound.sizes, list[int]()
        for i, values in gradients.items():
            is_weight = i in self.program.weights
            places += [memory.address(values) + sizes.offsets[i]] if is_weight else _place(values)
        row_size = sum([sizes.strides[i] for i in source.buffers])
        self._scratch = memory.empty([self.layout.n_rows * row_size])
        self._packed, packed = self.bound.make_room(source)
        jobs = self._jobs(source, memory.address(self._scratch), packed, given, places)
        return [[job] for job in jobs]

    def _jobs(
        self,
        source: Source,
        scratch: int,
        packed: list[int],
        results: Sequence[np.ndarray | None],
        gradients: list[int],
    ) -> list[Job]:
        """Those that pack, that run the slices, and that give the weights' gradients."""
        arguments = [*self.layout.arguments, memory.address(self._saved), scratch]
        arguments += self.bound.arguments + packed + self._places
        for values in results:
            arguments += (0, 0, 0) if values is None else _place(values)
        kernel, table = compiler.kernel(source.text), array("q", arguments + gradients)
        n_packs, n_single = len(source.packs), len(source.packs) + source.n_weight_parts
        return [
            (kernel, table, range(n_packs)),
            (kernel, table, range(n_single, n_single + self.layout.n_slices)),
            (kernel, table, range(n_packs, n_single)),
        ]


def _place(values: np.ndarray) -> tuple[int, int, int]:
    """The address, and the strides in time and in the batch. (B, width) has none in time."""
    strides = values.strides
    return memory.address(values), strides[0] >> 2 if len(strides) == 3 else 0, strides[-2] >> 2
