"""The work around the recurrence, against NumPy."""

import numpy as np
import pytest
import scipy.special
from aesara.scalar import Composite
from aesara.scan.op import Scan
from aesara.tensor.elemwise import Elemwise
from aesara.tensor.special import log_softmax, softmax
from fusion_checks import assert_close, normal
from hypothesis import given
from hypothesis import strategies as st

import bilstm_theano as bt
from bilstm_theano.compiler.frontend.dropout import Dropout
from bilstm_theano.compiler.runtime import memory, threads
from bilstm_theano.compiler.runtime.together import map_together

T = bt.tensor


def test_formulas_over_the_whole_range_of_float32():
    pairs = [(T.exp, np.exp), (T.log, np.log), (T.log1p, np.log1p), (T.tanh, np.tanh)]
    pairs += [(T.sigmoid, scipy.special.expit), (T.softplus, lambda x: np.logaddexp(x, 0))]
    sizes = np.concatenate([np.geomspace(1e-30, 1e30, 3001), np.linspace(0, 110, 3001), [np.inf]])
    values, x = np.concatenate([sizes, -sizes, [np.nan]]).astype("float32"), T.fvector()
    results = bt.function([x], [ours(x) for ours, _ in pairs])(values)
    with np.errstate(all="ignore"):
        for result, (_, exact) in zip(results, pairs, strict=True):
            expected = exact(values.astype("float64")).astype("float32")
            np.testing.assert_allclose(result, expected, rtol=1e-6, atol=1e-37)


@pytest.mark.parametrize("shape", [(3, 2, 5), (40, 9, 77), (300, 20, 1)])
def test_broadcasting_reductions_and_mixed_dtypes(shape):
    h, bias, mask = T.ftensor3(), T.fvector(), T.bmatrix()
    scores = T.switch(mask[:, :, None], h * 3 * h + bias, -1e30)
    function = bt.function([h, bias, mask], [scores, scores.max(axis=2), scores > 1])
    values = normal(*shape).transpose(1, 0, 2), normal(shape[2]), np.int8(normal(*shape[:2]).T > 0)
    expected = np.where(values[2][..., None], 3 * values[0] ** 2 + values[1], np.float32(-1e30))
    results = function(*values)
    np.testing.assert_allclose(results[0], expected, rtol=1e-5, atol=1e-6)
    np.testing.assert_array_equal(results[1], results[0].max(axis=2))
    np.testing.assert_array_equal(results[2], results[0] > 1)


def test_shapes_that_the_graph_did_not_expect():
    x, y = T.fmatrix(), T.fmatrix()
    function, large = bt.function([x, y], T.tanh(x) * y), normal(90, 90)
    for other in (normal(1, 90), normal(90, 1)):
        assert_close([function(large, other)], [np.tanh(large) * other])
    with pytest.raises(ValueError, match="broadcast"):
        function(large, normal(89, 90))


def test_a_bias_of_one_number_on_a_long_column():
    x, bias, column = T.fmatrix(), T.fvector(), normal(5000, 1)
    assert_close([bt.function([x, bias], x + bias)(column, normal(1))], [column + normal(1)])


def test_kernels_that_read_several_outputs_of_earlier_kernels():
    def graph(ops, x, w):
        first = ops.tanh(x)
        left = ops.tanh(ops.dot(ops.exp(first), w))
        right = ops.exp(left)
        return [ops.dot(left, w), right * ops.tanh(ops.dot(right, w) + first), ops.dot(first, w)]

    inputs, values = [T.fmatrix(), T.fmatrix()], [normal(2, 3), normal(3, 3)]
    assert_close(bt.function(inputs, graph(T, *inputs))(*values), graph(np, *values))


def test_a_sum_or_product_of_one_array_is_a_copy():
    x, values, shared = T.fmatrix(), normal(2, 3), bt.shared(normal(2, 3))
    total, product = bt.function([x], [T.add(x), T.mul(shared)])(values)
    assert not np.shares_memory(total, values)
    assert not np.shares_memory(product, shared.get_value(borrow=True))


def test_complex_numbers_and_a_softmax_of_integers_are_left_to_aesara():
    x, ids = T.fvector(), T.lmatrix()
    lengths, shares = bt.function([x, ids], [abs(x + 4j), softmax(ids, axis=1)])([3], [[0, 0]])
    assert lengths.tolist() == [5] and shares.tolist() == [[0.5, 0.5]]


def test_a_kernel_takes_a_numpy_scalar():
    w, rate, values = T.fvector(), T.fscalar(), normal(5000)
    assert_close(bt.function([w, rate], [w * rate])(values, np.float32(2)), [2 * values])


def test_cross_entropy_on_large_logits():
    logits, labels = T.fmatrix(), T.ivector()
    loss = -log_softmax(logits, axis=-1)[T.arange(labels.shape[0]), labels].sum()
    values, ids = 100 * normal(200, 50), np.arange(200, dtype="int32") % 50
    expected = scipy.special.log_softmax(values, axis=1)
    gradient = np.exp(expected) - np.eye(50, dtype="float32")[ids]
    results = bt.function([logits, labels], [loss, bt.grad(loss, logits)])(values, ids)
    assert_close(results, [-expected[np.arange(200), ids].sum(), gradient])


def test_updates_are_made_in_place_from_the_old_values():
    rate, values = (
        T.fscalar(),
        [normal(100_003), normal(100_003, seed=1), normal(3), normal(3, seed=1)],
    )
    w, g, p, q = shared = list(map(bt.shared, values))
    arrays = [each.get_value(borrow=True) for each in shared]
    updates = [(w, w - rate * g), (g, 0.5 * g + w), (p, q), (q, (p + q)[::-1])]
    old = bt.function([rate], w, updates=updates)(0.25)
    w, g, p, q = values
    assert_close([old, *arrays], [w, w - g / 4, g / 2 + w, q, (p + q)[::-1]])


def test_a_call_that_fails_updates_nothing():
    table, ids = bt.shared(normal(4, 3)), T.lvector()
    step = bt.function([ids], table[ids], updates=[(table, table + 1)])
    with pytest.raises(IndexError):
        step([1, 4])
    np.testing.assert_array_equal(table.get_value(), normal(4, 3))


def test_a_bound_call_reads_and_writes_the_same_arrays():
    table, ids, given = bt.shared(memory.frozen(normal(4, 3))), T.lvector(), np.array([0, 2])
    again, (rows,) = bt.function([ids], T.exp(table)[ids]).bound(given)
    for given[0] in (1, 3):
        again()
        assert_close([rows], [np.exp(normal(4, 3))[given]])


def test_an_update_whose_shape_only_happens_to_agree_is_in_place_too():
    w, g = bt.shared(np.ones((1, 3), "float32")), T.fmatrix()
    array = w.get_value(borrow=True)
    bt.function([g], updates=[(w, w - g)])(np.ones((1, 3), "float32"))
    assert not array.any()


def test_an_update_may_change_a_shape():
    seen, x = bt.shared(np.zeros(0, "float32")), T.fvector()
    step = bt.function([x], seen.sum(), updates=[(seen, T.concatenate([seen, x]))])
    assert [step(np.ones(n, "float32")) for n in (2, 3, 1, 4)] == [0, 2, 5, 6]


def test_no_python_loop_per_element_even_inside_a_plain_scan():
    seq_x, mask, layer = T.ftensor3(), T.fmatrix(), bt.GRU(3, 4)
    function = bt.function([seq_x, mask], bt.grad((layer(seq_x, mask) ** 2).sum(), layer.params))
    scans = [node.op for node in function.maker.fgraph.apply_nodes if isinstance(node.op, Scan)]
    assert len(scans) == 2
    for graph in [function.maker.fgraph, *(scan.fgraph for scan in scans)]:
        for node in graph.apply_nodes:
            assert not isinstance(getattr(node.op, "scalar_op", None), Composite)
    for compiled in [function, *(scan.fn for scan in scans)]:
        for node, thunk in zip(compiled.vm.nodes, compiled.vm.thunks, strict=True):
            assert not (isinstance(node.op, Elemwise) and hasattr(thunk, "perform"))


_pairs = [(T.dot, T.fmatrices(2)), (T.batched_dot, T.ftensor3s(2))]
PRODUCTS = [bt.function(factors, multiply(*factors)) for multiply, factors in _pairs]


@given(
    st.tuples(*[st.integers(0, 330)] * 3), st.booleans(), st.booleans(), st.sampled_from([(), (3,)])
)
def test_products(sizes, turn_left, turn_right, batch):
    m, k, n = sizes
    a = normal(*batch, k, m).swapaxes(-1, -2) if turn_left else normal(*batch, m, k)
    b = (
        normal(*batch, n, k, seed=1).swapaxes(-1, -2)
        if turn_right
        else normal(*batch, k, n)[..., ::-1, :]
    )
    assert_close([PRODUCTS[len(batch)](a, b)], [a @ b])


def test_adding_rows_counts_repeats_and_checks_ids():
    table, new, ids = T.fmatrix(), T.fmatrix(), T.lvector()
    add = bt.function([table, ids, new], T.inc_subtensor(table[ids], new))
    values = normal(5, 19), np.array([2, 0, 2, -1]), normal(4, 19)
    np.add.at(expected := values[0].copy(), *values[1:])
    np.testing.assert_array_equal(add(*values), expected)
    with pytest.raises(IndexError):
        add(values[0], values[1] + 3, values[2])


def test_dropout_is_fair_repeatable_and_unrelated_between_seeds():
    x, seed = T.fmatrix(), T.lscalar()
    drop, ones = bt.function([x, seed], Dropout(0.2)(x, seed)), np.ones((400, 250), "float32")
    first, second = drop(ones, 1).ravel(), drop(ones, 2).ravel()
    np.testing.assert_array_equal(first, drop(ones, 1).ravel())
    assert set(first) == {0, 1.25} and abs(first.mean() - 1) < 0.005
    for other in (second, np.roll(first, 1), np.roll(first, 250)):
        assert abs(np.corrcoef(first, other)[0, 1]) < 0.015


def test_dropout_and_its_gradient_drop_the_same_places_whatever_the_strides():
    x, weights = T.ftensor3(), T.ftensor3()
    dropped = Dropout(0.5)(x, 7)
    run = bt.function([x, weights], [dropped, bt.grad((dropped * weights).sum(), x)])
    values = np.random.default_rng(0).uniform(1, 2, (2, 9, 5, 30)).astype("float32")
    given, slopes = values[:, ::-1, :, 3:22]
    result, gradient = run(given, slopes)
    np.testing.assert_array_equal(result, run(given.copy(), slopes)[0])
    np.testing.assert_array_equal(result, 2 * given * (gradient != 0))
    np.testing.assert_array_equal(gradient, 2 * slopes * (result != 0))


def test_memory_is_reused_only_when_no_view_of_it_is_left():
    kind = (7, 77_777), np.dtype("float32")
    first = memory.empty(*kind)
    where, view = first.ctypes.data, first[2:]
    del first
    second = memory.empty(*kind)
    assert not np.shares_memory(view, second)
    del view
    assert memory.empty(*kind).ctypes.data == where


def test_work_on_several_threads_keeps_its_order_and_reads_only_a_little_ahead():
    read, before = [], threads.thread_count()
    items = (read.append(n) or n for n in range(50))
    threads.set_threads(3)
    try:
        results = map_together(lambda n: (n, threads.thread_count()), items)
        assert next(results) == (0, 1) and len(read) < 10
        assert list(results) == [(n, 1) for n in range(1, 50)]
        assert list(map_together(lambda _: threads.thread_count(), range(2))) == [3, 3]
        with pytest.raises(ZeroDivisionError):
            list(map_together(lambda n: 1 / (n - 20), range(50)))
        for count in (2, 20):  # an error in the items comes after every result before it
            results = map_together(str, (1 / (count - n) for n in range(50)))
            assert len([next(results) for _ in range(count)]) == count
            with pytest.raises(ZeroDivisionError):
                next(results)
    finally:
        threads.set_threads(before)
