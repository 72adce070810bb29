from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp

import bilstm_theano as bt
from bilstm_theano.compiler.frontend.fuse import unfused
from bilstm_theano.networks.crf import crf_loss

# A full row, one token, padding on the right, padding on the left, and nothing but padding.
MASK = np.array([[1, 1, 1, 1], [1, 0, 0, 0], [1, 1, 0, 0], [0, 1, 1, 1], [0, 0, 0, 0]]).T


def symbolic(dtype):
    emissions, mask = bt.tensor.tensor3(dtype=dtype), bt.tensor.matrix(dtype=dtype)
    inputs = [emissions, bt.tensor.matrix(dtype=dtype), bt.tensor.imatrix(), mask]
    return inputs, crf_loss(*inputs)


def compiled(dtype):
    inputs, losses = symbolic(dtype)
    losses = bt.fuse(losses) if dtype == "float32" else losses
    function = bt.function(inputs, [losses, *bt.grad(losses.sum(), inputs[:2])])
    return lambda e, a, tags: function(e.astype(dtype), a.astype(dtype), tags, MASK.astype(dtype))


@pytest.fixture(scope="module")
def exact():
    return compiled("float64")


@pytest.fixture(scope="module")
def fused():
    return compiled("float32")


def case(n_tags=3, scale=1.0):
    rng = np.random.default_rng(0)
    emissions = scale * rng.normal(size=(*MASK.shape, n_tags))
    transitions = scale * rng.normal(size=(n_tags, n_tags))
    return emissions, transitions, rng.integers(n_tags, size=MASK.shape, dtype=np.int32)


def by_enumeration(emissions, transitions, tags):
    def score(path):
        moves = sum(transitions[pair] for pair in pairwise(path))
        emitted = sum(row[tag] for row, tag in zip(emissions, path, strict=True))
        return logsumexp(transitions[:, path[0]]) + moves + emitted

    paths = product(range(len(transitions)), repeat=len(tags))
    return logsumexp(list(map(score, paths))) - score(tags) if len(tags) else 0.0


@pytest.mark.parametrize("n_tags", [1, 3])
def test_loss_is_that_of_every_path_enumerated(exact, fused, n_tags):
    emissions, transitions, tags = case(n_tags)
    expected = [
        by_enumeration(emissions[real, row], transitions, tags[real, row])
        for row, real in enumerate(MASK.T == 1)
    ]
    np.testing.assert_allclose(exact(emissions, transitions, tags)[0], expected, atol=1e-9)
    np.testing.assert_allclose(fused(emissions, transitions, tags)[0], expected, atol=1e-4)


@pytest.mark.parametrize("argument", [0, 1], ids=["emissions", "transitions"])
def test_gradients_match_finite_differences(exact, fused, argument):
    arrays = case()
    values, measured = arrays[argument], np.zeros_like(arrays[argument])
    for index in np.ndindex(values.shape):
        for sign in (1, -1):
            values[index] += sign * 1e-6
            measured[index] += sign * exact(*arrays)[0].sum() / 2e-6
            values[index] -= sign * 1e-6
    np.testing.assert_allclose(exact(*arrays)[1 + argument], measured, atol=1e-6)
    np.testing.assert_allclose(fused(*arrays)[1 + argument], measured, atol=1e-4)


@pytest.mark.parametrize("scale", [100, 10_000])
def test_huge_scores_stay_finite(fused, scale):
    losses, *gradients = fused(*case(scale=scale))
    assert all(np.isfinite(array).all() for array in [losses, *gradients])
    assert (losses > -1e-5 * scale).all()


def test_adding_a_constant_to_the_transitions_changes_nothing(fused):
    emissions, transitions, tags = case()
    shifted = fused(emissions, transitions + 200, tags)[0]
    np.testing.assert_allclose(shifted, fused(emissions, transitions, tags)[0], atol=1e-3)


def test_the_forward_algorithm_is_fused():
    assert unfused(symbolic("float32")[1]) == []
