"""Aesara's own way to run a graph, node by node in Python, without its loops over elements.

It runs the Ops that have no row in the IR, such as a scan that is not fused. It also explains a
call that has failed, with Aesara's own messages.
"""

import threading
from collections.abc import Callable
from functools import reduce
from importlib import import_module
from typing import Any

import numpy as np
from aesara import scalar
from aesara.compile import Mode
from aesara.graph import Apply, FunctionGraph
from aesara.graph.rewriting.basic import GraphRewriter
from aesara.link.vm import VMLinker
from aesara.scan.op import Scan
from aesara.tensor.elemwise import CAReduce, Elemwise

from bilstm_theano.compiler.frontend.stabilise import stabilise

# Aesara changes its global configuration while it builds a scan or compiles.
compiling = threading.RLock()
Function = Callable[..., Any]
_MODULES = ("", "scipy.special")  # those of Aesara's `nfunc_spec`s that name ufuncs


def _power(base: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    # For some shapes NumPy takes `sqrt` instead, which differs at -inf.
    return np.power(np.where((exponent == 0.5) & (base == -np.inf), -base, base), exponent)


_WITHOUT_UFUNC: dict[type, Function] = {
    scalar.Add: lambda first, *rest: reduce(np.add, rest, first.copy()),
    scalar.Mul: lambda first, *rest: reduce(np.multiply, rest, first.copy()),
    scalar.Cast: np.array,
    scalar.Identity: np.array,
    scalar.Clip: lambda x, low, high: np.where(x < low, low, np.where(x > high, high, x)),
    scalar.Pow: _power,
    scalar.Reciprocal: np.reciprocal,
    scalar.Second: lambda like, value: np.broadcast_arrays(like, value)[1].copy(),
    scalar.Softplus: lambda x: np.logaddexp(x, 0),
    scalar.Switch: np.where,
}


def _whole_array_function(node: Apply) -> Function | None:
    if not isinstance(node.op, Elemwise | CAReduce) or len(node.outputs) > 1:
        return None
    operation, dtype = node.op.scalar_op, np.dtype(node.outputs[0].dtype)
    common = np.result_type(*(each.dtype for each in node.inputs))
    if isinstance(node.op, CAReduce):
        if not (isinstance(operation, scalar.Add) and common == dtype == np.float32):
            return None
        return lambda x: np.asarray(x.sum(node.op.axis, getattr(node.op, "acc_dtype", None)), dtype)
    function = _WITHOUT_UFUNC.get(type(operation))
    if function is None and getattr(operation, "nfunc_spec", None):
        module, _, name = operation.nfunc_spec[0].rpartition(".")
        found = (
            getattr(import_module(module or "numpy"), name, None) if module in _MODULES else None
        )
        function = found if isinstance(found, np.ufunc) else None
    if function is None or common.kind == "c":
        return None
    if isinstance(operation, scalar.Switch | scalar.Second):
        return lambda *values: np.asarray(function(*values), dtype)
    common = common if dtype.kind == "b" else dtype  # NumPy's rules for mixed dtypes are others
    return lambda *values: np.asarray(function(*[np.asarray(v, common) for v in values]), dtype)


def _quickened(node: Apply, thunk: Any, done: list[bool]) -> Any:
    if not (function := _whole_array_function(node)):
        return thunk
    inputs, outputs = thunk.inputs, thunk.outputs

    def quick() -> None:
        outputs[0][0], done[0] = function(*[cell[0] for cell in inputs]), True

    quick.__dict__.update(inputs=inputs, outputs=outputs, lazy=False)
    return quick


def thunk_of(node: Apply) -> Any:
    """Runs one node, from the cells in its `inputs` to those in its `outputs`."""
    node = Apply(_in_plain_mode(node.op), node.inputs, [each.type() for each in node.outputs])
    cells: dict[Any, list[Any]] = {each: [None] for each in node.inputs + node.outputs}
    flags = {each: [True] for each in cells}
    thunk = node.op.make_thunk(node, cells, flags, [], impl="py")
    thunk.inputs, thunk.outputs = ([cells[v] for v in each] for each in (node.inputs, node.outputs))
    return _quickened(node, thunk, [True])


def _in_plain_mode(op: Any) -> Any:
    """A scan runs its step in a mode of its own, not in its function's."""
    if isinstance(op, Scan) and op.mode is not PLAIN:
        op = op.clone()
        op.mode = op.mode_instance = PLAIN
        op._fn = None
    return op


class _Linker(VMLinker):
    def make_vm(self, nodes: list[Apply], thunks: list[Any], *rest: Any) -> Any:
        computed = rest[-2]  # a flag per variable, which lazy Ops read
        for i, node in enumerate(nodes):
            thunks[i] = _quickened(node, thunks[i], computed[node.outputs[0]])
        return super().make_vm(nodes, thunks, *rest)


class Rewriter(GraphRewriter):
    """Aesara's own rewrites take seconds, and assume a C compiler."""

    def apply(self, graph: FunctionGraph) -> None:
        for i, output in enumerate(stabilise(graph.outputs)):
            graph.change_node_input("output", i, output, reason="stabilise")
        for node in graph.toposort():
            if (op := _in_plain_mode(node.op)) is not node.op:
                new = Apply(op, node.inputs[:], [output.type() for output in node.outputs])
                graph.replace_all(list(zip(node.outputs, new.outputs, strict=True)))


PLAIN = Mode(_Linker(use_cloop=False, c_thunks=False, allow_gc=True), Rewriter())
