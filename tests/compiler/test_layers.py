"""The built-in layers, fused against scan."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from fusion_checks import assert_close, assert_fuses, fused_and_plain, normal, random_mask
from hypothesis import example, given
from hypothesis import strategies as st

import bilstm_theano as bt
from bilstm_theano.compiler.runtime import memory
from bilstm_theano.compiler.runtime.threads import set_threads

seq_x, mask = bt.tensor.ftensor3("seq_x"), bt.tensor.fmatrix("mask")


@pytest.fixture(autouse=True)
def default_threads():
    yield
    set_threads(None)


@cache
def compiled(kind, n_in, n_h):
    layer = getattr(bt, kind)(n_in, n_h, train_initial=True)
    run = layer.run(seq_x, mask)
    outputs = [*run.states.values(), *run.final.values()]
    return fused_and_plain([seq_x, mask], outputs, [seq_x, *layer.params])


@given(
    layer=st.sampled_from([("BiLSTM", 13, 77), ("LSTM", 1, 1), ("GRU", 300, 150), ("RNN", 5, 16)]),
    n_steps=st.integers(1, 9),
    batch=st.integers(1, 40),
    share=st.sampled_from([0, 0.3, 0.8, 1]),
    n_threads=st.integers(1, 5),
    seed=st.integers(0, 99),
)
@example(layer=("BiLSTM", 13, 77), n_steps=20, batch=37, share=0.8, n_threads=5, seed=0)
def test_any_size_mask_and_thread_count(layer, n_steps, batch, share, n_threads, seed):
    fused, plain = compiled(*layer)
    values = normal(n_steps, batch, layer[1]), random_mask(n_steps, batch, seed=seed, share=share)
    set_threads(n_threads)
    assert_close(fused(*values), plain(*values))


def test_stacked_layers_over_embeddings():
    ids, table = bt.tensor.imatrix(), bt.shared(normal(10, 4))
    embedded = table[ids.flatten()].reshape((*ids.shape, 4))
    stack = bt.Stack(bt.BiRNN(4, 3), bt.RNN(6, 5))
    values = np.arange(12, dtype="int32").reshape(4, 3) % 10, random_mask(4, 3)
    assert_fuses([ids, mask], [stack(embedded, mask)], [embedded, table, *stack.params], *values)


def test_one_sentence():
    sentence, layer = bt.tensor.fmatrix(), bt.RNN(4, 9)
    assert_fuses([sentence], [layer(sentence)], [sentence, *layer.params], normal(6, 4))


def test_any_strides():
    fused, _ = compiled("RNN", 5, 16)
    x, m = normal(6, 7, 5), random_mask(6, 7)
    for other in (np.asfortranarray(x), np.repeat(x, 2, axis=2)[..., ::2], x[::-1].copy()[::-1]):
        assert_close(fused(other, np.asfortranarray(m)), fused(x, m), tolerance=0)


def test_padding_is_never_read():
    fused, _ = compiled("RNN", 5, 16)
    x, m = normal(6, 7, 5), random_mask(6, 7)
    assert_close(fused(np.where(m[..., None], x, np.float32("nan")), m), fused(x, m), tolerance=0)


def test_nan_passes_through():
    fused, _ = compiled("BiLSTM", 13, 77)
    x = normal(3, 2, 13)
    x[1, 0, 4] = np.nan
    h = fused(x, np.ones((3, 2), "float32"))[1]
    assert np.isnan(h[1:, 0, :77]).all() and np.isfinite(h[0, 0, :77]).all()
    assert np.isfinite(h[:, 1]).all()


def test_python_threads_share_functions_and_workers():
    functions = [compiled("BiLSTM", 13, 77)[0], compiled("GRU", 300, 150)[0]]
    calls = [
        (functions[i % 2], normal(9, 20, (13, 300)[i % 2], seed=i), random_mask(9, 20, seed=i))
        for i in range(24)
    ]
    set_threads(3)
    expected = [function(*values) for function, *values in calls]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda call: call[0](*call[1:]), calls))
    for ours, theirs in zip(results, expected, strict=True):
        assert_close(ours, theirs, tolerance=0)


def test_directions_write_side_by_side_unless_one_is_read_alone():
    h = bt.fuse(bt.BiGRU(5, 7)(seq_x, mask))
    values = normal(4, 3, 5), random_mask(4, 3)
    joined = bt.function([seq_x, mask], h)
    last_tasks = bt.kernel_source(h, after="split among threads").split("wave:")[-1]
    assert re.findall(r"(b\d+)\[.*\] = (\w+)", last_tasks) == [("b0", "take")] * 2
    whole, forward = bt.function([seq_x, mask], [h, h.owner.inputs[1]])(*values)
    assert not np.shares_memory(whole, forward)
    assert_close([joined(*values), forward], [whole, whole[:, :, :7]], tolerance=0)


def test_changed_weights_are_packed_again():
    layer, values = bt.RNN(5, 16), (normal(4, 3, 5), random_mask(4, 3))
    fused, plain = (
        bt.function([seq_x, mask], [h]) for h in (bt.fuse(layer(seq_x, mask)), layer(seq_x, mask))
    )
    for seed, frozen in enumerate([False, True, True, False]):
        for weight in layer.params:
            new = normal(*weight.get_value().shape, seed=seed) / 4
            weight.set_value(memory.frozen(new) if frozen else new, borrow=True)
        for _ in range(2):
            assert_close(fused(*values), plain(*values))
            if not frozen:
                layer.U_s.get_value(borrow=True)[...] /= 2


@pytest.mark.parametrize("shape", [(1, 1, 16, 15), (1, 1, 17, 16), (1, 0, 16, 16), (0, 1, 16, 16)])
def test_a_weight_of_the_wrong_shape_never_reaches_a_kernel(shape):
    layer = bt.RNN(5, 16)
    fused = bt.function([seq_x, mask], bt.fuse(layer(seq_x, mask)))
    layer.U_s.set_value(np.zeros(shape, "float32"))
    with pytest.raises((bt.UserError, IndexError), match=r"rnn\.forward|out of bounds"):
        fused(normal(4, 3, 5), random_mask(4, 3))
