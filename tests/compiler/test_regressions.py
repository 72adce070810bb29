"""Wrong values that `function` and `fuse` once gave."""

import os
import pickle
import subprocess
import sys

import aesara
import numpy as np
import pytest
import scipy.stats
from aesara.compile.nanguardmode import NanGuardMode
from aesara.tensor.random.utils import RandomStream
from aesara.tensor.shape import specify_broadcastable
from differential import STOCK, assert_same, our_function, stock_function, with_gradients
from fusion_checks import normal, random_mask, weight

import bilstm_theano as bt

T = bt.tensor
x, y, seq_x, mask = T.fmatrix("x"), T.fmatrix("y"), T.ftensor3("seq_x"), T.fmatrix("mask")
X, M, U = normal(5, 7, 6), random_mask(5, 7), weight(6, 6)
at_any_size = pytest.mark.parametrize("size", [2, 5000])


def masked_rnn(mask, inside=lambda x: x):
    def _step(m_, x, h_):
        return m_[:, None] * T.tanh(inside(x) + T.dot(h_, U)) + (1 - m_)[:, None] * h_

    return bt.scan(_step, [mask, seq_x], T.zeros_like(seq_x[0]), mode=STOCK)[0]


@pytest.mark.parametrize(("shape", "axis"), [((10**6, 2), 0), ((2, 10**6), 1), ((10**6, 1), None)])
def test_a_long_float32_sum(shape, axis):
    total = bt.function([x], x.sum(axis))(np.full(shape, 0.1, "float32"))
    np.testing.assert_allclose(total, 100_000, rtol=1e-7)


def test_a_long_sum_in_the_gradient_of_a_bias():
    b = weight(2)
    h, _ = bt.scan(lambda x, h_: h_ + x + b, seq_x, T.zeros_like(seq_x[0]))
    gradient = bt.function([seq_x], bt.grad(0.1 * bt.fuse(h).sum(), b))
    np.testing.assert_allclose(gradient(np.zeros((1, 10**6, 2), "float32")), 100_000, rtol=1e-6)


@at_any_size
@pytest.mark.parametrize(
    ("formula", "value", "expected"),
    [
        (T.exp, 88.5, np.exp(88.5)),
        (T.log, 1e-39, np.log(float(np.float32(1e-39)))),
        (lambda x: x * 0, np.nan, np.nan),
        (lambda x: x**0.5, -np.inf, np.inf),
        (lambda x: x**-0.5, -np.inf, 0),
        (lambda x: T.clip(x, 2, 1), 0, 2),
    ],
    ids=["exp", "log", "zero", "root", "inverse root", "crossed clip"],
)
def test_one_value(formula, value, expected, size):
    result = bt.function([x], formula(x))(np.full((1, size), value, "float32"))
    np.testing.assert_allclose(result, np.full((1, size), expected), rtol=1e-6)


@at_any_size
def test_int8_wraps_around(size):
    p, q = T.bvector(), T.bvector()
    function = bt.function([p, q], [(p - q) * np.float32(2), -q * np.float32(2)])
    difference, negative = function(np.full(size, 100, "int8"), np.full(size, -128, "int8"))
    assert set(difference) == {-56} and set(negative) == {-256}


@at_any_size
def test_a_float64_condition(size):
    condition, ones = T.dmatrix(), np.ones((1, size), "float32")
    function = bt.function([condition, x], T.switch(condition, x, -x))
    np.testing.assert_array_equal(function(np.full((1, size), 1e-60), ones), ones)


def test_incrementing_by_one_row():
    function = bt.function([x, y], T.inc_subtensor(T.zeros_like(x)[::-1], y))
    assert_same([function(normal(4, 3), normal(1, 3))], [np.tile(normal(1, 3), (4, 1))])


def test_chi2sf():
    values = np.abs(normal(2, 3))
    result = bt.function([x], T.chi2sf(x, 3))(values)
    np.testing.assert_allclose(result, scipy.stats.chi2.sf(values, 3), rtol=1e-6)


@pytest.mark.parametrize(
    "computed",
    [T.neq(abs(seq_x).sum(axis=2), 0).astype("float32"), seq_x[:, :, 0], mask],
    ids=["by comparing", "a feature", "given"],
)
def test_the_gradient_through_a_mask(computed):
    h, inputs, values = masked_rnn(computed), [seq_x, mask], X.copy()
    values[:, :, 0] = M
    values[3:, 2] = 0
    assert bt.unfused(h) == []
    ours = our_function(inputs, with_gradients([bt.fuse(h)], [*inputs, U]))
    stock = stock_function(inputs, with_gradients([h], [*inputs, U]))
    assert_same(ours(values, M), stock(values, M))


@pytest.mark.parametrize("case", ["column", "bias"])
def test_an_axis_of_one_that_the_graph_does_not_mark(case):
    """Aesara's own gradient does not sum over such an axis, so the reference has it marked."""
    bias = weight(1, 6)

    def graph(mark):
        forms = {"column": lambda x: x * mark(x[:, :1], 1), "bias": lambda x: x + mark(bias, 0)}
        return masked_rnn(mask, forms[case])

    h, inputs, wrt = graph(lambda value, axis: value), [seq_x, mask], [seq_x, U, bias]
    assert bt.unfused(h) == []
    ours = our_function(inputs, with_gradients([bt.fuse(h)], wrt))
    stock = stock_function(inputs, with_gradients([graph(specify_broadcastable)], wrt))
    assert_same(ours(X, M), stock(X, M))


def test_a_weight_that_is_unlocked_edited_and_locked_again():
    layer = bt.RNN(6, 4)
    fused = bt.function([seq_x, mask], [bt.fuse(layer(seq_x, mask))])
    arrays = [param.get_value(borrow=True) for param in layer.params]
    for array in arrays:
        array.setflags(write=False)
    before = fused(X, M)
    for array in arrays:
        array.setflags(write=True)
        array *= 2
        array.setflags(write=False)
    assert not np.allclose(fused(X, M), before)
    assert_same(fused(X, M), bt.function([seq_x, mask], [layer(seq_x, mask)])(X, M))


@pytest.mark.parametrize("call", [bt.fuse, bt.unfused, bt.kernel_source])
def test_the_given_graph_stays_as_it_was(call):
    h, stream = masked_rnn(mask), RandomStream(0)
    noisy = h * stream.uniform(size=h.shape)
    ((generator, update),) = stream.updates()
    before = aesara.dprint(noisy, file="str")
    call(noisy)
    assert generator.default_update is update and aesara.dprint(noisy, file="str") == before


def test_a_fused_graph_draws_from_the_stream_that_it_was_made_with():
    h, stream = masked_rnn(mask), RandomStream(0)
    noise = stream.uniform(size=h.shape)
    draws = []
    for function in [bt.function([seq_x, mask], each) for each in (noise, bt.fuse(noise))]:
        stream.seed(1)
        draws.append([function(X, M), function(X, M)])
    np.testing.assert_array_equal(*draws)
    assert not np.array_equal(*draws[0])


@pytest.mark.parametrize("mode", [None, "FAST_RUN", "FAST_COMPILE", "NanGuardMode"])
def test_modes(mode):
    h = masked_rnn(mask)
    expected = stock_function([seq_x, mask], with_gradients([h], [U]))(X, M)
    for graph in (h, bt.fuse(h)):
        function = bt.function([seq_x, mask], with_gradients([graph], [U]), mode)
        assert_same(function(X, M), expected)


def test_nan_guard_mode_finds_a_nan():
    h = bt.fuse(masked_rnn(mask))
    function = bt.function([seq_x, mask], T.log(h) > 0, mode=NanGuardMode(True, False, False))
    with pytest.raises(AssertionError, match="NaN detected"):
        function(X, M)


def test_a_mode_that_cannot_work_is_refused():
    with pytest.raises(bt.UserError, match="mode"):
        bt.function([x], 2 * x, mode="JAX")


def run_python(code, given=b"", **environment):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **environment}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, input=given, env=environment, stdout=-1, check=True).stdout


def test_functions_go_to_another_process():
    h = masked_rnn(mask)
    deep = h
    for _ in range(200):  # too deep for pickle's recursion on Python 3.11, but not for grad's
        deep = deep[::-1]
    functions = [
        bt.function([seq_x, mask], with_gradients([each], [U])) for each in (bt.fuse(h), deep)
    ]
    debug = bt.debug_function([seq_x, mask], {"h": deep}, gradients=[U], loss=h.sum())
    expected = [*(each(X, M)[1] for each in functions), debug.compute(X, M)["h"]]
    code = """
import pickle, sys
functions, debug, values = pickle.load(sys.stdin.buffer)
results = [*(each(*values)[1] for each in functions), debug.compute(*values)["h"]]
pickle.dump(results, sys.stdout.buffer)
"""
    results = run_python(code, pickle.dumps((functions, debug, (X, M))))
    assert_same(pickle.loads(results), expected, tolerance=0)


def test_a_pickled_function_updates_the_weights_pickled_with_it():
    count = bt.shared(np.float32(0))
    step = bt.function([], count, updates=[(count, count + 1)])
    step()
    copy, its_count = pickle.loads(pickle.dumps((step, count)))
    assert (copy(), its_count.get_value(), count.get_value()) == (1, 2, 1)


def test_a_layer_can_be_pickled():
    layer = bt.BiLSTM(6, 4)
    functions = [
        bt.function([seq_x, mask], [each(seq_x, mask)])
        for each in (layer, pickle.loads(pickle.dumps(layer)))
    ]
    assert_same(*(function(X, M) for function in functions), tolerance=0)


def test_kernels_for_another_tile_do_not_take_the_place_of_ours(tmp_path):
    code = """
import numpy as np, bilstm_theano as bt
x = bt.tensor.fvector()
bt.function([x], bt.tensor.tanh(x))(np.ones(5000, "float32"))
"""

    def cached(tile):
        run_python(code, BILSTM_THEANO_CACHE=str(tmp_path), BILSTM_THEANO_TILE=tile)
        return list(tmp_path.iterdir())

    assert 2 * len(cached("sse")) == len(cached("avx2"))
