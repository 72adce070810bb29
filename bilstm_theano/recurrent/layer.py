"""The layer: stacked weights, and one masked scan per direction.

Axes: T time, B batch, D directions (forward, then backward).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import aesara
import numpy as np
from aesara import tensor
from aesara.compile import SharedVariable
from aesara.tensor import TensorVariable
from aesara.tensor.shape import specify_broadcastable, unbroadcast
from numpy.typing import ArrayLike

from bilstm_theano.debug.naming import named
from bilstm_theano.errors import UserError
from bilstm_theano.recurrent.cell import Cell
from bilstm_theano.recurrent.debuggable import Debuggable
from bilstm_theano.recurrent.declarations import Draw, Shape, Size, constant, shape_of, uniform
from bilstm_theano.recurrent.input_checks import CountSteps, checked_state
from bilstm_theano.symbolic import scan

States = Mapping[str, TensorVariable]  # by the cell's names: "c", "h"


@dataclass(frozen=True)
class Run:
    """What a layer computes. The one-sentence form has no B axis.

    A state of any shape has its directions side by side on its last axis.
    """

    output: TensorVariable  # (T, B, D n_h): the cell's last state
    states: States  # each (T, B, D n_h), in the order of the input
    final: States  # each (B, D n_h): the backward half has just read the first word


class Recurrent(Debuggable):
    """Runs any cell over a sentence or a masked mini-batch, in one direction or two.

    With an `initialize_range`, every weight is uniform within it. Without one, a weight starts as
    its cell declares, or else within 0.1.
    """

    bidirectional = False

    def __init__(
        self,
        cell: Cell,
        n_in: int,
        n_h: int,
        *,
        bidirectional: bool | None = None,
        initialize_range: float | None = None,
        train_initial: bool = False,
        seed: int | np.random.Generator = 0,
        dtype: str = "float32",
        name: str | None = None,
    ):
        if min(n_in, n_h) < 1:
            raise UserError(f"n_in and n_h must be at least 1, not {n_in} and {n_h}")
        if bidirectional is not None:
            self.bidirectional = bidirectional
        self.cell, self.n_in, self.n_h, self.dtype = cell, n_in, n_h, dtype
        self.name = name or cell.name
        self.directions = ["forward", "backward"] if self.bidirectional else ["forward"]
        self.n_out = len(self.directions) * n_h

        self.state_shapes: dict[str, Shape] = {}  # for one sentence, with both directions
        for key, kind in cell.state_kinds.items():
            *leading, width = self._shape(kind.sizes)
            self.state_shapes[key] = (*leading, len(self.directions) * width)

        rng = np.random.default_rng(seed)

        def stacked(name: str, sizes: Sequence[Size], declared: Draw | None) -> SharedVariable:
            draw = declared or uniform
            if initialize_range is not None:
                draw = partial(uniform, limit=initialize_range)
            return aesara.shared(self._drawn(name, sizes, draw, rng), name=name, borrow=True)

        self.weights = {
            key: stacked(weight.name or f"{key}_s", weight.sizes, weight.draw)
            for key, weight in cell.weights.items()
        }
        self.initial = {
            key: stacked(f"{key}0", kind.sizes, partial(constant, kind.init) if kind.init else None)
            for key, kind in cell.state_kinds.items()
            if train_initial
        }
        self.params = [*self.weights.values(), *self.initial.values()]
        self.W_s, self.U_s, self.b_s = (self.weights.get(key) for key in ("W", "U", "b"))

    def __call__(
        self,
        seq_x: TensorVariable,
        mask: TensorVariable | None = None,
        initial: States | None = None,
    ) -> TensorVariable:
        """The output of `run`: (T, B, D n_h)."""
        return self.run(seq_x, mask, initial).output

    def run(
        self,
        seq_x: TensorVariable,  # (T, B, n_in), or (T, n_in) for one sentence
        mask: TensorVariable | None = None,  # (T, B): 1 on a word, 0 on padding
        initial: States | None = None,  # each (B, D n_h), as `Run.final` gives them
    ) -> Run:
        """Every state at every position, and the final ones."""
        seq_x, initial = tensor.as_tensor(seq_x), initial or {}
        mask = None if mask is None else tensor.as_tensor(mask).astype(self.dtype)
        self._check(seq_x, mask, initial)
        masks = [] if mask is None else [mask]
        n_steps = CountSteps(self.n_in)(seq_x.shape, *masks)
        if mask is None and self.cell.takes_mask:
            return self._run_all_real(seq_x, initial)
        step = self.cell.scan_step if mask is None else self.cell.masked_scan_step

        forward, _ = scan(
            fn=step,
            sequences=[seq_x] if mask is None else [mask, seq_x],
            outputs_info=self._starts(0, seq_x, initial),
            non_sequences=[weight[0] for weight in self.weights.values()],
            n_steps=n_steps,
            name=f"{self.name}.forward",
            strict=True,
            return_list=True,
        )
        every, final = [forward], [[state[-1] for state in forward]]  # per direction, per state
        if self.bidirectional:
            backward, _ = scan(
                fn=step,
                sequences=[seq_x[::-1]] if mask is None else [mask[::-1], seq_x[::-1]],
                outputs_info=self._starts(1, seq_x, initial),
                non_sequences=[weight[1] for weight in self.weights.values()],
                n_steps=n_steps,
                name=f"{self.name}.backward",
                strict=True,
                return_list=True,
            )
            every.append([state[::-1] for state in backward])  # back in the order of the input
            final.append([state[-1] for state in backward])

        states = self._join(every)
        positions = ("T", "B")[: seq_x.ndim - 1]
        if mask is not None:
            positions = getattr(mask.tag, "axes", positions)  # a decoder's time is not the input's
        axes = " ".join([*positions, "n_out"])
        output = named(states[self.cell.states[-1]], f"{self.name}.output", axes, mask)
        return Run(output, states, self._join(final))

    def first_states(self, rows: TensorVariable) -> dict[str, TensorVariable]:
        """What `run` starts from if it is given no `initial`, in the form of `Run.final`."""
        by_direction = range(len(self.directions))
        return self._join(
            [[self._start(key, d, [rows]) for key in self.cell.states] for d in by_direction]
        )

    def initialize(self, rng: np.random.Generator) -> None:
        """Give the weights the values that `train` starts from: those of `Cell.draws`."""
        for key, weight in self.weights.items():
            sizes, draw = self.cell.weights[key].sizes, self.cell.draws[key]
            weight.set_value(self._drawn(key, sizes, draw, rng), borrow=True)

    def get_weights(self) -> dict[str, np.ndarray]:
        """Copies of the arrays, under their Theano names: `W_s`, `U_s`, `b_s`, `v_o`."""
        return {param.name: np.array(param.get_value(borrow=True)) for param in self.params}

    def set_weights(self, arrays: Mapping[str, ArrayLike]) -> None:
        """Take every array that `get_weights` gives. If one is wrong, nothing changes."""
        shapes = {param.name: param.get_value(borrow=True).shape for param in self.params}
        if set(arrays) != set(shapes):
            raise UserError(f"the layer's weights are {list(shapes)}, not {list(arrays)}")
        copies = {name: np.array(arrays[name], self.dtype, order="C") for name in shapes}
        for name, array in copies.items():
            if array.shape != shapes[name]:
                raise UserError(f"{name} must have shape {shapes[name]}, not {array.shape}")
        for param in self.params:
            param.set_value(copies[param.name], borrow=True)

    def _check(self, seq_x: TensorVariable, mask: TensorVariable | None, initial: States) -> None:
        if seq_x.ndim not in (2, 3):
            raise UserError(f"seq_x must be (T, B, n_in) or (T, n_in), but has {seq_x.ndim} axes")
        if seq_x.dtype != self.dtype:
            raise UserError(f"seq_x is {seq_x.dtype}, but the layer's dtype is {self.dtype}")
        if mask is not None and (mask.ndim, seq_x.ndim) != (2, 3):
            raise UserError("a mask must be (T, B), and goes with a seq_x of (T, B, n_in)")
        if unknown := set(initial) - set(self.cell.states):
            raise UserError(f"the cell's states are {self.cell.states}, not {sorted(unknown)}")

    def _shape(self, sizes: Sequence[Size]) -> Shape:
        shape = shape_of(sizes, self.n_in, self.n_h)
        if min(shape, default=1) < 1:
            raise UserError(f"{sizes} is {shape} with n_in={self.n_in} and n_h={self.n_h}")
        return shape

    def _drawn(
        self, name: str, sizes: Sequence[Size], draw: Draw, rng: np.random.Generator
    ) -> np.ndarray:
        shape = self._shape(sizes)
        value = np.array([draw(rng, shape) for _ in self.directions], self.dtype, order="C")
        if value.shape[1:] != shape:
            raise UserError(f"the init of {name} must give shape {shape}, not {value.shape[1:]}")
        return value

    def _run_all_real(self, seq_x: TensorVariable, initial: States) -> Run:
        """A step that takes the mask knows only batches: give it ones, and a sentence as a row."""
        if seq_x.ndim == 3:
            return self.run(seq_x, tensor.ones((seq_x.shape[0], seq_x.shape[1])), initial)
        run = self._run_all_real(unbroadcast(seq_x[:, None], 1), initial)
        states = {key: state[:, 0] for key, state in run.states.items()}
        return Run(run.output[:, 0], states, {key: state[0] for key, state in run.final.items()})

    def _starts(self, d: int, seq_x: TensorVariable, initial: States) -> list[TensorVariable]:
        batch = [seq_x.shape[1]] if seq_x.ndim == 3 else []
        return [self._start(key, d, batch, initial.get(key)) for key in self.cell.states]

    def _start(
        self, key: str, d: int, batch: list[TensorVariable], given: TensorVariable | None = None
    ) -> TensorVariable:
        kind = self.cell.state_kinds[key]
        shape = self._shape(kind.sizes)
        if given is not None:
            given = tensor.as_tensor(given).astype(self.dtype)
            given = checked_state(given, key, batch, self.state_shapes[key])
            value = given[..., d * shape[-1] : (d + 1) * shape[-1]]
        elif key in self.initial:
            value = self.initial[key][d]
        else:
            value = np.array(kind.init, self.dtype)
        is_whole = given is not None and value.ndim == len(batch) + len(shape)
        state = value if is_whole else tensor.alloc(value, *batch, *shape)  # (B, n_h)
        # Only a declared 1 broadcasts. A size that happens to be 1 would break scan's gradient.
        ones = [axis for axis, size in enumerate(kind.sizes, len(batch)) if size == 1]
        state = unbroadcast(state, *range(state.ndim))
        return specify_broadcastable(state, *ones) if ones else state

    def _join(self, by_direction: list[list[TensorVariable]]) -> dict[str, TensorVariable]:
        by_state = zip(self.cell.states, *by_direction, strict=True)
        return {key: tensor.concatenate(parts, axis=parts[0].ndim - 1) for key, *parts in by_state}


class OneCell(Recurrent):
    """A layer whose class names its `cell`. Its weights are uniform unless the range is None."""

    def __init__(
        self,
        n_in: int,
        n_h: int,
        *,
        bidirectional: bool | None = None,
        initialize_range: float | None = 0.1,
        train_initial: bool = False,
        seed: int | np.random.Generator = 0,
        dtype: str = "float32",
        name: str | None = None,
    ):
        super().__init__(
            self.cell,
            n_in,
            n_h,
            bidirectional=bidirectional,
            initialize_range=initialize_range,
            train_initial=train_initial,
            seed=seed,
            dtype=dtype,
            name=name,
        )
