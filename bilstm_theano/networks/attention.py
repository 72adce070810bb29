"""Attention over an encoder's states."""

import math
from typing import NamedTuple

import numpy as np
from aesara import tensor
from aesara.tensor import TensorVariable as Tensor
from aesara.tensor.special import softmax

from bilstm_theano.networks.basics import IMPOSSIBLE


class Memory(NamedTuple):
    """What a decoder may look at. It stays the same while an output is written."""

    keys: Tensor  # (B, T, n)
    values: Tensor  # (B, T, n)
    mask: Tensor  # (B, T)


def attend(queries: Tensor, memory: Memory, size: int, bonus: Tensor | None = None) -> Tensor:
    """Weights (U, N, T) for queries (U, N, n), by scaled dot products plus any bonus (U, N, T).

    N may be a multiple of B: an input's hypotheses lie side by side and share its memory.
    """
    keys = memory.keys.dimshuffle(0, 2, 1)
    scores = tensor.batched_dot(_by_input(queries, memory), keys) * np.float32(1 / math.sqrt(size))
    if bonus is not None:
        scores += _by_input(bonus, memory)
    real = memory.mask[:, None, :]
    weights = softmax(tensor.switch(real, scores, IMPOSSIBLE), axis=-1) * real  # (B, Q, T)
    return _time_major(weights, queries)


def recall(weights: Tensor, memory: Memory) -> Tensor:
    """(U, N, n): the values, summed by these weights (U, N, T)."""
    return _time_major(tensor.batched_dot(_by_input(weights, memory), memory.values), weights)


def _by_input(x: Tensor, memory: Memory) -> Tensor:
    """(U, N, n) as (B, Q, n)."""
    return x.dimshuffle(1, 0, 2).reshape((memory.mask.shape[0], -1, x.shape[2]))


def _time_major(x: Tensor, like: Tensor) -> Tensor:
    return x.reshape((like.shape[1], like.shape[0], x.shape[2])).dimshuffle(1, 0, 2)
