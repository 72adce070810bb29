"""Reading Aesara's scalar operations, with its rules for dtypes."""

import operator
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from aesara import scalar
from aesara.graph import Apply
from aesara.tensor.elemwise import Elemwise

from bilstm_theano.compiler.frontend.reader import Reader, Reading, read, sizes_array
from bilstm_theano.compiler.frontend.shapes import Shapes
from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.build import apply, cast
from bilstm_theano.compiler.ir.graph import Node
from bilstm_theano.compiler.ir.ops import FLOATS
from bilstm_theano.compiler.ir.sizes import Size, larger, least, quotient, smaller

_SAME = "add sub mul neg abs exp expm1 log log1p sqrt tanh sigmoid softplus sin cos erf pow floor"
_NAMES = {type(getattr(scalar, name)): name for name in _SAME.split()} | {
    scalar.TrueDivide: "div",
    scalar.Sgn: "sign",
    scalar.ScalarMaximum: "maximum",
    scalar.ScalarMinimum: "minimum",
    scalar.AND: "and",
    scalar.OR: "or",
    scalar.XOR: "xor",
}
_COMPARISONS = {
    scalar.LT: "lt",
    scalar.LE: "le",
    scalar.GT: "gt",
    scalar.GE: "ge",
    scalar.EQ: "eq",
    scalar.NEQ: "ne",
}
_OF_BOOLS = {"add": "or", "mul": "and", "maximum": "or", "minimum": "and"}
_OF_INTEGERS = ("add", "sub", "mul", "neg", "abs", "sign", "maximum", "minimum", "and", "or", "xor")


@read.register(Elemwise)
@read.register(scalar.ScalarOp)
def _elementwise(op: Any, reader: Reader, node: Apply) -> Sequence[Reading] | None:
    operation, dtype = getattr(op, "scalar_op", op), node.outputs[0].dtype
    known = [reader.known(each) for each in node.inputs]
    if dtype in ("int64", "bool") and all(each is not None for each in known):
        sizes = np.broadcast(*known)  # type: ignore[arg-type]
        results = [_of_sizes(operation, reader.shapes, *each) for each in sizes]
        if None not in results:
            return [sizes_array(results).reshape(sizes.shape)]
    args = reader.shapes.together(reader.values(node.inputs))
    shape = apply("add", *args).shape
    value = _of_values(operation, dtype, args)
    return reader.foreign(node, shape) if value is None else [build.broadcast(value, shape)]


def _of_sizes(operation: Any, shapes: Shapes, *sizes: Size) -> Any:
    match operation, *sizes:
        case scalar.Add(), *_:
            return sum(sizes)
        case scalar.Mul(), *_:
            return reduce(operator.mul, sizes)
        case scalar.Sub(), a, b:
            return a - b
        case scalar.Neg(), a:
            return -a
        case (scalar.Cast() | scalar.Identity(), a) if operation != scalar.convert_to_bool:
            return a
        case scalar.FloorDivide(), a, b if least(a) >= 0 and least(b) >= 1:
            return quotient(a, b)
        case scalar.ScalarMinimum(), a, b:
            if not (isinstance(a, int) or isinstance(b, int)) and shapes.look_equal(a, b):
                shapes.require_equal(a, b)  # the lengths of a scan's sequences
            return smaller(a, b)
        case scalar.ScalarMaximum(), a, b:
            return larger(a, b)
        case scalar.Switch(), int(condition), a, b:
            return a if condition else b
        case scalar.EQ(), a, b if shapes.example(a - b) == 0:
            shapes.require_equal(a, b)
            return 1
        case scalar.LT(), a, b if least(a - b) >= 0 or least(b - a) > 0:
            return int(least(b - a) > 0)
    return None


def truth(x: Node) -> Node:
    return x if x.dtype == "bool" else apply("ne", x, 0)


def _of_values(operation: Any, dtype: str, args: Sequence[Node]) -> Node | None:
    if type(operation) in _COMPARISONS:
        common = np.result_type(*(each.dtype for each in args)).name
        return apply(_COMPARISONS[type(operation)], *(cast(each, common) for each in args))
    x, *others = converted = [cast(each, dtype) for each in args]
    match operation:
        case scalar.Cast() | scalar.Identity():
            return x
        case scalar.Second():
            return others[0]
        case scalar.Switch():
            return apply("where", truth(args[0]), *others)
        case scalar.Clip():
            low, high = others
            return apply(
                "where", apply("lt", x, low), low, apply("where", apply("gt", x, high), high, x)
            )
        case scalar.Invert():
            return apply("xor", x, build.full((1,) * x.ndim, ~np.zeros((), dtype), dtype))
        case scalar.IsNan():
            return apply("ne", args[0], args[0])
        case scalar.IsInf() if args[0].dtype in FLOATS:
            return apply("eq", apply("abs", args[0]), np.inf)
        case scalar.Sqr() if dtype != "bool":
            return apply("mul", x, x)
        case scalar.Reciprocal() if dtype in FLOATS:
            return apply("div", 1, x)
    name = _NAMES.get(type(operation))
    if dtype == "bool":
        name = name if name in ("and", "or", "xor") else _OF_BOOLS.get(name or "")
    if name is None or (dtype not in FLOATS and name not in _OF_INTEGERS):
        return None
    return (
        reduce(partial(apply, name), converted)
        if others or name in ("add", "mul", "or", "and")
        else apply(name, x)
    )
