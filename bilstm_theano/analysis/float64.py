"""A float32 graph again in float64, where finite differences and exact comparisons work."""

from collections.abc import Mapping, Sequence
from copy import copy

import aesara
from aesara.compile import SharedVariable
from aesara.graph import Apply, Variable
from aesara.graph.basic import graph_inputs
from aesara.scalar import Cast
from aesara.scan.op import Scan

from bilstm_theano.compiler.frontend.rebuild import Rebuilt, rebuild, with_step


def in_float64(
    outputs: Sequence[Variable], inputs: Mapping[Variable, Variable] | None = None
) -> Rebuilt:
    """Each variable's twin. Inputs keep their type unless given; weights become new ones."""
    leaves = {leaf: _leaf(leaf) for leaf in graph_inputs(outputs)} | dict(inputs or {})

    def widen(node: Apply, twins: Rebuilt) -> list[Variable]:
        return list(map(_widened, _applied(node, twins.of(node.inputs))))

    return rebuild(outputs, widen, leaves)


def _leaf(leaf: Variable) -> Variable:
    if isinstance(leaf, SharedVariable) and _is_single(leaf):
        return aesara.shared(leaf.get_value().astype("float64"), shape=leaf.type.shape)
    return _widened(leaf)


def _applied(node: Apply, inputs: list[Variable]) -> list[Variable]:
    op = node.op
    if isinstance(getattr(op, "scalar_op", None), Cast) and _is_single(node.outputs[0]):
        return [inputs[0].astype("float64")]
    if isinstance(op, Scan):
        inner = {variable: _widened(variable).type() for variable in op.inner_inputs}
        outputs = in_float64(op.inner_outputs, inner).of(op.inner_outputs)
        op = with_step(op, list(inner.values()), outputs)
    elif getattr(op, "dtype", None) == "float32":  # sums, and the buffers of scans
        op = copy(op)
        op.dtype = "float64"
    return op.make_node(*inputs).outputs


def _is_single(variable: Variable) -> bool:
    return getattr(variable, "dtype", None) == "float32"


def _widened(variable: Variable) -> Variable:
    return variable.astype("float64") if _is_single(variable) else variable
