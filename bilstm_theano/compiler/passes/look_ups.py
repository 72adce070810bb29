"""Multiplying before looking up: with frozen weights, `table[ids]·W` becomes `(rows·W)[places]`.

A word that occurs twice in a batch is multiplied once, and so is the state of a hypothesis that
has several children. The loop that reads the product picks its rows, so they are never copied.
"""

from dataclasses import replace
from functools import partial, reduce

from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.build import apply, without_views
from bilstm_theano.compiler.ir.graph import Node, Program, Span
from bilstm_theano.compiler.ir.recurrences import recurrences
from bilstm_theano.compiler.ir.sizes import Size, least, product

_SMALL = 256  # rows of a frozen table that is multiplied whole, once for good
Piece = tuple[Node, Node | None, bool]  # a matrix, which rows of it, and whether they may repeat


def multiply_first(program: Program) -> Program:
    program = replace(program, late=dict(program.late))
    in_steps = {node for loop in recurrences(program) for node in loop.nodes}

    def rule(node: Node) -> Node:
        if node.op != "matmul" or node.ndim != 2 or node in in_steps:
            return node
        (a, weights), width = node.args, node.shape[1]
        if not _is_frozen(weights) or node.dtype != "float32" or width == 1:
            return node
        pieces = _pieces(a)
        # A scan's output repeats no rows, but they are better padded once they are shorter.
        is_padded = all(ids and without_views(ids).op == "holders" for _, ids, _ in pieces)
        shrinks = is_padded and len(pieces) * least(width) < least(weights.shape[0])
        if not shrinks and not any(may_repeat for _, _, may_repeat in pieces):
            return node
        terms: list[Node] = []
        first: Size = 0
        for rows, ids, may_repeat in pieces:
            own = build.part(weights, (Span(first, rows.shape[1]), None))
            first += rows.shape[1]
            if ids and may_repeat and not (_is_frozen(rows) and least(rows.shape[0]) <= _SMALL):
                rows, ids = _distinct(program, rows, ids)
            elif ids and not (may_repeat or shrinks):
                rows, ids = build.take(rows, ids), None
            term = build.matmul(rows, own)
            terms.append(Node("pick", [term, ids], "float32", node.shape) if ids else term)
        return reduce(partial(apply, "add"), terms)

    return program.rewritten(rule)


def _is_frozen(x: Node) -> bool:
    is_fixed = all(isinstance(size, int) for size in x.shape)
    return is_fixed and without_views(x).attrs.get("kind") == "frozen"


def _pieces(x: Node) -> list[Piece]:
    """The columns of x, taken as a matrix, by where they come from."""
    if x.op == "reshape" and x.shape[-1:] == x.args[0].shape[-1:]:
        return _pieces(x.args[0])
    if x.op == "concatenate" and x["axis"] == x.ndim - 1:
        return [piece for each in x.args for piece in _pieces(each)]
    if x.op == "take" and x.args[0].ndim == 2:
        ids = build.reshape(x.args[1], [x.args[1].size])
        if x.args[1].op == "in_range":  # the graph's own look-up, and not one that packs rows
            return [(x.args[0], ids, True)]
        return [
            (rows, build.take(inner, ids) if inner else ids, may_repeat)
            for rows, inner, may_repeat in _pieces(x.args[0])
        ]
    return [(build.reshape(x, (product(x.shape[:-1]), x.shape[-1])), None, False)]


def _distinct(program: Program, table: Node, ids: Node) -> tuple[Node, Node]:
    """The rows that are named, each once, and the place of each id among them."""
    first = Node("first_places", [ids], "int64", ids.shape, limit=table.shape[0])
    is_first = apply("eq", first, build.arange(ids.size))
    before = build.counts_before(is_first)
    count = program.measured(build.part(before, (ids.size,)), "distinct")
    kept = build.take(ids, Node("nonzero", [is_first], "int64", [count]))
    return build.take(table, kept), build.take(before, first)
