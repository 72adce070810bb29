"""Aesara's own `tensor`, `scan`, `grad` and `shared`, with one slow corner of it replaced."""

from collections.abc import Sequence
from typing import Any

from aesara import grad, scan, shared, tensor
from aesara.tensor import TensorVariable, basic
from aesara.tensor.exceptions import NotScalarConstantError
from aesara.tensor.type import integer_dtypes

__all__ = ["grad", "scan", "shared", "tensor"]


def _static_shape(shape: Sequence[Any]) -> tuple[list[TensorVariable], tuple[int | None, ...]]:
    sizes = [tensor.as_tensor(size, ndim=0) for size in shape]
    if any(size.dtype not in integer_dtypes for size in sizes):
        raise TypeError(f"Shapes must be scalar integers; got {shape}")
    return sizes, tuple(map(_constant, sizes))


def _constant(size: TensorVariable) -> int | None:
    try:
        return int(basic.get_scalar_constant_value(size))
    except NotScalarConstantError:
        return None


# For each `alloc`, and so for each state of each scan, Aesara infers the shape of every variable
# before it, earlier scans included, only to see which sizes are constant. With stacked layers
# that takes minutes.
basic.infer_static_shape = _static_shape
