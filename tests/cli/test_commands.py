import json
import os
import subprocess
import sys

import numpy as np
import pytest
from tiny_runs import COMMAND, TINY, finished_run, flags, tiny_options

from bilstm_theano import __version__
from bilstm_theano.cli.main import VERBS
from bilstm_theano.model import answering


@pytest.mark.parametrize("verb", VERBS)
def test_help_shows_an_example(call, verb):
    assert f"bilstm-theano {verb}" in call(verb, "--help").out.split("examples:")[1]
    assert verb in call().out


def test_help_imports_nothing_heavy():
    script = (
        "import contextlib, sys\n"
        "from bilstm_theano.cli.main import VERBS, main\n"
        "for verb in VERBS:\n"
        "    with contextlib.suppress(SystemExit): main([verb, '--help'])\n"
        "sys.exit(' '.join({'aesara', 'llvmlite', 'numpy', 'matplotlib'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")


def test_version_and_mistakes(call, tmp_path):
    assert call("--version").out == f"bilstm-theano {__version__}\n"
    assert "gru" in call("train", "--cell", "lsmt", status=1).err
    assert "predict" in call("predcit", status=2).err
    assert "at least 1" in call("train", "--hidden", 0, status=1).err
    assert "absent.txt" in call("predict", finished_run(), tmp_path / "absent.txt", status=1).err
    assert "is for generate" in call("predict", finished_run(), "--beam", 3, status=1).err


def test_the_demo_tells_the_two_taipeis_apart_and_writes_nothing(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = call("train", *flags(TINY | {"batch_size": 32, "epochs": 2}))
    assert "arrive/O Taipei/B-destination" in printed.out
    assert "leave/O Taipei/B-origin" in printed.out
    assert "synthetic" in printed.err and "epoch" not in printed.out
    assert not list(tmp_path.iterdir())


def test_predict_gives_one_line_for_each_in_order(call, monkeypatch):
    monkeypatch.setattr(answering, "CHUNK_INPUTS", 2)
    lines = ["we leave Oslo", "", "arrive 台北 today", "  ", "a\u2028b\x85c", "leave " * 300]
    text = "\n".join(lines)
    printed = call("predict", finished_run(), "--jsonl", "--pretokenized", stdin=text).out
    records = list(map(json.loads, printed.splitlines()))
    assert [len(record["tags"]) for record in records] == [3, 0, 3, 0, 1, 300]
    assert records[4]["tokens"] == [lines[4]]
    (span,) = records[2]["spans"]
    assert (span["type"], lines[2][span["start"] : span["end"]]) == ("to", "台北")
    plain = call("predict", finished_run(), "--pretokenized", stdin=text).out.splitlines()
    assert plain[:2] == ["we/O leave/O Oslo/B-from", ""] and len(plain) == len(lines)


def test_predict_names_the_line_that_it_refuses(call):
    text = "a\n" * 6 + "a " * 60_000 + "\na\n"
    assert "standard input, line 7" in call("predict", finished_run(), stdin=text, status=1).err


def test_predict_answers_at_once_in_an_ascii_locale_and_stops_with_its_reader():
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = [*COMMAND, "predict", finished_run(), "--line-buffered"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, env=os.environ | ascii_only, bufsize=0, **pipes) as process:
        process.stdin.write("leave Lima 北\n".encode())
        assert "北/" in process.stdout.readline().decode()
        process.stdout.close()
        process.stdin.write(b"leave Lima\n")
        process.stdin.close()
        assert (process.wait(), process.stderr.read()) == (0, b"")


def test_evaluate_reads_the_columns_that_training_did(call, tmp_path):
    lines = tiny_options()["train"].read_text(encoding="utf-8").split("\n")
    data = tmp_path / "three.conll"
    data.write_text("\n".join(line and f"{line} NOUN" for line in lines), encoding="utf-8")
    options = TINY | {"train": data, "target_column": 2, "epochs": 4, "out": tmp_path / "run"}
    call("train", *flags(options))
    assert json.loads(call("evaluate", tmp_path / "run", data, "--json").out)["f1"] > 0.9
    printed = call("evaluate", tmp_path / "run", data)
    assert "both ends" in printed.out and "tags in column 2 of 3" in printed.err


def test_feature_arrays_go_in_as_npz(call, tmp_path):
    x = np.random.default_rng(0).normal(size=(40, 5, 8))
    lengths = np.arange(40) % 5 + 1
    np.savez(tmp_path / "a.npz", x=x, lengths=lengths, y=(x[..., 0] > 0).astype(int))
    call("train", "--train", tmp_path / "a.npz", "--out", tmp_path, "--hidden", 8, "--epochs", 1)
    printed = call("predict", tmp_path, tmp_path / "a.npz", "--jsonl").out
    assert [len(json.loads(line)["tags"]) for line in printed.splitlines()] == list(lengths)


def test_score_counts_spans(call):
    text = "a B-X B-X\nb I-X I-X\nc O B-Y\n\nd B-Y B-Y\ne I-Y O\n"
    scores = json.loads(call("score", "-", "--json", stdin=text).out)
    assert scores == pytest.approx({"accuracy": 0.6, "precision": 1 / 3, "recall": 0.5, "f1": 0.4})
    ill_formed = "a B-X I-X\nb O O\nc B-Y B-Y\n"
    assert (
        json.loads(call("score", "-", "--json", "--strict", stdin=ill_formed).out)["recall"] == 0.5
    )
