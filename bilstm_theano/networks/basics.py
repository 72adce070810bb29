"""The small pieces that every network uses."""

import numpy as np
from aesara import tensor
from aesara.gradient import disconnected_grad
from aesara.tensor import TensorVariable as Tensor
from aesara.tensor.subtensor import advanced_subtensor1

from bilstm_theano.networks.weights import Weights

# Stands in for minus infinity, which would turn a row that is all padding into NaN.
IMPOSSIBLE = np.float32(-1e30)


def as_rows(x: Tensor) -> Tensor:
    """(..., n) as a matrix."""
    return x if x.ndim == 2 else x.reshape((-1, x.shape[-1]))


def look_up(table: Tensor, ids: Tensor, size: int) -> Tensor:
    """`table[ids]`: (..., size). A table that is read in no other way is updated sparsely."""
    return advanced_subtensor1(table, ids.flatten()).reshape((*ids.shape, size))


def pick(scores: Tensor, classes: Tensor) -> Tensor:
    """Each position's score for its class: (..., K) and (...) give (...)."""
    starts = tensor.arange(0, scores.size, scores.shape[-1])
    return advanced_subtensor1(scores.flatten(), starts + classes.flatten()).reshape(classes.shape)


def side_by_side(parts: list[Tensor]) -> Tensor:
    """Join on the last axis."""
    return parts[0] if len(parts) == 1 else tensor.concatenate(parts, axis=parts[0].ndim - 1)


def cross_entropy(logits: Tensor, targets: Tensor, smoothing: float = 0.0) -> Tensor:
    """The loss at each position: (..., K) and (...) give (...)."""
    rows = as_rows(logits)  # (N, K)
    shifted = rows - disconnected_grad(rows.max(axis=1))[:, None]
    log_total = tensor.log(tensor.exp(shifted).sum(axis=1))
    wanted = pick(shifted, targets.flatten())
    if smoothing:
        mean = shifted.sum(axis=1) / shifted.shape[1].astype(shifted.dtype)
        wanted = np.float32(1 - smoothing) * wanted + np.float32(smoothing) * mean
    return (log_total - wanted).reshape(targets.shape, ndim=targets.ndim)


class Dense:
    """`x·W + b` on the last axis."""

    def __init__(self, weights: Weights, name: str, n_in: int, n_out: int):
        self.W = weights.matrix(f"{name}.W", n_in, n_out)
        self.b = weights.zeros(f"{name}.b", n_out)

    def __call__(self, x: Tensor) -> Tensor:
        y = tensor.dot(as_rows(x), self.W) + self.b
        return y if x.ndim == 2 else y.reshape((x.shape[0], x.shape[1], y.shape[1]))
