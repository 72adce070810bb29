import inspect
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from numpy_cells import padded_batch, run_numpy

import bilstm_theano as bt

BIDIRECTIONAL = {
    "lstm": bt.BiLSTM,
    "lstm without peephole": partial(bt.BiLSTM, peephole=False),
    "gru": bt.BiGRU,
    "rnn": bt.BiRNN,
}
EXACT = {"dtype": "float64", "initialize_range": 0.8}
each_cell = pytest.mark.parametrize("make", BIDIRECTIONAL.values(), ids=BIDIRECTIONAL)
close = partial(assert_allclose, atol=1e-12, rtol=0)

seq_x, mask = bt.tensor.dtensor3("seq_x"), bt.tensor.dmatrix("mask")
X, MASK = padded_batch(3, "float64")


def sentences(x=X):
    """Each row that has words: its index, its real positions, and its words."""
    reals = [(row, real) for row, real in enumerate(MASK.T == 1) if real.any()]
    return [(row, real, x[real, row]) for row, real in reals]


def evaluate(outputs, x=X):
    return bt.function([seq_x, mask], outputs)(x, MASK)


@each_cell
def test_a_batch_matches_numpy_and_the_one_sentence_step(make):
    layer = make(3, 4, **EXACT)
    one = bt.tensor.dmatrix("one")
    alone = bt.function([one], layer(one))
    output = evaluate(layer(seq_x, mask))
    for row, real, words in sentences():
        close(output[real, row], run_numpy(layer, words)["h"])
        close(output[real, row], alone(words))
    assert_array_equal(output[:, -1], 0)  # the row that is all padding


@pytest.mark.parametrize("make", [bt.LSTM, bt.GRU, bt.RNN])
def test_one_direction_needs_no_mask(make):
    layer = make(3, 4, **EXACT)
    output = bt.function([seq_x], layer(seq_x))(X)
    close(output[:, 0], run_numpy(layer, X[:, 0])["h"])


def test_the_default_is_float32_with_the_original_names_shapes_and_arguments():
    layer = bt.BiLSTM(3, 4)
    weights = [layer.W_s, layer.U_s, layer.b_s, layer.vo]
    assert layer.params == weights
    assert {weight.name: weight.get_value().shape for weight in weights} == {
        "W_s": (2, 4, 3, 4),
        "U_s": (2, 4, 4, 4),
        "b_s": (2, 4, 4),
        "v_o": (2, 4, 4),
    }
    assert 0.09 < np.abs(layer.U_s.get_value()).max() <= 0.1
    assert " ".join(inspect.signature(layer.cell.step).parameters) == "x c_ h_ W U b vo"
    assert " ".join(inspect.signature(layer.cell.masked_step).parameters) == "m_ x c_ h_ W U b vo"
    x, integer_mask = bt.tensor.ftensor3(), bt.tensor.lmatrix()
    output = bt.function([x, integer_mask], layer(x, integer_mask))(X.astype("f"), MASK.astype("q"))
    assert output.dtype == "float32"
    assert_allclose(output[:, 0], run_numpy(layer, X[:, 0])["h"], atol=1e-5)


def test_the_seed_decides_the_weights():
    first, again, other = (bt.GRU(3, 4, seed=seed).W_s.get_value() for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_given_initial_states_and_final_ones():
    layer = bt.BiLSTM(3, 4, **EXACT)
    rng = np.random.default_rng(0)
    c0, h0 = rng.normal(size=(6, 8)), rng.normal(size=8)
    run = layer.run(seq_x, mask, {"c": c0, "h": h0})
    c, final_c, final_h = evaluate([run.states["c"], run.final["c"], run.final["h"]])
    for row, real, words in sentences():
        true = run_numpy(layer, words, {"c": c0[row], "h": h0})
        close(c[real, row], true["c"])
        close(final_h[row], [*true["h"][-1, :4], *true["h"][0, 4:]])
    close(final_c[-1], c0[-1])


def test_trained_initial_states():
    layer = bt.BiLSTM(3, 4, train_initial=True, **EXACT)
    assert [param.name for param in layer.params[4:]] == ["c0", "h0"]
    output = evaluate(layer(seq_x, mask))
    for row, real, words in sentences():
        close(output[real, row], run_numpy(layer, words)["h"])


def test_the_upper_layer_sees_both_directions_in_one_time_order():
    lower, upper = bt.BiGRU(3, 4, **EXACT), bt.BiRNN(8, 2, **EXACT)
    stack = bt.Stack(lower, upper)
    assert stack.params == lower.params + upper.params
    output = evaluate(stack(seq_x, mask))
    for row, real, words in sentences():
        close(output[real, row], run_numpy(upper, run_numpy(lower, words)["h"])["h"])


def assert_gradients_match_differences(layer, x, masks):
    run = layer.run(seq_x, mask)
    loss = (mask[:, :, None] * run.output**3).sum() + run.final["h"].sum()
    x = bt.shared(x)
    value = bt.function([mask], loss, givens={seq_x: x})
    gradients = bt.function([mask], bt.grad(loss, [seq_x, *layer.params]), givens={seq_x: x})
    for param, gradient in zip([x, *layer.params], gradients(masks), strict=True):
        start = param.get_value()
        direction = np.random.default_rng(0).normal(size=start.shape)
        losses = []
        for step in (1e-6, -1e-6, 0):
            param.set_value(start + step * direction)
            losses.append(value(masks))
        assert_allclose(np.vdot(gradient, direction), (losses[0] - losses[1]) / 2e-6, rtol=1e-6)


@pytest.mark.parametrize("make", [bt.LSTM, partial(bt.LSTM, peephole=False), bt.GRU, bt.BiRNN])
def test_gradients_match_finite_differences(make):
    assert_gradients_match_differences(make(3, 4, train_initial=True, **EXACT), X, MASK)


def test_sizes_of_one():
    layer = bt.BiRNN(1, 1, train_initial=True, **EXACT)
    x, ones = X[:1, :1, :1], np.ones((1, 1))
    output = bt.function([seq_x, mask], layer(seq_x, mask))(x, ones)
    close(output[:, 0], run_numpy(layer, x[:, 0])["h"])
    assert_gradients_match_differences(layer, x, ones)


def test_a_cell_of_ones_own_may_return_a_bare_state():
    def _step(x, total_, W):
        return total_ + bt.tensor.dot(x, W)

    layer = bt.Recurrent(bt.Cell(_step, W=("n_in", "n_h")), 3, 2, **EXACT)
    final = evaluate(layer.run(seq_x, mask).final["total"])
    close(final, np.einsum("tb,tbi,ij->bj", MASK, X, layer.W_s.get_value()[0]))


def test_weights_move_to_and_from_theano_arrays(tmp_path):
    source, target = bt.BiLSTM(3, 4, seed=1, **EXACT), bt.BiLSTM(3, 4, seed=2)
    np.savez(tmp_path / "weights.npz", **source.get_weights())
    with np.load(tmp_path / "weights.npz") as arrays:
        assert list(arrays) == ["W_s", "U_s", "b_s", "v_o"]
        target.set_weights(arrays)
    assert_array_equal(target.vo.get_value(), source.vo.get_value().astype("float32"))
    target.get_weights()["b_s"][:] = 7
    assert target.b_s.get_value().max() < 1
