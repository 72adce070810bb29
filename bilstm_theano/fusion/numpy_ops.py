"""Quick NumPy forms of Aesara's Ops, whose own Python code is slow or loops per element."""

from collections.abc import Callable
from functools import reduce, singledispatch
from typing import Any

import numpy as np
import scipy.special
from aesara import scalar
from aesara.graph import Apply, Constant, Op, Variable
from aesara.raise_op import CheckAndRaise
from aesara.tensor import basic, blas, elemwise, math, subtensor
from aesara.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape

from bilstm_theano.fusion import memory
from bilstm_theano.fusion.products import matmul
from bilstm_theano.fusion.rows import add_rows

# From a node's input values to the value of its one output.
Function = Callable[..., Any]


@singledispatch
def numpy_function(op: Op, node: Apply) -> Function | None:
    """None where the Op's own `perform` will do."""
    return None


def _empty(sizes: Any, dtype: Any) -> np.ndarray:
    return memory.empty(sizes) if dtype == "float32" else np.empty(sizes, dtype)


def _filled(sizes: Any, value: np.ndarray, dtype: Any) -> np.ndarray:
    result = _empty(sizes, dtype)
    result[...] = value
    return result


def _of_any_number(ufunc: np.ufunc) -> Function:
    # A lone operand is copied: Aesara expects a new array, not the caller's or a weight's own.
    return lambda first, *rest: reduce(ufunc, rest, first) if rest else np.array(first)


def _power(base: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    # For some shapes NumPy takes `sqrt` instead, which differs at -inf.
    if np.any(is_root := exponent == 0.5):
        base = np.where(is_root & (base == -np.inf), -base, base)
    return np.power(base, exponent)


_WITHOUT_UFUNC: dict[type, Function] = {
    scalar.Add: _of_any_number(np.add),
    scalar.Mul: _of_any_number(np.multiply),
    scalar.Cast: np.array,
    scalar.Identity: np.array,
    scalar.Clip: lambda x, low, high: np.where(x < low, low, np.where(x > high, high, x)),
    scalar.Pow: _power,
    scalar.Reciprocal: np.reciprocal,
    scalar.Softplus: lambda x: np.logaddexp(x, np.zeros((), x.dtype)),
    scalar.Switch: np.where,
}


@numpy_function.register
def _elemwise(op: elemwise.Elemwise, node: Apply) -> Function | None:
    operation, dtype = op.scalar_op, np.dtype(node.outputs[0].dtype)
    if any(each.dtype.startswith("complex") for each in node.inputs):
        return None
    if isinstance(operation, scalar.Second):
        return lambda like, value: _filled(np.broadcast(like, value).shape, value, dtype)
    function = _WITHOUT_UFUNC.get(type(operation))
    if function is None and getattr(operation, "nfunc_spec", None) and len(node.outputs) == 1:
        module, _, name = operation.nfunc_spec[0].rpartition(".")
        found = getattr({"": np, "scipy.special": scipy.special}.get(module), name, None)
        function = found if isinstance(found, np.ufunc) else None
    if function is None:
        return None
    if all(each.dtype == dtype for each in node.inputs):
        return lambda *values: np.asarray(function(*values), dtype)
    # NumPy's rules for mixed dtypes are not Aesara's.
    common = dtype if dtype.kind != "b" else np.result_type(*(each.dtype for each in node.inputs))
    if isinstance(operation, scalar.Switch):
        return lambda *values: np.asarray(np.where(*values), dtype)
    return lambda *values: np.asarray(function(*[np.asarray(v, common) for v in values]), dtype)


@numpy_function.register
def _reduce(op: elemwise.CAReduce, node: Apply) -> Function | None:
    ufunc: Any = {scalar.Add: np.add, scalar.ScalarMaximum: np.maximum}.get(type(op.scalar_op))
    if ufunc is None or not node.inputs[0].dtype == node.outputs[0].dtype == "float32":
        return None
    axis = None if op.axis is None else tuple(op.axis)
    wide = op.acc_dtype if ufunc is np.add else None
    return lambda values: np.asarray(ufunc.reduce(values, axis, wide), np.float32)


@numpy_function.register
def _dimshuffle(op: elemwise.DimShuffle, node: Apply) -> Function:
    dropped = [axis for axis in range(node.inputs[0].ndim) if axis not in op.shuffle]
    order = (*op.shuffle, *dropped)
    kept = [None if axis == "x" else slice(None) for axis in op.new_order]
    index = (*kept, *[0] * len(dropped), ...)
    if not dropped and "x" not in op.new_order:
        return lambda values: np.asarray(values).transpose(order)
    return lambda values: np.asarray(values).transpose(order)[index]


def _indexer(idx_list: Any, inputs: list[Any]) -> Callable[..., tuple[Any, ...]]:
    if all(isinstance(each, Constant) for each in inputs):
        index = (*subtensor.indices_from_subtensor([int(i.data) for i in inputs], idx_list), ...)
        return lambda *_: index
    return lambda *values: (*subtensor.indices_from_subtensor(values, idx_list), ...)


@numpy_function.register
def _subtensor(op: subtensor.Subtensor, node: Apply) -> Function:
    index = _indexer(op.idx_list, node.inputs[1:])
    return lambda values, *bounds: values[index(*bounds)]


def _copy(values: np.ndarray) -> np.ndarray:
    return _filled(values.shape, values, values.dtype)


@numpy_function.register
def _inc_subtensor(op: subtensor.IncSubtensor, node: Apply) -> Function:
    index = _indexer(op.idx_list, node.inputs[2:])

    def increment(values: np.ndarray, amount: np.ndarray, *bounds: int) -> np.ndarray:
        result = values if op.inplace else _copy(values)
        if op.set_instead_of_inc:
            result[index(*bounds)] = amount
        else:
            part = result[index(*bounds)]
            np.add(part, amount, out=part, casting="unsafe")
        return result

    return increment


@numpy_function.register
def _take(op: subtensor.AdvancedSubtensor1, node: Apply) -> Function:
    def take(table: np.ndarray, ids: np.ndarray) -> np.ndarray:
        if ids.size < 256 or not 0 <= ids.min() <= ids.max() < len(table):
            return table[ids]
        rows = _empty((len(ids), *table.shape[1:]), table.dtype)
        return table.take(ids, axis=0, out=rows, mode="clip")  # "raise" would copy twice

    return take


@numpy_function.register
def _add_at(op: subtensor.AdvancedIncSubtensor1, node: Apply) -> Function | None:
    def add_at(table: np.ndarray, rows: np.ndarray, ids: np.ndarray) -> np.ndarray:
        result = table if op.inplace else _copy(table)
        add_rows(result, ids, rows)
        return result

    return None if op.set_instead_of_inc else add_at


@numpy_function.register(math.Dot)
@numpy_function.register(blas.BatchedDot)
def _product(op: Op, node: Apply) -> Function | None:
    ndim = 2 if isinstance(op, math.Dot) else 3
    is_ours = all((each.dtype, each.ndim) == ("float32", ndim) for each in node.inputs)
    return matmul if is_ours else None


@numpy_function.register
def _alloc(op: basic.Alloc, node: Apply) -> Function:
    return lambda value, *sizes: _filled([int(size) for size in sizes], value, value.dtype)


@numpy_function.register
def _join(op: basic.Join, node: Apply) -> Function:
    def join(axis: np.ndarray, *parts: np.ndarray) -> np.ndarray:
        sizes = list(parts[0].shape)
        sizes[int(axis)] = sum([part.shape[int(axis)] for part in parts])
        return np.concatenate(parts, int(axis), out=_empty(sizes, node.outputs[0].dtype))

    return join


class SplitIntoViews(basic.Split):
    """The gradient of a join, without copies."""

    def __init__(self, len_splits: int):
        super().__init__(len_splits)
        self.view_map = {output: [0] for output in range(len_splits)}

    def perform(self, node: Apply, inputs: list[np.ndarray], outputs: list[list[Any]]) -> None:
        values, axis, sizes = inputs[0], int(inputs[1]) % inputs[0].ndim, inputs[2].tolist()
        if sum(sizes) != values.shape[axis] or min(sizes) < 0:
            raise ValueError(f"an axis of {values.shape[axis]} cannot be split into {sizes}")
        start = 0
        for output, size in zip(outputs, sizes, strict=True):
            output[0] = values[(*[slice(None)] * axis, slice(start, start + size))]
            start += size


class ReversedView(Op):
    """`values[::-1]`, broadcast to a shape. No copy is made if they have that shape."""

    __props__ = ()

    def __init__(self) -> None:
        self.view_map = {0: [0]}

    def make_node(self, values: Variable, shape: Variable) -> Apply:
        return Apply(self, [values, shape], [values.type()])

    def perform(self, node: Apply, inputs: list[np.ndarray], outputs: list[list[Any]]) -> None:
        values, shape = inputs[0][::-1], tuple(inputs[1].tolist())
        outputs[0][0] = values if values.shape == shape else _filled(shape, values, values.dtype)


@numpy_function.register
def _shape(op: Shape, node: Apply) -> Function:
    return lambda values: np.array(values.shape, np.int64)


@numpy_function.register
def _size(op: Shape_i, node: Apply) -> Function:
    return lambda values: np.array(values.shape[op.i], np.int64)


@numpy_function.register
def _specify_shape(op: SpecifyShape, node: Apply) -> Function:
    def specify(values: np.ndarray, *sizes: Any) -> np.ndarray:
        if any(n is not None and n != size for n, size in zip(sizes, values.shape, strict=True)):
            raise AssertionError(f"an array has shape {values.shape}, not {sizes}")
        return values

    return specify


@numpy_function.register
def _check(op: CheckAndRaise, node: Apply) -> Function:
    def check(values: np.ndarray, *conditions: np.ndarray) -> np.ndarray:
        if not all(conditions):
            raise op.exc_type(op.msg)
        return values

    return check


@numpy_function.register
def _make_vector(op: basic.MakeVector, node: Apply) -> Function:
    return lambda *values: np.array(values, op.dtype)


@numpy_function.register
def _reshape(op: Reshape, node: Apply) -> Function:
    return lambda values, sizes: values.reshape(sizes.tolist())
