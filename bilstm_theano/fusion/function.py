"""`aesara.function` in a mode that needs no C compiler and is safe to call from many threads."""

import threading
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import aesara
import numpy as np
from aesara.compile import Mode
from aesara.graph import Apply, FunctionGraph, Variable
from aesara.graph.rewriting.basic import GraphRewriter
from aesara.link.vm import VMLinker
from aesara.scan.op import Scan

from bilstm_theano.errors import UserError
from bilstm_theano.fusion.numpy_ops import Function, numpy_function
from bilstm_theano.fusion.rewrites import apply_rule, rewrite
from bilstm_theano.fusion.straight import straight_function

_content = itemgetter(0)
# Aesara changes its global configuration while it builds a scan or compiles.
compiling = threading.RLock()


def function(inputs: Sequence[Any], outputs: Any = None, **options: Any) -> "CompiledFunction":
    """Compile a graph. Takes the arguments of `aesara.function`, except `mode`."""
    with compiling:
        return CompiledFunction(aesara.function(inputs, outputs, mode=_MODE, **options))


class CompiledFunction:
    """Plain calls run as straight Python. Others go to Aesara, one at a time: its storage is
    shared by all who call it."""

    def __init__(self, compiled: Any):
        self.compiled, self._lock = compiled, threading.Lock()
        inputs = compiled.maker.inputs
        self._given = [each for each in inputs if not each.implicit]
        self._shared = compiled.input_storage[len(self._given) :]
        is_pure = all(each.update is None and not each.mutable for each in inputs)
        is_plain = is_pure and not compiled.return_none and compiled.output_keys is None
        self._straight = straight_function(compiled.maker.fgraph) if is_plain else None

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        with np.errstate(all="ignore"):  # as in C, overflow shows in the values
            if not self._straight or named or len(arguments) != len(self._given):
                return self._by_aesara(arguments, named)
            try:
                values = map(_filtered, arguments, self._given)
                results = self._straight(*values, *[each.storage[0] for each in self._shared])
            except UserError:
                raise
            except Exception:
                self._by_aesara(arguments, named)  # fails too, and says at which input or node
                raise
            return results[0] if self.compiled.unpack_single else results

    def _by_aesara(self, arguments: Sequence[Any], named: dict[str, Any]) -> Any:
        with self._lock:
            try:
                return self.compiled(*arguments, **named)
            except UserError as error:
                # Aesara adds a page about the node to the message.
                while isinstance(error.__context__, UserError):
                    error = error.__context__
                raise error from None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("compiled"), name)


def _filtered(value: Any, given: Any) -> Any:
    return given.variable.type.filter(value, given.strict, given.allow_downcast)


class _Rewriter(GraphRewriter):
    def apply(self, graph: FunctionGraph) -> None:
        rewrite(graph)
        apply_rule(graph, _scan_in_our_mode)


def _scan_in_our_mode(graph: FunctionGraph, node: Apply) -> list[Variable] | None:
    """A scan runs its step in a mode of its own, not in its function's."""
    if not isinstance(node.op, Scan):
        return None
    op = node.op.clone()
    op.mode = op.mode_instance = _MODE
    op._fn = None
    return list(Apply(op, node.inputs[:], [output.type() for output in node.outputs]).outputs)


class _Linker(VMLinker):
    """Aesara's Python loop over the nodes, calling `numpy_function`s where there are any."""

    def make_vm(self, nodes: list[Apply], thunks: list[Any], *rest: Any) -> Any:
        computed = rest[-2]  # a flag per variable, which lazy Ops read
        for i, node in enumerate(nodes):
            if quick := numpy_function(node.op, node):
                thunks[i] = _thunk(
                    quick, thunks[i].inputs, thunks[i].outputs, computed[node.outputs[0]]
                )
        return super().make_vm(nodes, thunks, *rest)


def _thunk(
    quick: Function, inputs: list[Any], outputs: list[Any], done: list[bool]
) -> Callable[[], None]:
    (output,) = outputs

    def thunk() -> None:
        output[0] = quick(*map(_content, inputs))
        done[0] = True

    thunk.__dict__.update(inputs=inputs, outputs=outputs, lazy=False)
    return thunk


_MODE = Mode(_Linker(use_cloop=False, c_thunks=False, allow_gc=True), _Rewriter())
