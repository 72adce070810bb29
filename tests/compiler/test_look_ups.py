"""Products of looked-up rows with frozen weights, against stock Aesara."""

import numpy as np
import pytest
from fusion_checks import assert_close, normal, random_mask

import bilstm_theano as bt
from bilstm_theano.compiler.ir.interpret import interpret
from bilstm_theano.compiler.pipeline import run_passes
from bilstm_theano.compiler.runtime.memory import frozen

T = bt.tensor
ids, mask, given = T.lmatrix("ids"), T.fmatrix("mask"), T.ftensor3("given")


def freeze(*params):
    for each in params:
        each.set_value(frozen(each.get_value()), borrow=True)
    return params


def check(inputs, output, *values):
    """Gives the operations after the pass."""
    compiled = bt.function(inputs, [bt.fuse(output)], on_unused_input="ignore")
    expected = bt.function(inputs, [output], on_unused_input="ignore").plain(*values)
    assert_close(compiled(*values), expected)
    weights = [cell[0] for cell in compiled._shared]
    shapes = [each.shape for each in [*values, *weights]]
    program = compiled._variants.program(shapes, ["frozen"] * len(weights))
    program = run_passes(program, "multiply first")
    assert_close(interpret(program, [*values, *weights]), expected)
    return [node.op for node in program.nodes()]


@pytest.mark.parametrize("n_words", [7, 300])
@pytest.mark.parametrize("shape", [(1, 1), (9, 1), (6, 5)])
@pytest.mark.parametrize("with_features", [False, True])
def test_a_tagger(n_words, shape, with_features):
    layer = bt.BiLSTM(5 + 3 * with_features, 20)
    table, dense, *_ = freeze(
        bt.shared(normal(n_words, 5)), bt.shared(normal(40, 3)), *layer.params
    )
    x = T.concatenate([table[ids], given], 2) if with_features else table[ids]
    logits = T.dot(layer(x, mask).reshape((-1, 40)), dense)
    some = np.random.default_rng(0).choice([0, 3, n_words - 1, -1], shape)
    ops = check([ids, mask, given], logits, some, random_mask(*shape), normal(*shape, 3))
    assert ops.count("pick") == 8 + 2  # the gates, and each direction's logits
    assert ("first_places" in ops) == (n_words == 300)


@pytest.mark.parametrize("chosen", [[2, 2, 0, 2], [1], []])
def test_rows_of_an_argument_that_are_also_summed(chosen):
    (weights,), parents = freeze(bt.shared(normal(6, 4))), T.lvector()
    product = T.dot(mask[parents], weights)
    output = product + product.sum(axis=0) + product.sum(axis=1, keepdims=True)
    assert "pick" in check([mask, parents], output, normal(3, 6), np.array(chosen, int))


def test_a_look_up_that_follows_from_the_state_stays_in_its_step():
    table, weights = freeze(bt.shared(normal(4, 4)), bt.shared(normal(4, 4)))
    h, _ = bt.scan(
        lambda x, h_: T.tanh(x + T.dot(table[h_.argmax(axis=1)], weights)),
        sequences=given,
        outputs_info=T.zeros_like(given[0]),
    )
    assert "pick" not in check([given], h, normal(5, 3, 4))


def test_an_id_out_of_range_is_refused():
    table, weights = freeze(bt.shared(normal(300, 4)), bt.shared(normal(4, 4)))
    with pytest.raises(IndexError):
        bt.function([ids], T.dot(table[ids[0]], weights))([[1, 300]])
