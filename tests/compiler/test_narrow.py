"""Products in int16."""

from dataclasses import replace

import numpy as np
import pytest
from differential import guarded_call
from fusion_checks import assert_close, normal, random_mask, weight

import bilstm_theano as bt
from bilstm_theano.compiler.ir.interpret import interpret
from bilstm_theano.compiler.pipeline import run_passes
from bilstm_theano.compiler.stages import program_of

T = bt.tensor
x, g, W = T.fmatrix(), T.fmatrix(), weight(301, 77)
OUTPUTS = [T.dot(x, W), *bt.grad((T.dot(x, W) * g).sum(), [x, W])]
narrow, exact = (bt.function([x, g], OUTPUTS, precision=each) for each in ("int16", "float32"))


@pytest.mark.parametrize("rows", [1, 7, 18, 521])
def test_a_product_and_its_gradients_are_right_to_three_digits(rows):
    values = normal(rows, 301), normal(rows, 77)
    for side, threads in [("before", 1), ("after", 3)]:
        for ours, expected in zip(
            guarded_call(narrow, values, side, threads), exact(*values), strict=True
        ):
            assert 0 < np.linalg.norm(ours - expected) < 1e-3 * np.linalg.norm(expected)


def test_the_kernels_round_as_the_interpreter_does():
    program = run_passes(replace(program_of(OUTPUTS[0]), precision="int16"), "narrow products")
    values = normal(9, 301), normal(9, 77)
    (expected,) = interpret(program, [values[0], W.get_value()])
    errors = [np.abs(each(*values)[0] - expected).mean() for each in (narrow, exact)]
    assert errors[0] < errors[1] / 5


def test_a_row_depends_on_no_other_row_and_nan_surfaces():
    values, slopes = normal(20, 301), normal(20, 77)
    alone = narrow(values[:1], slopes[:1])[0]
    values[1], values[2], values[3, 5], values[4, 300] = 0, 1e12 * values[2], np.nan, np.inf
    together = narrow(values, slopes)[0]
    np.testing.assert_array_equal(together[:1], alone)
    assert not together[1].any() and np.isfinite(together[2]).all()
    assert not np.isfinite(together[3:5]).any()


def test_no_sum_overflows_when_a_row_is_parallel_to_a_column():
    values = np.ascontiguousarray(W.get_value().T)
    assert_close(*(each(values, normal(77, 77))[:1] for each in (narrow, exact)), tolerance=1e-3)


def test_a_layer_and_its_gradients():
    seq_x, mask, layer = T.ftensor3(), T.fmatrix(), bt.BiLSTM(33, 35)
    h, values = bt.fuse(layer(seq_x, mask)), (normal(6, 5, 33), random_mask(6, 5))
    outputs = [h, *bt.grad((h**2).sum(), [seq_x, *layer.params])]
    results = [
        bt.function([seq_x, mask], outputs, precision=p)(*values) for p in ("int16", "float32")
    ]
    assert_close(*results, tolerance=1e-3)
    assert not np.array_equal(results[0][0], results[1][0])


def test_a_matrix_that_is_no_weight_stays_exact():
    outputs = [T.dot(x, T.exp(W)), T.dot(x.T, g)]
    functions = [bt.function([x, g], outputs, precision=each) for each in ("int16", "float32")]
    assert_close(*(each(normal(40, 301), normal(40, 77)) for each in functions), tolerance=0)
