import tracemalloc

import numpy as np
import pytest
from tiny_tasks import EXAMPLES, tiny

import bilstm_theano as bt
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.model.model import Model

FRAMES = np.random.default_rng(0).normal(3, 2, (4, 9, 2)).astype(np.float32)
TAGGED = [(rows, ["up" if x > 3 else "down" for x in rows[:, 0]]) for rows in FRAMES]
LABELLED = list(zip(FRAMES, "abca", strict=True))


def forward(name, examples=None, **options):
    return Model(tiny(name, examples, bidirectional=False, **options)[0], ReadOptions())


def test_frames_get_the_tags_of_the_whole_sequence():
    model = forward("tag", TAGGED, layers=2)
    model.task.chosen["tags.curves"][...] = 0.7, 0.2
    (whole,), stream = model.predict(FRAMES[:1]), model.stream()
    for _ in range(2):
        answers = list(map(stream.step, FRAMES[0]))
        assert [each.tag for each in answers] == whole.tags
        chances = [each.probability for each in answers]
        assert chances == pytest.approx(whole.tag_probabilities, abs=2e-4)
        stream.reset()


def test_the_bonus_for_spans_counts_in_a_streams_probabilities():
    model = forward("tag", [(rows, ["B-a", "O", "O"] * 3) for rows in FRAMES], crf=False)
    model.task.chosen["tags.bias"][...] = 1.5
    answer, (whole,) = model.stream().step(FRAMES[0, 0]), model.predict([FRAMES[0, :1]])
    assert answer.tag == whole.tags[0] == next(iter(answer.probabilities))
    assert answer.probability == pytest.approx(whole.tag_probabilities[0], abs=2e-4)


@pytest.mark.parametrize("pooling", ["max", "mean", "last", "attention"])
def test_a_label_is_that_of_everything_so_far(pooling):
    model = forward("classify", LABELLED, pooling=pooling, cell="gru")
    model.task.chosen["label.mix"][...], model.task.chosen["label.bias"][...] = 2, [0, 1, 0]
    wholes = model.predict([FRAMES[0, :n] for n in range(1, 10)])
    for answer, whole in zip([*map(model.stream().step, FRAMES[0])], wholes, strict=True):
        assert answer.label == whole.label
        assert answer.probabilities == pytest.approx(whole.probabilities, abs=1e-5)


@pytest.mark.parametrize("each_position", [False, True])
def test_numbers_stream_through_gaps_and_outliers(each_position):
    frames = FRAMES.copy()
    frames[0, [0, 3, 4], 1], frames[0, 6, 0] = np.nan, 1e6
    targets = FRAMES[:, :, :1] if each_position else FRAMES[:, 0, 0]
    model = forward("regress", list(zip(frames, targets, strict=True)))
    wholes = model.predict([frames[0, :n] for n in range(1, 10)])
    answers = [each.value for each in map(model.stream().step, frames[0])]
    assert answers == pytest.approx([each.values.flat[-1] for each in wholes], abs=1e-4)


def test_several_labels_stream():
    model = forward(
        "classify", [(rows, ["a", other]) for rows, other in zip(FRAMES, "bcbc", strict=True)]
    )
    *_, last = map(model.stream().step, FRAMES[1])
    (whole,) = model.predict(FRAMES[1:2])
    assert last.labels == whole.labels
    assert last.probabilities == pytest.approx(whole.probabilities, abs=1e-5)


def test_words_are_spelled_respelled_and_skipped_as_predict_does():
    model = forward("tag", crf=False, ngrams=False)
    model.task.chosen["tags.bias"][...] = 0.3
    words = ["Fly", "to", "😀", "Ｔaipei", "on", "Llanfairpwllgwyngyllgogery", "7"]
    answers, (whole,) = list(map(model.stream().step, words)), model.predict([words])
    assert [each.tag for each in answers] == whole.tags
    assert answers[-1].intent.label == whole.label
    assert answers[-1].intent.probability == pytest.approx(whole.probability, abs=1e-5)


def test_streams_of_one_model_are_apart_and_a_refused_item_changes_nothing():
    model = forward("tag", TAGGED, layers=2)
    first, second = model.stream(), model.stream()
    expected = [first.step(frame).probability for frame in FRAMES[0]]
    for frame, chance in zip(FRAMES[0], expected, strict=True):
        first.step(-frame)
        for wrong in ([1, 2, 3], np.array([1, np.inf]), "one", FRAMES[0], 1.0, None):
            with pytest.raises(bt.UserError):
                second.step(wrong)
        assert second.step(frame.tolist()).probability == pytest.approx(chance, abs=1e-6)


def test_memory_stays_constant():
    stream = forward("classify", LABELLED, pooling="mean", cell="gru").stream()
    tracemalloc.start()
    kept = []
    for _ in range(2):
        for number in range(2000):
            stream.step(FRAMES[0, number % 9])
        kept.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert kept[1] - kept[0] < 2000


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("tag", "--no-bidirectional --no-crf --no-ngrams"),
        ("classify", "--no-bidirectional --no-ngrams"),
        ("generate", "whole input"),
        ("seq2seq", "whole input"),
    ],
)
def test_a_model_that_cannot_stream_says_why(name, message):
    with pytest.raises(bt.UserError, match=message):
        Model(tiny(name, EXAMPLES[name])[0], ReadOptions()).stream()
