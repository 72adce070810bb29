"""A float32 graph again in float64, where finite differences and exact comparisons work."""

from collections.abc import Sequence
from copy import copy

import aesara
from aesara.compile import SharedVariable
from aesara.graph import Apply, Variable
from aesara.graph.basic import graph_inputs, io_toposort
from aesara.scalar import Cast
from aesara.scan.op import Scan


def in_float64(outputs: Sequence[Variable]) -> dict[Variable, Variable]:
    """Each variable's twin. Inputs keep their type; weights become new shared variables."""
    return _rebuilt(outputs, {})


def _rebuilt(
    outputs: Sequence[Variable], twins: dict[Variable, Variable]
) -> dict[Variable, Variable]:
    for leaf in graph_inputs(outputs):
        if isinstance(leaf, SharedVariable) and _is_single(leaf):
            twins[leaf] = aesara.shared(leaf.get_value().astype("float64"), shape=leaf.type.shape)
        elif leaf not in twins:
            twins[leaf] = _widened(leaf)
    for node in io_toposort([], outputs):
        results = _applied(node, [twins[variable] for variable in node.inputs])
        twins.update(zip(node.outputs, map(_widened, results), strict=True))
    return twins


def _applied(node: Apply, inputs: list[Variable]) -> list[Variable]:
    op = node.op
    if isinstance(getattr(op, "scalar_op", None), Cast) and _is_single(node.outputs[0]):
        return [inputs[0].astype("float64")]
    if isinstance(op, Scan):
        inner = {variable: _widened(variable).type() for variable in op.inner_inputs}
        twins = _rebuilt(op.inner_outputs, dict(inner))
        outputs = [twins[variable] for variable in op.inner_outputs]
        op = Scan(list(inner.values()), outputs, op.info, mode=op.mode, name=op.name)
    elif getattr(op, "dtype", None) == "float32":  # sums, and the buffers of scans
        op = copy(op)
        op.dtype = "float64"
    return op.make_node(*inputs).outputs


def _is_single(variable: Variable) -> bool:
    return getattr(variable, "dtype", None) == "float32"


def _widened(variable: Variable) -> Variable:
    return variable.astype("float64") if _is_single(variable) else variable
