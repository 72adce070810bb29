"""Logarithms that overflow as written, against their stable forms in float64."""

import numpy as np
import pytest
from aesara.tensor.special import log_softmax, softmax
from differential import STOCK, assert_same, stock_function
from fusion_checks import normal

import bilstm_theano as bt

T = bt.tensor


def picked(p):
    return p[T.arange(p.shape[0]), T.arange(p.shape[0]) % p.shape[1]]


def log_sum_exp(z, axis):
    return (z - log_softmax(z, axis=axis)).mean(axis)


def cross_entropy(z):
    p = T.sigmoid(z)
    return 0.25 * T.log(p) + 0.75 * T.log(1 - p) + p


FORMS = {  # as written, and stable
    "softmax": (lambda z: T.log(softmax(z, axis=1)), lambda z: log_softmax(z, axis=1)),
    "sigmoid": (lambda z: T.log(T.sigmoid(z)), lambda z: -T.softplus(-z)),
    "1 - sigmoid": (lambda z: T.log(1 - T.sigmoid(z)), lambda z: -T.softplus(z)),
    "sum of exp": (
        lambda z: z - T.log(T.exp(z).sum(axis=1, keepdims=True)),
        lambda z: log_softmax(z, axis=1),
    ),
    "cross-entropy": (
        cross_entropy,
        lambda z: T.sigmoid(z) - 0.25 * T.softplus(-z) - 0.75 * T.softplus(z),
    ),
    "1 + exp": (lambda z: T.log(1 + T.exp(z)) + T.log1p(T.exp(z)), lambda z: 2 * T.softplus(z)),
    "picked after": (
        lambda z: picked(T.log(softmax(z, axis=-1))),
        lambda z: picked(log_softmax(z, axis=-1)),
    ),
    "picked before": (
        lambda z: T.log(picked(softmax(z, axis=-1))),
        lambda z: picked(log_softmax(z, axis=-1)),
    ),
    "reshaped": (
        lambda z: T.log(softmax(z, axis=1).T.flatten()[::2]),
        lambda z: log_softmax(z, axis=1).T.flatten()[::2],
    ),
    "one column": (
        lambda z: T.log(1 - T.sigmoid(z)[:, 0]) + T.log1p(-T.sigmoid(z)[:, 1].flatten()),
        lambda z: -T.softplus(z[:, 0]) - T.softplus(z[:, 1]),
    ),
    "picked, then reshaped": (
        lambda z: T.log(T.sigmoid(z)[:2].T.flatten()),
        lambda z: -T.softplus(-z[:2].T.flatten()),
    ),
    "columns": (lambda z: T.logsumexp(z, axis=0), lambda z: log_sum_exp(z, 0)),
    "everything": (lambda z: T.logsumexp(z), lambda z: log_sum_exp(z.reshape((1, -1)), 1)[0]),
}


def with_gradient(result, z):
    return [result, bt.grad(result.sum(), z)]


def single(arrays):
    return [each.astype("float32") for each in arrays]


@pytest.mark.parametrize("name", FORMS)
def test_values_and_gradients(name):
    (written, stable), z, exact = FORMS[name], T.fmatrix(), T.dmatrix()
    ours = bt.function([z], with_gradient(written(z), z))
    stock = stock_function([exact], with_gradient(stable(exact), exact))
    for values in (normal(4, 5), 300 * normal(4, 5), 300 * normal(70, 60)):
        assert_same(ours(values), single(stock(values)))


@pytest.mark.parametrize("name", ["softmax", "sum of exp", "cross-entropy"])
def test_inside_a_step_whenever_the_gradient_is_taken(name):
    def scanned(form, seq_x):
        start = T.zeros_like(seq_x[0])
        return bt.scan(lambda x, h_: form(x + h_ / 8), seq_x, start, mode=STOCK)[0]

    (written, stable), seq_x, exact = FORMS[name], T.ftensor3(), T.dtensor3()
    values, h = 300 * normal(3, 4, 5), scanned(written, seq_x)
    expected = single(stock_function([exact], with_gradient(scanned(stable, exact), exact))(values))
    plain = with_gradient(h, seq_x)
    for outputs in (plain, bt.fuse(plain), with_gradient(bt.fuse(h), seq_x)):
        assert_same(bt.function([seq_x], outputs)(values), expected)
    assert name == "softmax" or bt.unfused(h) == []


def test_infinite_scores():
    z = T.fmatrix()
    values = np.array([[-np.inf, 0, 0], [-np.inf] * 3, [np.inf, 0, 1]], "float32")
    total, gradient = bt.function([z], with_gradient(T.logsumexp(z, axis=1), z))(values)
    np.testing.assert_allclose(total, [np.log(2), -np.inf, np.inf], rtol=1e-6)
    np.testing.assert_allclose(gradient[0], [0, 0.5, 0.5], rtol=1e-6)


def test_what_only_looks_like_such_a_gradient_keeps_its_value():
    z, g = T.fmatrix(), T.fmatrix()
    p, e = T.sigmoid(z), T.exp(z)
    outputs = [g / p.T * p * (1 - p), g / p * p.T * (1 - p), g / T.sigmoid(g) * p * (1 - p)]
    outputs += [
        (g / e.sum(axis=1) + g) * e,
        T.inc_subtensor(g[[0, 0]], g[:2] / p[:2]) * p * (1 - p),
    ]
    values = normal(4, 4), normal(4, 4, seed=1)
    assert_same(bt.function([z, g], outputs)(*values), stock_function([z, g], outputs)(*values))
