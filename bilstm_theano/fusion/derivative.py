"""The backward step. Every elementwise derivative is Aesara's own."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from aesara import scalar
from aesara.graph import Variable

from bilstm_theano.fusion.scalars import from_graph
from bilstm_theano.fusion.values import ELEMENTWISE, Builder, Value, in_order, number


@dataclass(frozen=True)
class Gradients:
    """Per row. Whatever is missing is zero."""

    states: dict[int, Value]  # by the states before the step
    inputs: dict[int, Value]
    matrices: dict[int, tuple[Value, Value]]  # the gradient is leftᵀ · right over all rows


def differentiate(builder: Builder, new_states: Sequence[Value]) -> Gradients:
    gradients = Gradients({}, {}, {})
    terms: dict[Value, list[Value]] = defaultdict(list)
    products: dict[Value, Value] = {}  # the terms that are dots, summed in one buffer
    for index, state in enumerate(new_states):
        terms[state].append(builder.make("adjoint", width=state.width, data=index))

    for value in reversed(in_order(new_states)):
        adjoint = builder.fit(products.get(value) or builder.constant(0), value.width)
        for term in terms[value]:
            adjoint = builder.elementwise("add", adjoint, term)
        if number(adjoint) == 0:
            continue
        if value.op in ("state", "input"):
            (gradients.states if value.op == "state" else gradients.inputs)[value.data] = adjoint
        elif value.op == "dot":
            (left, *earlier), (matrix, _) = value.args, value.data
            gradients.matrices[matrix] = (left, adjoint)
            summed = [products[left]] if left in products else []
            products[left] = Value("dot", (adjoint, *summed), left.width, (matrix, True))
            for addend in earlier:
                terms[addend].append(adjoint)
        else:
            for argument, term in _terms(builder, value, adjoint):
                if argument.width is None:  # it was broadcast
                    term = builder.reduce("sum", builder.fit(term, value.width))
                terms[argument].append(term)
    return gradients


def _terms(builder: Builder, value: Value, adjoint: Value) -> list[tuple[Value, Value]]:
    """Each argument of a value, with what the value adds to its gradient."""
    if value.op in ("sum", "spread"):
        return [(value.args[0], adjoint)]
    if value.op == "max":
        is_largest = builder.elementwise("eq", value.args[0], value)
        return [(value.args[0], builder.elementwise("mul", is_largest, adjoint))]
    if value.op in ("constant", "stop"):
        return []
    symbols, derivatives = _rule(value.op, len(value.args))
    known = dict(zip(symbols, [*value.args, value, adjoint], strict=True))
    terms = [from_graph(builder, derivative, known) for derivative in derivatives]
    return list(zip(value.args, terms, strict=True))


@cache
def _rule(op: str, arity: int) -> tuple[list[Variable], list[Variable]]:
    """Symbols for the arguments, the result and its gradient, and the arguments' gradients."""
    operation, args = ELEMENTWISE[op][0], [scalar.float32() for _ in range(arity)]
    result, adjoint = operation(*args), scalar.float32()
    return [*args, result, adjoint], operation.L_op(args, [result], [adjoint])
