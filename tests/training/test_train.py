import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from aesara import tensor
from tiny_runs import TINY, assert_same_run, finished_run, history, tiny_options, train_tiny, trips

from bilstm_theano.errors import UserError
from bilstm_theano.metrics.scores import Scores
from bilstm_theano.model.model import load
from bilstm_theano.model.saving import get_weights
from bilstm_theano.recurrent.cell import Cell
from bilstm_theano.training.api import train
from bilstm_theano.training.loop import Trainer


def test_a_run_learns_and_leaves_its_reports():
    folder = finished_run()
    leaving, arriving = load(folder).predict(["leave Taipei today", "arrive Taipei today"])
    assert (leaving.tags[1], arriving.tags[1]) == ("B-from", "B-to")
    scores = json.loads((folder / "scores.json").read_bytes())
    assert scores["test"].items() <= load(folder).evaluate(tiny_options()["test"]).values.items()
    assert scores["dev"]["f1"] == max(line["dev_f1"] for line in history(folder))
    assert history(folder)[-1]["loss"] < history(folder)[0]["loss"] / 2
    assert (folder / "curves.png").read_bytes().startswith(b"\x89PNG")
    record = json.loads((folder / "run.json").read_bytes())
    assert record["options"]["hidden"] == 8 and record["versions"]["aesara"] == "2.9.3"
    assert len(record["data"]["train"]["sha256"]) == 64


def test_errors_are_listed_and_the_overlap_is_counted(tmp_path, capsys):
    right, (tokens, tags) = trips(2)
    wrong = ([*tokens[:-1], "<b>"], [*tags[:-1], "B-time"])
    train_tiny(tmp_path, test=[right, wrong], quiet=False)
    assert "1 of the 2 test examples are also in train" in capsys.readouterr().err
    errors = (tmp_path / "test_errors.txt").read_text(encoding="utf-8").splitlines()
    assert errors[0] == "1 of 2 test inputs have an error."
    assert errors[-1].split()[1:3] == ["<b>", "B-time"]
    lines = (tmp_path / "test_predictions.jsonl").read_bytes().splitlines()
    assert [json.loads(line)["correct"] for line in lines] == [True, False]


def test_lists_in_a_thread_give_the_same_model_and_write_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor() as pool:
        model = pool.submit(train_tiny, train=trips(97, 0), dev=trips(20, 1), test=None).result()
    np.testing.assert_equal(get_weights(model.task), get_weights(load(finished_run()).task))
    assert len(model.history) == 4 and not list(tmp_path.iterdir())


def test_the_best_epoch_is_kept_and_not_the_last(tmp_path, monkeypatch):
    scores = iter([0.1, 0.9, 0.5, 0.5, 0.5, 0.1, 0.9])
    monkeypatch.setattr("bilstm_theano.training.progress.WARM_UP_STEPS", 0)
    monkeypatch.setattr(Trainer, "_score", lambda *_: Scores({}, next(scores), ""))
    stopped = train_tiny(tmp_path, epochs=50, patience=3, lr_patience=2)
    assert [line["lr"] for line in stopped.history] == [0.03] * 4 + [0.015]
    second_epoch = get_weights(train_tiny(epochs=2).task)
    np.testing.assert_equal(get_weights(stopped.task), second_epoch)
    np.testing.assert_equal(get_weights(load(tmp_path).task), second_epoch)


def test_clipping_bounds_a_step_of_sgd():
    step = {"optimizer": "sgd", "epochs": 1, "batch_size": 200, "average": 0, "clip": 0.01}
    before, after = (get_weights(train_tiny(lr=lr, **step).task) for lr in (0, 2))
    moved = sum(((after[name] - before[name]) ** 2).sum() for name in before) ** 0.5
    assert moved == pytest.approx(0.02, rel=1e-3)


def test_fine_tuning_keeps_the_weights_and_learns_new_symbols(tmp_path):
    new = [(["visit", city], ["O", "B-via"]) for city in ("Quito", "Oslo")] * 20
    data = {"init_from": finished_run(), "train": new, "dev": new, "quiet": True}
    still = get_weights(train(**data, lr=0, epochs=1).task)
    for name, old in get_weights(load(finished_run()).task).items():
        np.testing.assert_array_equal(still[name][tuple(map(slice, old.shape))], old)
    tuned = train(**data, lr=0.05, epochs=6, out=tmp_path)
    assert tuned.predict(["visit Quito"])[0].tags == ["O", "B-via"]
    with pytest.raises(UserError, match="has --hidden 8, which cannot become 16"):
        train(**data, hidden=16)
    with pytest.raises(UserError, match="would be lost"):
        train(**data, out=finished_run(), overwrite=True)


def test_a_users_own_cell_is_trained_saved_and_loaded(tmp_path):
    def leaky(x, h_, W, U):
        return [0.5 * h_ + tensor.tanh(tensor.dot(x, W) + tensor.dot(h_, U))]

    cell = Cell(leaky, W=("n_in", "n_h"), U=("n_h", "n_h"))
    model = train_tiny(tmp_path, cell=cell)
    assert model.task.network.layers[0].cell is cell
    assert load(tmp_path, cell=cell).evaluate(trips(20, 5)).main > 0.9
    with pytest.raises(UserError, match="cell of its own"):
        load(tmp_path)


def test_a_nan_stops_training_and_is_traced_to_its_word(tmp_path, monkeypatch):
    run = shutil.copytree(finished_run(), tmp_path / "run")
    train_epoch = Trainer._train_epoch

    def spoiled_epoch(self, *arguments):
        self.weights["words.embeddings"][self.task.schema["words"].encode(["台北"])] = np.nan
        train_epoch(self, *arguments)

    monkeypatch.setattr(Trainer, "_train_epoch", spoiled_epoch)
    with pytest.raises(UserError, match="not finite in epoch 5") as error:
        train_tiny(run, resume=True, epochs=5)
    place = str(error.value).splitlines()[1]
    number = int(place.split("training example ")[1].split(":")[0])
    tokens, _ = trips(97)[number - 1]
    assert f"time step {tokens.index('台北')} " in place and place.endswith(" ".join(tokens))
    assert_same_run(run, finished_run())


def test_debug_tables_cover_the_first_batch_and_a_users_text(capsys):
    model = train_tiny(epochs=1, debug=True)
    assert "forward.candidate" in capsys.readouterr().out
    values = model.debug_function(names="h")(["leave Oslo today", "arrive"])
    assert [array.shape for array in values.values()] == [(3, 2, 8)] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cell": "lsmt"}, "choose from lstm, gru, rnn"),
        ({"task": "ner"}, "choose from tag, classify"),
        ({"hiden": 3}, "did you mean hidden"),
        ({"epochs": 0}, "--epochs must be at least 1"),
        ({"epochs": 2.5}, "whole number"),
        ({"dropout": float("nan")}, "finite"),
        ({"crf": "no"}, "True or False"),
        ({"resume": True}, "needs --out"),
        ({"test": trips(3)}, "need --train"),
        ({"train": trips(9), "test": [(np.ones((1, 3)), ["O"])]}, "--test: the model reads text"),
        ({"dataset": "atis"}, "choose from"),
    ],
)
def test_wrong_options_are_explained(options, message):
    with pytest.raises(UserError, match=message):
        train(**options)


@pytest.mark.parametrize("task", ["classify", "generate", "seq2seq"])
def test_every_task_resumes_exactly_and_reports(task, tmp_path, monkeypatch):
    monkeypatch.setattr("bilstm_theano.training.reports.draw_curves", lambda *_: None)
    words = ["red", "green", "blue", "gray", "pink", "teal"]
    pairs = {
        "classify": [(f"{a} and {b}", a) for a in words for b in words],
        "generate": [(a, a + b) for a in words for b in words],
        "seq2seq": [(a + b, b) for a in words for b in words],
    }[task]
    sizes = {name: TINY[name] for name in ("hidden", "embedding", "batch_size")}
    options = {"task": task, "train": pairs, "test": pairs[:4], "layers": 1, "quiet": True, **sizes}
    train(**options, out=tmp_path / "whole", epochs=2)
    train(**options, out=tmp_path / "parts", epochs=1)
    train(**options, out=tmp_path / "parts", epochs=2, resume=True)
    assert_same_run(tmp_path / "whole", tmp_path / "parts")
    first = (tmp_path / "whole" / "test_predictions.jsonl").read_bytes().splitlines()[0]
    assert json.loads(first)["input"].startswith("red")


def test_fine_tuning_neither_hides_the_new_words_nor_decays_the_old_weights(tmp_path):
    pairs = [(word, word[::-1]) for word in ["one", "two", "three", "four"]]
    options = {"task": "seq2seq", "train": pairs, "dev": pairs, "epochs": 1, "quiet": True}
    train(**options, hidden=4, word_dropout=40, out=tmp_path / "old")
    train(**options, init_from=tmp_path / "old", out=tmp_path / "new")
    old, new = (json.loads((tmp_path / x / "run.json").read_bytes()) for x in ("old", "new"))
    assert old["options"]["weight_decay"] > new["options"]["weight_decay"] == 0
    assert new["options"]["word_dropout"] < 1
