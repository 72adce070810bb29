"""Comparing a fused graph with the scan that it came from."""

import numpy as np

import bilstm_theano as bt
from bilstm_theano.compiler.frontend.fuse import unfused


def weight(*shape, seed=0):
    values = np.random.default_rng([seed, *shape]).uniform(-0.4, 0.4, shape)
    return bt.shared(values.astype("float32"))


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, "float32")


def random_mask(*shape, seed=0, share=0.7):
    return (np.random.default_rng(seed).random(shape) < share).astype("float32")


def assert_close(ours, expected, tolerance=2e-5):
    for mine, theirs in zip(ours, expected, strict=True):
        assert (mine.shape, mine.dtype) == (theirs.shape, theirs.dtype)
        scale = max(1.0, float(np.abs(theirs).max(initial=0)))
        np.testing.assert_allclose(mine, theirs, atol=tolerance * scale, rtol=0)


def fused_and_plain(inputs, outputs, wrt):
    """Two functions that give the outputs, and the gradients of a loss over all of them."""
    assert unfused(outputs) == []
    functions = []
    for graph in (bt.fuse(outputs), outputs):
        loss = sum((bt.tensor.sin(each + 1)).sum() for each in graph)
        gradients = bt.grad(loss, wrt, disconnected_inputs="ignore")
        functions.append(bt.function(inputs, [*graph, *gradients], on_unused_input="ignore"))
    return functions


def assert_fuses(inputs, outputs, wrt, *values):
    fused, plain = fused_and_plain(inputs, outputs, wrt)
    assert_close(fused(*values), plain(*values))
