import numpy as np
import pytest

import bilstm_theano as bt

T = bt.tensor
seq_x, mask = T.dtensor3("seq_x"), T.dmatrix("mask")
layer = bt.BiRNN(3, 4, dtype="float64")


@pytest.fixture(scope="module")
def forward():
    h0 = T.dmatrix("h0")
    return bt.function([seq_x, mask, h0], layer(seq_x, mask, {"h": h0}))


@pytest.mark.parametrize(
    ("x_shape", "mask_values", "h0_shape", "cause"),
    [
        ((5, 2, 7), np.ones((5, 2)), (2, 8), "must be n_in=3"),
        ((0, 2, 3), np.ones((0, 2)), (2, 8), "empty"),
        ((5, 2, 3), np.ones((2, 5)), (2, 8), "time-major"),
        ((5, 2, 3), np.ones((4, 2)), (2, 8), r"mask has shape \(4, 2\)"),
        ((5, 2, 3), np.full((5, 2), 0.5), (2, 8), "holds 0.5"),
        ((5, 2, 3), np.full((5, 2), np.nan), (2, 8), "holds nan"),
        ((5, 2, 3), np.ones((5, 2)), (2, 4), r"initial h must have shape \(B, 8\)"),
        ((5, 2, 3), np.ones((5, 2)), (1, 8), r"initial h must have shape \(B, 8\)"),
    ],
)
def test_wrong_values_name_the_cause(forward, x_shape, mask_values, h0_shape, cause):
    with pytest.raises(bt.UserError, match=cause):
        forward(np.zeros(x_shape), mask_values, np.zeros(h0_shape))


def forgets_to_return(x, h_, W):
    T.dot(x, W)


FORGETFUL = bt.Recurrent(bt.Cell(forgets_to_return, W=("n_in", "n_h")), 3, 4, dtype="float64")


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: layer(T.dvector()), "has 1 axes"),
        (lambda: layer(T.ftensor3()), "is float32"),
        (lambda: layer(seq_x, T.dvector()), r"mask must be \(T, B\)"),
        (lambda: layer(T.dmatrix(), mask), r"mask must be \(T, B\)"),
        (lambda: layer(seq_x, mask, {"c": T.dmatrix()}), "states are"),
        (lambda: layer(seq_x, mask, {"h": T.dtensor3()}), "initial h"),
        (lambda: bt.GRU(3, 0), "at least 1"),
        (lambda: bt.Stack(layer, bt.GRU(4, 4)), "n_in=4 follows one of 8"),
        (lambda: bt.Stack(), "at least one"),
        (lambda: bt.Cell(forgets_to_return, U=("n_h",)), "then the weights"),
        (lambda: bt.Cell(forgets_to_return, W=("hidden",)), "a size is"),
        (lambda: FORGETFUL(seq_x, mask), r"must return its new states: \[h\]"),
        (lambda: FORGETFUL(T.dmatrix()), r"must return its new states: \[h\]"),
    ],
)
def test_wrong_graphs_name_the_cause(mistake, cause):
    with pytest.raises(bt.UserError, match=cause):
        mistake()


def test_wrong_weights_change_nothing():
    before = layer.get_weights()
    zeros = {name: np.zeros_like(array) for name, array in before.items()}
    with pytest.raises(bt.UserError, match=r"b_s must have shape \(2, 1, 4\), not \(2, 4\)"):
        layer.set_weights(zeros | {"b_s": np.zeros((2, 4))})
    with pytest.raises(bt.UserError, match="weights are"):
        layer.set_weights(zeros | {"v_o": np.zeros((2, 4, 4))})
    np.testing.assert_equal(layer.get_weights(), before)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda x, h_, W: bt.tensor.dot(x, W.T) + h_, r"dot of x \(7, 3\), W as \(8, 3\)"),
        (lambda x, h_, W: x + h_, r"add of x \(7, 3\), h_ \(7, 8\)"),
        (lambda x, h_, W: x, r"returns h as \(7, 3\), but takes it as \(7, 8\)"),
    ],
)
def test_a_mistake_in_sizes_is_named_before_any_scan(step, message):
    with pytest.raises(bt.UserError, match=f"in the step <lambda>, .*{message}"):
        bt.check(bt.Cell(step, W=("n_in", "n_h")), n_in=3)
