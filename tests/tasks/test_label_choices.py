import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

import bilstm_theano as bt
from bilstm_theano.heads.label_choices import best_thresholds, likeliest_mix, sigmoid, softmax

SMALL = {"task": "classify", "hidden": 4, "embedding": 4, "epochs": 3, "quiet": True}


def test_the_mix_finds_the_true_scale_and_ignores_noise():
    rng = np.random.default_rng(0)
    true, noise = 2 * rng.normal(size=(2, 3000, 4))
    gold = (true + rng.gumbel(size=true.shape)).argmax(axis=1)
    scores = np.stack([5 * true, noise])
    mix = likeliest_mix(scores, gold, np.array([0.5, 0.5]))

    def surprise(weights):
        return -log_softmax(np.tensordot(weights, scores, 1), 1)[np.arange(3000), gold].sum()

    assert mix == pytest.approx(minimize(surprise, [0.5, 0.5], bounds=[(0.02, 9)] * 2).x, abs=0.005)
    assert mix[0] == pytest.approx(0.2, abs=0.02)


def test_a_tiny_dev_set_gives_neither_certainty_nor_a_reversed_ranking():
    scores, start = np.array([[[1.0, -1.0]] * 4]), np.ones(1)
    assert softmax(likeliest_mix(scores, np.zeros(4, int), start) * scores[0]).max() < 0.95
    assert likeliest_mix(9 * scores, np.ones(4, int), start) > 0
    assert likeliest_mix(scores[:, :0], np.ones(0, int), start) == 1


def test_a_threshold_is_half_the_best_f1_where_probabilities_are_true():
    rng = np.random.default_rng(0)
    logits = rng.normal([-4, 0], [1.5, 4], size=(20_000, 2))
    meant = rng.random(logits.shape) < sigmoid(logits)
    thresholds = best_thresholds(logits, meant)
    given = sigmoid(logits) >= thresholds
    f1 = 2 * (given & meant).sum(0) / (given.sum(0) + meant.sum(0))
    assert thresholds == pytest.approx(f1 / 2, abs=0.06)


def alarms(n, seed):
    """One in twenty is rare, and even the telling word makes that less likely than not."""
    rng = np.random.default_rng(seed)
    tells = rng.random(n) < 0.15
    is_rare = tells & (rng.random(n) < 0.33)
    texts = np.where(tells, "the pump is smoking", "the pump is running")
    return list(zip(texts.tolist(), np.where(is_rare, "fault", "fine").tolist(), strict=True))


def test_a_rare_class_is_predicted_with_an_honest_probability(tmp_path, capsys):
    bt.train(train=alarms(800, 0), dev=alarms(800, 1), out=tmp_path, **SMALL | {"quiet": False})
    assert "macro F1" in capsys.readouterr().err
    model = bt.load(tmp_path)
    smoking, running = model.predict(["the pump is smoking", "the pump is running"])
    assert (smoking.label, running.label) == ("fault", "fine")
    assert smoking.probability == smoking.probabilities["fault"] == pytest.approx(0.33, abs=0.1)
    scores = model.evaluate(alarms(800, 2))
    assert scores.main == scores.values["macro_f1"]
