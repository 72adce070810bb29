"""The names that Theano code uses, from Aesara, with one slow corner of it replaced."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import aesara
import numpy as np
from aesara import config, grad, shared, tensor
from aesara.graph import Constant
from aesara.scan.basic import get_updates_and_outputs
from aesara.tensor import TensorVariable, basic
from aesara.tensor.shape import Shape
from aesara.tensor.subtensor import Subtensor
from aesara.tensor.type import integer_dtypes

from bilstm_theano import nnet
from bilstm_theano.debug.naming import state_name
from bilstm_theano.errors import UserError

__all__ = ["config", "grad", "scan", "shared", "tensor"]

tensor.nnet = nnet  # Aesara's is deprecated, and has lost `sigmoid`


def scan(
    fn: Callable[..., Any],
    sequences: Any = None,
    outputs_info: Any = None,
    *more: Any,
    **options: Any,
) -> Any:
    """`aesara.scan`, noting for debug functions what the step's arguments call its states."""
    parameters = inspect.signature(fn).parameters.values()
    arguments = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    position, names = sum(_count_taps(sequences, "input")), []
    for count in _count_taps(outputs_info, "initial"):
        position += count
        names.append(arguments[position - 1] if count and position <= len(arguments) else None)

    def step(*variables: TensorVariable) -> Any:
        if (returned := fn(*variables)) is None:
            raise UserError(
                "the step returns nothing: end it with its new states, as `return [c, h]`"
            )
        for name, output in zip(names, get_updates_and_outputs(returned)[1], strict=False):
            if name and isinstance(output, TensorVariable):
                output.tag.state = state_name(name)
        return returned

    return aesara.scan(step, sequences, outputs_info, *more, **options)


def _count_taps(given: Any, key: str) -> list[int]:
    """How many of the step's arguments each of scan's sequences or outputs supplies."""
    listed = given if isinstance(given, list | tuple) else [given]
    entries = [each if isinstance(each, dict) else {key: each} for each in listed]
    return [0 if each.get(key) is None else np.size(each.get("taps") or 0) for each in entries]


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
