"""Exported folders, run with no library but those they declare."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import tiny_pretrained
from saved_runs import FIXTURES, RUNS
from tiny_tasks import tiny

import bilstm_theano as bt
from bilstm_theano.cli.main import main
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.export import loading, writing
from bilstm_theano.export.checking import first_difference, run_alone
from bilstm_theano.export.loading import CARRIED, load
from bilstm_theano.features.pretrained.source import Source
from bilstm_theano.recurrent.finding import own_cell
from bilstm_theano.tasks.registry import TASKS

pytest.importorskip("onnxruntime")
BARE = ["numpy", "onnxruntime"]
TEXTS = "Fly to Taipei. Then to New York!\n\nfares, to 台北？😀\nx\u2028<unk>\n" + "to May " * 200
FRAMES = np.random.default_rng(0).normal(size=(4, 5, 3))
KINDS = {
    "softmax tags": ("tag", None, {"crf": False, "layers": 2}),
    "frames": ("tag", {"x": FRAMES, "y": (FRAMES[..., 0] > 0).astype(int)}, {}),
    "numbers for text": ("regress", [("a good film", 4.5), ("dull", 1), ("so so", 2.5)], {}),
    "numbers for words": ("regress", [(["a", "b"], [1.5, 2]), (["b", "c", "d"], [1, 2, 3])], {}),
    "attention": ("classify", None, {"pooling": "attention"}),
    "several labels": ("classify", [("a b", ["x", "y"]), ("c", ["y"]), ("b", ["z"])], {}),
    "vector conditions": ("generate", [([0.1, 2.0], "red"), ([1.0, 0.5], "blue")], {}),
    "copying": ("seq2seq", [("a b c", "c x b"), ("b d", "d x")], {"copy": True}),
}


def saved(folder, name, examples=None, cell=None, **options):
    bt.Model(tiny(name, examples, cell, **options)[0], ReadOptions()).save(folder)
    return folder


def export(model, out, *flags):
    return main(["export", str(model), "--out", str(out), *flags])


def assert_same_lines(capsys, model, out, file, *flags, needs=BARE):
    capsys.readouterr()
    assert main(["predict", str(model), str(file), "--jsonl", *flags]) == 0
    expected, done = (
        capsys.readouterr().out.splitlines(),
        run_alone(out, needs, [str(file), *flags]),
    )
    assert done.returncode == 0, done.stderr
    assert expected and first_difference(expected, done.stdout.splitlines()) is None


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a tagger's 文件")
    assert export(saved(folder / "model", "tag"), folder / "out") == 0
    (folder / "texts.txt").write_text(TEXTS, encoding="utf-8")
    return folder / "model", folder / "out", folder / "texts.txt"


def test_paragraphs_blank_lines_and_long_ones(tagger, capsys):
    assert_same_lines(capsys, *tagger)
    assert len(run_alone(tagger[1], BARE, text=TEXTS).stdout.splitlines()) == 5


def test_a_dictionary_and_a_table(tagger, tmp_path, capsys):
    (listed := tmp_path / "listed.txt").write_text("New York\tday\n", encoding="utf-8")
    assert_same_lines(capsys, *tagger, "--dictionary", str(listed))
    (rows := tmp_path / "rows.csv").write_text("id,text\n007,to Taipei\n", encoding="utf-8")
    done = run_alone(tagger[1], BARE, [str(rows), "--input-column", "text", "--no-jsonl"])
    assert done.stdout.splitlines()[1].startswith("007,to Taipei,")


def test_its_modules_are_the_packages_own(tagger):
    copies = {path.relative_to(tagger[1]) for path in tagger[1].glob("bilstm_theano/*/**/*.py")}
    root = Path(bt.__file__).parents[1]
    assert Path("bilstm_theano/heads/search.py") in copies
    assert all((tagger[1] / path).read_bytes() == (root / path).read_bytes() for path in copies)


def test_on_another_kind_of_machine_paragraphs_need_an_installed_sentencex(tagger, tmp_path):
    moved = Path(shutil.copytree(tagger[1], tmp_path / "moved"))
    (moved / CARRIED).rename(moved / CARRIED.with_name("another"))
    assert run_alone(moved, BARE, text="to Taipei").returncode == 0
    done = run_alone(moved, BARE, text=TEXTS)
    assert done.returncode == 1 and done.stderr.endswith("needs: pip install sentencex\n")
    installed, carried = (
        run_alone(moved, [*BARE, "sentencex"], text=TEXTS),
        run_alone(tagger[1], BARE, text=TEXTS),
    )
    assert installed.stdout == carried.stdout != ""


@pytest.mark.parametrize("name", TASKS)
def test_every_tasks_demo(name, tmp_path):
    bt.train(task=name, epochs=1, hidden=4, embedding=4, out=tmp_path / "model", quiet=True)
    assert export(tmp_path / "model", tmp_path / "out") == 0


@pytest.mark.parametrize(
    ("name", "examples", "items"),
    [
        ("language", ["abcab abd"], list("abcabcab")),
        ("classify", [*zip(FRAMES, "abca", strict=True)], FRAMES[0].tolist()),
    ],
)
def test_a_folder_streams_as_its_model_does(name, examples, items, tmp_path):
    model = bt.Model(tiny(name, examples, bidirectional=False)[0], ReadOptions())
    model.task.chosen.get("symbol.copied", np.zeros(1))[:] = 0.5
    model.save(tmp_path / "model")
    assert export(tmp_path / "model", tmp_path / "out") == 0
    ours, theirs = model.stream(), loading.load(tmp_path / "out").stream()
    for item in items:
        expected = pytest.approx(ours.step(item).probabilities, abs=1e-3)
        assert theirs.step(item).probabilities == expected


def test_a_forecast_continues_a_table(tmp_path, capsys):
    days = np.arange("2024-01", "2024-08", dtype="datetime64[D]")
    rows = [f"{day},{i % 7},{i / 9:.2f}" for i, day in enumerate(days)]
    (table := tmp_path / "days.csv").write_text("\n".join(["day,a,b", *rows]), encoding="utf-8")
    model, out = tmp_path / "model", tmp_path / "out"
    bt.train(task="forecast", train=table, horizon=3, epochs=1, hidden=4, out=model, quiet=True)
    assert export(model, out) == 0
    assert_same_lines(capsys, model, out, table)


@pytest.mark.parametrize("kind", KINDS)
def test_other_inputs_and_heads(kind, tmp_path):
    name, examples, options = KINDS[kind]
    assert export(saved(tmp_path / "model", name, examples, **options), tmp_path / "out") == 0


@pytest.mark.parametrize("flags", [["--top", "3"], ["--temperature", "0.8", "--seed", "2"]])
def test_decoding_options(flags, tmp_path, capsys):
    model, out, file = FIXTURES / "format-2" / "seq2seq", tmp_path / "out", tmp_path / "in.txt"
    file.write_text("cats\nt\nunseen\n", encoding="utf-8")
    assert export(model, out) == 0
    assert_same_lines(capsys, model, out, file, *flags)


@pytest.mark.parametrize(
    "folder", sorted(FIXTURES.glob("format-[12]/*")), ids=lambda x: f"{x.parent.name}-{x.name}"
)
def test_models_of_earlier_formats_give_their_released_answers(folder, tmp_path):
    assert export(folder, tmp_path / "out") == 0
    records = load(tmp_path / "out").predict([example[0] for example in RUNS[folder.name][1]])
    expected = json.loads((folder / "expected.json").read_bytes())
    for record, old in zip(records, expected, strict=True):
        kept = [key for key in ("tags", "label", "output") if key in old]
        assert kept and all(record.as_dict()[key] == old[key] for key in kept)


@pytest.mark.parametrize("curve", ["tanh", "arctan"])  # the second is not fused
def test_an_own_cell(curve, tmp_path):
    (file := tmp_path / "cells.py").write_text(
        "import bilstm_theano as bt\n"
        "def _step(x, h_, W, U):\n"
        f"    return [bt.tensor.{curve}(x @ W + h_ @ U)]\n"
        "mine = bt.Cell(_step, W=('n_in', 'n_h'), U=('n_h', 'n_h'))\n",
        encoding="utf-8",
    )
    model = saved(tmp_path / "model", "seq2seq", cell=own_cell(f"{file}:mine"))
    assert export(model, tmp_path / "out", "--cell", f"{file}:mine") == 0


def test_subword_vectors_need_tokenizers(tmp_path):
    vectors = str(tiny_pretrained.table_only(tmp_path / "table"))
    assert export(saved(tmp_path / "model", "tag", vectors=vectors), out := tmp_path / "out") == 0
    assert "this model needs tokenizers: pip install" in run_alone(out, BARE).stderr


def test_a_model_with_an_encoder_is_sent_to_distilling(tmp_path):
    model = bt.load(FIXTURES / "format-2" / "tag")
    model.task.schema.pretrained["encoder"] = Source("bert", "0", 8)
    with pytest.raises(bt.UserError, match=r"docs/pretrained\.md#distilling"):
        writing.export(model, tmp_path / "out")


@pytest.mark.parametrize(
    ("meant", "given", "is_same"),
    [
        ([2e6, 0.25], [2e6, 0.5], True),
        ([0.0012], [0.0013], True),
        ([2e-6], [3e-6], False),
        ([0.5], [0.501], False),
        ([0.5], [float("nan")], False),
        ([["a"], []], [[], ["a"]], False),
        ({"a": 1}, {"b": 1}, False),
    ],
)
def test_only_rounding_is_forgiven(meant, given, is_same):
    lines = ([json.dumps({"field": each})] for each in (meant, given))
    assert (first_difference(*lines) is None) == is_same


def test_a_wrong_export_is_not_written(tagger, tmp_path, capsys, monkeypatch):
    from bilstm_theano.compiler.onnx.spellings import SPELLINGS

    monkeypatch.setitem(SPELLINGS, "tanh", lambda w, node, x: w.add("Softsign", x))
    assert export(tagger[0], tmp_path / "out") == 1
    assert "differs from the model" in capsys.readouterr().err and not any(tmp_path.iterdir())


def test_an_export_that_needs_another_library_is_not_written(tagger, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(writing, "_SCRIPT", "import scipy\n" + writing._SCRIPT)
    assert export(tagger[0], tmp_path / "out") == 1
    assert "No module named 'scipy'" in capsys.readouterr().err


def test_only_an_earlier_export_is_replaced_and_only_when_asked(tagger, tmp_path, capsys):
    assert export(tagger[0], tagger[0], "--overwrite") == 1
    assert "is no export" in capsys.readouterr().err
    out = Path(shutil.copytree(tagger[1], tmp_path / "out"))
    (out / "mine.onnx").touch()
    other = FIXTURES / "format-2" / "classify"
    assert export(other, out) == 1 and (out / "retag.onnx").exists()
    assert export(other, out, "--overwrite") == 0
    assert sorted(path.name for path in out.glob("*.onnx")) == ["mine.onnx", "predict.onnx"]


def test_the_extra_is_named(tagger, tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert export(tagger[0], tmp_path / "out") == 1
    assert 'pip install "bilstm-theano[export]"' in capsys.readouterr().err
