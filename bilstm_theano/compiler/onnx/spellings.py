"""How ONNX spells each row of `ir/ops.py` that reading a graph can give."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.build import apply
from bilstm_theano.compiler.ir.graph import Index, Node, Span
from bilstm_theano.compiler.ir.interpret import compute
from bilstm_theano.compiler.onnx.foreign import foreign
from bilstm_theano.compiler.onnx.scans import best_path, scan
from bilstm_theano.compiler.onnx.writer import NoSpelling, Spelling, Writer

_COMPUTED = ("int32", "int64", "float32", "float64")  # runtimes lack many kernels for the others
_SAME = "Add Sub Mul Div Neg Abs Sign Floor Sqrt Log Pow Exp Tanh Sigmoid Sin Cos Erf"
_NAMES = {name.lower(): name for name in _SAME.split()} | {
    "maximum": "Max",
    "minimum": "Min",
    "lt": "Less",
    "le": "LessOrEqual",
    "gt": "Greater",
    "ge": "GreaterOrEqual",
    "eq": "Equal",
    "matmul": "MatMul",
}


def _computed(w: Writer, op: str, node: Node, xs: Sequence[str], *rest: str, **attrs: Any) -> str:
    """`op` of values that have the dtype of the node's last argument. Narrow ones are widened."""
    if (dtype := node.args[-1].dtype) == "uint64":
        raise NoSpelling("arithmetic in uint64")
    wide = dtype if dtype in _COMPUTED else "int64"
    inputs = [w.cast(x, dtype, wide) for x in xs]
    y = w.add(op, *([*rest, *inputs] if op == "Where" else [*inputs, *rest]), **attrs)
    return y if node.op in (*build.PREDICATES, "argmax") else w.cast(y, wide, node.dtype)


def _direct(w: Writer, node: Node, *xs: str) -> str:
    return _computed(w, _NAMES[node.op], node, xs)


def _logical(w: Writer, node: Node, *xs: str) -> str:
    return w.add("Bitwise" * (node.dtype != "bool") + node.op.title(), *xs)


def _near_zero(w: Writer, node: Node, _: str) -> Node:
    """Where adding 1 would round the argument away, two terms of the series are exact."""
    x = build.cast(node.args[0], "float64")
    if node.op == "log1p":
        plain, half = apply("log", apply("add", x, 1)), -0.5
    else:
        plain, half = apply("sub", apply("exp", x), 1), 0.5
    series = apply("mul", x, apply("add", apply("mul", x, half), 1))
    return build.cast(apply("where", apply("lt", apply("abs", x), 1e-5), series, plain), node.dtype)


def _softplus(w: Writer, node: Node, _: str) -> Node:
    x = node.args[0]
    tail = apply("log1p", apply("exp", apply("neg", apply("abs", x))))
    return apply("add", apply("maximum", x, 0), tail)


def _reduction(w: Writer, node: Node, x: str) -> str | Node:
    if node["wide"] and node.dtype == "float32":
        exact = build.reduce("sum", build.cast(node.args[0], "float64"), node["axes"])
        return build.cast(exact, node.dtype)
    return _computed(w, f"Reduce{node.op.title()}", node, [x], w.constant(node["axes"]))


def _slice(w: Writer, node: Node, x: str) -> str:
    """Backward spans are cut forwards and then turned: ONNX takes an end of -1 for the last."""
    cuts, turned, dropped = list[Any](), list[Any](), []
    for axis, entry in enumerate(node["index"]):
        if entry is None:
            continue
        if not isinstance(entry, Span):
            dropped.append(axis)
        start, count, step = entry if isinstance(entry, Span) else Span(entry, 1)
        if step < 0:
            start, step = start + (count - 1) * step, -step
            turned.append((-1, np.iinfo(np.int64).min, axis, -1))
        if (start, count) != (0, node.args[0].shape[axis]):
            cuts.append((start, start + count * step, axis, step))
    for each in filter(None, (cuts, turned)):
        x = w.add("Slice", x, *map(w.sizes, zip(*each, strict=True)))
    return w.add("Squeeze", x, w.constant(dropped)) if dropped else x


def _scattered(op: str, base: Node, index: Index, new: Node) -> Node:
    places = build.part(build.reshape(build.arange(base.size), base.shape), index)
    flat = build.reshape(base, [base.size])
    return build.reshape(Node(op, [flat, places, new], base.dtype, flat.shape), base.shape)


def _place(w: Writer, node: Node, *_: str) -> Node:
    whole = build.zeros_like(node)
    for index, piece in zip(node["indices"], node.args, strict=True):
        whole = _scattered("scatter_add", whole, index, piece)
    return whole


def _scatter(w: Writer, node: Node, base: str, *_: str) -> str:
    ids, rows = node.args[1:]
    rows = build.reshape(rows, [ids.size, *node.shape[1:]])
    ids = build.broadcast(build.reshape(ids, [ids.size, *[1] * (node.ndim - 1)]), rows.shape)
    how = "add" if node.op == "scatter_add" else "none"
    return w.add("ScatterElements", base, w.value(ids), w.value(rows), reduction=how)


def _range(w: Writer, count: str) -> str:
    return w.add("Range", w.constant(0), w.scalar(count), w.constant(1))


def _literal(w: Writer, node: Node) -> str:
    return "" if node.dtype == "object" else w.constant(compute(node, [], {}), node.dtype)


def _check(w: Writer, node: Node, holds: str) -> str:
    w.require(holds, str(node["error"].value()) if node["error"] else "a check failed")
    return holds


SPELLINGS: dict[str, Spelling] = {
    "number": _literal,
    "constant": _literal,
    "size": lambda w, node: w.scalar(w.size(node["value"])),
    "arange": lambda w, node: _range(w, w.size(node.size)),
    #
    "reshape": lambda w, node, x: w.add("Reshape", x, w.sizes(node.shape), allowzero=1),
    "transpose": lambda w, node, x: w.add("Transpose", x, perm=node["order"]),
    "slice": _slice,
    "broadcast": lambda w, node, x: w.add("Expand", x, w.sizes(node.shape)),
    **dict.fromkeys(["stop", "mark", "measure"], lambda w, node, x: x),
    #
    **dict.fromkeys(_NAMES, _direct),
    **dict.fromkeys(["and", "or", "xor"], _logical),
    **dict.fromkeys(["log1p", "expm1"], _near_zero),
    "softplus": _softplus,
    "cast": lambda w, node, x: w.cast(x, node.args[0].dtype, node.dtype),
    "where": lambda w, node, condition, *xs: _computed(w, "Where", node, xs, condition),
    "ne": lambda w, node, *_: w.add("Not", w.value(apply("eq", *node.args))),
    # A look-up wraps negative ids, and fails on those that are out of range.
    "in_range": lambda w, node, ids, limit: w.add("Gather", _range(w, limit), ids),
    #
    **dict.fromkeys(["sum", "max", "min"], _reduction),
    #
    "concatenate": lambda w, node, *xs: w.add("Concat", *xs, axis=node["axis"]),
    "place": _place,
    "overwrite": lambda w, node, *_: _scattered(
        "scatter_set", node.args[0], node["index"], node.args[1]
    ),
    "running_sum": lambda w, node, x: _computed(
        w, "CumSum", node, [x], w.constant(node["axis"]), reverse=int(node["reverse"])
    ),
    "take": lambda w, node, x, ids: w.add("Gather", x, ids),
    **dict.fromkeys(["scatter_add", "scatter_set"], _scatter),
    "argmax": lambda w, node, x: _computed(w, "ArgMax", node, [x], axis=-1, keepdims=0),
    "nonzero": lambda w, node, x: w.add("Squeeze", w.add("NonZero", x), w.constant([0])),
    "best_path": lambda w, node, *_: best_path(*node.args[:5]),
    #
    "check": _check,
    "foreign": foreign,
    "result": lambda w, node, several: several[node["index"]],
    "scan": scan,
}
