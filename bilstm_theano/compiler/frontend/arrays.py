"""Reading the Ops that shape, join, reduce and multiply arrays."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from aesara import gradient, scalar
from aesara.compile.ops import DeepCopyOp, ViewOp
from aesara.graph import Apply
from aesara.raise_op import CheckAndRaise
from aesara.tensor import basic, blas, extra_ops, math, special
from aesara.tensor.elemwise import CAReduce, DimShuffle
from aesara.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape, Unbroadcast

from bilstm_theano.compiler.frontend.elementwise import truth
from bilstm_theano.compiler.frontend.reader import Reader, Reading, dtype_of, read, sizes_array
from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.build import apply
from bilstm_theano.compiler.ir.graph import OPAQUE, Held, Node, Span
from bilstm_theano.compiler.ir.ops import FLOATS, INTEGERS
from bilstm_theano.compiler.ir.sizes import Size, larger, least, product, quotient

Readings = Sequence[Reading] | None


@read.register(DeepCopyOp)
@read.register(ViewOp)
@read.register(basic.ScalarFromTensor)
@read.register(basic.TensorFromScalar)
@read.register(Unbroadcast)
def _same(op: Any, reader: Reader, node: Apply) -> Readings:
    if dtype_of(node.inputs[0]) == OPAQUE:
        return None
    if (known := reader.known(node.inputs[0])) is not None:
        return [known]
    x = reader.value(node.inputs[0])
    if reader.is_in_step and isinstance(
        op, gradient.GradClip | gradient.GradScale | gradient.UndefinedGrad
    ):
        return None
    return [_stopped(x) if isinstance(op, gradient.DisconnectedGrad | gradient.ZeroGrad) else x]


def _stopped(x: Node) -> Node:
    return Node("stop", [x], x.dtype, x.shape)


@read.register
def _check(op: CheckAndRaise, reader: Reader, node: Apply) -> Readings:
    for condition in reader.values(node.inputs[1:]):
        reader.check(truth(condition), _error(op.exc_type, op.msg))
    return _same(op, reader, node)


@cache
def _error(kind: type[Exception], message: str) -> Held:
    return Held(partial(kind, message))


@read.register(Shape)
@read.register(Shape_i)
def _shape(op: Any, reader: Reader, node: Apply) -> Readings:
    x = reader.value(node.inputs[0])
    return None if x.dtype == OPAQUE else [sizes_array(x.shape[getattr(op, "i", slice(None))])]


@read.register
def _specify_shape(op: SpecifyShape, reader: Reader, node: Apply) -> Readings:
    x = reader.value(node.inputs[0])
    pairs = zip(x.shape, node.inputs[1:], strict=True)
    sizes = [own if dtype_of(given) == OPAQUE else reader.size(given) for own, given in pairs]
    return [reader.shapes.fitted(x, tuple(sizes))]


@read.register
def _dimshuffle(op: DimShuffle, reader: Reader, node: Apply) -> Readings:
    known = reader.known(node.inputs[0])
    x = reader.value(node.inputs[0]) if known is None else known
    sizes = [1 if axis == "x" else x.shape[axis] for axis in op.new_order]
    dropped = [axis for axis in range(x.ndim) if axis not in op.shuffle]
    if isinstance(x, np.ndarray):
        return [x.transpose([*op.shuffle, *dropped]).reshape(sizes)]
    for axis in dropped:
        reader.shapes.require_equal(x.shape[axis], 1)
    x = build.part(x, tuple(0 if axis in dropped else None for axis in range(x.ndim)))
    return [build.reshape(build.transpose(x, map(sorted(op.shuffle).index, op.shuffle)), sizes)]


def _counts(reader: Reader, sizes: Sequence[Size]) -> tuple[Size, ...]:
    for size in sizes:
        reader.shapes.require_at_least(size, 0)
    return tuple(larger(size, 0) for size in sizes)


@read.register
def _reshape(op: Reshape, reader: Reader, node: Apply) -> Readings:
    x, sizes = reader.value(node.inputs[0]), reader.sizes(node.inputs[1], op.ndim)
    if any(least(size) == -np.inf for size in sizes):
        return None  # it may turn out to be -1
    if -1 in sizes:
        sizes[sizes.index(-1)] = quotient(x.size, -product(sizes))
    reader.shapes.require_equal(x.size, product(sizes))
    return [build.reshape(x, _counts(reader, sizes))]


@read.register(basic.Alloc)
@read.register(extra_ops.BroadcastTo)
def _alloc(op: Any, reader: Reader, node: Apply) -> Readings:
    sizes = _counts(reader, [reader.size(each) for each in node.inputs[1:]])
    return [reader.shapes.broadcast(reader.value(node.inputs[0]), sizes)]


@read.register
def _empty(op: basic.AllocEmpty, reader: Reader, node: Apply) -> Readings:
    return [build.full(_counts(reader, [reader.size(each) for each in node.inputs]), 0, op.dtype)]


@read.register
def _arange(op: basic.ARange, reader: Reader, node: Apply) -> Readings:
    if any(each.dtype not in INTEGERS for each in node.inputs):
        return None
    start, stop, step = map(reader.size, node.inputs)
    if least(step) < 1:
        return None
    distance = larger(stop - start, 0)
    count = quotient(distance, step)
    count = count if count * step == distance else quotient(distance + step - 1, step)
    first, stride = (build.with_rank(build.size_value(size), 1) for size in (start, step))
    return [build.cast(apply("add", apply("mul", build.arange(count), stride), first), op.dtype)]


@read.register
def _vector(op: basic.MakeVector, reader: Reader, node: Apply) -> Readings:
    known = [reader.known(each) for each in node.inputs]
    if op.dtype in INTEGERS and all(each is not None for each in known):
        return [sizes_array([reader.size(each) for each in node.inputs])]
    parts = [build.with_rank(build.cast(x, op.dtype), 1) for x in reader.values(node.inputs)]
    return [build.concatenate(parts, 0)] if parts else None


@read.register
def _join(op: basic.Join, reader: Reader, node: Apply) -> Readings:
    axis, output = reader.size(node.inputs[0]), node.outputs[0]
    if not isinstance(axis, int):
        return None
    known: list[Any] = [reader.known(each) for each in node.inputs[1:]]
    if all(each is not None for each in known):
        return [np.concatenate(known, axis)]
    axis, parts = axis % output.ndim, reader.values(node.inputs[1:])
    before, after = parts[0].shape[:axis], parts[0].shape[axis + 1 :]
    parts = [reader.shapes.fitted(x, (*before, x.shape[axis], *after)) for x in parts]
    return [build.concatenate([build.cast(x, output.dtype) for x in parts], axis)]


@read.register
def _split(op: basic.Split, reader: Reader, node: Apply) -> Readings:
    x, axis = reader.value(node.inputs[0]), reader.size(node.inputs[1])
    if not isinstance(axis, int):
        return None
    counts = _counts(reader, reader.sizes(node.inputs[2], op.len_splits))
    reader.shapes.require_equal(sum(counts), x.shape[axis])
    spans = [Span(sum(counts[:i]), count) for i, count in enumerate(counts)]
    return [build.part(x, build.along(axis % x.ndim, span, x.ndim)) for span in spans]


def _axes(axis: Sequence[int] | int | None, x: Node) -> list[int]:
    axes = range(x.ndim) if axis is None else [axis] if isinstance(axis, int) else axis
    return [each % x.ndim for each in axes]


def _reduced(name: str, x: Node, axes: Sequence[int], wide: bool = False) -> Node:
    kept = [size for axis, size in enumerate(x.shape) if axis not in axes]
    return build.reshape(build.reduce(name, x, axes, wide), kept)


def _extreme(reader: Reader, name: str, x: Node, axes: Sequence[int]) -> Node:
    for axis in axes:
        reader.shapes.require_at_least(x.shape[axis], 1)
    return _reduced(name, x, axes)


@read.register
def _reduce(op: CAReduce, reader: Reader, node: Apply) -> Readings:
    x, dtype = reader.value(node.inputs[0]), node.outputs[0].dtype
    axes, known = _axes(op.axis, x), reader.known(node.inputs[0])
    match op.scalar_op:
        case scalar.Mul() if known is not None and known.ndim == len(axes) and dtype == "int64":
            return [sizes_array(product(known.flat))]
        case scalar.Add() if (exact := getattr(op, "acc_dtype", None) or dtype) != "bool":
            wide = (x.dtype, exact, dtype) == ("float32", "float64", "float32")
            return [
                build.cast(_reduced("sum", x if wide else build.cast(x, exact), axes, wide), dtype)
            ]
        case scalar.ScalarMaximum():
            return [_extreme(reader, "max", x, axes)]
        case scalar.ScalarMinimum():
            return [_extreme(reader, "min", x, axes)]
        case scalar.AND() | scalar.OR() if dtype == "bool":
            return [_reduced("min" if op.scalar_op == scalar.and_ else "max", truth(x), axes)]
    return None


@read.register(math.MaxAndArgmax)
@read.register(math.Argmax)
def _argmax(op: Any, reader: Reader, node: Apply) -> Readings:
    x = reader.value(node.inputs[0])
    axes = _axes(op.axis, x)
    largest = _extreme(reader, "max", x, axes)
    x = build.transpose(x, [*(axis for axis in range(x.ndim) if axis not in axes), *axes])
    x = build.reshape(x, [*largest.shape, product(x.shape[largest.ndim :])])
    return [largest, Node("argmax", [x], "int64", largest.shape)][-len(node.outputs) :]


@read.register
def _cumulative(op: extra_ops.CumOp, reader: Reader, node: Apply) -> Readings:
    x = reader.value(node.inputs[0])
    x = build.reshape(x, [x.size]) if op.axis is None else x
    return [build.running_sum(x, (op.axis or 0) % x.ndim)] if op.mode == "add" else None


@read.register(special.Softmax)
@read.register(special.LogSoftmax)
def _softmax(op: Any, reader: Reader, node: Apply) -> Readings:
    x = reader.value(node.inputs[0])
    if x.dtype not in FLOATS:
        return None
    axes = _axes(op.axis, x)
    shifted = apply("sub", x, _stopped(build.reduce("max", x, axes)))
    total = build.reduce("sum", apply("exp", shifted), axes, wide=True)
    if isinstance(op, special.Softmax):
        return [apply("div", apply("exp", shifted), total)]
    return [apply("sub", shifted, apply("log", total))]


@read.register
def _softmax_gradient(op: special.SoftmaxGrad, reader: Reader, node: Apply) -> Readings:
    g, p = (build.cast(x, node.outputs[0].dtype) for x in reader.values(node.inputs))
    g, p = reader.shapes.together([g, p])
    weighted = apply("mul", g, p)
    total = build.reduce("sum", weighted, _axes(op.axis, p), wide=True)
    return [apply("sub", weighted, apply("mul", total, p))]


@read.register(math.Dot)
@read.register(blas.BatchedDot)
def _dot(op: Any, reader: Reader, node: Apply) -> Readings:
    dtype, n_stacked = node.outputs[0].dtype, int(isinstance(op, blas.BatchedDot))
    if dtype not in FLOATS:
        return None
    a, b = (build.cast(x, dtype) for x in reader.values(node.inputs))
    b = reader.shapes.fitted(b, (*a.shape[:n_stacked], a.shape[-1], *b.shape[n_stacked + 1 :]))
    sizes = (*a.shape[:-1], *b.shape[n_stacked + 1 :])
    if a.ndim == n_stacked + 1:
        a = build.reshape(a, (*a.shape[:-1], 1, a.shape[-1]))
    if b.ndim == n_stacked + 1:
        b = build.reshape(b, (*b.shape, 1))
    return [build.reshape(build.matmul(a, b), sizes)]
