"""Aesara's own `tensor`, `scan`, `grad` and `shared`, with one slow corner of it replaced."""

from collections.abc import Sequence
from typing import Any

from aesara import grad, scan, shared, tensor
from aesara.graph import Constant
from aesara.tensor import TensorVariable, basic
from aesara.tensor.shape import Shape
from aesara.tensor.subtensor import Subtensor
from aesara.tensor.type import integer_dtypes

__all__ = ["grad", "scan", "shared", "tensor"]


def _static_shape(shape: Sequence[Any]) -> tuple[list[TensorVariable], tuple[int | None, ...]]:
    sizes = [tensor.as_tensor(size, ndim=0) for size in shape]
    if any(size.dtype not in integer_dtypes for size in sizes):
        raise TypeError(f"Shapes must be scalar integers; got {shape}")
    return sizes, tuple(map(_constant, sizes))


def _constant(size: TensorVariable) -> int | None:
    """A number, or an entry of a shape that its type already knows."""
    node = size.owner
    if node is None:
        return int(size.data) if isinstance(size, Constant) else None
    if not (isinstance(node.op, Subtensor) and isinstance(node.inputs[-1], Constant)):
        return None
    sizes, axis = node.inputs[0], int(node.inputs[-1].data)
    if sizes.ndim == 1 and isinstance(sizes, Constant):
        return int(sizes.data[axis])
    if sizes.owner and isinstance(sizes.owner.op, basic.MakeVector):
        return _constant(sizes.owner.inputs[axis])
    if sizes.owner and isinstance(sizes.owner.op, Shape):
        return sizes.owner.inputs[0].type.shape[axis]
    return None


# For each `alloc`, and so for each state of each scan, Aesara infers the shape of every variable
# before it, earlier scans included, only to see which sizes are constant. With stacked layers
# that takes minutes.
basic.infer_static_shape = _static_shape
