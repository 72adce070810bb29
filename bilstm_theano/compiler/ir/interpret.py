"""Running a program in plain NumPy, at any stage. Each pass is tested against this."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from bilstm_theano.compiler.ir.graph import OPAQUE, Node, Program, Step, in_order
from bilstm_theano.compiler.ir.meanings import Failed
from bilstm_theano.compiler.ir.ops import OPS
from bilstm_theano.compiler.ir.recurrences import Recurrence, has_rows, recurrences, schedule
from bilstm_theano.compiler.ir.sizes import Polynomial, evaluate, symbols

Known = dict[str, int]  # the value of each symbol
Values = dict[Node, Any]


def interpret(program: Program, arguments: Sequence[Any]) -> list[Any]:
    """Gradients have no meaning of their own: they must have been differentiated."""
    known: Known = {}
    values: Values = dict(zip(program.inputs, arguments, strict=True))
    for node, value in values.items():
        learn_sizes(node, value, known)
    with np.errstate(all="ignore"):
        for item in schedule(program, recurrences(program)):
            if any(evaluate(each, known) for each in program.guards if symbols(each) <= set(known)):
                raise Failed
            if isinstance(item, Recurrence):
                _recur(item, values, known)
            elif item not in values:
                values[item] = compute(item, [values[each] for each in item.args], known)
    return [values[node] for node in program.outputs]


def compute(node: Node, args: Sequence[Any], known: Known, rows: int | None = None) -> Any:
    """One node, or only as many rows of it as its arguments have."""
    if node.op == "scan":
        return _scan(node, args, known)
    if node.op == "final":
        return args[0].final
    at = SimpleNamespace(dtype=node.dtype)
    vars(at).update((name, evaluate(value, known)) for name, value in node.attrs.items())
    if node.op != "result":
        shape = evaluate(node.shape, known)
        at.shape = shape if rows is None else (rows, *shape[1:])
    meaning = OPS[node.op].meaning
    assert meaning is not None, f"{node.op} has no meaning of its own"
    value = meaning(at, *args)
    if node.dtype == OPAQUE:
        return value
    # A foreign Op may break its own type's promise.
    casting: Any = "same_kind" if node.op == "result" else "unsafe"
    value = np.asarray(value).astype(node.dtype, casting=casting, copy=False)
    if node.op == "measure":
        known[node["name"]] = int(value)
    elif node.op == "result":
        learn_sizes(node, value, known)
    return value


def learn_sizes(node: Node, value: Any, known: Known) -> None:
    """Take new symbols from a value's shape, and fail if the rest of its shape is another."""
    if node.dtype != OPAQUE:
        for size, actual in zip(node.shape, value.shape, strict=True):
            if isinstance(size, Polynomial) and size.text in size.symbols:
                known.setdefault(size.text, actual)
        if evaluate(node.shape, known) != value.shape:
            raise Failed


def _scan(node: Node, args: Sequence[Any], known: Known) -> list[np.ndarray]:
    step: Step = node["step"]
    sequences, rest = args[: step.n_sequences], args[step.n_sequences :]
    states, fixed = rest[: step.n_states], rest[step.n_states :]
    n_steps = evaluate(node["n_steps"], known)
    every = [np.empty((n_steps, *evaluate(r.shape, known)), r.dtype) for r in step.results]
    for t in range(n_steps)[:: -1 if node["reverse"] else 1]:
        given = [*(sequence[t] for sequence in sequences), *states, *fixed]
        values: Values = dict(zip(step.parameters, given, strict=True))
        for inner in in_order(step.results, known=values):
            values[inner] = compute(inner, [values[each] for each in inner.args], known)
        for stack, result in zip(every, step.results, strict=True):
            stack[t] = values[result]
        states = [values[result] for result in step.results[: step.n_states]]
    return [*every, *states]


class _Rows(np.ndarray):
    """A carry's rows, with the states that it ended on."""

    final: np.ndarray


def _recur(loop: Recurrence, values: Values, known: Known) -> None:
    first = loop.carries[0]
    ranks, examples = (values[each] for each in first.args[1:])
    states = {carry: values[carry.args[0]].copy() for carry in loop.carries}
    for node in loop.nodes:
        values[node] = np.empty(evaluate(node.shape, known), node.dtype)
    batch = len(states[first])
    for t in range(evaluate(first["n_steps"], known))[:: -1 if first["reverse"] else 1]:
        rows = slice(ranks[t * batch], ranks[(t + 1) * batch])
        for node in loop.nodes:
            if node in states:
                values[node][rows] = states[node][examples[rows]]
            else:
                args = [
                    values[a][rows if has_rows(node, i) else ...] for i, a in enumerate(node.args)
                ]
                values[node][rows] = compute(node, args, known, rows.stop - rows.start)
        for carry, new in zip(loop.carries, loop.nexts, strict=True):
            states[carry][examples[rows]] = values[new][rows]
    for carry, state in states.items():
        values[carry] = values[carry].view(_Rows)
        values[carry].final = state
