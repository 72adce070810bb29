"""Dropout as a pure function of a seed, which leaves no generator to save and no mask to keep."""

from typing import Any

import numpy as np
from aesara import tensor
from aesara.gradient import DisconnectedType
from aesara.graph import Apply, Op
from aesara.tensor import TensorVariable

from bilstm_theano.compiler.frontend.reader import Reader, read
from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.build import apply
from bilstm_theano.compiler.ir.graph import Node
from bilstm_theano.compiler.ir.meanings import noise


class Dropout(Op):
    """The noise follows from each number's position. Seeds, however close, give unrelated noise."""

    __props__ = ("share",)

    def __init__(self, share: float):
        self.share = share

    def make_node(self, x: TensorVariable, seed: TensorVariable) -> Apply:
        assert x.dtype == "float32" and x.ndim
        return Apply(self, [x, tensor.as_tensor(seed).astype("int64")], [x.type()])

    def perform(self, node: Apply, inputs: list[np.ndarray], outputs: list[list[Any]]) -> None:
        x, seed = inputs
        is_dropped = noise(np.arange(x.size), seed.reshape(1)).reshape(x.shape) < self.share
        outputs[0][0] = np.where(is_dropped, 0, x * (1 / (1 - self.share)))

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True], [False]]

    def grad(self, inputs: list[TensorVariable], gradients: list[TensorVariable]) -> list[Any]:
        return [self(gradients[0].astype("float32"), inputs[1]), DisconnectedType()()]


@read.register
def _dropout(op: Dropout, reader: Reader, node: Apply) -> list[Node] | None:
    if reader.is_in_step:
        return None
    x, seed = reader.values(node.inputs)
    positions = build.reshape(build.arange(x.size), x.shape)
    drawn = apply("noise", positions, build.with_rank(seed, x.ndim), dtype="float32")
    return [apply("where", apply("lt", drawn, op.share), 0, apply("mul", x, 1 / (1 - op.share)))]
