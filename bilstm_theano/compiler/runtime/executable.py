"""A program as machine code, which one call runs from its first node to its last."""

import ctypes
import struct
from collections.abc import Callable, Sequence
from operator import is_
from typing import Any

import numpy as np

from bilstm_theano.compiler.cpu import jit
from bilstm_theano.compiler.cpu.driver import Driver
from bilstm_theano.compiler.cpu.library import calling
from bilstm_theano.compiler.cpu.views import Buffer
from bilstm_theano.compiler.ir.graph import Node
from bilstm_theano.compiler.ir.interpret import compute
from bilstm_theano.compiler.ir.meanings import Failed
from bilstm_theano.compiler.ir.sizes import symbols
from bilstm_theano.compiler.runtime import memory
from bilstm_theano.compiler.runtime.workers import board_and_count
from bilstm_theano.compiler.runtime.workspace import Workspace
from bilstm_theano.errors import UserError

Fit = tuple[tuple[int, ...], list[tuple[int, ...]]]  # the symbols' values, and the outputs' shapes
_ENTRY = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p)  # which lets go of the GIL


class Executable:
    """Several threads may run it at once, each in a workspace of its own."""

    def __init__(self, driver: Driver):
        self.driver, self.plan = driver, driver.waves.plan
        self._main = _ENTRY(jit.address(driver.main, driver.callees))
        self._prepare = driver.prepare and _ENTRY(jit.address(driver.prepare))
        self._frame = struct.Struct(f"{calling.HEAD + len(driver.sizes) + len(driver.buffers)}q")
        self._constants = {
            n: np.array(compute(n, [], {}), order="C") for n in self.plan.given if n.op != "input"
        }
        self._addresses = [each.ctypes.data for each in self._constants.values()]
        inputs, results = (
            self.plan.program.inputs,
            zip(self.plan.outputs, self.plan.program.outputs, strict=True),
        )
        self._made = [node for output, node in results if isinstance(output, Buffer)]
        self._dtypes = [np.dtype(node.dtype) for node in self._made]
        self._frozen = [node["index"] for node in inputs if node["kind"] == "frozen"]
        self._kept: tuple[list[Any], Workspace | None] = [], None
        self._idle: list[Workspace] = []
        self.fit = self._fitting_function()

    def _fitting_function(self) -> Callable[[list[tuple[int, ...]]], Fit | None]:
        """From the inputs' shapes, or None if the program was made for others."""
        program, names = self.plan.program, self.driver.sizes
        shapes = [node.shape for node in program.inputs]
        places = {
            str(n): (i, axis) for i, shape in enumerate(shapes) for axis, n in enumerate(shape)
        }
        guards = [f"({guard}) == 0" for guard in program.guards if symbols(guard) <= set(names)]
        lines = [
            "def fit(shapes):",
            *(f"{name} = shapes[{places[name][0]}][{places[name][1]}]" for name in names),
            f"if {' and '.join([f'shapes == {shapes}', *names, *guards])}:",
            f"    return [{', '.join(names)}], {[node.shape for node in self._made]}",
        ]
        exec("\n    ".join(lines), namespace := dict[str, Any]())
        return namespace["fit"]

    def run(self, values: Sequence[Any], addresses: Sequence[int], fit: Fit) -> list[Any]:
        """Its outputs, with None for each that has overwritten its input. Arrays are contiguous."""
        made = list(map(memory.empty, fit[1], self._dtypes))
        words = [*fit[0], *addresses, *self._addresses, *[each.ctypes.data for each in made]]
        kept = self._prepared(values, words) if self._prepare else None
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = Workspace(self.driver)
        try:
            self._call(self._main, workspace, kept, values, words)
            if len(made) == len(self.plan.outputs):
                return made
            arrays = iter(made)
            return [
                workspace.value_of(each) if isinstance(each, Node) else each and next(arrays)
                for each in self.plan.outputs
            ]
        finally:
            workspace.forget_call()
            if workspace.n_bytes <= memory.MOST_KEPT:
                self._idle.append(workspace)

    def bound(
        self, values: Sequence[Any], addresses: Sequence[int], fit: Fit
    ) -> tuple[Callable[[], None], list[np.ndarray]]:
        """`run` on the same memory again and again, and the arrays that it writes."""
        if len(self._made) < len(self.plan.outputs):
            raise ValueError("the shapes of its outputs must follow from those of its inputs")
        made = list(map(memory.zeros, fit[1], self._dtypes))
        words = [*fit[0], *addresses, *self._addresses, *[each.ctypes.data for each in made]]
        kept = self._prepared(values, words) if self._prepare else None
        workspace, main = Workspace(self.driver), self._main
        workspace.inputs = values
        frame = self._frame.pack(
            *workspace.head, kept.head[calling.SLOTS] if kept else 0, *board_and_count(), *words
        )

        def again(_alive: object = (kept, made)) -> None:
            if outcome := main(frame):
                error = self._error(outcome, workspace)
                workspace.forget_call()
                workspace.inputs = values
                raise error

        return again, list(made)

    def _prepared(self, values: Sequence[Any], words: list[int]) -> Workspace:
        """What follows from the frozen weights. Holding them keeps their identities meaningful."""
        weights, (before, kept) = [values[i] for i in self._frozen], self._kept
        if kept is None or not all(map(is_, weights, before)):
            self._call(self._prepare, kept := Workspace(self.driver), None, values, words)
            kept.forget_call()
            self._kept = weights, kept
        return kept

    def _call(
        self, entry: Any, workspace: Workspace, kept: Workspace | None, values: Any, words: Any
    ) -> None:
        workspace.inputs = values
        head = *workspace.head, kept.head[calling.SLOTS] if kept else 0, *board_and_count()
        if outcome := entry(self._frame.pack(*head, *words)):
            raise self._error(outcome, workspace)

    def _error(self, outcome: int, workspace: Workspace) -> BaseException:
        if outcome >= calling.CHECKS:
            own = self.driver.pauses[outcome - calling.CHECKS].node["error"]
            return Refused(own.value()) if own else Failed()
        error = workspace.error or Failed()
        is_final = isinstance(error, UserError | MemoryError) or not isinstance(error, Exception)
        return error if is_final else Failed(str(error))


class Refused(Exception):
    """A check has failed. The argument is the error that its graph asks for."""
