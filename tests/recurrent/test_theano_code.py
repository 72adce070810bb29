"""Code written for Theano, with only its import changed."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from numpy_cells import padded_batch
from scipy.special import expit, log_softmax

import bilstm_theano as theano

T = theano.tensor
SOURCES = list(Path(__file__).parents[3].glob("shared/seeds/002_*.txt"))
X, MASK = padded_batch(3)


@pytest.mark.skipif(not SOURCES, reason="the source article is not in ../shared")
@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_the_code_of_the_source_runs_as_printed():
    text = SOURCES[0].read_text(encoding="utf-8")
    weights, sentence, batch = (
        part for part in re.split(r"(?m)^•.*$", text) if "theano.config" in part
    )
    seq_x, mask = T.tensor3("seq_x"), T.matrix("mask")
    names = {"theano": theano, "T": T, "tensor": T, "numpy": np, "rng": np.random.RandomState(0)}
    names |= {"initialize_range": 0.5, "n_in": 3, "n_h": 4, "batch_size": 6, "mask": mask}
    exec(weights, names)
    names |= {"self": SimpleNamespace(**names), "seq_x": seq_x}
    exec(batch, names)
    h = T.concatenate([names["h_l"], names["h_r"][::-1]], axis=2)

    layer = theano.BiLSTM(3, 4)
    layer.set_weights({names[k].name: names[k].get_value() for k in ("W_s", "U_s", "b_s", "vo")})
    true = theano.function([seq_x, mask], layer(seq_x, mask))(X, MASK)
    cell = theano.Cell(names["_step"], **layer.cell.weights)
    own = theano.Recurrent(cell, 3, 4, bidirectional=True)
    own.set_weights(layer.get_weights())
    for graph in h, theano.fuse(h), own(seq_x, mask):
        assert_allclose(theano.function([seq_x, mask], graph)(X, MASK), true, atol=1e-5)
    assert not theano.unfused(h)
    values = theano.debug_function([seq_x, mask], h).compute(X, MASK)
    assert {"forward.c", "forward.h", "backward.c", "backward.h"} <= set(values)

    names["seq_x"] = seq_x[:, 0]
    with pytest.raises(theano.UserError, match="returns nothing"):  # a slip of the article
        exec(sentence, names)
    exec(sentence.replace("T.tanh(c)\n", "T.tanh(c)\n    return [c, h]\n"), names)
    assert_allclose(theano.function([seq_x], names["h_l"])(X), true[:, 0, :4], atol=1e-5)


def test_debug_tables_call_states_as_the_step_does():
    def step(x_before, x, total_tm1, peak_):
        peak = T.maximum(peak_, x)
        theano.watch(peak=peak)
        return [x - x_before, total_tm1 + x, 1 * peak]

    x = T.matrix("x")
    zeros = np.zeros(3, theano.config.floatX)
    outputs, _ = theano.scan(step, {"input": x, "taps": [-1, 0]}, [None, zeros, zeros])
    values = theano.debug_function([x], outputs).compute(X[:, 0])
    assert_allclose(values["forward.total"], X[1:, 0].cumsum(axis=0), atol=1e-6)
    assert_allclose(values["forward.new_peak"], values["forward.peak"])


def test_nnet():
    z, classes = np.array([[-2, 0.5, 3], [200, 0, -1]], "float32"), np.array([1, 1])
    x, nnet, log_p = T.matrix(), T.nnet, log_softmax(z, axis=1)
    target, p = np.float32([0, 0.25, 1]), expit(z[0])
    binary = -target * np.log(p) - (1 - target) * np.log(1 - p)
    pairs = [
        (nnet.softmax(x[0]), np.exp(log_p[:1])),
        (nnet.logsoftmax(x), log_p),
        (nnet.softplus(x), np.logaddexp(0, z)),
        (nnet.relu(x), np.maximum(z, 0)),
        (nnet.relu(x, 0.1), np.maximum(z, 0.1 * z)),
        (nnet.hard_sigmoid(x[0]), [0.1, 0.6, 1]),
        (nnet.categorical_crossentropy(nnet.softmax(x), classes), -log_p[:, 1]),
        (nnet.categorical_crossentropy(nnet.sigmoid(x[:1]), classes[:1]), -np.log(p[1:2])),
        (nnet.categorical_crossentropy(nnet.softmax(x[0]), target[None]), [-log_p[0] @ target]),
        (nnet.binary_crossentropy(nnet.sigmoid(x[0]), target), binary),
        (nnet.sigmoid_binary_crossentropy(x[0], target), binary),
    ]
    values = theano.function([x], [graph for graph, _ in pairs])(z)
    for got, (_, true) in zip(values, pairs, strict=True):
        assert got.shape == np.shape(true)
        assert_allclose(got, true, atol=1e-5)


def test_tensor_is_imported_as_theanos_was():
    from bilstm_theano.tensor.nnet import sigmoid

    import bilstm_theano.tensor as imported

    assert imported is theano.tensor and sigmoid is theano.tensor.nnet.sigmoid
