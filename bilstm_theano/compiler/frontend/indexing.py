"""Reading slices, look-ups by arrays of ids, and the writes that mirror them."""

from collections.abc import Sequence
from typing import Any

from aesara.graph import Apply, Variable
from aesara.tensor import subtensor
from aesara.tensor.basic import Nonzero

from bilstm_theano.compiler.frontend.elementwise import truth
from bilstm_theano.compiler.frontend.reader import Reader, Reading, dtype_of, read, sizes_array
from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.build import apply
from bilstm_theano.compiler.ir.graph import Index, Node, Span
from bilstm_theano.compiler.ir.ops import INTEGERS
from bilstm_theano.compiler.ir.sizes import Shape, Size, larger, least, product, quotient, smaller


@read.register
def _subtensor(op: subtensor.Subtensor, reader: Reader, node: Apply) -> Sequence[Reading] | None:
    known = reader.known(node.inputs[0])
    if known is not None:
        entries = _entries(reader, op, node.inputs[1:])
        bounds = [
            b for e in entries for b in ((e.start, e.stop, e.step) if type(e) is slice else [e])
        ]
        if all(isinstance(bound, int | None) for bound in bounds):
            return [sizes_array(known[entries])]
    x = reader.value(node.inputs[0])
    index = _index(reader, _entries(reader, op, node.inputs[1:]), x.shape)
    return None if index is None else [build.part(x, index)]


@read.register
def _write(op: subtensor.IncSubtensor, reader: Reader, node: Apply) -> Sequence[Reading] | None:
    x, new = reader.values(node.inputs[:2])
    index = _index(reader, _entries(reader, op, node.inputs[2:]), x.shape)
    if index is None or not (op.set_instead_of_inc or new.dtype == x.dtype != "bool"):
        return None
    new = reader.shapes.broadcast(build.cast(new, x.dtype), build.part_shape(x.shape, index))
    if op.set_instead_of_inc:
        return [Node("overwrite", [x, new], x.dtype, x.shape, index=index)]
    return [apply("add", x, build.place(x.shape, [(index, new)]))]


def _entries(reader: Reader, op: Any, bounds: Sequence[Variable]) -> tuple[Any, ...]:
    return tuple(subtensor.indices_from_subtensor(list(map(reader.size, bounds)), op.idx_list))


def _index(reader: Reader, entries: Sequence[Any], shape: Shape) -> Index | None:
    index: list[Span | Size | None] = [None] * len(shape)
    for axis, (entry, size) in enumerate(zip(entries, shape, strict=False)):
        if not isinstance(entry, slice):
            index[axis] = position = _wrapped(entry, size)
            reader.shapes.require_at_least(position, 0)
            reader.shapes.require_at_least(size, position + 1)
        elif isinstance(entry.step, int | None) and entry.step != 0:
            index[axis] = _span(entry, size)
        else:
            return None
    return build.nested((None,) * len(shape), tuple(index), shape)


def _wrapped(position: Size, size: Size) -> Size:
    return position + size * (0 if least(position) >= 0 else smaller(larger(-position, 0), 1))


def _span(entry: slice, size: Size) -> Span:
    """As `slice.indices` has it."""
    step = entry.step or 1
    low, high = (0, size) if step > 0 else (-1, size - 1)

    def clipped(bound: Size | None, absent: Size) -> Size:
        return absent if bound is None else smaller(larger(_wrapped(bound, size), low), high)

    ends = (low, high) if step > 0 else (high, low)
    start, stop = clipped(entry.start, ends[0]), clipped(entry.stop, ends[1])
    distance = larger(stop - start if step > 0 else start - stop, 0)
    return Span(start, quotient(distance + abs(step) - 1, abs(step)), step)


def _as_rows(reader: Reader, x: Node, ids: Sequence[Variable]) -> tuple[Node, Node] | None:
    """`x` with the indexed axes as one, and the ids into that axis."""
    if any(dtype_of(each) not in INTEGERS[:-1] for each in ids):
        return None
    flat = None
    for own, size in zip(reader.shapes.together(reader.values(ids)), x.shape, strict=False):
        if reader.is_in_step:
            reader.shapes.require_at_least(size, 1)  # a bad id reads row 0 until the scan ends
        limit = build.with_rank(build.size_value(size), own.ndim)
        own = apply("in_range", build.cast(own, "int64"), limit)
        flat = own if flat is None else apply("add", apply("mul", flat, limit), own)
    assert flat is not None
    return build.reshape(x, [product(x.shape[: len(ids)]), *x.shape[len(ids) :]]), flat


@read.register(subtensor.AdvancedSubtensor1)
@read.register(subtensor.AdvancedSubtensor)
def _look_up(op: Any, reader: Reader, node: Apply) -> Sequence[Reading] | None:
    found = _as_rows(reader, reader.value(node.inputs[0]), node.inputs[1:])
    return [build.take(*found)] if found else None


@read.register(subtensor.AdvancedIncSubtensor1)
@read.register(subtensor.AdvancedIncSubtensor)
def _scatter(op: Any, reader: Reader, node: Apply) -> Sequence[Reading] | None:
    x, new = reader.values(node.inputs[:2])
    new = build.cast(new, x.dtype) if op.set_instead_of_inc else new
    if new.dtype != x.dtype or getattr(op, "ignore_duplicates", False):
        return None
    if not (found := _as_rows(reader, x, node.inputs[2:])):
        return None
    rows, ids = found
    new = reader.shapes.broadcast(new, (*ids.shape, *rows.shape[1:]))
    name = "scatter_set" if op.set_instead_of_inc else "scatter_add"
    return [build.reshape(Node(name, [rows, ids, new], x.dtype, rows.shape), x.shape)]


@read.register
def _nonzero(op: Nonzero, reader: Reader, node: Apply) -> Sequence[Reading] | None:
    flags = truth(reader.value(node.inputs[0]))
    if flags.ndim != 1:
        return None
    count = build.reduce("sum", build.cast(flags, "int64"), [0])
    return [Node("nonzero", [flags], "int64", [reader.measure(build.reshape(count, ()))])]
