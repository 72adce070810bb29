"""Aesara's scalar operations as values."""

import math
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

from aesara import scalar
from aesara.graph import Apply, Constant, Variable

from bilstm_theano.fusion.values import ELEMENTWISE, Builder, Unsupported, Value, number

_NAMES = {type(operation): name for name, (operation, _) in ELEMENTWISE.items()}
EXACT_DTYPES = ("float32", "bool", "int8", "uint8", "int16", "uint16")  # float32 holds them all


def from_node(builder: Builder, node: Apply, args: Sequence[Value]) -> Value:
    """An `Elemwise` node, if float32 arithmetic gives what its own dtypes would."""
    operation, dtype = node.op.scalar_op, node.outputs[0].dtype
    is_logic = isinstance(operation, scalar.LogicalComparison | scalar.BinaryBitOp | scalar.Invert)
    is_exact = all(each.dtype in EXACT_DTYPES for each in node.inputs)
    # `1 - m` and `-m` on a small integer mask are common.
    is_small = dtype == "int8" and isinstance(operation, scalar.Sub | scalar.Neg | scalar.Switch)
    if not (dtype == "float32" or is_small or (dtype == "bool" and is_logic and is_exact)):
        raise Unsupported(f"'{operation}' computes in {dtype}; kernels are float32")
    if isinstance(operation, scalar.Switch) and node.inputs[0].dtype == "float64":
        raise Unsupported("a switch's condition is float64; kernels are float32")
    value = _from_operation(builder, operation, args)
    return _wrapped(builder, value) if is_small else value


def _wrapped(builder: Builder, value: Value) -> Value:
    """Into the range of int8, from at most one turn outside it."""
    apply, constant = builder.elementwise, builder.constant
    turns = apply("sub", apply("lt", value, constant(-128)), apply("gt", value, constant(127)))
    return apply("add", value, apply("mul", turns, constant(256)))


def from_graph(builder: Builder, variable: Variable, known: dict[Variable, Value]) -> Value:
    """A scalar graph, such as a derivative."""
    if variable not in known:
        if isinstance(variable, Constant):
            return builder.constant(variable.data)
        args = [from_graph(builder, each, known) for each in variable.owner.inputs]
        known[variable] = _from_operation(builder, variable.owner.op, args)
    return known[variable]


def _from_operation(builder: Builder, operation: Any, args: Sequence[Value]) -> Value:
    apply, one, x = builder.elementwise, builder.constant(1), args[0]
    match operation:
        case scalar.Add() | scalar.Mul():
            return reduce(partial(apply, _NAMES[type(operation)]), args)
        case _ if type(operation) in _NAMES:
            return apply(_NAMES[type(operation)], *args)
        case scalar.Cast() | scalar.Identity():
            return x
        case scalar.Second():
            return builder.fit(args[1], x.width)
        case scalar.Sqr():
            return apply("mul", x, x)
        case scalar.Reciprocal():
            return apply("div", one, x)
        case scalar.AND() | scalar.OR():
            return apply("minimum" if isinstance(operation, scalar.AND) else "maximum", *args)
        case scalar.Invert():
            return apply("sub", one, x)
        case scalar.Pow() if (exponent := number(args[1])) in (-2, -1, -0.5, 0.5, 1, 2, 3, 4):
            assert exponent is not None
            base = x
            if abs(exponent) == 0.5:  # unlike sqrt, a power takes -inf to inf
                is_lowest = apply("eq", x, builder.constant(-math.inf))
                base = apply("sqrt", apply("switch", is_lowest, builder.constant(math.inf), x))
            base = base if exponent > 0 else apply("div", one, base)
            return reduce(partial(apply, "mul"), [base] * max(1, int(abs(exponent))))
    raise Unsupported(f"there is no kernel for the elementwise '{operation}'")
