import json
import shutil
import signal
import subprocess
import sysconfig
from functools import cache

import numpy as np
import pytest
from reading import read_corpus
from safetensors.numpy import load_file
from tiny_runs import COMMAND, assert_same_run, flags
from tiny_tasks import tiny

import bilstm_theano as bt
from bilstm_theano.analysis.trace import trace
from bilstm_theano.cli.main import main
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.data.split import folds, split_dev
from bilstm_theano.heads import repeats
from bilstm_theano.model.model import Model
from bilstm_theano.training import reports
from bilstm_theano.training.loop import Trainer

POEM = "Twinkle,  twinkle,\n\tlittle star!\n\n小星星\n"
TINY = {"task": "language", "hidden": 8, "embedding": 4, "batch_size": 5, "window": 7, "lr": 0.03}


@pytest.fixture(autouse=True)
def no_curves(monkeypatch):
    monkeypatch.setattr(reports, "draw_curves", lambda *_: None)


@pytest.fixture
def book(tmp_path):
    (tmp_path / "book.txt").write_text(POEM * 9, encoding="utf-8")
    return tmp_path / "book.txt"


@cache
def untrained():
    task = tiny("language", [POEM], hidden=8)[0]
    shares = task.chosen["symbol.copied"]
    shares[:] = np.linspace(0.9, 0.1, len(shares))
    return Model(task, ReadOptions())


def streamed_losses(model, symbols):
    """Of each symbol after the first."""
    answers = map(model.stream().step, symbols)
    return [-np.log(a.probabilities[s]) for a, s in zip(answers, symbols[1:], strict=False)]


@pytest.mark.parametrize(("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
def test_every_character_is_kept_and_is_the_target_of_the_one_before(tmp_path, ending, encoding):
    (tmp_path / "a.csv").write_text(POEM.rstrip(), encoding=encoding, newline=ending)
    corpus = read_corpus(tmp_path / "a.csv", "language", ReadOptions(window=10))
    assert "".join(corpus.outputs.flat()) == POEM
    assert "".join(corpus.tokens.flat()) == "\n" + POEM[:-1]
    assert corpus.outputs.lengths.tolist() == [10, 10, 10, 8]


def test_words_keep_their_line_breaks():
    corpus = read_corpus(["To be, or\n\nnot."], "language", ReadOptions(input_symbols="words"))
    assert corpus.outputs.flat() == ["To", "be", ",", "or", "\n", "\n", "not", ".", "\n"]
    assert corpus.style.join(corpus.outputs.flat()) == "To be, or\n\nnot.\n"


def test_dev_and_folds_are_stretches_of_the_text():
    corpus = read_corpus([POEM * 5], "language", ReadOptions(window=4))
    train, dev = split_dev(corpus, seed=1)
    assert "".join(train.outputs.flat() + dev.outputs.flat()) == POEM * 5 and len(dev) == 5
    assert "".join(s for _, part in folds(corpus, 3, 1) for s in part.outputs.flat()) == POEM * 5


@pytest.mark.parametrize(("copies", "error"), [(2, 1e-5), (120, 1e-3)], ids=["one lane", "two"])
def test_the_loss_is_that_of_reading_the_text_in_one_go(copies, error):
    model, text = untrained(), POEM * copies
    scores = model.evaluate([text], window=5).values
    opening = model.task.predict_corpus(model.read([POEM]))[0]
    expected = (opening + sum(streamed_losses(model, text))) / len(text)
    assert scores["loss"] == pytest.approx(expected, abs=error)
    assert scores["perplexity"] == pytest.approx(np.exp(scores["loss"]))


@pytest.mark.parametrize("how", [{}, {"beam": 1}, {"beam": 3}, {"temperature": 2.0}])
def test_a_continuation_has_its_length_and_the_probability_of_its_symbols(how):
    model, prompts = untrained(), ["Twinkle, twin", "", "星?"]
    records = model.predict(prompts, max_length=12, **how)
    assert records[1].as_text() == ""
    for prompt, record in zip(prompts[::2], records[::2], strict=True):
        assert len(record.output) == 12 and record.as_text() == prompt + record.text
        stream, total = model.stream(), 0.0
        *_, answer = map(stream.step, prompt)
        assert next(iter(record.next_probabilities)) == answer.symbol
        for symbol in record.output:
            total += np.log(answer.probabilities[symbol])
            answer = stream.step(symbol)
        assert record.log_probability == pytest.approx(total, abs=1e-3)


def test_only_a_carried_state_can_learn_what_lies_before_the_window():
    """With windows of one symbol, what follows "a" shows only in the state."""
    options = TINY | {"window": 1, "dropout": 0, "batch_size": 4, "epochs": 6, "quiet": True}
    model = bt.train(train=["ab ac"] * 60, copy=False, **options)
    assert model.evaluate(["ab ac"] * 9).values["loss"] < np.log(2) / 3 / 2


def test_a_new_name_is_expected_once_the_text_has_shown_it():
    rng = np.random.default_rng(0)
    names = ["".join(rng.choice(list("abcdefgh"), 8)) for _ in range(60)]
    lines = [name for name in names for _ in range(5)]
    model = bt.train(train=lines[:250], epochs=2, quiet=True, **TINY)
    first, second = np.split(np.array(streamed_losses(model, "\n" + f"{names[-1]}\n" * 2)), 2)
    assert first.mean() > 1.5 > second.mean()
    scores = model.evaluate(lines[250:])
    assert scores.values["loss"] < 0.6 * float(scores.report.split()[-1].rstrip("."))
    assert model.predict([f"{names[-1]} {names[-1][:4]}"], beam=1)[0].text[:4] == names[-1][4:]


def test_what_a_text_repeats_is_forgotten_by_a_reset_and_held_in_bounded_memory(monkeypatch):
    stream = untrained().stream()
    before = [stream.step(symbol).probabilities for symbol in POEM]
    stream.reset()
    assert [stream.step(symbol).probabilities for symbol in POEM] == before
    assert all(0.5 < sum(each.values()) <= 1.0001 for each in before)
    monkeypatch.setattr(repeats, "_CONTEXTS", 100)
    text = repeats.Repeats(9, np.random.default_rng(0).integers(3, 9, 5000).tolist())
    assert len(text._followed) < 110 and max(map(len, text._followed.values())) <= 16


def test_a_run_resumes_exactly_from_the_middle_of_an_epoch(book, tmp_path, monkeypatch):
    options, step = TINY | {"train": book, "epochs": 2, "quiet": True}, Trainer._step
    bt.train(out=tmp_path / "whole", test=book, **options)

    def interrupted_step(self, indices):
        if self.progress.step == 12:
            signal.raise_signal(signal.SIGINT)
        return step(self, indices)

    monkeypatch.setattr(Trainer, "_step", interrupted_step)
    with pytest.raises(KeyboardInterrupt):
        bt.train(out=tmp_path / "broken", **options)
    assert load_file(tmp_path / "broken/checkpoint.safetensors")["carried/encoder1.h"].all()
    bt.train(out=tmp_path / "broken", resume=True, quiet=True)
    assert_same_run(tmp_path / "broken", tmp_path / "whole")


def test_two_ranks_carry_the_states_of_one_process(book, tmp_path):
    pytest.importorskip("mpi4py")
    mpiexec = shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec")
    if not mpiexec:
        pytest.skip("mpiexec is not installed")
    options = TINY | {"train": book, "epochs": 2, "dropout": 0, "threads": 1, "quiet": True}
    bt.train(out=tmp_path / "one", **options)
    command = [mpiexec, "-n", "2", *COMMAND, "train", *flags(options), "--out", tmp_path / "two"]
    subprocess.run(command, timeout=300, check=True)
    one, two = (load_file(tmp_path / name / "checkpoint.safetensors") for name in ("one", "two"))
    assert "carried/encoder1.c" in one
    for name in one:
        np.testing.assert_allclose(two[name], one[name], atol=1e-3)


def test_a_cell_of_ones_own_carries_a_matrix_from_its_own_start(book):
    def _step(x, C_, h_, W, U):
        k = bt.tensor.tanh(x.dot(W) + h_.dot(U))
        C = 0.5 * C_ + k[:, :, None] * k[:, None, :]
        return [C, bt.tensor.tanh((C * k[:, None, :]).sum(axis=2))]

    shapes = {"W": ("n_in", "n_h"), "U": ("n_h", "n_h")}
    cell = bt.Cell(_step, C_=bt.State("n_h", "n_h", init=0.3), **shapes)
    model = bt.train(train=book, cell=cell, epochs=1, quiet=True, **TINY)
    (record,), (*_, answer) = model.predict(["Tw"], max_length=1), map(model.stream().step, "Tw")
    assert answer.probability == pytest.approx(record.next_probabilities[answer.symbol], abs=1e-5)


def test_check_and_trace_look_at_the_prompt():
    model = Model(tiny("language", [POEM], hidden=8, copy=False)[0], ReadOptions())
    assert bt.check(model)
    steps = trace(model, "a\nt").scans[0].steps
    assert steps.tokens == ["↵", "a", "↵", "t"] and steps.predictions[:3] == steps.tokens[1:]
    assert steps.confidences[1:3] == pytest.approx(
        np.exp(-np.array(streamed_losses(model, "a\nt"))), abs=1e-5
    )
    assert "<canvas" in trace(model, "a").html()


def test_the_commands_print_line_breaks_and_the_loss(book, tmp_path, capsys):
    untrained().save(folder := tmp_path / "model")
    assert not main(["evaluate", str(folder), str(book), "--json"])
    assert json.loads(capsys.readouterr().out).keys() >= {"loss", "perplexity"}
    (tmp_path / "prompt.txt").write_text("little \n", encoding="utf-8")
    assert not main(["predict", str(folder), str(tmp_path / "prompt.txt")])
    (record,) = untrained().predict(["little "])
    assert "\n" in record.text and capsys.readouterr().out == f"little {record.text}\n\n"


def test_generate_keeps_line_breaks_unless_told_otherwise():
    poems = [("spring", "床前明月光\r\n\n疑是地上霜\n")]
    for joins, expected in [(False, "床前明月光\n\n疑是地上霜"), (True, "床前明月光 疑是地上霜")]:
        corpus = read_corpus(poems, "generate", ReadOptions(join_lines=joins))
        assert corpus.style.join(corpus.outputs[0]) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bidirectional": True}, "no --bidirectional"),
        ({"bigrams": True}, "no --bigrams"),
        ({"train": ["", " "]}, "no text"),
        ({"train": ["too short"]}, "too short"),
        ({"train": [("a", "b")]}, "a list of texts"),
    ],
)
def test_what_cannot_work_is_refused(options, message):
    with pytest.raises(bt.UserError, match=message):
        bt.train(**{"task": "language", "train": [POEM * 9], "quiet": True} | options)


@pytest.mark.parametrize("wrong", ["two", "", 7, None, ["a"]])
def test_a_stream_takes_one_character(wrong):
    with pytest.raises(bt.UserError, match="one character at a time"):
        untrained().stream().step(wrong)
