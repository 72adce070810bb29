"""Uniform noise as a pure function of a seed, which leaves no generator to save or update."""

import hashlib
from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from aesara import tensor
from aesara.gradient import DisconnectedType
from aesara.graph import Apply, Op
from aesara.tensor import TensorVariable

from bilstm_theano.fusion import memory, threads
from bilstm_theano.fusion.compiler import library


def uniform(seed: TensorVariable, shape: TensorVariable | Sequence[Any]) -> TensorVariable:
    """Float32 in [0, 1). Different seeds, however close, give unrelated noise."""
    return Uniform()(tensor.as_tensor(seed).astype("int64"), tensor.as_tensor(shape))


class Uniform(Op):
    __props__ = ()

    def make_node(self, seed: TensorVariable, shape: TensorVariable) -> Apply:
        noise = tensor.TensorType("float32", [None] * tensor.get_vector_length(shape))()
        return Apply(self, [seed, shape], [noise])

    def perform(self, node: Apply, inputs: list[np.ndarray], outputs: list[list[Any]]) -> None:
        seed, shape = inputs
        noise = outputs[0][0] = memory.empty(shape.tolist())
        halves = array("I", hashlib.blake2s(seed.tobytes(), digest_size=8).digest())
        n_parts = threads.thread_count() if 8 * noise.size > threads.WORTH_SHARING else 1
        arguments = array("q", [memory.address(noise), noise.size, *halves, n_parts])
        threads.run([(library()["fill_uniform"], arguments, range(n_parts))], share=True)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[False], [False]]

    def grad(self, inputs: list[TensorVariable], _: list[TensorVariable]) -> list[TensorVariable]:
        return [DisconnectedType()() for _ in inputs]
