import json
import random

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import bilstm_theano as bt
from bilstm_theano.metrics.labels import score_label_sets

WORDS = {"soup": "food", "waiter": "service", "bill": "price"}
SMALL = {"task": "classify", "hidden": 8, "embedding": 8, "epochs": 6, "lr": 0.02, "quiet": True}


def reviews(n, seed, fewest=0):
    rng, rows = random.Random(seed), []
    for _ in range(n):
        told = rng.sample(list(WORDS), rng.randint(fewest, 3))
        words = told + rng.choices(["we", "saw", "the", "then"], k=3)
        rows.append((" ".join(rng.sample(words, len(words))), [WORDS[word] for word in told]))
    return rows


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out, test = tmp_path_factory.mktemp("run"), [("the soup", ["food", "wine"]), *reviews(9, 2)]
    bt.train(train=reviews(200, 0), dev=reviews(60, 1), test=test, out=out, **SMALL)
    return out


def test_a_text_gets_all_its_labels_or_none(folder):
    both, none, blank = bt.load(folder).predict(["we saw the bill then soup", "we saw the", " "])
    assert set(both.labels) == {"price", "food"} and none.labels == blank.labels == []
    assert both.labels == list(both.probabilities)[:2] == both.as_text().split(",")
    first, second, third = both.probabilities.values()
    assert both.probability == pytest.approx(first * second * (1 - third))


def test_the_reports_show_whole_sets(folder):
    lines = (folder / "test_predictions.jsonl").read_text(encoding="utf-8").splitlines()
    unseen, *others = map(json.loads, lines)
    assert unseen["gold"] == {"labels": ["food", "wine"]} and not unseen["correct"]
    assert all(line["correct"] for line in others)
    assert json.loads((folder / "scores.json").read_bytes())["test"]["calibration_error"] < 0.1
    assert "food,wine" in (folder / "test_errors.txt").read_text(encoding="utf-8")


def test_where_every_text_has_a_label_so_has_every_answer():
    model = bt.train(train=reviews(200, 0, fewest=1), ngrams=False, **SMALL)
    model.task.chosen["label.thresholds"][:] = 2
    (record,) = model.predict(["we saw the waiter"])
    assert record.labels == ["service"]


def test_scores_are_those_of_scikit_learn():
    gold, predicted = ([labels for _, labels in reviews(50, seed)] for seed in (0, 1))
    pair = np.split(MultiLabelBinarizer().fit_transform(gold + predicted), 2)
    expected = {f"{kind}_f1": f1_score(*pair, average=kind) for kind in ("macro", "micro")}
    scores = score_label_sets(gold, predicted)
    assert scores.values == pytest.approx(expected | {"exact_match": accuracy_score(*pair)})
    assert len(set(scores.resampled(5, seed=0)["macro_f1"])) > 1
