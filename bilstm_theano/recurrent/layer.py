"""The layer: stacked weights, and one masked scan per direction.

Axes: T time, B batch, D directions (forward, then backward).
"""

from collections.abc import Mapping
from dataclasses import dataclass

import aesara
import numpy as np
from aesara import tensor
from aesara.compile import SharedVariable
from aesara.tensor import TensorVariable
from aesara.tensor.shape import unbroadcast
from numpy.typing import ArrayLike

from bilstm_theano.debug.naming import named
from bilstm_theano.errors import UserError
from bilstm_theano.recurrent.cell import Cell
from bilstm_theano.recurrent.debuggable import Debuggable
from bilstm_theano.recurrent.inputs import CountSteps, checked_state
from bilstm_theano.symbolic import scan

States = Mapping[str, TensorVariable]  # by the cell's names: "c", "h"


@dataclass(frozen=True)
class Run:
    """What a layer computes. The one-sentence form has no B axis."""

    output: TensorVariable  # (T, B, D n_h): the cell's last state
    states: States  # each (T, B, D n_h), in the order of the input
    final: States  # each (B, D n_h): the backward half has just read the first word


class Recurrent(Debuggable):
    """Runs any cell over a sentence or a masked mini-batch, in one direction or two."""

    bidirectional = False

    def __init__(
        self,
        cell: Cell,
        n_in: int,
        n_h: int,
        *,
        bidirectional: bool | None = None,
        initialize_range: float = 0.1,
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

        rng = np.random.default_rng(seed)
        sizes: dict[int | str, int] = {"n_in": n_in, "n_h": n_h}

        def stacked(name: str, shape: tuple[int | str, ...]) -> SharedVariable:
            size = [len(self.directions), *(int(sizes.get(axis, axis)) for axis in shape)]
            value = rng.uniform(-initialize_range, initialize_range, size).astype(dtype)
            return aesara.shared(value, name=name, borrow=True)

        self.weights = {key: stacked(f"{key}_s", shape) for key, shape in cell.shapes.items()}
        self.initial = {key: stacked(f"{key}0", ("n_h",)) for key in cell.states if train_initial}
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

        every, final = [], []  # per direction, per state
        for d, direction in enumerate(self.directions):
            sequences = [*masks, seq_x]
            scanned, _ = scan(
                fn=self.cell.checked_step if mask is None else self.cell.masked_step,
                sequences=[sequence[::-1] for sequence in sequences] if d else sequences,
                outputs_info=[self._start(key, d, seq_x, initial) for key in self.cell.states],
                non_sequences=[weight[d] for weight in self.weights.values()],
                n_steps=n_steps,
                name=f"{self.name}.{direction}",
                strict=True,
                return_list=True,
            )
            every.append([state[::-1] if d else state for state in scanned])
            final.append([state[-1] for state in scanned])

        states = self._join(every)
        positions = ("T", "B")[: seq_x.ndim - 1]
        if mask is not None:
            positions = getattr(mask.tag, "axes", positions)  # a decoder's time is not the input's
        axes = " ".join([*positions, "n_out"])
        output = named(states[self.cell.states[-1]], f"{self.name}.output", axes, mask)
        return Run(output, states, self._join(final))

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

    def _start(self, key: str, d: int, seq_x: TensorVariable, initial: States) -> TensorVariable:
        batch = [seq_x.shape[1]] if seq_x.ndim == 3 else []
        if key in initial:
            given = tensor.as_tensor(initial[key]).astype(self.dtype)
            given = checked_state(given, key, batch, self.n_out)
            value = given[..., d * self.n_h : (d + 1) * self.n_h]
        elif key in self.initial:
            value = self.initial[key][d]
        else:
            value = np.zeros((), self.dtype)
        is_whole = key in initial and value.ndim == len(batch) + 1
        state = value if is_whole else tensor.alloc(value, *batch, self.n_h)  # (B, n_h)
        return unbroadcast(state, *range(state.ndim))  # a size of 1 would break scan's gradient

    def _join(self, by_direction: list[list[TensorVariable]]) -> States:
        by_state = zip(self.cell.states, *by_direction, strict=True)
        return {key: tensor.concatenate(parts, axis=parts[0].ndim - 1) for key, *parts in by_state}
