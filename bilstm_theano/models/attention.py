"""Attention over an encoder's states."""

import math
from typing import NamedTuple

import numpy as np
from aesara import tensor
from aesara.tensor import TensorVariable as Tensor
from aesara.tensor.special import softmax

from bilstm_theano.models.basics import IMPOSSIBLE


class Memory(NamedTuple):
    """What a decoder may look at. It stays the same while an output is written."""

    keys: Tensor  # (B, T, n)
    values: Tensor  # (B, T, n)
    mask: Tensor  # (B, T)


def attend(queries: Tensor, memory: Memory, size: int) -> tuple[Tensor, Tensor]:
    """Contexts (U, N, n) and weights (U, N, T) for queries (U, N, n), by scaled dot products.

    N may be a multiple of B: an input's hypotheses lie side by side and share its memory.
    """
    keys, values, mask = memory
    by_input = queries.dimshuffle(1, 0, 2).reshape((keys.shape[0], -1, keys.shape[2]))  # (B, Q, n)
    scores = tensor.batched_dot(by_input, keys.dimshuffle(0, 2, 1)) * np.float32(
        1 / math.sqrt(size)
    )
    real = mask[:, None, :]
    weights = softmax(tensor.switch(real, scores, IMPOSSIBLE), axis=-1) * real  # (B, Q, T)

    def time_major(x: Tensor) -> Tensor:
        return x.reshape((queries.shape[1], queries.shape[0], x.shape[2])).dimshuffle(1, 0, 2)

    return time_major(tensor.batched_dot(weights, values)), time_major(weights)
