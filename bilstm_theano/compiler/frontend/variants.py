"""A graph's executables: one for each kind of arguments that it has been called with.

Most graphs need only one. Another is made if an axis turns out to be broadcast or empty, or a
weight changes its shape or is frozen.
"""

from collections.abc import Sequence
from dataclasses import replace
from operator import is_
from typing import Any, NamedTuple

import numpy as np
from aesara.graph import Variable

from bilstm_theano.compiler.frontend.lower import Example, lower
from bilstm_theano.compiler.frontend.plain import compiling
from bilstm_theano.compiler.frontend.reader import dtype_of
from bilstm_theano.compiler.ir.graph import OPAQUE, Program
from bilstm_theano.compiler.ir.meanings import Failed
from bilstm_theano.compiler.pipeline import run_passes
from bilstm_theano.compiler.runtime import memory
from bilstm_theano.compiler.runtime.executable import Executable, Fit


class _Arrays(NamedTuple):
    values: list[Any]
    shapes: list[tuple[int, ...]]
    addresses: list[int]


class Variants:
    def __init__(
        self,
        arguments: Sequence[Variable],
        shared: Sequence[Variable],
        outputs: Sequence[Variable],
        updated: Sequence[Variable] = (),
        precision: str = "float32",
    ):
        self.precision = precision
        self.inputs, self.outputs, self.updated = [*arguments, *shared], outputs, updated
        dtypes = [None if dtype_of(each) == OPAQUE else each.dtype for each in self.inputs]
        self._dtypes = dtypes[: len(arguments)], dtypes[len(arguments) :]
        self._made: dict[tuple[str, ...], list[Executable]] = {}
        self._shared = _Arrays([], [], []), tuple[str, ...]()
        self._first_shapes: dict[int, list[int | None]] = {}  # None where a size has changed since

    def run(self, arguments: Sequence[Any], shared: Sequence[Any]) -> list[Any]:
        """The values have their variables' ranks. Those that are updated are contiguous."""
        executable, values, addresses, fit = self.call_for(arguments, shared)
        return executable.run(values, addresses, fit)

    def call_for(
        self, arguments: Sequence[Any], shared: Sequence[Any]
    ) -> tuple[Executable, Any, Any, Fit]:
        """An executable, and what to run it on."""
        own, (weights, kinds) = _arrays(arguments, self._dtypes[0]), self._shared
        if len(shared) != len(kinds) or not all(map(is_, shared, weights.values)):
            weights, kinds = self._shared = _arrays(shared, self._dtypes[1]), _kinds(shared)
        shapes = own.shapes + weights.shapes
        if not (found := self._fitting(shapes, kinds)):
            with compiling:
                if not self._fitting(shapes, kinds):  # unless another thread has just made it
                    executable = Executable(run_passes(self.program(shapes, kinds)))
                    if not executable.fit(shapes):
                        raise Failed("the arguments do not have the shapes of their types")
                    self._made.setdefault(kinds, []).append(executable)
            return self.call_for(arguments, shared)
        return found[0], own.values + weights.values, own.addresses + weights.addresses, found[1]

    def _fitting(self, shapes: list[Any], kinds: tuple[str, ...]) -> tuple[Executable, Fit] | None:
        for executable in self._made.get(kinds, ()):
            if fit := executable.fit(shapes):
                return executable, fit
        return None

    def program(self, shapes: Sequence[Sequence[int] | None], kinds: Sequence[str]) -> Program:
        """It is made for the weights' very sizes, except those that have been seen to change."""
        n_arguments = len(shapes) - len(kinds)
        examples = [Example(shape) for shape in shapes[:n_arguments]]
        for i, (shape, kind) in enumerate(zip(shapes[n_arguments:], kinds, strict=True)):
            first = self._first_shapes.setdefault(i, list(shape or ()))
            first[:] = [a if a == b else None for a, b in zip(first, shape or (), strict=True)]
            examples.append(Example(shape, [size is not None for size in first], kind))
        program = lower(self.inputs, self.outputs, examples, self.updated)
        return replace(program, precision=self.precision)


def _arrays(values: Sequence[Any], dtypes: Sequence[str | None]) -> _Arrays:
    arrays = _Arrays([], [], [])
    for value, dtype in zip(values, dtypes, strict=True):
        if dtype:
            value = np.asarray(value, dtype, "C")
            value = value if value.flags.aligned else value.copy()
        arrays.values.append(value)
        arrays.shapes.append(value.shape if dtype else ())
        arrays.addresses.append(value.ctypes.data if dtype else 0)
    return arrays


def _kinds(shared: Sequence[Any]) -> tuple[str, ...]:
    is_frozen = (isinstance(each, np.ndarray) and memory.is_frozen(each) for each in shared)
    return tuple("frozen" if each else "shared" for each in is_frozen)
