"""Random cells, fused, against the same step under stock Aesara's scan."""

import random

import numpy as np
import pytest
from differential import (
    STOCK,
    assert_same,
    guarded,
    guarded_call,
    our_function,
    stock_function,
    with_gradients,
)
from fusion_checks import normal, random_mask

import bilstm_theano as bt

T = bt.tensor
seq_x, mask, start = T.ftensor3("seq_x"), T.fmatrix("mask"), T.fmatrix("start")
W, U, b = T.fmatrix("W"), T.fmatrix("U"), T.fvector("b")

# (T, B, n_in, n_h): around a vector, a tile, a panel and its depth, a chunk of steps, a slice of
# the batch, and the size from which threads share the work.
SHAPES = [(1, 1, 1, 1), (3, 2, 5, 7), (2, 6, 8, 16), (4, 7, 3, 17), (19, 5, 4, 9), (9, 13, 65, 33)]
SHAPES += [(2, 131, 7, 15), (2, 3, 257, 65), (2, 5, 2, 259)]

UNARY = [
    lambda a, U, b: T.tanh(a),
    lambda a, U, b: T.sigmoid(a),
    lambda a, U, b: T.softplus(-a),
    lambda a, U, b: T.exp(-(a**2)),
    lambda a, U, b: T.log(T.sigmoid(a)),
    lambda a, U, b: T.dot(a, U),
    lambda a, U, b: T.dot(a, U.T),
    lambda a, U, b: a * b,
    lambda a, U, b: a * T.tanh(T.dot(a, b))[:, None],
    lambda a, U, b: T.clip(a, -0.7, 0.9),
    lambda a, U, b: a / T.sqrt(a.var(axis=1, keepdims=True) + 1),
    lambda a, U, b: a - T.log(T.exp(a).sum(axis=1, keepdims=True)) / 4,
]
BINARY = [
    lambda p, q, U: p - q,
    lambda p, q, U: T.tanh(p) * q,
    lambda p, q, U: p / (2 + T.tanh(q)),
    lambda p, q, U: T.maximum(p, q - 0.3),
    lambda p, q, U: T.dot(p, U) + T.dot(q, U.T),
    lambda p, q, U: T.dot(T.concatenate([p, q], axis=1), T.concatenate([U, U.T])),
]
BLENDS = [
    lambda m, new, old: m[:, None] * new + (1 - m)[:, None] * old,
    lambda m, new, old: T.switch(m[:, None], new, old),
    lambda m, new, old: old + m[:, None] * (new - old),
    lambda m, new, old: m[:, None] * new,  # not a mask: nothing can be skipped
]


def random_step(seed):
    """Over the seeds 0 to 2, every operation is used."""
    operations = random.Random(seed // 3).sample(UNARY + BINARY, len(UNARY + BINARY))

    def _step(x, c_, h_, W, U, b):
        rng, values = random.Random(seed), [c_, h_, T.dot(x, W) + T.dot(h_, U) + b]
        for operation in operations[seed % 3 :: 3]:
            others = [rng.choice(values[:-1]), U] if operation in BINARY else [U, b]
            values.append(operation(values[-1], *others))
        c = 0.5 * c_ + T.tanh(values[-1])
        return [c, T.tanh(c + rng.choice(values[2:-1]))]

    return _step


def scanned(step, blend, sequences, starts, weights):
    def masked(m_, x, c_, h_, *weights):
        c, h = step(x, c_, h_, *weights)
        return [blend(m_, c, c_), blend(m_, h, h_)]

    return bt.scan(masked, sequences, starts, weights, mode=STOCK)[0]


@pytest.mark.parametrize("seed", range(4))
def test_random_steps(seed):
    sequences = [each[:: (-1) ** seed] for each in (mask, seq_x)]
    c, h = scanned(random_step(seed), BLENDS[seed], sequences, [start, start / 2], [W, U, b])
    outputs, wrt = [h, c[-1]], [seq_x, start, W, U, b]
    assert bt.unfused(outputs) == []
    ours = our_function([mask, *wrt], with_gradients(bt.fuse(outputs), wrt))
    stock = stock_function([mask, *wrt], with_gradients(outputs, wrt))
    for turn, (n_steps, batch, n_in, n_h) in enumerate(SHAPES, seed):
        values = [random_mask(n_steps, batch, seed=turn), normal(n_steps, batch, n_in)]
        values += [normal(batch, n_h), normal(n_in, n_h, seed=1) / n_in**0.5]
        values += [normal(n_h, n_h, seed=2) / (2 * n_h**0.5), normal(n_h) / 2]
        expected = stock(*values)
        for side, threads in [("before", 1), ("after", 3)]:
            assert_same(guarded_call(ours, values, side, threads), expected, 1e-4)


@pytest.mark.parametrize(("n_in", "n_h"), [(3, 5), (40, 33)])
def test_a_random_cell_in_both_directions(n_in, n_h):
    step = random_step(4)
    cell = bt.Cell(step, W=("n_in", "n_h"), U=("n_h", "n_h"), b=("n_h",))
    layer = bt.Recurrent(cell, n_in, n_h, bidirectional=True)
    for param in layer.params:
        param.set_value(guarded(param.get_value(), "after"), borrow=True)
    zeros, halves = T.zeros((seq_x.shape[1], n_h)), []
    for d, order in enumerate([1, -1]):
        weights = [param[d] for param in layer.params]
        _, h = scanned(step, BLENDS[0], [mask[::order], seq_x[::order]], [zeros, zeros], weights)
        halves.append(h[::order])
    inputs, wrt = [seq_x, mask], [seq_x, *layer.params]
    ours = our_function(inputs, with_gradients([bt.fuse(layer(seq_x, mask))], wrt))
    stock = stock_function(inputs, with_gradients([T.concatenate(halves, axis=2)], wrt))
    for n_steps, batch, share in [(1, 1, 1), (3, 4, 0), (11, 14, 0.7)]:
        values = [normal(n_steps, batch, n_in), random_mask(n_steps, batch, share=share)]
        assert_same(guarded_call(ours, values, "after", 2), stock(*values), 1e-4)


def test_extreme_values_in_a_step():
    def step(x, h_):
        return [h_ + x, T.exp(x), T.log(x), T.tanh(x), T.sigmoid(x), T.softplus(x), x * 0]

    sizes = [0, 1e-39, 1e-20, 1, 20, 88.5, 89, 1e20, 3e38, np.inf]
    values = np.array([*sizes, *(-size for size in sizes), np.nan], "float32")[None, None]
    outputs, _ = bt.scan(step, seq_x, [T.zeros_like(seq_x[0]), *[None] * 6], mode=STOCK)
    assert bt.unfused(outputs) == []
    ours, stock = our_function([seq_x], bt.fuse(outputs)), stock_function([seq_x], outputs)
    ordinary = values != np.float32(-1e-39)  # a step may take a denormal number for 0
    for mine, theirs in zip(ours(values), stock(values), strict=True):
        np.testing.assert_allclose(mine[ordinary], theirs[ordinary], rtol=2e-6, atol=1.2e-38)
