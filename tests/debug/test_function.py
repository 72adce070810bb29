import numpy as np
import pytest
from handwritten import handwritten_bilstm
from numpy.testing import assert_allclose, assert_array_equal
from numpy_cells import padded_batch, run_numpy

import bilstm_theano as bt
from bilstm_theano.debug.function import debug_function

T = bt.tensor
X, MASK = padded_batch(3)
REAL = MASK == 1
LAYER = bt.BiLSTM(3, 4, initialize_range=0.5)


def line_of(name, table):
    return next(line for line in table.splitlines() if line.startswith(f"{name} "))


def statistics(array):
    return [f"{value:.4f}" for value in (array.min(), array.mean(), array.max())]


@pytest.fixture(scope="module")
def debug():
    return LAYER.debug_function()


def test_every_gate_is_returned_in_the_order_of_the_input(debug):
    values = debug.compute(X, MASK)
    inside = ["i", "f", "candidate", "c", "o", "h"]
    scans = [f"lstm.{direction}.{name}" for direction in LAYER.directions for name in inside]
    assert list(values) == ["seq_x", "mask", *scans, "lstm.output"]
    for name, true in run_numpy(LAYER, X[REAL[:, 3], 3]).items():
        halves = [values.of_row(f"lstm.{direction}.{name}", 3) for direction in LAYER.directions]
        assert_allclose(np.hstack(halves), true, atol=1e-5)


def test_the_table_counts_real_positions_only(debug, capsys):
    values = debug(seq_x=X, mask=MASK)
    table = capsys.readouterr().out
    for name in ["seq_x", "lstm.backward.f", "lstm.output"]:
        assert line_of(name, table).split()[-3:] == statistics(values[name][REAL])
        assert statistics(values[name][REAL]) != statistics(values[name])
    assert "(T=5, B=6, n_h=4)" in line_of("lstm.forward.c", table)
    assert "finite" not in table


def test_nan_and_inf_are_flagged(debug):
    x = X.copy()
    x[0, 0, :2], x[4, 1, 0] = np.inf, np.nan
    assert line_of("seq_x", debug.compute(x, MASK).table()).endswith("1 NaN in padding, 2 inf")


def test_missing_inputs_are_named(debug):
    with pytest.raises(bt.UserError, match="takes seq_x, mask"):
        debug(X)


def test_names_values_and_dimshuffle(capsys):
    debug = LAYER.debug_function(names=["*x", "backward.h"], values=True, batch_first=True)
    values = debug(X.swapaxes(0, 1), MASK.T)
    assert list(values) == ["x", "seq_x", "lstm.backward.h"]
    assert_array_equal(values["x"].swapaxes(0, 1), values["seq_x"])
    listing = capsys.readouterr().out.split("\n\n")[-1]
    assert f"{values['lstm.backward.h'][2, 1, 0]:.4f}" in listing.splitlines()[2 + 5 + 2]
    assert listing.count("padding") == np.count_nonzero(~REAL)
    with pytest.raises(bt.UserError, match=r"'forget'; the names are .*lstm\.forward\.f"):
        LAYER.debug_function(names="forget")


def test_extra_variables_are_shown_whatever_the_names():
    debug = LAYER.debug_function(names="mask", extra=lambda h: {"size": abs(h)})
    values = debug.compute(X, MASK)
    assert list(values) == ["mask", "size"]
    assert values.real("size").shape == (REAL.sum(), 8)


def test_layers_of_one_name_stay_distinct():
    stack = bt.Stack(bt.RNN(3, 2, dtype="float64"), bt.BiRNN(2, 5, dtype="float64"))
    shapes = {name: a.shape[2:] for name, a in stack.debug_function().compute(X, MASK).items()}
    assert list(shapes.items())[2:] == [
        ("rnn.forward.h", (2,)),
        ("rnn.output", (2,)),
        ("rnn_2.forward.h", (5,)),
        ("rnn_2.backward.h", (5,)),
        ("rnn_2.output", (10,)),
    ]


def test_a_handwritten_scan_needs_only_names(debug):
    x, mask = T.ftensor3("x"), T.fmatrix("mask")
    h = handwritten_bilstm(LAYER)(x.dimshuffle(1, 0, 2), mask)
    own = debug_function([x, mask], {"joined": h}, extra={"twice": 2 * h, "b": LAYER.b_s})
    values, true = own.compute(X.swapaxes(0, 1), MASK), debug.compute(X, MASK)
    scans = [f"{direction}.{name}" for direction in LAYER.directions for name in "fch"]
    assert list(values) == ["x", "mask", *scans, "joined", "twice", "b"]
    for name in scans:
        assert_allclose(values.real(name), true.real(f"lstm.{name}"), atol=1e-6)
    assert_allclose(values.real("twice"), 2 * true.real("lstm.output"), atol=1e-6)
    assert_array_equal(values.real("x"), X.swapaxes(0, 1)[REAL.T])
    assert values.real("mask").min() == 0


def test_go_backwards_taps_and_a_sequence_that_is_no_mask():
    x, rates = T.dtensor3("x"), T.dmatrix("rates")

    def step(rate, x, older, old):
        scaled = rate[:, None] * x
        bt.watch(scaled=scaled)
        return older + old + scaled, 2 * old

    start = {"initial": T.zeros_like(x[:2]), "taps": [-2, -1]}
    outputs, _ = bt.scan(step, [rates, x], [start, None], go_backwards=True)
    values = debug_function([x, rates], outputs).compute(X, MASK / 2)
    assert_array_equal(values.real("backward.scaled"), X * MASK[..., None] / 2)
    assert_array_equal(values["backward.old"][-1], values["backward.scaled"][-1])
    assert_array_equal(values["backward.out1"][:-1], 2 * values["backward.old"][1:])


def test_the_gradient_by_h_is_the_product_of_jacobians():
    layer = bt.BiRNN(3, 4, dtype="float64", initialize_range=0.9)
    debug = layer.debug_function(
        gradients=True, loss=lambda h: h[-1, :, :4].sum() + h[0, :, 4:].sum()
    )
    values = debug.compute(X[:, :1], MASK[:, :1])
    for d, direction in enumerate(layer.directions):
        U, order = layer.U_s.get_value()[d, 0], slice(None, None, -1 if d else 1)
        h, got = (values[f"{grad}rnn.{direction}.h"][order, 0] for grad in ("", "grad."))
        product = np.eye(4)  # dh_last / dh_t
        for t in reversed(range(5)):
            assert_allclose(got[t], np.ones(4) @ product, atol=1e-12)
            product = product @ np.diag(1 - h[t] ** 2) @ U.T
        assert_allclose(values["grad.b_s"][d, 0], (got * (1 - h**2)).sum(0), atol=1e-12)


def test_gradients_need_a_loss():
    with pytest.raises(bt.UserError, match="need a loss"):
        debug_function([], LAYER.b_s, gradients=LAYER.params)


def test_the_graph_and_the_kernels_can_be_printed(debug):
    assert "'candidate'" in debug.graph_text()
    assert "tanh" in debug.kernel_source()
