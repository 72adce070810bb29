"""Making nodes: each function works out a type, and leaves out what would change nothing."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from bilstm_theano.compiler.ir.graph import Held, Index, Node, Span
from bilstm_theano.compiler.ir.sizes import Shape, Size

PREDICATES = ("lt", "le", "gt", "ge", "eq", "ne")


def constant(array: Any) -> Node:
    array = np.asarray(array)
    if array.size == 1:
        return Node("number", [], array.dtype.name, array.shape, bits=array.tobytes())
    return Node("constant", [], array.dtype.name, array.shape, array=Held(array.copy()))


def full(shape: Shape, value: Any, dtype: str) -> Node:
    return broadcast(constant(np.full([1] * len(shape), value, dtype)), shape)


def zeros_like(x: Node) -> Node:
    return full(x.shape, 0, x.dtype)


def number(x: Node) -> Any:
    """The one number that fills a node, or None."""
    x = x.args[0] if x.op == "broadcast" else x
    return np.frombuffer(x["bits"], x.dtype)[0] if x.op == "number" else None


def size_value(size: Size) -> Node:
    """A size as an int64 scalar."""
    if isinstance(size, int):
        return constant(np.int64(size))
    return Node("size", [], "int64", (), value=size)


def arange(count: Size) -> Node:
    return Node("arange", [], "int64", [count])


def apply(op: str, *operands: Node | float, dtype: str | None = None) -> Node:
    """An elementwise operation on nodes of one rank. Python numbers take the dtype of the last."""
    last = [each for each in operands if isinstance(each, Node)][-1]
    args = [x if isinstance(x, Node) else full((1,) * last.ndim, x, last.dtype) for x in operands]
    axes = zip(*(each.shape for each in args), strict=True)
    shape = [next((size for size in sizes if size != 1), 1) for sizes in axes]
    return Node(op, args, dtype or ("bool" if op in PREDICATES else last.dtype), shape)


def cast(x: Node, dtype: str) -> Node:
    return x if x.dtype == dtype else apply("cast", x, dtype=dtype)


def broadcast(x: Node, shape: Shape) -> Node:
    x = x.args[0] if x.op == "broadcast" else x
    x = with_rank(x, len(shape))
    return x if x.shape == tuple(shape) else Node("broadcast", [x], x.dtype, shape)


def with_rank(x: Node, ndim: int) -> Node:
    return reshape(x, (1,) * (ndim - x.ndim) + x.shape)


def reshape(x: Node, shape: Iterable[Size]) -> Node:
    x, shape = x.args[0] if x.op == "reshape" else x, tuple(shape)
    if x.op == "number":
        return Node("number", [], x.dtype, shape, **x.attrs)
    return x if x.shape == shape else Node("reshape", [x], x.dtype, shape)


def transpose(x: Node, order: Iterable[int]) -> Node:
    order = tuple(order)
    if x.op == "transpose":
        x, order = x.args[0], tuple(x["order"][axis] for axis in order)
    if order == tuple(range(x.ndim)):
        return x
    return Node("transpose", [x], x.dtype, [x.shape[axis] for axis in order], order=order)


def turned(x: Node) -> Node:
    """With its last two axes swapped."""
    return transpose(x, [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2])


def along(axis: int, entry: Span | Size, ndim: int) -> Index:
    return tuple(entry if each == axis else None for each in range(ndim))


def part_shape(shape: Shape, index: Index) -> Shape:
    pairs = zip(shape, index, strict=True)
    return tuple(n if i is None else i.count for n, i in pairs if i is None or isinstance(i, Span))


def nested(outer: Index, inner: Index, shape: Shape) -> Index:
    """The one index of an array of this shape that does what `[outer][inner]` does."""
    rest, entries = iter(inner), []
    for size, entry in zip(shape, outer, strict=True):
        if entry is None or isinstance(entry, Span):
            start, count, step = entry or Span(0, size)
            then = next(rest)
            if then is None or isinstance(then, Span):
                then = then or Span(0, count)
                entry = Span(start + step * then.start, then.count, step * then.step)
            else:
                entry = start + step * then
        is_whole = entry == Span(0, size) or (size == 1 and entry == Span(0, 1, -1))
        entries.append(None if is_whole else entry)
    return tuple(entries)


def part(x: Node, index: Index) -> Node:
    x, outer = (x.args[0], x["index"]) if x.op == "slice" else (x, (None,) * x.ndim)
    index = nested(outer, index, x.shape)
    if all(entry is None for entry in index):
        return x
    return Node("slice", [x], x.dtype, part_shape(x.shape, index), index=index)


def flip(x: Node) -> Node:
    return part(x, along(0, Span(x.shape[0] - 1, x.shape[0], -1), x.ndim))


def place(shape: Shape, pieces: Iterable[tuple[Index, Node]]) -> Node:
    """Zeros, with each piece added at its index."""
    indices, args = zip(*pieces, strict=True)
    indices = tuple(nested((None,) * len(shape), index, shape) for index in indices)
    return Node("place", args, args[0].dtype, shape, indices=indices)


def concatenate(parts: Sequence[Node], axis: int) -> Node:
    if len(parts) == 1:
        return parts[0]
    shape = list(parts[0].shape)
    shape[axis] = sum(each.shape[axis] for each in parts)
    return Node("concatenate", parts, parts[0].dtype, shape, axis=axis)


def indices_of(joined: Node) -> Sequence[Index]:
    """Where each argument of a `concatenate` or a `place` lies."""
    if joined.op == "place":
        return list(joined["indices"])
    axis, indices = joined["axis"], []
    start: Size = 0
    for each in joined.args:
        indices.append(along(axis, Span(start, each.shape[axis]), joined.ndim))
        start += each.shape[axis]
    return indices


def reduce(op: str, x: Node, axes: Iterable[int], wide: bool = False) -> Node:
    """The axes stay, with a size of 1. A wide sum of floats is accumulated in float64."""
    axes = tuple(sorted(axis for axis in axes if x.shape[axis] != 1))
    shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    return Node(op, [x], x.dtype, shape, axes=axes, wide=wide) if axes else x


def sum_to(x: Node, shape: Shape) -> Node:
    """Undo a broadcast. The first axis may be every position of a batch, and so very long."""
    axes = [axis for axis, size in enumerate(shape) if size == 1 and x.shape[axis] != 1]
    return reduce("sum", x, axes, wide=0 in axes)


def matmul(a: Node, b: Node) -> Node:
    """(..., m, k) · (..., k, n), where `b` may also be one matrix for the whole stack."""
    return Node("matmul", [a, b], a.dtype, (*a.shape[:-1], b.shape[-1]))


def take(x: Node, ids: Node) -> Node:
    """`x[ids]`, for int64 ids that are known to be in range."""
    return Node("take", [x, ids], x.dtype, (*ids.shape, *x.shape[1:]))


def scatter_add(base: Node, ids: Node, rows: Node) -> Node:
    return Node("scatter_add", [base, ids, rows], base.dtype, base.shape)


def running_sum(x: Node, axis: int, reverse: bool = False) -> Node:
    return Node("running_sum", [x], x.dtype, x.shape, axis=axis, reverse=reverse)


def counts_before(flags: Node) -> Node:
    """(N + 1,): how many of the flags before each one are set, and last their total."""
    return running_sum(concatenate([constant(np.zeros(1, "int64")), cast(flags, "int64")], 0), 0)


def without_views(x: Node) -> Node:
    """The array whose numbers these are, in whatever order."""
    return without_views(x.args[0]) if x.op in ("pack", "slice", "transpose", "reshape") else x


def result(several: Node, index: int, dtype: str, shape: Iterable[Size]) -> Node:
    return Node("result", [several], dtype, shape, index=index)
