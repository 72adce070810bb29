import pickle

import numpy as np
import own_cells
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from numpy_cells import padded_batch

import bilstm_theano as bt
from bilstm_theano.cell_names import BUILT_IN
from bilstm_theano.recurrent.finding import built_in_cell, own_cell

T = bt.tensor
seq_x, mask = T.ftensor3("seq_x"), T.fmatrix("mask")
X, MASK = padded_batch(3)


def initialized(cell, n_in=5, n_h=6, seed=0):
    layer = bt.Recurrent(cell, n_in, n_h, bidirectional=True)
    layer.initialize(np.random.default_rng(seed))
    return layer.get_weights()


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_cells_start_training_from_the_draws_of_the_first_release(name):
    weights, rng = initialized(built_in_cell(name)), np.random.default_rng(0)
    W = rng.random(weights["W_s"].shape, dtype=np.float32)
    assert_array_equal(weights.pop("W_s"), (W - 0.5) * float(2 * np.sqrt(6 / 11)))
    q, r = np.linalg.qr(rng.standard_normal(weights["U_s"].shape))
    U = q * np.sign(np.diagonal(r, axis1=-2, axis2=-1))[..., None, :]
    assert_array_equal(weights.pop("U_s"), U.astype("float32"))
    if name == "lstm":
        weights["b_s"][:, 1] -= 1
    assert not any(array.any() for array in weights.values())


def _normalised(x, h_, W, U, g, b):
    a = T.dot(x, W) + T.dot(h_, U)
    return T.tanh(g * a / a.std(axis=-1, keepdims=True) + b)[..., ::2]


def test_weights_that_declare_nothing_start_as_their_use_suggests():
    wide = "2 * n_h"
    cell = bt.Cell(_normalised, W=("n_in", wide), U=("n_h", wide), g=(wide,), b=(wide,))
    weights, other = initialized(cell), initialized(cell, seed=1)
    assert_array_equal(weights["g_s"], np.ones((2, 12)))
    assert_allclose(weights["U_s"][1] @ weights["U_s"][1].T, np.eye(6), atol=1e-6)
    assert 0.5 < abs(weights["W_s"]).max() <= np.sqrt(6 / 17)
    assert abs(weights["b_s"]).max() <= 0.1
    assert not np.array_equal(weights["b_s"], other["b_s"])


def test_declared_values_hold_unless_a_range_is_given():
    g = bt.Weight("n_h + n_h", init=lambda rng, shape: 3 + rng.random(shape))
    b = bt.Weight("n_h * 2", init=-1)
    cell = bt.Cell(_normalised, W=("n_in", "2*n_h"), U=("n_h", "2*n_h"), g=g, b=b)
    for weights in initialized(cell), bt.Recurrent(cell, 5, 6).get_weights():
        assert weights["g_s"].min() >= 3
        assert_array_equal(weights["b_s"], -1)
    assert abs(bt.Recurrent(cell, 5, 6).W_s.get_value()).max() <= 0.1
    assert bt.Recurrent(cell, 5, 6, initialize_range=0.2).weights["g"].get_value().max() <= 0.2


def memory_in_numpy(layer, d, words):
    W, U, b = (array[d] for array in layer.get_weights().values())
    C, m, h = np.zeros((layer.n_h, layer.n_h)), 2, np.zeros(layer.n_h)
    for x in words[:: -1 if d else 1]:
        q, k, v = np.split(np.tanh(x @ W + h @ U + b), 3)
        C, m = 0.9 * C + np.outer(k, v), m + 1
        h = v + q @ C / layer.n_h / m
    return {"C": C, "m": [m], "h": h}


def test_a_matrix_state_and_one_called_m():
    layer = bt.Recurrent(own_cells.memory, 3, 4, bidirectional=True, initialize_range=0.7)
    assert layer.state_shapes == {"C": (4, 8), "m": (2,), "h": (8,)}
    final = bt.function([seq_x, mask], dict(layer.run(seq_x, mask).final))(X, MASK)
    for row, real in enumerate(MASK.T == 1):
        halves = [memory_in_numpy(layer, d, X[real, row]) for d in (0, 1)]
        for key in final:
            assert_allclose(final[key][row], np.hstack([half[key] for half in halves]), atol=1e-5)
    values = layer.debug_function(gradients=True).compute(X, MASK)
    assert values["grad.memory.backward.C"].shape == (5, 6, 4, 4)
    assert "(T=5, B=6, 4, 4)" in values.table()


def test_a_matrix_state_carries_on_from_the_final_one():
    layer, one = bt.Recurrent(own_cells.memory, 3, 4, train_initial=True), T.fmatrix()
    first = layer.run(seq_x[:2], mask[:2], layer.first_states(seq_x.shape[1]))
    outputs = [layer(seq_x[2:], mask[2:], first.final), layer(seq_x, mask)[2:], layer(one)[2:]]
    parts, whole, alone = bt.function([seq_x, mask, one], outputs)(X, MASK, X[:, 0])
    assert_allclose(parts, whole, atol=1e-6)
    assert_allclose(alone, whole[:, 0], atol=1e-6)


def _scaled(x, h_, W, a):
    return T.tanh(T.dot(x, W)) + a * h_


@pytest.mark.parametrize("cell", [own_cells.memory, bt.Cell(_scaled, W=("n_in", "n_h"), a=(1,))])
def test_other_shapes_pass_the_self_check(cell):
    assert bt.check(cell)


def test_a_step_may_take_the_mask_and_still_reads_one_sentence():
    def _step(mask, x, m_, W):
        return mask[:, None] * T.tanh(T.dot(x, W) + m_) + (1 - mask)[:, None] * m_

    plain = bt.Cell(lambda x, m_, W: T.tanh(T.dot(x, W) + m_), W=("n_in", "n_h"))
    cells, one = [bt.Cell(_step, W=("n_in", "n_h")), plain], T.fmatrix()
    layers = [bt.Recurrent(cell, 3, 4, bidirectional=True) for cell in cells]
    results = [
        bt.function([seq_x, mask, one], [f(seq_x, mask), f(seq_x), f(one)])(X, MASK, X[:, 0])
        for f in layers
    ]
    for got, true in zip(*results, strict=True):
        assert_allclose(got, true, atol=1e-6)
    assert not bt.unfused(layers[0](seq_x, mask))


@pytest.mark.parametrize("make", [bt.BiLSTM, bt.BiGRU])
@pytest.mark.parametrize("junk", [np.nan, np.inf])
def test_nan_in_the_padding_reaches_no_value_and_no_gradient(make, junk):
    layer = make(3, 4)
    h = layer(seq_x, mask)
    run = bt.function([seq_x, mask], [h, *bt.grad((h**2).sum(), [seq_x, *layer.params])])
    spoilt = np.where(MASK[..., None] == 1, X, np.float32(junk))
    for got, true in zip(run(spoilt, MASK), run(X, MASK), strict=True):
        assert_array_equal(got, true)
        assert np.isfinite(got).all()


def test_the_fingerprint_follows_the_maths_and_the_shapes_alone():
    def renamed(word, before, M, bias):
        gate = T.sigmoid(T.dot(word, M[0]) + bias[0])
        bt.watch(gate=gate)
        return [(1 - gate) * before + gate * (T.dot(word, M[1]) + bias[1])]

    def variant(keep=1, squash=T.sigmoid, gate=0, gates=2, start=0):
        def _step(x, h_, W, b):
            z = squash(T.dot(x, W[gate]) + b[0])
            return (keep - z) * h_ + z * (T.dot(x, W[1]) + b[1])

        state = bt.State("n_h", init=start)
        return bt.Cell(_step, h_=state, W=(gates, "n_in", "n_h"), b=(2, "n_h")).fingerprint

    same = bt.Cell(renamed, M=(2, "n_in", "1 * n_h"), bias=bt.Weight(2, "n_h", init=1))
    assert same.fingerprint == variant() == own_cells.mingru.fingerprint
    edits = [{"keep": 0.99}, {"squash": T.tanh}, {"gate": 1}, {"gates": 3}, {"start": 1}]
    assert len({variant(), *(variant(**edit) for edit in edits)}) == 6


def test_fingerprints_stay_what_saved_models_hold():
    cells = [own_cells.mingru, own_cells.memory, built_in_cell("lstm")]
    assert [cell.fingerprint for cell in cells] == [
        "fa18d15761525bfa",
        "64d846040440dcfd",
        "e48c069d7dd0bc9a",
    ]


def test_cells_are_found_by_file_and_name(tmp_path):
    assert own_cell(f"{own_cells.__file__}:memory").fingerprint == own_cells.memory.fingerprint
    (tmp_path / "broken.py").write_text("x = 1\nprint(y)\n")
    for text, cause in [
        (f"{own_cells.__file__}:_mingru", r"no bt.Cell called '_mingru'; it has \['mingru', "),
        (f"{tmp_path}/broken.py:x", "broken.py, line 2: NameError"),
        (f"{tmp_path}/absent.py:x", "there is no file"),
        (own_cells.__file__, "FILE.py:NAME"),
    ]:
        with pytest.raises(bt.UserError, match=cause):
            own_cell(text)


def test_cells_can_be_pickled():
    for cell in built_in_cell("gru"), own_cells.memory, own_cell(f"{own_cells.__file__}:memory"):
        weights = initialized(cell)
        np.testing.assert_equal(initialized(pickle.loads(pickle.dumps(cell))), weights)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: bt.Weight("n_h ** 2"), "a size is"),
        (lambda: bt.Weight(1.5), "a size is"),
        (lambda: bt.Weight("n_h", init="orthogonal"), "does not suit"),
        (lambda: bt.Weight(4, "n_h", init=[0, 1]), "does not suit"),
        (lambda: bt.State(), "at least one axis"),
        (lambda: bt.Cell(_scaled, W=("n_in", "n_h"), a="n_h"), "a shape is a tuple"),
        (lambda: bt.Cell(_scaled, W=(1,), a=(1,), h_=bt.State(3)), "is the output"),
        (lambda: bt.Cell(_scaled, W=(1,), a=(1,), C_=bt.State(3)), r"not \['C_'\]"),
        (lambda: bt.Recurrent(bt.Cell(_scaled, W=("n_h // 2",), a=()), 1, 1), r"is \(0,\)"),
    ],
)
def test_wrong_declarations_name_the_cause(mistake, cause):
    with pytest.raises(bt.UserError, match=cause):
        mistake()
