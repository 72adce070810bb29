"""The work around the recurrence, against NumPy."""

from concurrent.futures import ThreadPoolExecutor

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
from bilstm_theano.fusion import memory, threads
from bilstm_theano.fusion.dropout import Dropout
from bilstm_theano.fusion.elementwise import ElementwiseKernel
from bilstm_theano.fusion.products import matmul
from bilstm_theano.fusion.rows import add_rows
from bilstm_theano.fusion.together import map_together

T = bt.tensor


def test_formulas_over_the_whole_range_of_float32():
    pairs = [(T.exp, np.exp), (T.log, np.log), (T.log1p, np.log1p), (T.tanh, np.tanh)]
    pairs += [(T.sigmoid, scipy.special.expit), (T.softplus, lambda x: np.logaddexp(x, 0))]
    sizes = np.concatenate([np.geomspace(1e-30, 1e30, 3001), np.linspace(0, 110, 3001), [np.inf]])
    values, x = np.concatenate([sizes, -sizes, [np.nan]]).astype("float32"), T.fvector()
    results = ElementwiseKernel([x], [ours(x) for ours, _ in pairs])(values)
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
    assert_close(ElementwiseKernel([w, rate], [w * rate])(values, np.float32(2)), [2 * values])


def test_cross_entropy_on_large_logits():
    logits, labels = T.fmatrix(), T.ivector()
    loss = -log_softmax(logits, axis=-1)[T.arange(labels.shape[0]), labels].sum()
    values, ids = 100 * normal(200, 50), np.arange(200, dtype="int32") % 50
    expected = scipy.special.log_softmax(values, axis=1)
    gradient = np.exp(expected) - np.eye(50, dtype="float32")[ids]
    results = bt.function([logits, labels], [loss, bt.grad(loss, logits)])(values, ids)
    assert_close(results, [-expected[np.arange(200), ids].sum(), gradient])


def test_a_kernel_may_overwrite_its_inputs():
    w, g, rate = T.fvector(), T.fvector(), T.fscalar()
    kernel = ElementwiseKernel([w, g, rate], [w - rate * g, 0.5 * g + w])
    for size in (7, 100_003):
        weights, gradient = normal(size), normal(size, seed=1)
        expected = [weights - gradient / 4, gradient / 2 + weights]
        kernel(weights, gradient, np.float32([0.25]).reshape(()), out=[weights, gradient])
        assert_close([weights, gradient], expected)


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
    assert_close([matmul(a, b)], [a @ b])


def test_adding_rows_counts_repeats_and_checks_ids():
    ids, rows = np.array([2, 0, 2, 4]), normal(4, 19)
    table, expected = np.zeros((2, 5, 19), "float32")
    add_rows(table, ids, rows)
    np.add.at(expected, ids, rows)
    np.testing.assert_array_equal(table, expected)
    with pytest.raises(IndexError):
        add_rows(table, ids + 1, rows)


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
    first = memory.empty((7, 77_777))
    where, view = memory.address(first), first[2:]
    del first
    second = memory.empty((7, 77_777))
    assert not np.shares_memory(view, second)
    del view
    assert memory.address(memory.empty((7, 77_777))) == where


def test_memory_is_never_lent_twice_whatever_holds_it():
    """Cycles, buffers and other threads change reference counts, and must change nothing else."""

    def churn(mark):
        held = []
        for turn in range(300):
            values = memory.empty((9000,))
            values[...] = mark + turn
            cycle = [[values, values[1:].T, memoryview(values), values.flat][turn % 4]]
            cycle.append(cycle)
            held = [*held[-5:], (mark + turn, cycle)]
            del values, cycle
            assert all(holder[0][-1] == expected for expected, holder in held)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(churn, [0, 1000, 2000]))


def test_a_frozen_array_cannot_be_unlocked():
    values = memory.frozen(normal(2, 3))
    assert memory.is_frozen(values) and np.array_equal(values, normal(2, 3))
    with pytest.raises(ValueError, match="WRITEABLE"):
        values.setflags(write=True)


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
