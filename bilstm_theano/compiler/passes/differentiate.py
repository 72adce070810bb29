"""The gradient of a recurrence: the chain rule over packed rows, with carries that run back."""

from collections import defaultdict
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.graph import Node, Program, in_order
from bilstm_theano.compiler.ir.ops import FLOATS, OPS


def differentiate(program: Program) -> Program:
    program = replace(program, late=dict(program.late))
    gradients = {
        node: _gradients(node, program.late, f"back{i}")
        for i, node in enumerate(node for node in program.nodes() if node.op == "gradient")
    }
    return program.substituted(
        lambda node: (
            gradients[node.args[0]][node["index"]]
            if node.op == "result" and node.args[0] in gradients
            else node
        )
    )


def _gradients(request: Node, late: dict[Any, Node], name: str) -> list[Node]:
    args, marks = request.args[: -request["n_marks"]], request.args[-request["n_marks"] :]
    values, given = args[: len(args) // 2], args[len(args) // 2 :]

    def needs(node: Node) -> list[Node]:
        return [each for each in node.args if each.dtype in FLOATS]

    nodes: list[Node] = []
    roots = list(values)
    while found := in_order(roots, needs, known=[*marks, *nodes]):
        nodes += found
        roots = [late[node["key"]] for node in found if node.op == "carry"]
    carries = [node for node in nodes if node.op == "carry"]
    reached = set(marks)
    for node in nodes:
        if node.dtype in FLOATS and reached.intersection(node.args):
            reached.add(node)

    terms: dict[Node, list[Node]] = defaultdict(list)
    for value, g in zip(values, given, strict=True):
        # A final state is at most reshaped.
        value = value.args[0] if value.op == "reshape" else value
        terms[value].append(build.reshape(g, value.shape))

    def total(node: Node) -> Node:
        return reduce(partial(build.apply, "add"), terms[node] or [build.zeros_like(node)])

    backward = {}
    for carry in carries:
        final = Node("final", [carry], carry.dtype, carry.args[0].shape)
        attrs = carry.attrs | {"key": (name, carry["key"][1]), "reverse": not carry["reverse"]}
        backward[carry] = Node(
            "carry", [total(final), *carry.args[1:]], carry.dtype, carry.shape, **attrs
        )
        terms[late[carry["key"]]].append(backward[carry])

    for node in reversed(nodes):
        if node in backward:
            late[backward[node]["key"]], initial = total(node), node.args[0]
            terms[initial].append(Node("final", [backward[node]], node.dtype, initial.shape))
        elif terms[node] and node in reached and node.op != "final":
            derivative = OPS[node.op].derivative
            assert derivative is not None
            for arg, term in zip(node.args, derivative(total(node), node, *node.args), strict=True):
                if term is not None and arg in reached:
                    terms[arg].append(build.broadcast(build.sum_to(term, arg.shape), arg.shape))
    return list(map(total, marks))
