import numpy as np

import bilstm_theano as bt
from bilstm_theano.debug.nonfinite import NonFinite, first_nonfinite

T = bt.tensor
seq_x, mask = T.dtensor3("seq_x"), T.dmatrix("mask")


def _step(x, h_, w):
    root = T.sqrt(x * w)  # NaN below 0; at 0 only its slope is infinite
    bt.watch(root=root)
    return [h_ + root]


def search(changes, signs=(1, 1), of_output=T.sum):
    cell = bt.Cell(_step, name="roots", w=("n_h",))
    layer = bt.Recurrent(cell, 2, 2, bidirectional=len(signs) == 2, dtype="float64")
    layer.set_weights({"w_s": np.outer(signs, [1, 1])})
    batch = {"seq_x": np.ones((6, 3, 2)), "mask": np.ones((6, 3))}
    for place, value in changes.items():
        batch["seq_x"][place] = value
    return first_nonfinite([seq_x, mask], of_output(layer(seq_x, mask)), layer.params, batch)


def test_a_healthy_batch_has_none():
    assert search({}, signs=[1]) is None


def test_an_input():
    assert search({(4, 1, 0): np.inf}) == NonFinite("seq_x", step=4, row=1)


def test_the_earliest_step_and_the_first_variable_in_it():
    assert search({(2, 2, 1): -1, (3, 0, 0): -1}) == NonFinite("roots.forward.root", 2, 2)


def test_a_backward_scan_fails_first_at_the_latest_position():
    changes = {...: 0, (1, 0, 0): 1, (4, 2, 1): 1}
    assert search(changes, signs=(1, -1)) == NonFinite("roots.backward.root", 4, 2)


def test_the_loss_alone():
    assert search({}, of_output=lambda h: T.log(-h.sum())) == NonFinite("loss", None, None)


def test_a_gradient_when_every_value_is_finite():
    assert search({(3, 1, 0): 0}, signs=[1]) == NonFinite("grad.seq_x", 3, 1)
