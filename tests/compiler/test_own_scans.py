"""Scans that a user wrote with plain Aesara."""

import aesara
import numpy as np
import pytest
from aesara.gradient import disconnected_grad
from aesara.graph.basic import io_toposort
from aesara.scan.op import Scan
from aesara.scan.utils import until
from aesara.tensor.random.utils import RandomStream
from aesara.tensor.shape import specify_broadcastable
from aesara.tensor.special import softmax
from fusion_checks import assert_close, assert_fuses, normal, random_mask, weight

import bilstm_theano as bt
from bilstm_theano.compiler.frontend.fuse import unfused
from bilstm_theano.compiler.stages import kernel_source

T = bt.tensor
N = 11
seq_x, mask = T.ftensor3("seq_x"), T.fmatrix("mask")
X, M = normal(5, 7, N), random_mask(5, 7)
W, U, b = weight(N, N), weight(N, N, seed=1), weight(N)


def scanned(step, n_states=1, others=0, **options):
    starts = [T.zeros_like(seq_x[0])] * n_states + [None] * others
    outputs, _ = bt.scan(step, [mask, seq_x], starts, return_list=True, **options)
    return outputs


def blend(m, new, old):
    return m[:, None] * new + (1 - m)[:, None] * old


def test_a_blend_in_the_middle_of_the_step_with_a_fixed_batch():
    W_s, U_s, vo = weight(2, 3, N, 6), weight(2, 3, 6, 6), weight(2, 6, 6)

    def coupled_gates(m_, x, c_, h_, W, U, vo):
        f = T.sigmoid(T.dot(x, W[0]) + T.dot(h_, U[0]))
        c = (1 - f) * T.tanh(T.dot(x, W[1]) + T.dot(h_, U[1])) + f * c_
        ct = blend(m_, c, c_)
        h = T.sigmoid(T.dot(x, W[2]) + T.dot(h_, U[2]) + T.dot(ct, vo)) * T.tanh(ct)
        return [ct, blend(m_, h, h_)]

    zeros = T.alloc(np.float32(0), 7, 6)
    outputs, _ = bt.scan(
        coupled_gates,
        [mask[::-1], seq_x[::-1]],
        [zeros, zeros],
        [W_s[1], U_s[1], vo[1]],
        seq_x.shape[0],
    )
    assert_fuses([seq_x, mask], outputs, [seq_x, W_s, U_s, vo], X, M)


def test_a_minimal_gru_with_one_wide_matrix_and_concatenation():
    wide, joined = weight(N, 2 * N), weight(2 * N, N)

    def step(m, x, h_):
        size = h_.shape[1]
        both = T.dot(x, wide) + T.dot(h_, wide)
        f = T.sigmoid(both[:, :size])
        candidate = T.tanh(both[:, size:] + T.dot(T.concatenate([x, f * h_], axis=1), joined))
        return T.switch(m[:, None], (1 - f) * h_ + f * candidate, h_)

    assert_fuses([seq_x, mask], scanned(step, go_backwards=True), [seq_x, wide, joined], X, M)


def test_layer_normalisation_dropout_and_a_second_output():
    keep, scale = T.fmatrix(), weight(1)

    def step(m, x, h_):
        a = T.dot(x, W) + T.dot(h_ * keep, U.T)
        a = (a - a.mean(axis=1, keepdims=True)) / T.sqrt(a.var(axis=1, keepdims=True) + 1e-3)
        h = T.tanh(a * scale[0] + b)
        return blend(m, h, h_), T.dot(h, b)

    outputs = scanned(step, others=1)
    assert_fuses([seq_x, mask, keep], outputs, [seq_x, keep, scale, W, U, b], X, M, normal(7, N))


def test_row_maximum_as_in_a_crf():
    def step(m, x, alpha):
        largest = disconnected_grad(alpha.max(axis=1, keepdims=True))
        new = T.log(T.dot(T.exp(alpha - largest), T.exp(U))) + largest + x
        return blend(m, new - x.max(axis=1, keepdims=True), alpha)

    assert_fuses([seq_x, mask], [scanned(step)[0][-1]], [seq_x, U], X, M)


def test_a_fractional_mask_is_a_gate():
    outputs = scanned(lambda m, x, h_: blend(m, T.tanh(x + T.dot(h_, U)), h_))
    assert_fuses([seq_x, mask], outputs, [seq_x, U], X, M * np.abs(normal(5, 7)))


def test_a_mask_too_small_to_be_normal_leaves_no_row_unwritten():
    (h,) = scanned(lambda m, x, h_: blend(m, T.tanh(x + T.dot(h_, U)), h_))
    gradient = bt.function([seq_x, mask], bt.grad(bt.fuse(h.sum()), U))
    values, ones = normal(30, 20, N), np.ones((30, 20), "float32")
    gradient(values * np.nan, ones)  # leaves NaN in the memory that is reused
    assert np.abs(gradient(values, ones * np.float32(1e-40))).max() < 1e-30


def test_an_axis_marked_as_broadcast_inside_the_step():
    def step(m, x, h_):
        m = specify_broadcastable(m, 1)
        return m * T.tanh(x + T.dot(h_, U)) + (1 - m) * h_

    columns = T.ftensor3()
    h, _ = bt.scan(step, [columns, seq_x], T.zeros_like(seq_x[0]))
    assert_fuses([seq_x, columns], [h], [seq_x, U], X, M[..., None])


def test_a_concatenation_that_repeats_a_part_or_ends_in_one_column():
    joined = weight(3 * N + 1, N)

    def step(m, x, h_):
        repeated = T.dot(T.concatenate([h_, x, h_], axis=1), joined[1:])
        return T.tanh(repeated + T.dot(T.concatenate([x, m[:, None]], axis=1), joined[: N + 1]))

    assert_fuses([seq_x, mask], scanned(step), [seq_x, joined], X, M)


def test_one_column_is_not_spread_over_a_taller_matrix():
    (h,) = scanned(lambda m, x, h_: h_ + T.dot(m[:, None], U))
    with pytest.raises(bt.UserError, match="a size of 11 meets one of 1"):
        bt.function([seq_x, mask], bt.fuse(h))(X, M)


@pytest.mark.parametrize(
    "step",
    [
        lambda m, x, h_: (x + h_, x.mean(axis=0)),
        lambda m, x, h_: (T.tanh(x + h_.sum(axis=0) + T.dot(h_, U)), T.dot(U, h_.T).max()),
        lambda m, x, h_: (T.tanh(T.dot(T.dot(x, h_.T), x) / 9 + x + b), m),
    ],
)
def test_a_step_may_mix_the_examples_of_a_batch(step):
    assert_fuses([seq_x, mask], scanned(step, others=1), [seq_x, U, b], X, M)


@pytest.mark.parametrize(
    "inside",
    [
        lambda a: T.sin(a) * T.cos(a) + T.erf(a) + T.expm1(-abs(a)) + (1 + a**2) ** T.sigmoid(a),
        lambda a: softmax(a, axis=-1) + T.cumsum(softmax(a, axis=1), axis=1),
        lambda a: (
            T.concatenate([a[:, 4:], T.tanh(a[:, :4])], axis=1) + a[:, ::-1] * a[:, 2][:, None]
        ),
        lambda a: T.set_subtensor(a[:, 1::2], b[1::2]) + ((a > 0) + (a > 1)),
        lambda a: W[a.argmax(axis=1)] + a,
    ],
    ids=["curves", "along a row", "slices", "writes", "a look-up"],
)
def test_what_a_step_may_do_to_its_state(inside):
    outputs = scanned(lambda m, x, h_: blend(m, T.tanh(inside(h_ + x) + T.dot(h_, U)), h_))
    assert_fuses([seq_x, mask], outputs, [seq_x, U, W, b], X, M)


@pytest.mark.parametrize("n_batch_axes", [0, 1])
def test_a_matrix_state_with_outer_products(n_batch_axes):
    def step(x, C_, h_):
        k, v = T.dot(x, W), T.tanh(T.dot(h_, U) + x)
        C = T.sigmoid(b) * C_ + T.shape_padright(v) * T.shape_padaxis(k, -2)
        return [C, T.tanh(T.batched_dot(C, x) if n_batch_axes else T.dot(C, x))]

    inputs = seq_x if n_batch_axes else seq_x[:, 0]
    starts = [T.zeros((*[seq_x.shape[1]] * n_batch_axes, N, N)), T.zeros_like(inputs[0])]
    (C, h), _ = bt.scan(step, inputs, starts)
    assert_fuses([seq_x], [C[-1], h], [seq_x, W, U, b], X / 2)


@pytest.mark.parametrize(
    ("combine", "is_mask"),
    [
        (blend, True),
        (lambda m, new, old: old + m[:, None] * (new - old), True),
        (lambda m, new, old: T.switch(T.eq(m, 0)[:, None], old, new), True),
        (lambda m, new, old: m[:, None] * new, False),
        (lambda m, new, old: blend(m, old, new), False),
    ],
)
def test_a_mask_is_recognised_by_what_it_does(combine, is_mask):
    (h,) = scanned(lambda m, x, h_: combine(m, T.tanh(x + h_), h_))
    assert (bt.fuse(h).owner.op.body.mask is not None) == is_mask


def test_a_learned_gate_is_no_mask():
    def step(m, x, h_):
        return blend(m, T.tanh(x + T.dot(h_, U)), h_)

    gate = T.maximum(T.tanh((seq_x * b).sum(axis=2)), 0)
    h, _ = bt.scan(step, [gate, seq_x], T.zeros_like(seq_x[0]))
    assert bt.fuse(h).owner.op.body.mask is None
    assert_fuses([seq_x], [h], [b], X)


@pytest.mark.parametrize(
    ("step", "options", "reason"),
    [
        (lambda m, x, h_: T.arctan(x + h_), {}, "arctan"),
        (lambda m, x, h_: x + h_[[1, 0, 2, 3, 4, 5, 6]], {}, "by an array"),
        (lambda m, x, h_: T.exp((x + h_ / 9).astype("float64")).astype("float32"), {}, "float64"),
        (lambda m, x, h_: (x + h_, until(h_.sum() > 99)), {}, "condition"),
        (lambda m, x, h_: x + h_, {"truncate_gradient": 2}, "truncates"),
    ],
)
def test_what_cannot_be_fused_stays_a_scan_and_says_why(step, options, reason):
    (h,) = scanned(step, name="mine", **options)
    (left,) = unfused(h)
    assert left.name == "mine"
    assert any(word in left.reason for word in reason.split("|"))
    assert_close(
        *(bt.function([seq_x, mask], [each])(X, M) for each in (bt.fuse(h), h)), tolerance=0
    )


def test_float64_and_gradients_stay_scans():
    doubles = T.dtensor3()
    assert "float64" in unfused(bt.RNN(2, 3, dtype="float64")(doubles))[0].reason
    layer = bt.RNN(2, 3)
    (left,) = unfused(bt.grad(layer(seq_x).sum(), layer.U_s))
    assert "before grad" in left.reason


def test_sequences_that_do_not_fit_are_refused():
    (h,) = scanned(lambda m, x, h_: blend(m, T.tanh(x + T.dot(h_, U)), h_), n_steps=5)
    fused = bt.function([seq_x, mask], bt.fuse(h))
    for values in [(X[:4], M), (X, M[:, :6]), (X[..., :3], M)]:
        with pytest.raises(bt.UserError):
            fused(*values)


def test_random_dropout_sized_by_the_output_leaves_no_scan_behind():
    h = bt.RNN(N, 3)(seq_x, mask)
    dropped = h * RandomStream(0).uniform(size=h.shape)
    function = bt.function([seq_x, mask], bt.fuse(dropped))
    assert not any(isinstance(node.op, Scan) for node in function.maker.fgraph.apply_nodes)
    assert not np.array_equal(function(X, M), function(X, M))


def test_scans_with_different_inputs_can_be_compiled_apart():
    other, layer = T.ftensor3(), bt.RNN(N, 3)
    first, _ = bt.fuse([layer(seq_x, mask), layer(other, mask)])
    assert other not in {each for node in io_toposort([], [first]) for each in node.inputs}


def test_a_fused_graph_runs_in_aesaras_own_mode_too():
    layer = bt.RNN(N, 3)
    gradients = bt.grad(bt.fuse(layer(seq_x, mask).sum()), layer.params)
    theirs = aesara.function([seq_x, mask], gradients, mode="FAST_COMPILE")
    assert_close(theirs(X, M), bt.function([seq_x, mask], gradients)(X, M))


def test_the_gradient_reads_the_gates_that_the_forward_pass_saved():
    layer = bt.LSTM(2, 3)
    gradients = bt.grad(bt.fuse(layer(seq_x, mask).sum()), layer.params)
    text = kernel_source(gradients, after="fuse loops")
    assert (text.count("sigmoid("), text.count("tanh("), text.count("where(")) == (3, 2, 0)


def test_names_stay_out_of_generated_code():
    x = T.ftensor3("import os")
    source = kernel_source(bt.RNN(2, 3, name="a\nimport os")(x))
    assert "products" in source
    assert "import os" not in source
