"""`aesara.function` in a mode that needs no C compiler and is safe to call from many threads."""

import threading
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import aesara
import numpy as np
from aesara.compile import Mode, get_mode
from aesara.graph import Apply, FunctionGraph, Variable
from aesara.graph.rewriting.basic import GraphRewriter
from aesara.link.basic import WrapLinker
from aesara.link.vm import VMLinker
from aesara.scan.op import Scan

from bilstm_theano.compiler.frontend.rebuild import in_pickling_order
from bilstm_theano.errors import UserError
from bilstm_theano.fusion.grouping import fuse_elementwise
from bilstm_theano.fusion.numpy_ops import Function, numpy_function
from bilstm_theano.fusion.rewrites import apply_rule, rewrite
from bilstm_theano.fusion.straight import straight_function

_content = itemgetter(0)
# Aesara changes its global configuration while it builds a scan or compiles.
compiling = threading.RLock()


def function(
    inputs: Sequence[Any], outputs: Any = None, mode: Mode | str | None = None, **options: Any
) -> "CompiledFunction":
    """Compile a graph. Takes the arguments of `aesara.function`."""
    return CompiledFunction(inputs, outputs, mode, options)


class CompiledFunction:
    """Plain calls run as straight Python. Others go to Aesara, one at a time: its storage is
    shared by all who call it."""

    def __init__(
        self, inputs: Sequence[Any], outputs: Any, mode: Mode | str | None, options: dict[str, Any]
    ):
        self._recipe = _snapshot((inputs, outputs, mode, options))
        with compiling:
            ours = _our_mode(mode)
            compiled = aesara.function(inputs, outputs, mode=ours, **options)
        self.compiled, self._lock = compiled, threading.Lock()
        inputs = compiled.maker.inputs
        self._given = [each for each in inputs if not each.implicit]
        self._shared = compiled.input_storage[len(self._given) :]
        is_pure = ours is _MODE and all(each.update is None and not each.mutable for each in inputs)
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

    def __reduce__(self) -> tuple[Any, ...]:
        """Machine code stays behind: the graph is compiled again, from the cache of kernels."""
        return _unpickled, (in_pickling_order(self._recipe), *self._recipe)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("compiled"), name)


def _unpickled(nodes: list[Apply], *recipe: Any) -> CompiledFunction:
    return CompiledFunction(*recipe)


def _snapshot(value: Any) -> Any:
    """Lists and dicts as they are now, whatever their owner does to them later."""
    if isinstance(value, dict):
        return type(value)((key, _snapshot(each)) for key, each in value.items())
    return type(value)(map(_snapshot, value)) if type(value) in (list, tuple) else value


def _our_mode(mode: Mode | str | None) -> Mode:
    """A mode that watches each node, such as NanGuardMode, does so on our graph."""
    if mode in (None, "Mode", "FAST_RUN", "FAST_COMPILE"):
        return _MODE
    linker = get_mode(mode).linker if isinstance(mode, Mode) or mode == "NanGuardMode" else None
    if isinstance(linker, WrapLinker) or getattr(linker, "callback", None):
        return Mode(linker, _Rewriter(is_watched=True))
    if isinstance(linker, VMLinker):
        return _MODE
    raise UserError("mode must be FAST_RUN, FAST_COMPILE, NanGuardMode or a MonitorMode")


def _filtered(value: Any, given: Any) -> Any:
    return given.variable.type.filter(value, given.strict, given.allow_downcast)


class _Rewriter(GraphRewriter):
    def __init__(self, is_watched: bool = False):
        self.is_watched = is_watched  # every intermediate must then be an array of its own

    def apply(self, graph: FunctionGraph) -> None:
        rewrite(graph)
        if not self.is_watched:
            fuse_elementwise(graph)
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
