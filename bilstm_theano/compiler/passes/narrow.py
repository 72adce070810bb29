"""Narrow products: those with a weight, and their gradients, in int16 at twice the rate.

Each row on the left and each column on the right is scaled to a length just under 2¹⁵ and rounded.
By Cauchy-Schwarz no int32 sum can then overflow, and a row's result depends on no other row. The
error is a few ten-thousandths of the product of the two lengths, so whatever needs its small
entries exact stays in float32: a CRF's `exp(transitions)` is no weight, and attention has none.
"""

from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.graph import Node, Program
from bilstm_theano.compiler.ir.sizes import least, quotient

_FEWEST = 32  # rows and columns of a weight that repay the rounding


def narrow_products(program: Program) -> Program:
    if program.precision == "float32":
        return program
    pairs = [pair for node in program.nodes() if node.op == "products" for pair in _pairs(node)]
    rounded = {a for a, b in pairs if _is_weight(b)}

    def is_narrow(a: Node, b: Node) -> bool:
        is_weights_gradient = a.op == "transpose" and a.args[0] in rounded
        return _is_weight(b) or (is_weights_gradient and least(b.shape[1]) >= _FEWEST)

    def rule(node: Node) -> Node:
        if node.op != "products" or not all(
            a.ndim == 2 and is_narrow(a, b) for a, b in _pairs(node)
        ):
            return node
        factors = [each for a, b in _pairs(node) for each in (_narrow(a, 1), _packed_right(b))]
        return node.on(node.args[0], *factors)

    return program.substituted(rule)


def _pairs(products: Node) -> list[tuple[Node, Node]]:
    return list(zip(products.args[1::2], products.args[2::2], strict=True))


def _is_weight(x: Node) -> bool:
    is_large = x.dtype == "float32" and x.ndim == 2 and min(map(least, x.shape)) >= _FEWEST
    x = build.without_views(x)
    return is_large and x.op == "input" and x["kind"] != "argument"


def _narrow(x: Node, axis: int) -> Node:
    if x.op == "transpose":
        return build.turned(_narrow(x.args[0], 1 - axis))
    shape = list(x.shape)
    shape[axis] = quotient(shape[axis] + 1, 2) + 1
    return Node("narrow", [x], "int32", shape, axis=axis)


def _packed_right(b: Node) -> Node:
    """Columns are packed as they are rounded, and a transposed matrix afterwards."""
    right = _narrow(b.args[0] if b.op == "pack" else b, 0)
    if right.op == "transpose":
        return Node("pack", [right], right.dtype, right.shape)
    return Node("narrow", right.args, right.dtype, right.shape, axis=0, packed=True)
