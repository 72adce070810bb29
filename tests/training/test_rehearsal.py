"""Fine-tuning on a new label alone."""

import json
import random
import shutil
from unittest.mock import patch

import pytest
from tiny_runs import assert_same_run

import bilstm_theano as bt
from bilstm_theano.errors import UserError
from bilstm_theano.training import rehearsal, reports

TOPICS = {"food": "soup rice pie", "trips": "bus ship taxi", "pets": "cat dog", "tools": "saw axe"}
OLD = ["food", "trips"]


def texts(labels, n=40, seed=0):
    rng = random.Random(seed)
    return [
        (" ".join([*rng.sample(["we", "want", "a", "new"], 3), rng.choice(TOPICS[x].split())]), x)
        for x in labels * n
    ]


def written(path, rows):
    path.write_text("".join(f"__label__{label} {text}\n" for text, label in rows))
    return path


def train(**options):
    with patch.object(reports, "draw_curves"), patch.object(rehearsal, "_FEWEST_OLD", 200):
        return bt.train(**{"epochs": 5, "lr": 0.03, "quiet": True} | options)


def accuracy(model, labels):
    return model.evaluate(texts(labels, seed=9)).values["accuracy"]


@pytest.fixture
def base(tmp_path):
    data = written(tmp_path / "old.txt", texts(OLD))
    train(task="classify", train=data, hidden=4, embedding=4, out=tmp_path / "base")
    return tmp_path / "base"


def old_labels(folder):
    return json.loads((folder / "scores.json").read_bytes())["old_labels"]


def test_old_labels_are_kept_through_two_generations_and_reported(base, tmp_path):
    pets, second, third = (
        written(tmp_path / "new.txt", texts(["pets"])),
        tmp_path / "2",
        tmp_path / "3",
    )
    assert accuracy(train(init_from=base, train=pets, rehearse=False), OLD) < 0.7
    train(init_from=base, train=pets, out=second)
    shutil.rmtree(base)
    assert accuracy(train(init_from=second, train=texts(["tools"]), out=third), list(TOPICS)) == 1
    assert old_labels(third)["after"]["accuracy"] == 1 and not old_labels(third)["made_up"]


def test_changed_earlier_data_is_not_used_and_texts_are_made_up(base, tmp_path):
    written(tmp_path / "old.txt", [(text, "other") for text, _ in texts(OLD)] + texts(OLD, 1))
    model = train(init_from=base, train=texts(["pets"]), out=tmp_path / "new")
    assert old_labels(tmp_path / "new")["made_up"] and "other" not in model.task.schema["labels"]
    assert accuracy(model, [*OLD, "pets"]) > 0.9


def test_data_that_has_every_label_is_trained_on_alone(base, tmp_path):
    train(init_from=base, train=texts([*OLD, "pets"]), epochs=1, out=tmp_path / "new")
    assert json.loads((tmp_path / "new" / "run.json").read_bytes())["rehearsed"] is None


def test_a_rehearsing_run_resumes_bit_for_bit_or_not_at_all(base, tmp_path):
    options = {"init_from": base, "train": texts(["pets"])}
    train(**options, out=tmp_path / "whole", epochs=2)
    train(**options, out=tmp_path / "resumed", epochs=1)
    train(**options, out=tmp_path / "resumed", epochs=2, resume=True)
    assert_same_run(tmp_path / "whole", tmp_path / "resumed")
    (tmp_path / "old.txt").unlink()
    with pytest.raises(UserError, match="has changed or moved"):
        train(**options, out=tmp_path / "resumed", epochs=3, resume=True)
