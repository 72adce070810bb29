"""Five recent recurrences, each written as its paper's equations. All of them compile.

bilstm-theano train --train train.conll --cell scripts/examples/cells.py:slstm --out runs/slstm
"""

from typing import Any

import numpy as np

import bilstm_theano as bt

T = bt.tensor
dot, exp, sigmoid, tanh = T.dot, T.exp, T.sigmoid, T.tanh


def _mingru(x: Any, h_: Any, W: Any, b: Any) -> list[Any]:
    """Feng et al. (2024): the gate reads the input alone."""
    z = sigmoid(dot(x, W[0]) + b[0])
    return [(1 - z) * h_ + z * (dot(x, W[1]) + b[1])]


mingru = bt.Cell(_mingru, W=(2, "n_in", "n_h"), b=(2, "n_h"))


def _slstm(x: Any, c_: Any, n_: Any, top_: Any, h_: Any, W: Any, U: Any, b: Any) -> list[Any]:
    """Beck et al. (2024): an exponential input gate, kept finite by a running maximum."""
    log_i, raw_f, z, o = (dot(x, W[k]) + dot(h_, U[k]) + b[k] for k in range(4))
    log_f = -T.softplus(-raw_f)
    top = T.maximum(log_f + top_, log_i)
    i, f = exp(log_i - top), exp(log_f + top_ - top)
    c, n = f * c_ + i * tanh(z), f * n_ + i
    return [c, n, top, sigmoid(o) * c / (n + 1e-6)]


slstm = bt.Cell(
    _slstm, W=(4, "n_in", "n_h"), U=(4, "n_h", "n_h"), b=bt.Weight(4, "n_h", init=[0, 1, 0, 0])
)


def _mlstm(x: Any, C_: Any, n_: Any, top_: Any, h_: Any, W: Any, w: Any, b: Any) -> list[Any]:
    """Beck et al. (2024): the memory is a matrix, written by outer products and read by a query."""
    q, k, v, o = (dot(x, W[j]) for j in range(4))
    log_i, log_f = dot(x, w[0]) + b[0], -T.softplus(-dot(x, w[1]) - b[1])  # each (B, 1)
    top = T.maximum(log_f + top_, log_i)
    f, written = exp(log_f + top_ - top), exp(log_i - top) * k / T.sqrt(k.shape[-1].astype(k.dtype))
    C, n = f[..., None] * C_ + v[..., :, None] * written[..., None, :], f * n_ + written
    scale = T.maximum(abs((n * q).sum(axis=-1, keepdims=True)), exp(-top))
    return [C, n, top, sigmoid(o) * (C * q[..., None, :]).sum(axis=-1) / scale]


mlstm = bt.Cell(
    _mlstm,
    C_=bt.State("n_h", "n_h"),
    top_=bt.State(1),
    W=(4, "n_in", "n_h"),
    w=(2, "n_in", 1),
    b=bt.Weight(2, 1, init=[0, 3]),
)


def _lru(x: Any, re_: Any, im_: Any, h_: Any, nu: Any, theta: Any, B: Any, C: Any) -> list[Any]:
    """Orvieto et al. (2023): a linear recurrence, each unit of which turns and fades."""
    radius = exp(-exp(nu))
    cos, sin, gain = radius * T.cos(theta), radius * T.sin(theta), T.sqrt(1 - radius**2)
    re = cos * re_ - sin * im_ + gain * dot(x, B[0])
    im = sin * re_ + cos * im_ + gain * dot(x, B[1])
    return [re, im, tanh(dot(re, C[0]) + dot(im, C[1]))]


lru = bt.Cell(
    _lru,
    nu=bt.Weight("n_h", init=lambda rng, shape: np.log(-np.log(rng.uniform(0.4, 0.95, shape)))),
    theta=bt.Weight("n_h", init=lambda rng, shape: rng.uniform(0, np.pi, shape)),
    B=(2, "n_in", "n_h"),
    C=(2, "n_h", "n_h"),
)


def _normalised(a: Any) -> Any:
    centred = a - a.mean(axis=-1, keepdims=True)
    return centred / T.sqrt((centred**2).mean(axis=-1, keepdims=True) + 1e-5)


def _norm_lstm(x: Any, c_: Any, h_: Any, W: Any, U: Any, g: Any, b: Any) -> list[Any]:
    """Ba et al. (2016): an LSTM with layer normalisation, here of each gate and of the cell."""
    i, f, z, o = (g[k] * _normalised(dot(x, W[k]) + dot(h_, U[k])) + b[k] for k in range(4))
    c = sigmoid(f) * c_ + sigmoid(i) * tanh(z)
    return [c, sigmoid(o) * tanh(g[4] * _normalised(c) + b[4])]


norm_lstm = bt.Cell(
    _norm_lstm,
    W=(4, "n_in", "n_h"),
    U=(4, "n_h", "n_h"),
    g=bt.Weight(5, "n_h", init=1),
    b=bt.Weight(5, "n_h", init=[0, 1, 0, 0, 0]),
)
