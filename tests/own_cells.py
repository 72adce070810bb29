"""A user's file of cells, as `--cell own_cells.py:mingru` reads it."""

import bilstm_theano as bt

T = bt.tensor


def _mingru(x, h_, W, b):
    z = T.sigmoid(T.dot(x, W[0]) + b[0])
    return (1 - z) * h_ + z * (T.dot(x, W[1]) + b[1])


def _memory(x, C_, m_, h_, W, U, b):
    """A matrix of keys by values, one number that counts the words, and a fused product."""
    n_h = h_.shape[-1]
    a = T.dot(x, W) + T.dot(h_, U) + b
    q, k, v = (T.tanh(a[..., i * n_h : (i + 1) * n_h]) for i in range(3))
    C = 0.9 * C_ + k[..., :, None] * v[..., None, :]
    m = m_ + 1
    return [C, m, v + (q[..., :, None] * C).mean(axis=-2) / m]


mingru = bt.Cell(_mingru, W=(2, "n_in", "n_h"), b=(2, "n_h"))
memory = bt.Cell(
    _memory,
    C_=bt.State("n_h", "n_h"),
    m_=bt.State(1, init=2),
    W=("n_in", "3 * n_h"),
    U=("n_h", "3 * n_h"),
    b=("3 * n_h",),
)
