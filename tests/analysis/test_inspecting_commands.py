import numpy as np
import pytest
from untrained_models import INPUTS, untrained_model

from bilstm_theano.analysis import check as checking
from bilstm_theano.analysis.gradient_flow import flow_in_cells, flow_in_model
from bilstm_theano.cli.main import main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(kind):
    """The arguments that name a model and give it its input."""
    untrained_model(kind).save(kind)
    if kind != "features":
        return [kind, "--text", INPUTS[kind]]
    np.save("input.npy", INPUTS[kind])
    return [kind, "--array", "input.npy"]


def test_debug_walks_through_the_mask(capsys):
    assert main(["debug"]) == 0
    *_, forward, _, backward = capsys.readouterr().out.split("\n\n")
    last_word, *padding = (line[line.index("[") :] for line in forward.splitlines()[-3:])
    assert padding == [f"{last_word}  padding"] * 2
    assert backward.splitlines()[-2].endswith("[ 0.0000  0.0000]  padding")


@pytest.mark.parametrize("kind", INPUTS)
def test_debug_shows_a_saved_model(kind, capsys):
    assert main(["debug", *saved(kind)]) == 0
    names = [line.split()[0] for line in capsys.readouterr().out.splitlines()[4:]]
    assert "loss" in names and any(name.endswith(".forward.f") for name in names)
    assert not any("_2" in name for name in names)


def test_check_exits_with_an_error_on_failure(monkeypatch, capsys):
    assert main(["check", "--cell", "lstm"]) == 0
    monkeypatch.setattr(checking, "ROUNDED", 1e-12)
    assert main(["check", *saved("features")]) == 1
    assert "FAILED at" in capsys.readouterr().out


def test_trace_and_gradients_write_their_files(tmp_path):
    arguments = saved("classify")
    assert main(["trace", *arguments]) == 0
    assert INPUTS["classify"] in (tmp_path / "trace.html").read_text(encoding="utf-8")
    assert main(["gradients", *saved("seq2seq")]) == 0
    assert (tmp_path / "gradients.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["debug", "--text", "a"], "need the folder"),
        (["debug", "--names", "nothing"], "the names are"),
        (["trace", "tag"], "give one input"),
        (["trace", "tag", "--text", " "], "blank"),
        (["gradients", "tag", "--text", "a b", "--at", "2"], "from 0 to 1"),
        (["gradients", "--out", "plot.txt"], ".png"),
        (["gradients", "--length", "0"], "--length"),
    ],
)
def test_mistakes_name_their_cause(arguments, cause, capsys):
    saved("tag")
    assert main(arguments) == 1
    assert cause in capsys.readouterr().err


def test_the_rnns_gradient_vanishes_and_explodes_and_gates_ease_both():
    rnn, *gated = flow_in_cells([0.5, 4], length=40, gate_bias=2)
    assert rnn.norms[4][0] == pytest.approx(1)
    assert rnn.norms[0.5][-1] < 1e-10 and rnn.norms[4][-1] > 1e3
    assert all(1e-4 < norms[-1] < 1e2 for flow in gated for norms in flow.norms.values())


def test_a_tags_gradient_flows_only_against_each_direction():
    model = untrained_model("tag")
    before = model.task.network.layers[0].get_weights()
    forward, backward = flow_in_model(model, INPUTS["tag"], [1, 0.5], at=1)
    assert list(forward.norms[1] > 0) == [True, True, False, False]
    assert list(backward.norms[1] > 0) == [False, True, True, True]
    assert backward.norms[0.5][-1] < backward.norms[1][-1]
    np.testing.assert_equal(model.task.network.layers[0].get_weights(), before)
