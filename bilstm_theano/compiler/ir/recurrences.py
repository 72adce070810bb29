"""Which nodes of a program with packed rows must run step by step, and in what order all run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bilstm_theano.compiler.ir.graph import Node, Program, in_order
from bilstm_theano.compiler.ir.ops import OPS


@dataclass(frozen=True, eq=False)
class Recurrence:
    """Each node has a row per live position, and is computed for one step's rows at a time."""

    carries: list[Node]
    nexts: list[Node]
    nodes: list[Node]  # in order, the carries among them


def recurrences(program: Program) -> list[Recurrence]:
    """Only what lies on a path from a state to the next one. The rest is hoisted or sunk."""
    nodes, carries = program.nodes(), defaultdict(list)
    for node in nodes:
        if node.op == "carry":
            carries[node["key"][0]].append(node)
    found = []
    for own in carries.values():
        nexts = [program.late[carry["key"]] for carry in own]
        inside = dict.fromkeys(own)
        for node in in_order(nexts, known=own):
            if any(each in inside for each in node.args):
                inside[node] = None
        found.append(Recurrence(own, nexts, list(inside)))
    return found


def schedule(program: Program, loops: Sequence[Recurrence]) -> list[Node | Recurrence]:
    """The other nodes and these recurrences, each after all that it needs."""
    unit = {node: loop for loop in loops for node in loop.nodes}

    def needs(item: Node | Recurrence) -> list[Node | Recurrence]:
        if isinstance(item, Node):
            return [unit.get(each, each) for each in program.needs(item)]
        needed = [*item.nexts, *(each for node in item.nodes for each in program.needs(node))]
        return [unit.get(each, each) for each in needed]

    return in_order([unit.get(node, node) for node in program.nodes()], needs)


def has_rows(node: Node, position: int) -> bool:
    """Whether a step reads only its own rows of this argument of one of its nodes."""
    if node.op in ("take", "pick"):
        return position == 1
    if node.op == "matmul" and position == 1:
        return node.args[1].ndim > 2
    if node.op == "products" and position and position % 2 == 0:
        return node.args[position].ndim > 2
    is_broadcast = OPS[node.op].kind == "elementwise" or node.op in ("broadcast", "products")
    return not is_broadcast or node.args[position].shape[0] == node.shape[0]
