"""`--cell FILE.py:NAME`, through every command and task."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import own_cells
import pytest
from tiny_runs import assert_same_run, flags, tiny_options, train_tiny
from tiny_tasks import EXAMPLES

import bilstm_theano as bt
from bilstm_theano.cli.main import main
from bilstm_theano.model.description import checksum

MINGRU, MEMORY = (f"{own_cells.__file__}:{name}" for name in ("mingru", "memory"))


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mingru")
    train_tiny(folder, cell=MINGRU, epochs=2)
    return folder


@pytest.fixture
def call(capsys):
    def call(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        return "".join(capsys.readouterr())

    return call


def test_the_commands_that_take_a_model(call, trained):
    Path("texts.txt").write_text("leave Oslo today\n", encoding="utf-8")
    text = ["--text", "leave Oslo today"]
    for verb, arguments, shown in [
        ("predict", ["texts.txt"], "oslo/"),
        ("evaluate", [tiny_options()["test"]], "f1"),
        ("debug", text, "backward.h"),
        ("check", [], "fused against scan"),
        ("trace", text, "trace.html"),
        ("gradients", text, "scale 1"),
    ]:
        assert shown in call(verb, trained, *arguments, "--cell", MINGRU).lower()
        assert "--cell FILE.py:NAME" in call(verb, trained, *arguments, status=1)


def test_the_commands_that_take_a_cell_alone(call):
    assert "memory.backward.C" in call("debug", "--cell", MEMORY)
    assert "FAILED" not in call("check", "--cell", MINGRU)
    assert "scale 4" in call("gradients", "--cell", MEMORY, "--length", 5)


def test_resuming_is_exact_and_fine_tuning_works(call, trained):
    options = flags(tiny_options())
    call("train", *options, "--cell", MINGRU, "--epochs", 1, "--out", "run")
    resume = ["train", "--resume", "--epochs", 2, "--out", "run"]
    assert "'mingru'" in call(*resume, status=1)
    call(*resume, "--cell", MINGRU)
    assert_same_run(Path("run"), trained)
    assert "mingru" in repr(train_tiny(cell=MINGRU, init_from=trained, epochs=1))


def test_a_run_that_stopped_before_its_first_checkpoint_still_needs_its_cell(trained):
    Path("run").mkdir()
    shutil.copy(trained / "run.json", "run")
    for cell, cause in [(None, "cell of its own"), (MEMORY, "not those of the 'mingru'")]:
        with pytest.raises(bt.UserError, match=cause):
            train_tiny("run", cell=cell, resume=True)


def test_a_grid_of_cells(call, trained):
    common = ["compare", *flags(tiny_options()), "--seeds", 1, "--epochs", 1, "--jobs", 1]
    shutil.copy(own_cells.__file__, "cells.py")
    assert "cells.py:mingru" in call(*common, "--grid", "cell=rnn,cells.py:mingru")
    call(*common, "--grid", "dropout=0", "--cell", MINGRU, "--init-from", trained, "--out", "b")


def test_an_edited_cell_is_refused_and_a_tidied_one_is_not(trained):
    source = Path(own_cells.__file__).read_text(encoding="utf-8")
    Path("tidied.py").write_text(
        "# new\n" + source.replace(" z", " gate").replace("(z", "(gate"), encoding="utf-8"
    )
    Path("edited.py").write_text(source.replace("(1 - z)", "(0.9 - z)"), encoding="utf-8")
    model = bt.load(trained, cell="tidied.py:mingru")
    assert pickle.loads(pickle.dumps(model)).predict(["Oslo"]) == model.predict(["Oslo"])
    with pytest.raises(bt.UserError, match="not those of the 'mingru'"):
        bt.load(trained, cell="edited.py:mingru")


def test_no_saved_file_can_name_code_to_run():
    Path("trap.py").write_text("open('ran', 'w').close()", encoding="utf-8")
    train_tiny("run", epochs=1)
    saved = json.loads(Path("run/model.json").read_text(encoding="utf-8"))
    saved["options"]["cell"] = "trap.py:cell"
    Path("run/model.json").write_text(json.dumps(saved | {"id": checksum(saved)}), encoding="utf-8")
    with pytest.raises(bt.UserError, match="choose from lstm"):
        bt.load("run")

    record = json.loads(Path("run/run.json").read_text(encoding="utf-8"))
    record["given"]["cell"] = "trap.py:cell"
    Path("early").mkdir()
    Path("early/run.json").write_text(json.dumps(record), encoding="utf-8")
    with pytest.raises(bt.UserError, match="choose from lstm"):
        train_tiny("early", resume=True)
    assert not Path("ran").exists()


def test_the_seed_reaches_biases():
    models = [train_tiny(cell=MINGRU, seed=seed, epochs=1, lr=1e-9) for seed in (0, 1)]
    first, second = (model.task.network.layers[0].b_s.get_value() for model in models)
    assert np.abs(first - second).max() > 0.01


@pytest.mark.parametrize("task", EXAMPLES)
def test_a_matrix_state_serves_every_task(task):
    data, sizes = EXAMPLES[task], {"hidden": 3, "embedding": 4, "layers": 1, "epochs": 1}
    model = bt.train(task=task, train=data, dev=data, cell=MEMORY, out="run", quiet=True, **sizes)
    given = data[0][0]
    assert bt.load("run", cell=own_cells.memory).predict([given]) == model.predict([given])
    assert bt.check(model)
    assert "memory cell" in bt.trace(model, given).html()


def test_a_segmenter_with_its_own_cell(tmp_path, capsys):
    tiny = {"hidden": 4, "embedding": 4, "epochs": 1, "quiet": True}
    words = [(list("我在北京"), list("SSBE")), (list("北京很大"), list("BESS"))]
    tags = [(["我们", "喜欢", "北京"], ["r", "v", "ns"]), (["北京", "很大"], ["ns", "a"])]
    segmenter = bt.train(train=words, dev=words, cell=MINGRU, out=tmp_path / "words", **tiny)
    tagger = bt.train(train=tags, dev=tags, out=tmp_path / "pos", **tiny)
    (tmp_path / "a.txt").write_text("我在北京\n", encoding="utf-8")
    command = ["predict", f"{tmp_path}/pos", f"{tmp_path}/a.txt", f"--segmenter={tmp_path}/words"]
    assert main(command) == 1
    assert "words/model.json: the model has a cell of its own" in capsys.readouterr().err
    assert main([*command, "--cell", MINGRU]) == 0
    (record,) = tagger.predict(["我在北京"], segmenter=segmenter)
    assert capsys.readouterr().out == record.as_text() + "\n"
