import pytest
from aesara.gradient import disconnected_grad
from handwritten import handwritten_bilstm
from untrained_models import INPUTS, untrained_model

import bilstm_theano as bt
from bilstm_theano.analysis import check as checking
from bilstm_theano.analysis.check import check

T = bt.tensor
LAYER = bt.BiLSTM(3, 4)
BATCH, JUNK = "batch against single sentences", "junk in the padding"


def failures(report):
    return {one.name: one.where for one in report.measurements if not one.passed}


def test_a_right_handwritten_network_passes(capsys):
    report = check(handwritten_bilstm(LAYER), n_in=3)
    assert report and report.faults == report.unfused == []
    assert 0 < report.measurements[2].error < 1e-5
    assert capsys.readouterr().out.count(" ok ") == 4


@pytest.mark.parametrize(
    "fault", ["mask not reversed", "backward output not turned back", "mask left off c"]
)
def test_each_classic_fault_is_caught_and_named(fault):
    report = check(handwritten_bilstm(LAYER, fault), n_in=3)
    assert not report and BATCH in failures(report)
    assert {line.partition(":")[0] for line in report.faults} == {fault}
    assert fault in str(report)


def test_a_forgotten_mask_is_named():
    layer = bt.RNN(3, 4)
    report = check(lambda seq_x, mask: layer(seq_x), n_in=3)
    assert report.faults[0].startswith("no mask: the scan rnn.forward")


def test_a_cell_that_mixes_rows_fails_where_it_does_so():
    def _step(x, h_, W):
        centred = x - x.mean(axis=0)
        bt.watch(centred=centred)
        return [h_ + T.dot(centred, W)]

    layer = bt.Recurrent(bt.Cell(_step, name="mix", W=("n_in", "n_h")), 3, 4)
    report = check(layer)
    assert failures(report) == {BATCH: "mix.forward.centred"}
    assert not report.unfused


def test_a_cell_with_a_wrong_gradient_fails_at_that_weight():
    def _step(x, h_, W, b):
        return [T.dot(x, W) + h_ * disconnected_grad(b)]

    report = check(bt.Cell(_step, W=("n_in", "n_h"), b=("n_h",)))
    assert failures(report) == {"gradients against finite differences": "grad.b_s"}


def test_a_wrong_kernel_fails(monkeypatch):
    def off_by_a_percent(roots):
        output, loss = bt.fuse(roots)
        return [output * 1.01, loss]

    monkeypatch.setattr(checking, "fuse", off_by_a_percent)
    assert failures(check(LAYER)) == {"fused against scan": "lstm.output"}


@pytest.mark.parametrize("kind", INPUTS)
def test_a_model_of_each_task_passes(kind):
    report = check(untrained_model(kind))
    assert report and not report.unfused


def test_a_function_needs_its_input_size():
    with pytest.raises(bt.UserError, match="n_in="):
        check(handwritten_bilstm(LAYER))
