"""Aesara's Ops that ONNX has and the IR has no row for, such as a scan that is not fused."""

from collections.abc import Sequence

from aesara import scalar
from aesara.graph import Apply
from aesara.scan.op import Scan
from aesara.tensor.elemwise import CAReduce, Elemwise

from bilstm_theano.compiler.frontend.fuse import fuse
from bilstm_theano.compiler.frontend.lower import lower
from bilstm_theano.compiler.frontend.reader import dtype_of
from bilstm_theano.compiler.frontend.stabilise import stabilise
from bilstm_theano.compiler.ir.graph import Node
from bilstm_theano.compiler.onnx.writer import NoSpelling, Writer

_OF_FLOATS = {
    scalar.Ceil: "Ceil",
    scalar.RoundHalfToEven: "Round",
    scalar.Tan: "Tan",
    scalar.Sinh: "Sinh",
    scalar.Cosh: "Cosh",
    scalar.ArcSin: "Asin",
    scalar.ArcCos: "Acos",
    scalar.ArcTan: "Atan",
    scalar.ArcSinh: "Asinh",
    scalar.ArcCosh: "Acosh",
    scalar.ArcTanh: "Atanh",
}
_BASES = {scalar.Log2: 2, scalar.Log10: 10}


def foreign(w: Writer, node: Node, *args: str) -> list[str]:
    call: Apply = node["perform"].value.node
    if isinstance(call.op, Scan):
        return _loop(w, call, args)
    if not isinstance(call.op, Elemwise | CAReduce | scalar.ScalarOp):
        raise NoSpelling(call.op)
    kind, dtype = type(getattr(call.op, "scalar_op", call.op)), call.outputs[0].dtype
    xs = [w.cast(x, arg.dtype, dtype) for x, arg in zip(args, node.args, strict=True)]
    is_float = dtype.startswith("float")
    if isinstance(call.op, CAReduce) and kind is scalar.Mul:
        axes = range(call.inputs[0].ndim) if call.op.axis is None else call.op.axis
        return [w.add("ReduceProd", *xs, w.constant(axes), keepdims=0, noop_with_empty_axes=1)]
    if kind in _OF_FLOATS and is_float:
        return [w.add(_OF_FLOATS[kind], *xs)]
    if kind in _BASES:
        return [w.add("Div", w.add("Log", *xs), w.add("Log", w.constant(_BASES[kind], dtype)))]
    if kind in (scalar.Mod, scalar.FloorDivide) and not is_float:
        rest = w.add("Mod", *xs)
        return [rest if kind is scalar.Mod else w.add("Div", w.add("Sub", xs[0], rest), xs[1])]
    raise NoSpelling(call.op)


def _loop(w: Writer, call: Apply, args: Sequence[str]) -> list[str]:
    """Each state is carried as a window of as many rows as its taps look back."""
    op, info, given = call.op, call.op.info, list(args)
    if info.n_mit_mot:
        raise NoSpelling("the gradient of a scan")
    if info.n_shared_outs:
        raise NoSpelling("a scan that updates a shared variable")
    taps = [*info.mit_sot_in_slices, *info.sit_sot_in_slices]
    buffers = [*op.outer_mitsot(given), *op.outer_sitsot(given)]
    firsts = [_rows(w, x, 0, -min(own)) for x, own in zip(buffers, taps, strict=True)]
    kinds = [(dtype_of(each), each.ndim) for each in op.inner_outputs[: len(call.outputs)]]
    windows = [(dtype, ndim + 1) for dtype, ndim in kinds[: len(taps)]]

    body = w.body()
    t, going, *carried = inputs = [body.declared(*x) for x in [("int64", 0), ("bool", 0), *windows]]
    read = [body.add("Gather", x, t.name) for x in op.outer_seqs(given)]
    for window, own in zip(carried, taps, strict=True):
        read += [body.add("Gather", window.name, w.constant(tap)) for tap in own]
    program = lower(op.inner_inputs, stabilise(fuse(op.inner_outputs)))
    results = body.program(program, [*read, *op.outer_non_seqs(given)])
    goes_on = going.name
    if info.as_while:
        goes_on = body.add("Not", body.cast(results.pop(), op.inner_outputs[-1].dtype, "bool"))
    moved = []
    for window, own, new in zip(carried, taps, results, strict=False):
        kept, row = _rows(body, window.name, 1, -min(own)), body.add("Unsqueeze", new, w.size(0))
        moved.append(body.add("Concat", kept, row, axis=0))
    pairs = zip([goes_on, *moved, *results], [("bool", 0), *windows, *kinds], strict=True)
    graph = body.graph("step", inputs, [(x, body.declared(*kind)) for x, kind in pairs])

    start = [w.cast(given[0], call.inputs[0].dtype, "int64"), w.constant(True, "bool"), *firsts]
    stacks = w.add_several("Loop", start, len(taps) + len(kinds), body=graph)[len(taps) :]
    whole = [w.add("Concat", *pair, axis=0) for pair in zip(firsts, stacks, strict=False)]
    return whole + stacks[len(taps) :]


def _rows(w: Writer, x: str, start: int, stop: int) -> str:
    return w.add("Slice", x, w.size(start), w.size(stop))
