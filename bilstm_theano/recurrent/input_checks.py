"""Checking a layer's inputs when the graph runs, before scan can misread them."""

from typing import Any

import numpy as np
from aesara import tensor
from aesara.gradient import DisconnectedType
from aesara.graph import Apply, Op
from aesara.raise_op import CheckAndRaise
from aesara.tensor import TensorVariable

from bilstm_theano.compiler.frontend.reader import Reader, Reading, read, sizes_array
from bilstm_theano.compiler.ir.build import apply
from bilstm_theano.errors import UserError


class CountSteps(Op):
    """T, from the shape of `seq_x` and perhaps a mask, once both are known to be right."""

    __props__ = ("n_in",)

    def __init__(self, n_in: int):
        self.n_in = n_in

    def make_node(self, *shape_and_mask: TensorVariable) -> Apply:
        return Apply(self, list(shape_and_mask), [tensor.lscalar()])

    def perform(self, node: Apply, inputs: list[np.ndarray], outputs: list[list[Any]]) -> None:
        shape = tuple(inputs[0].tolist())
        if shape[-1] != self.n_in:
            raise UserError(f"seq_x has shape {shape}, but its last axis must be n_in={self.n_in}")
        if 0 in shape:
            raise UserError(f"seq_x is empty: its shape is {shape}")
        for mask in inputs[1:]:
            if mask.shape != shape[:-1]:
                raise UserError(
                    f"mask has shape {mask.shape}, but seq_x has (T, B) = {shape[:-1]}; "
                    "both are time-major"
                )
            if np.count_nonzero(mask * (1 - mask)):
                stray = mask[(mask != 0) & (mask != 1)][0]
                raise UserError(f"mask must be 1 on words and 0 on padding, but holds {stray}")
        outputs[0][0] = np.array(shape[0], dtype=np.int64)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[False] for _ in node.inputs]

    def grad(self, inputs: list[TensorVariable], _: list[TensorVariable]) -> list[TensorVariable]:
        return [DisconnectedType()() for _ in inputs]


@read.register
def _count_steps(op: CountSteps, reader: Reader, node: Apply) -> list[Reading] | None:
    """The same conditions in a compiled function, which calls `perform` only to explain them."""
    if (shape := reader.known(node.inputs[0])) is None:
        return None
    reader.shapes.require_equal(shape[-1], op.n_in)
    for size in shape:
        reader.shapes.require_at_least(size, 1)
    for mask in reader.values(node.inputs[1:]):
        mask = reader.shapes.fitted(mask, tuple(shape[:-1]))
        reader.check(apply("or", apply("eq", mask, 0), apply("eq", mask, 1)))
    return [sizes_array(shape[0])]


def checked_state(
    state: TensorVariable, key: str, batch: list[TensorVariable], shape: tuple[int, ...]
) -> TensorVariable:
    """A given initial state: one a sentence, or one for all."""
    allowed = f"(B, {', '.join(map(str, shape))}) or {shape}" if batch else str(shape)
    message = f"the initial {key} must have shape {allowed}, with the directions side by side"
    if not len(shape) <= state.ndim <= len(batch) + len(shape):
        raise UserError(message)
    sizes = zip(state.shape, [*batch, *shape][-state.ndim :], strict=True)
    return CheckAndRaise(UserError, message)(state, *(tensor.eq(*pair) for pair in sizes))
