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

_content = itemgetter(0)
_compiling = threading.RLock()  # Aesara changes its global configuration while it compiles


def function(inputs: Sequence[Any], outputs: Any = None, **options: Any) -> "CompiledFunction":
    """Compile a graph. Takes the arguments of `aesara.function`, except `mode`."""
    with _compiling:
        return CompiledFunction(aesara.function(inputs, outputs, mode=_MODE, **options))


class CompiledFunction:
    """An Aesara function behind a lock: its storage is shared by all who call it."""

    def __init__(self, compiled: Any):
        self.compiled, self._lock = compiled, threading.Lock()

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        with self._lock, np.errstate(all="ignore"):  # as in C, overflow shows in the values
            try:
                return self.compiled(*arguments, **named)
            except UserError as error:
                # Aesara adds a page about the node to the message.
                while isinstance(error.__context__, UserError):
                    error = error.__context__
                raise error from None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("compiled"), name)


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
