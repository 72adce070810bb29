"""Local rewrites. None changes a NaN or an infinity: `x * 0` stays."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.build import apply, number, reshape
from bilstm_theano.compiler.ir.graph import Index, Node, Program
from bilstm_theano.compiler.ir.interpret import compute
from bilstm_theano.compiler.ir.ops import OPS

Rule = Callable[..., Node | None]  # takes a node and its arguments


def simplify(program: Program) -> Program:
    done: dict[Node, Node] = {}

    def simple(node: Node) -> Node:
        if node not in done:
            new = node.on(*map(simple, node.args))
            rules = [*RULES.get(OPS[new.op].kind, []), *RULES.get(new.op, [])]
            results = (rule(new, *new.args) for rule in rules)
            other = next((each for each in results if each is not None and each is not new), None)
            done[node] = new if other is None else simple(other)
            done[done[node]] = done[node]
        return done[node]

    return program.rewritten(simple)


def _same_number(node: Node, x: Node, *_: Node) -> Node | None:
    return None if number(x) is None else build.full(node.shape, number(x), node.dtype)


def _broadcast_last(node: Node, *args: Node) -> Node | None:
    if all(each.op != "broadcast" for each in args):
        return None
    small = [each.args[0] if each.op == "broadcast" else each for each in args]
    return build.broadcast(apply(node.op, *small, dtype=node.dtype), node.shape)


def _folded(node: Node, *args: Node) -> Node | None:
    if node.op == "in_range" or any(each.op != "number" for each in args):
        return None
    with np.errstate(all="ignore"):
        return build.constant(compute(node, [compute(each, [], {}) for each in args], {}))


def _without(neutral: int, either_side: bool) -> Rule:
    def rule(node: Node, a: Node, b: Node) -> Node | None:
        kept = a if number(b) == neutral else b if either_side and number(a) == neutral else None
        return kept and build.broadcast(kept, node.shape)

    return rule


def _decided(node: Node, condition: Node, yes: Node, no: Node) -> Node | None:
    if number(condition) is None:
        return None
    return build.broadcast(yes if number(condition) else no, node.shape)


def _small_power(node: Node, x: Node, n: Node) -> Node | None:
    exponent = number(n)
    if exponent is None or exponent not in (-1, -0.5, 0.5, 1, 2, 3, 4):
        return None
    if abs(exponent) == 0.5:
        power = apply("where", apply("eq", x, -np.inf), np.inf, apply("abs", apply("sqrt", x)))
    else:
        power = reduce(partial(apply, "mul"), [x] * int(abs(exponent)))
    return power if exponent > 0 else apply("div", 1, power)


def _one_place(node: Node, a: Node, b: Node) -> Node | None:
    """The gradients of an array's parts, written side by side in place of being summed."""
    if b.op != "place" or a.shape != b.shape:
        return None
    if a.op == "add" and a.args[1].op == "place" and a.args[1].shape == b.shape:
        return apply("add", a.args[0], apply("add", a.args[1], b))
    if a.op != "place":
        return None
    return build.place(node.shape, zip(a["indices"] + b["indices"], a.args + b.args, strict=True))


def _one_scatter(node: Node, a: Node, b: Node) -> Node | None:
    if a.shape != b.shape:
        return None
    if a.op == b.op == "reshape" and a.args[0].shape == b.args[0].shape:
        if "scatter_add" in (a.args[0].op, b.args[0].op):
            return reshape(apply("add", a.args[0], b.args[0]), node.shape)
    elif a.op == b.op == "scatter_add" and a.args[1] is b.args[1]:
        base, rows = (apply("add", a.args[i], b.args[i]) for i in (0, 2))
        return build.scatter_add(base, a.args[1], rows)
    return None


def _flat_place(node: Node, *pieces: Node) -> Node | None:
    terms: dict[Index, list[Node]] = defaultdict(list)
    for index, piece in zip(node["indices"], pieces, strict=True):
        if piece.op == "place":
            for inner, each in zip(piece["indices"], piece.args, strict=True):
                terms[build.nested(index, inner, node.shape)].append(each)
        elif number(piece) != 0:
            terms[index].append(piece)
    sums = {index: reduce(partial(apply, "add"), each) for index, each in terms.items()}
    if len(sums) == 1:
        ((index, piece),) = sums.items()
        if piece.shape == node.shape and all(i is None or i.step == -1 for i in index):  # type: ignore[union-attr]
            return build.part(piece, index)
    return build.place(node.shape, sums.items()) if sums else build.zeros_like(node)


def _joined_part(node: Node, x: Node) -> Node | None:
    if x.op != "concatenate":
        return None
    return dict(zip(build.indices_of(x), x.args, strict=True)).get(node["index"])


def _thin_product(node: Node, a: Node, b: Node) -> Node | None:
    """Outer products and products with one vector are no work for a tile."""
    if b.ndim < a.ndim:
        return None
    if a.shape[-1] == 1:
        return apply("mul", a, b)
    if b.shape[-1] == 1:
        return build.reduce("sum", apply("mul", a, build.turned(b)), [a.ndim - 1])
    if a.shape[-2] == 1 and a.ndim == 3:
        return build.reduce("sum", apply("mul", build.turned(a), b), [1])
    return None


def _transposed_ones(node: Node, x: Node) -> Node | None:
    order = [axis for axis in node["order"] if x.shape[axis] != 1]
    return reshape(x, node.shape) if order == sorted(order) else None


# By kind, and by name.
RULES: dict[str, list[Rule]] = {
    "view": [_same_number],
    "mark": [lambda node, x: x],
    "stop": [lambda node, x: x],
    "reshape": [lambda node, x: reshape(x, node.shape)],
    "broadcast": [lambda node, x: build.broadcast(x, node.shape)],
    "transpose": [lambda node, x: build.transpose(x, node["order"]), _transposed_ones],
    "slice": [lambda node, x: build.part(x, node["index"]), _joined_part],
    "elementwise": [_broadcast_last, _folded],
    "add": [_without(0, True), _one_place, _one_scatter],
    "sub": [_without(0, False)],
    "mul": [_without(1, True)],
    "div": [_without(1, False)],
    "where": [_decided],
    "pow": [_small_power],
    "sum": [lambda node, x: build.zeros_like(node) if number(x) == 0 else None],
    "take": [_same_number],
    "place": [_flat_place],
    "matmul": [_thin_product],
}
