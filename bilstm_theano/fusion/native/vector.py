"""The vector type of generated kernels: its operators, loads and stores."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from bilstm_theano.fusion.native import lanes
from bilstm_theano.fusion.native.lanes import FLOATS, Lanes
from bilstm_theano.fusion.native.machine import INT, VOID, float_pointer, primitive


class VectorType(types.Type):
    pass


VECTOR, WIDE = VectorType("Vector"), VectorType("Wide")  # sums run in float64, as Aesara's do
_DOUBLES = ir.VectorType(ir.DoubleType(), FLOATS.count)


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any):
        super().__init__(manager, numba_type, _DOUBLES if numba_type == WIDE else FLOATS)


def _define(operation: Callable[..., Any], instruction: str, arity: int) -> None:
    """Each rounds by itself, as in NumPy: with a fused multiply-add, `x * y - y * x` is not 0."""

    class Signature(ConcreteTemplate):
        cases = (VECTOR(*[VECTOR] * arity),)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)

    infer_global(operation)(Signature)
    lower_builtin(operation, *[VECTOR] * arity)(lower)


_define(operator.add, "fadd", 2)
_define(operator.sub, "fsub", 2)
_define(operator.mul, "fmul", 2)
_define(operator.truediv, "fdiv", 2)
_define(operator.neg, "fneg", 1)


def vectorised(formula: Callable[..., Lanes]) -> Any:
    """Let kernels call a formula over `Lanes`."""

    def emit(builder: Any, *arguments: Any) -> Any:
        return formula(*(Lanes(builder, argument) for argument in arguments)).value

    return primitive(VECTOR, *[VECTOR] * formula.__code__.co_argcount)(emit)


load = primitive(VECTOR, INT)(lanes.read)
load_part = primitive(VECTOR, INT, INT)(lanes.read)
store = primitive(VOID, INT, VECTOR)(lanes.write)
store_part = primitive(VOID, INT, VECTOR, INT)(lanes.write)
constant = primitive(VECTOR, types.float32)(lanes.spread)


@primitive(WIDE)
def wide_zeros(builder: Any) -> Any:
    return _DOUBLES(None)


@primitive(WIDE, WIDE, VECTOR)
def add_wide(builder: Any, total: Any, value: Any) -> Any:
    return builder.fadd(total, builder.fpext(value, _DOUBLES))


@primitive(VECTOR, WIDE)
def narrowed(builder: Any, total: Any) -> Any:
    return builder.fptrunc(total, FLOATS)


@primitive(VECTOR, WIDE)
def sum_of_lanes(builder: Any, total: Any) -> Any:
    return builder.fptrunc(Lanes(builder, total).across(Lanes.__add__).value, FLOATS)


@primitive(VECTOR, INT)
def load_one(builder: Any, address: Any) -> Any:
    """One float, in every lane."""
    return lanes.spread(builder, builder.load(float_pointer(builder, address)))


@primitive(VOID, INT, VECTOR)
def store_one(builder: Any, address: Any, value: Any) -> None:
    builder.store(builder.extract_element(value, lanes.I32(0)), float_pointer(builder, address))


@primitive(VECTOR, VECTOR, INT, VECTOR)
def keep_part(builder: Any, value: Any, count: Any, filler: Any) -> Any:
    """The first `count` lanes of `value`, and `filler` in the rest."""
    return builder.select(lanes.first_lanes(builder, count), value, filler)
