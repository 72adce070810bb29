from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import log_softmax, softmax

import bilstm_theano as bt
from bilstm_theano.networks.attention import Memory, attend, recall
from bilstm_theano.networks.basics import cross_entropy
from bilstm_theano.networks.feed import Feed
from bilstm_theano.networks.label import Pooling
from bilstm_theano.networks.weights import Weights

MASK = np.array([[1, 1, 1], [1, 0, 0], [0, 1, 1], [0, 0, 0]], np.float32)  # (B, T)


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def weights(cell="lstm"):
    return Weights(cell, True, np.random.default_rng(0))


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_cross_entropy_with_logits_near_100(smoothing):
    logits, targets = bt.tensor.ftensor3(), bt.tensor.imatrix()
    losses = cross_entropy(logits, targets, smoothing)
    function = bt.function([logits, targets], [losses, bt.grad(losses.sum(), logits)])
    values, classes = 100 * normal(2, 3, 4), np.array([[0, 1, 2], [3, 3, 0]], np.int32)
    wanted = (1 - smoothing) * np.eye(4)[classes] + smoothing / 4
    loss, gradient = function(values, classes)
    np.testing.assert_allclose(loss, -(wanted * log_softmax(values, -1)).sum(-1), 1e-5, 1e-4)
    np.testing.assert_allclose(gradient, softmax(values, -1) - wanted, atol=1e-5)


@pytest.mark.parametrize("kind", ["max", "mean", "attention"])
def test_pooling_reads_real_positions_only(kind):
    states, mask = bt.tensor.ftensor3(), bt.tensor.fmatrix()
    pooling = Pooling(weights(), kind, 5)
    text = SimpleNamespace(mask=mask, feed=SimpleNamespace(reads_on=False))
    pooled = pooling(SimpleNamespace(states=states, text=text))["pooled"]
    function = bt.function([states, mask], [pooled, bt.grad(pooled.sum(), states)])
    values = np.where(MASK.T[:, :, None], normal(3, 4, 5), np.float32(99))
    result, gradient = function(values, MASK.T)

    def expected(rows):
        if kind != "attention":
            return getattr(rows, kind)(axis=0)
        scores = np.tanh(rows @ pooling.keys.W.get_value()) @ pooling.query.get_value()
        return (softmax(scores) * rows).sum(axis=0)

    for row, real in enumerate(MASK[:3] == 1):
        np.testing.assert_allclose(result[row], expected(values[real, row]), atol=1e-5)
    assert not result[3].any()
    assert np.isfinite(gradient).all() and not gradient[MASK.T == 0].any()


@pytest.mark.parametrize("scale", [1, 100])
def test_attention_is_masked_and_shared_by_an_inputs_hypotheses(scale):
    queries, keys, values = (bt.tensor.ftensor3() for _ in range(3))
    mask = bt.tensor.fmatrix()
    shares = attend(queries, Memory(keys, values, mask), 4)
    contexts = recall(shares, Memory(keys, values, mask))
    outputs = [contexts, shares, bt.grad(contexts.sum(), keys)]
    q, k, v = scale * normal(2, 8, 4), normal(4, 3, 4), normal(4, 3, 4)[::-1]
    context, share, gradient = bt.function([queries, keys, values, mask], outputs)(q, k, v, MASK)
    for hypothesis in range(6):
        row = hypothesis // 2
        real = MASK[row] == 1
        expected = softmax(q[:, hypothesis] @ k[row, real].T / 2, axis=1)
        np.testing.assert_allclose(share[:, hypothesis, real], expected, atol=1e-4)
        np.testing.assert_allclose(context[:, hypothesis], expected @ v[row, real], atol=1e-4)
    assert not context[:, 6:].any()
    assert np.isfinite(gradient).all() and not gradient[MASK == 0].any()


def test_dropout_keeps_the_mean_and_follows_the_seed():
    feed, x = Feed(dropout=0.25), bt.tensor.fmatrix()
    outputs = [feed.drop(x), feed.drop(x)]
    function = bt.function([x, feed.inputs["seed"]], outputs)
    ones = np.ones((100, 100), np.float32)
    first, second = function(ones, 1)
    assert (first == 0).mean() == pytest.approx(0.25, abs=0.02)
    assert first.mean() == pytest.approx(1, abs=0.03)
    assert (first != second).any() and (first != function(ones, 5)[0]).any()
    assert (first == function(ones, 1)[0]).all()


def test_an_lstm_starts_orthogonal_with_its_forget_gate_open():
    layer = weights().recurrent("layer", 3, 6, bidirectional=True)
    U = layer.U_s.get_value()
    np.testing.assert_allclose(U @ U.swapaxes(2, 3) - np.eye(6), 0, atol=1e-5)
    assert layer.b_s.get_value().mean(axis=(0, 2)).tolist() == [0, 1, 0, 0]


def test_an_absurd_size_is_refused_before_it_is_allocated():
    with pytest.raises(bt.UserError, match="lower --hidden"):
        weights().table("words", 10**9, 4096)
