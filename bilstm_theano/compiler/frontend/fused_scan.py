"""The Ops that stand in for a scan and for its gradient, and reading them into the IR."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from aesara.gradient import DisconnectedType, grad_undefined
from aesara.graph import Apply, Op, Variable
from aesara.tensor import TensorType

from bilstm_theano.compiler.frontend.reader import Reader, Reading, Unsupported, read
from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.graph import OPAQUE, Node, Span, Step, in_order
from bilstm_theano.compiler.ir.ops import FLOATS, INTEGERS, OPS, is_compiled


@dataclass(frozen=True, eq=False)
class Body:
    """A step's graph. Its inputs are sequences, states and what is fixed, in that order."""

    name: str
    inputs: list[Variable]
    outputs: list[Variable]  # the new states, then others
    n_sequences: int
    n_states: int
    mask: int | None  # the sequence whose zeros may be skipped


class _CompiledOp(Op):
    """In Aesara's own modes, it is compiled on its own."""

    body: Body

    def perform(self, node: Apply, inputs: list[np.ndarray], outputs: list[list[Any]]) -> None:
        from bilstm_theano.compiler.frontend.function import run_alone

        for output, value in zip(outputs, run_alone(node, inputs, self.body.name), strict=True):
            output[0] = value

    def __str__(self) -> str:
        return f"{type(self).__name__}{{{self.body.name}}}"


class FusedScan(_CompiledOp):
    """From the number of steps and the body's inputs: its outputs at every step, then the final
    states."""

    def __init__(self, body: Body):
        self.body = body

    def make_node(self, *inputs: Variable) -> Apply:
        body = self.body
        states = body.inputs[body.n_sequences :][: body.n_states]
        shapes = [each.type.shape for each in [*states, *body.outputs[body.n_states :]]]
        shapes = [(None, *shape) for shape in shapes] + shapes[: body.n_states]
        return Apply(self, list(inputs), [TensorType("float32", shape)() for shape in shapes])

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[each.dtype in FLOATS] * len(node.outputs) for each in node.inputs]

    def grad(self, inputs: list[Variable], gradients: list[Variable]) -> list[Variable]:
        given = {
            i: gradient.astype("float32")
            for i, gradient in enumerate(gradients)
            if not isinstance(gradient.type, DisconnectedType)
        }
        op = FusedScanGradient(self.body, tuple(given))
        results = iter(op.make_node(*inputs, *given.values()).outputs)
        return [next(results) if each.dtype in FLOATS else DisconnectedType()() for each in inputs]


class FusedScanGradient(_CompiledOp):
    """From a `FusedScan`'s inputs and the gradients by its outputs `given`: those by its floats."""

    def __init__(self, body: Body, given: tuple[int, ...]):
        self.body, self.given = body, given

    def make_node(self, *inputs: Variable) -> Apply:
        floats = [each for each in inputs[: -len(self.given)] if each.dtype in FLOATS]
        return Apply(self, list(inputs), [each.type() for each in floats])

    def grad(self, inputs: list[Variable], _: list[Variable]) -> list[Variable]:
        why = "A fused scan has no second derivative; differentiate the plain scan."
        return [grad_undefined(self, i, each, why) for i, each in enumerate(inputs)]


def read_step(
    reader: Reader, body: Body, operands: Sequence[Variable], args: Sequence[Node]
) -> Step:
    parameters = []
    for i, (inner, outer, arg) in enumerate(zip(body.inputs, operands, args, strict=True)):
        is_sequence, key = i < body.n_sequences, (reader.number_of(body), i)
        parameters.append(Node("parameter", [], arg.dtype, arg.shape[is_sequence:], key=key))
        reader.readings[inner] = parameters[-1]
        if i >= body.n_sequences + body.n_states and outer.dtype in INTEGERS:
            sizes = reader.known(outer) if outer.ndim else np.array(reader.size(outer), object)
            reader.readings[inner] = parameters[-1] if sizes is None else sizes
    reader.is_in_step = True
    results = reader.read_graph(body.outputs)
    reader.is_in_step = False
    for i, state in enumerate(parameters[body.n_sequences :][: body.n_states]):
        results[i] = reader.shapes.broadcast(results[i], state.shape)

    varying = set(parameters[: body.n_sequences + body.n_states])
    for node in in_order(results):
        if not is_compiled(node):
            raise Unsupported(f"there is no kernel for {node.op} in {node.args[0].dtype}")
        if node.args and (
            not OPS[node.op].derivative or (node.op == "take" and node.args[0] in varying)
        ):
            raise Unsupported("it indexes a state or a sequence by an array")
        if varying.intersection(node.args):
            varying.add(node)
    return Step(tuple(parameters), tuple(results), body.n_sequences, body.n_states)


def _scan(reader: Reader, body: Body, inputs: Sequence[Variable], mask: int | None) -> Node:
    """A scan over reversed sequences becomes one that runs backwards over the plain ones."""
    n_steps, args = reader.size(inputs[0]), reader.values(inputs[1:])
    sequences = []
    for x in args[: body.n_sequences]:
        reader.shapes.require_at_least(x.shape[0], n_steps)
        sequences.append(build.part(x, build.along(0, Span(0, n_steps), x.ndim)))
    reader.shapes.require_at_least(n_steps, 0)
    reverse = bool(sequences) and all(map(_is_reversed, sequences))
    args[: body.n_sequences] = map(build.flip, sequences) if reverse else sequences
    step = read_step(reader, body, inputs[1:], args)
    return Node("scan", args, OPAQUE, (), step=step, n_steps=n_steps, reverse=reverse, mask=mask)


def _is_reversed(x: Node) -> bool:
    return x.op == "slice" and isinstance(x["index"][0], Span) and x["index"][0].step == -1


def _result_shapes(scan: Node) -> list[tuple[Any, ...]]:
    shapes = [each.shape for each in scan["step"].results]
    return [(scan["n_steps"], *shape) for shape in shapes] + shapes[: scan["step"].n_states]


def _in_scan_order(scan: Node, x: Node, is_sequence: bool) -> Node:
    return build.flip(x) if is_sequence and scan["reverse"] else x


@read.register
def _forward(op: FusedScan, reader: Reader, node: Apply) -> Sequence[Reading]:
    scan = _scan(reader, op.body, node.inputs, op.body.mask)
    return [
        _in_scan_order(scan, build.result(scan, i, "float32", shape), i < len(op.body.outputs))
        for i, shape in enumerate(_result_shapes(scan))
    ]


@read.register
def _backward(op: FusedScanGradient, reader: Reader, node: Apply) -> Sequence[Reading]:
    body, inputs = op.body, node.inputs[: -len(op.given)]
    floats = [i for i, each in enumerate(inputs[1:]) if each.dtype in FLOATS]
    # The gradient by a mask comes from the very positions that would be skipped.
    wanted = [i for i, output in zip(floats, node.outputs, strict=True) if output in reader.used]
    scan = _scan(reader, body, inputs, None if body.mask in wanted else body.mask)
    shapes = _result_shapes(scan)
    given = [
        _in_scan_order(scan, reader.shapes.broadcast(g, shapes[i]), i < len(body.outputs))
        for i, g in zip(op.given, reader.values(node.inputs[len(inputs) :]), strict=True)
    ]
    several = Node("scan_gradient", [*scan.args, *given], OPAQUE, (), given=op.given, **scan.attrs)
    gradients = []
    for i in floats:
        arg, whole = scan.args[i], reader.value(inputs[1 + i]).shape
        g = build.result(several, i, arg.dtype, arg.shape)
        if i < body.n_sequences:
            index = build.along(0, Span(0, scan["n_steps"]), g.ndim)
            g = build.place(whole, [(index, _in_scan_order(scan, g, True))])
        gradients.append(g)
    return gradients
