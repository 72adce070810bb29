"""The vector type of generated kernels: its operators, loads and stores."""

import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from bilstm_theano.fusion.native import lanes
from bilstm_theano.fusion.native.lanes import FLOATS, Lanes
from bilstm_theano.fusion.native.machine import INT, VOID, float_pointer, primitive


class VectorType(types.Type):
    pass


VECTOR = VectorType("Vector")


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any):
        super().__init__(manager, numba_type, FLOATS)


def _define(operation: Callable[..., Lanes], arity: int) -> None:
    class Signature(ConcreteTemplate):
        cases = (VECTOR(*[VECTOR] * arity),)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return operation(*(Lanes(builder, argument) for argument in arguments)).value

    infer_global(operation)(Signature)
    lower_builtin(operation, *[VECTOR] * arity)(lower)


for _operation in (operator.add, operator.sub, operator.mul, operator.truediv):
    _define(_operation, 2)
_define(operator.neg, 1)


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
