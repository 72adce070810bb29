"""Dropout as a pure function of a seed, which leaves no generator to save and no mask to keep."""

import hashlib
from array import array
from typing import Any

import numpy as np
from aesara import tensor
from aesara.gradient import DisconnectedType
from aesara.graph import Apply, Op
from aesara.tensor import TensorVariable

from bilstm_theano.fusion import memory, threads
from bilstm_theano.fusion.compiler import library

_COST = 24  # multiply-adds that take as long as one float


class Dropout(Op):
    """Of a float32 array with two or three axes. Seeds, however close, give unrelated noise."""

    __props__ = ("share",)

    def __init__(self, share: float):
        self.share = share
        self._numbers = np.array([share, 1 / (1 - share)], np.float32)

    def make_node(self, x: TensorVariable, seed: TensorVariable) -> Apply:
        assert x.dtype == "float32" and x.ndim in (2, 3)
        return Apply(self, [x, tensor.as_tensor(seed).astype("int64")], [x.type()])

    def perform(self, node: Apply, inputs: list[np.ndarray], outputs: list[list[Any]]) -> None:
        x = memory.with_plain_rows(inputs[0])
        result = outputs[0][0] = memory.empty(x.shape)
        share = _COST * x.size > threads.WORTH_SHARING
        n_parts = threads.thread_count() if share else 1
        arguments = [memory.address(x), *[0, *memory.strides(x)[:-1]][-2:], *[1, *x.shape][-3:]]
        arguments += [memory.address(result), memory.address(self._numbers), n_parts]
        arguments += array("I", hashlib.blake2s(inputs[1].tobytes(), digest_size=8).digest())
        threads.run([(library()["drop"], array("q", arguments), range(n_parts))], share)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True], [False]]

    def grad(self, inputs: list[TensorVariable], gradients: list[TensorVariable]) -> list[Any]:
        return [self(gradients[0].astype("float32"), inputs[1]), DisconnectedType()()]
