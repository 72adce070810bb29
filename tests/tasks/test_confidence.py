import pickle
from itertools import pairwise, product

import numpy as np
import pytest
from reading import read_corpus
from scipy.special import expit, logit, softmax
from tiny_tasks import predict, tiny

from bilstm_theano.features.span_ends import SpanEnds
from bilstm_theano.heads import calibrating, tags
from bilstm_theano.heads.tagger.posterior import Lattice, Moves
from bilstm_theano.metrics.spans import allowed_transitions, continuations, spans

TAG_SETS = {"BIO": "O B-a I-a B-b I-b", "BIOES": "O B-a I-a E-a S-a", "BMES": "B M E S"}
LENGTHS = np.array([5, 1, 3, 4, 0])


@pytest.fixture(scope="module")
def tagger():
    task, _ = tiny("tag")
    task.params["tag.b"].get_value(borrow=True)[task.schema["tags"].encode(["B-to"])] += 1
    return task


@pytest.mark.parametrize("scheme", TAG_SETS)
@pytest.mark.parametrize("seed", range(3))
def test_probabilities_are_those_of_every_path_enumerated(scheme, seed):
    names, rng = np.array(TAG_SETS[scheme].split()), np.random.default_rng(seed)
    start, follows, end = (np.where(x, 0, -1e6) for x in allowed_transitions(names, scheme))
    moves = Moves(*(rule + rng.normal(size=rule.shape) for rule in (follows, start, end)))
    emissions = 2 * rng.normal(size=(5, len(LENGTHS), len(names)))
    best, worlds = np.zeros(emissions.shape[:2], int), []
    for row, size in enumerate(LENGTHS[:-1]):
        paths = np.array(list(product(range(len(names)), repeat=size)))
        scores = emissions[np.arange(size), row, paths].sum(axis=1)
        scores += moves.transitions[paths[:, :-1], paths[:, 1:]].sum(axis=1)
        odds = softmax(scores + moves.start[paths[:, 0]] + moves.end[paths[:, -1]])
        best[:size, row] = paths[odds.argmax()]
        worlds.append((paths[odds > 0], odds[odds > 0]))

    chances = Lattice(emissions, LENGTHS, best, moves, continuations(names, scheme)).chances()
    for row, (paths, odds) in enumerate(worlds):
        own = best[: LENGTHS[row], row]
        np.testing.assert_allclose(chances.tags[: len(own), row], odds @ (paths == own))
        assert chances.whole[row] == pytest.approx(odds.max())
        for span in spans(names[own], scheme):
            has_it = [span in spans(path, scheme) for path in names[paths].tolist()]
            np.testing.assert_allclose(chances.spans[span.start : span.end, row], odds @ has_it)


def test_a_long_sentence_with_huge_scores_stays_finite():
    emissions = 1e4 * np.random.default_rng(0).normal(size=(3000, 1, 3))
    moves, joins = Moves(np.zeros((3, 3)), np.zeros(3), np.zeros(3)), np.zeros((3, 3), bool)
    chances = Lattice(emissions, np.array([3000]), emissions.argmax(axis=2), moves, joins).chances()
    assert all(np.isfinite(each).all() for each in chances) and chances.spans.mean() > 0.99


def test_a_record_has_the_same_probabilities_however_it_was_answered(tagger, monkeypatch):
    (alone,), batched = (
        predict(tagger, ["fly to York"]),
        predict(tagger, ["fly to York", "to " * 9]),
    )
    assert pickle.loads(pickle.dumps(alone.spans))[0].probability == alone.spans[0].probability
    copied = pickle.loads(pickle.dumps(batched[0]))
    monkeypatch.setattr(tags, "_MOST_SCORES_KEPT", 0)
    for other in (batched[0], copied, predict(tagger, ["fly to York"])[0]):
        assert other.tag_probabilities == pytest.approx(alone.tag_probabilities, abs=2e-4)
        assert other.sureness() == pytest.approx(alone.sureness(), abs=1e-4)
    assert all(0 < span.probability < 1 for span in alone.spans) and alone.spans


def test_probabilities_are_computed_only_when_read(tagger, monkeypatch):
    monkeypatch.setattr(Lattice, "chances", lambda _: 1 / 0)
    (record,) = predict(tagger, ["fly to York"])
    assert record.as_text() and record.spans[0].text
    with pytest.raises(ZeroDivisionError):
        float(record.spans[0].probability)


def test_sentences_keep_their_probabilities_in_a_longer_text(tagger):
    first, second, both = predict(tagger, ["fly to York", "Taipei", "fly to York 🙂\nTaipei"])
    expected = [*first.tag_probabilities, 1, *second.tag_probabilities]
    assert both.tag_probabilities == pytest.approx(expected, abs=2e-4)
    expected = [span.probability for span in first.spans + second.spans]
    assert [span.probability for span in both.spans] == pytest.approx(expected, abs=2e-4)


def test_plain_tags_have_the_probabilities_of_the_softmax():
    task, corpus = tiny("tag", [(["a", "b"], ["DET", "NOUN"])], chars=False)
    task.params["tag.W"].get_value(borrow=True)[...] = 0
    task.params["tag.b"].set_value(np.log([0.8, 0.2], dtype="float32"))
    (record,) = predict(task, ["a b"])
    assert (record.tag_probabilities, record.sureness()) == ([0.8, 0.8], pytest.approx(0.64))
    assert task.evaluate(corpus).values["calibration_error"] == pytest.approx(0.3)


def test_fitting_finds_the_curve_that_made_the_data():
    rng = np.random.default_rng(0)
    chances, clue = expit(4 * rng.normal(size=20_000)), rng.integers(9, size=20_000)
    truth = expit(0.5 * logit(chances) - 1 + 0.2 * clue)
    curve = calibrating.fit(rng.random(len(truth)) < truth, chances, clue)
    np.testing.assert_allclose(calibrating.calibrated(curve, chances, clue), truth, atol=0.02)
    assert calibrating.fit(np.zeros(0), np.zeros(0)) == pytest.approx([1, 0])


@pytest.mark.parametrize("crf", [True, False])
def test_dev_undoes_a_taggers_shyness_and_calibrates_it(crf):
    rows = [(["to", city], ["O", "B-to"]) for city in ("York", "Oslo")]
    task, _ = tiny("tag", rows, chars=False, crf=crf)
    task.params["tag.W"].get_value(borrow=True)[...] = 0
    task.params["tag.b"].set_value(
        np.float32([2 * (tag == "O") for tag in task.schema["tags"].symbols])
    )
    dev = read_corpus([(["York"], ["B-to"])] * 60 + [(["York"], ["O"])] * 20, "tag")
    assert task.score(dev).values["recall"] == 0
    task.choose(dev, is_final=True)
    (span,) = predict(task, ["York"])[0].spans
    assert span.probability == pytest.approx(0.75, abs=0.03)
    assert task.evaluate(dev).values["calibration_error"] < 0.03


def test_dev_calibrates_a_decoder():
    task, _ = tiny("seq2seq")
    inputs = ["".join(letters) for letters in product("cats", repeat=3)]
    answers = [record.text or "K" for record in predict(task, inputs)]
    pairs = [(x, y if n % 2 else "Z") for n, (x, y) in enumerate(zip(inputs, answers, strict=True))]
    dev = read_corpus(pairs, "seq2seq", like=task.style)
    before = task.evaluate(dev).values["calibration_error"]
    task.choose(dev, is_final=True)
    assert task.evaluate(dev).values["calibration_error"] < 0.07 < 0.15 < before
    shares = [each.probability for each in predict(task, ["cats"], top=5)[0].top]
    assert sum(shares) <= 1 + 1e-9 and all(shares[0] >= b > 0 for _, b in pairwise(shares))


def test_a_tag_with_two_ids_has_the_chance_of_both():
    ends, rng = SpanEnds(["O", "B-x", "I-x"], marks_ends=True), np.random.default_rng(0)
    assert ends.ids(np.array([1, 2, 2, 1, 0, 1, 2]), np.array([0, 6, 7])).tolist() == [
        1,
        3,
        4,
        2,
        0,
        2,
        4,
    ]
    emissions, moves = (
        rng.normal(size=(3, 1, 5)),
        Moves(*(rng.normal(size=s) for s in [(5, 5), 5, 5])),
    )
    joins, tags = continuations(ends.names, "BIOES"), np.array([[1], [4], [0]])
    chances = Lattice(emissions, np.array([3]), tags, moves, joins, ends.twins).chances()
    paths = np.array(list(np.ndindex(5, 5, 5)))
    scores = (
        emissions[range(3), 0, paths].sum(axis=1)
        + moves.start[paths[:, 0]]
        + moves.end[paths[:, 2]]
    )
    odds = np.exp(scores + moves.transitions[paths[:, :2], paths[:, 1:]].sum(axis=1))
    expected = odds @ (ends.written[paths] == ends.written[tags.T]) / odds.sum()
    np.testing.assert_allclose(chances.tags[:, 0], expected, rtol=1e-6)
