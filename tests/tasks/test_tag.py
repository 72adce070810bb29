from dataclasses import asdict
from itertools import pairwise

import numpy as np
import pytest
from reading import read_corpus
from tiny_tasks import predict, tiny, whole_batch

import bilstm_theano as bt
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.vocabulary import UNKNOWN
from bilstm_theano.model.inspection import answered_batch
from bilstm_theano.model.model import Model
from bilstm_theano.tasks.creating import create
from bilstm_theano.tasks.tag import Tag

PLAIN = {"crf": False, "chars": False, "intent": False}
CHINESE = [(["我", "喜欢", "北京"], ["r", "v", "ns"]), (["北京", "欢迎", "你"], ["ns", "v", "r"])]


def favour(task, **scores):
    bias = np.zeros(len(task.schema["tags"]), np.float32)
    bias[task.schema["tags"].encode(tag.replace("_", "-") for tag in scores)] = [*scores.values()]
    task.params["tag.b"].set_value(bias)


@pytest.fixture(scope="module")
def tagger():
    task, _ = tiny("tag")
    favour(task, I_to=40, B_to=20)
    return task


@pytest.fixture(scope="module")
def segmenter(tmp_path_factory):
    path = tmp_path_factory.mktemp("words") / "train.txt"
    path.write_text("我 喜欢 北京\n北京 欢迎 你\n天安门 在 北京\n", encoding="utf-8")
    task, _ = tiny("tag", path)
    favour(task, B=30, E=30)
    return task


def test_a_span_never_opens_with_an_inside_tag(tagger):
    assert predict(tagger, ["fly to York"])[0].tags == ["B-to", "I-to", "I-to"]


def test_spans_have_offsets_in_the_raw_text(tagger):
    (record,) = predict(tagger, ["  New  York - York "])
    assert record.tokens == ["New", "York", "-", "York"]
    span = {"type": "to", "text": "New  York - York", "start": 2, "end": 18}
    rest = {"token_start": 0, "token_end": 4, "probability": 1.0}
    assert asdict(record)["spans"] == [span | rest]
    assert record.label in ("flight", "city", "fare") and 1 / 3 <= record.probability <= 1
    assert predict(tagger, ["York, York"], pretokenized=True)[0].tokens == ["York,", "York"]


def test_decomposed_accents_keep_their_spelling_and_offsets(tagger, segmenter):
    text = "to Zu\u0308rich"
    decomposed, composed = predict(tagger, [text, "to Zürich"])
    assert decomposed.tokens == text.split() and decomposed.spans[0].end == len(text)
    assert decomposed.probability == pytest.approx(composed.probability)
    assert predict(segmenter, ["\uf963京"])[0].words == ["\uf963京"]


def test_every_one_of_5000_tokens_gets_a_tag(tagger):
    long, short = predict(tagger, ["to " * 4999 + "x" * 10_000, "to"])
    assert (long.tags, short.tags) == (["B-to"] + ["I-to"] * 4999, ["B-to"])


def test_unseen_tags_are_errors_and_reported_once(tagger, capsys):
    test = read_corpus([(["York"], ["B-to"], "city"), (["York"], ["B-new"], "other")], "tag")
    for _ in range(2):
        assert tagger.score(test).values["recall"] == 0.5
    notes = capsys.readouterr().err
    assert notes.count("B-new") == notes.count("other") == 1


def test_without_crf_and_characters_nothing_extra_is_left():
    task, corpus = tiny("tag", **PLAIN)
    assert {name.split(".")[0] for name in task.params} == {"words", "encoder1", "tag"}
    assert whole_batch(task, corpus).keys() == {"words", "mask", "tags"}
    favour(task, I_to=40)
    assert predict(task, ["to York"])[0].as_text() == "to/I-to York/I-to"


def test_each_distinct_word_is_spelled_once_and_keeps_its_case(tagger):
    batch, _ = answered_batch(tagger, ["May may May 2 7", "May " + "fly" * 20])
    assert batch["characters"].shape == (5, 20)
    assert [len(set(batch[key][0])) for key in ("words", "spellings")] == [2, 4]
    assert UNKNOWN not in batch["words"][0]


def test_word_dropout_hides_rare_words_in_training_only():
    rows = [([f"rare{chr(0x4E00 + n)}word", "the"], ["A", "Z"]) for n in range(400)]
    task, corpus = tiny("tag", rows, word_dropout=1.0)
    hidden = whole_batch(task, corpus, np.random.default_rng(0))["words"] == UNKNOWN
    np.testing.assert_allclose(hidden.mean(axis=0), [1 / 2, 1 / 401], atol=0.06)
    assert UNKNOWN not in whole_batch(task, corpus)["words"]
    assert tiny("tag", dropout=0.0)[0].options.word_dropout == 0


def test_pretrained_vectors_set_the_size_and_the_rows(tmp_path, capsys):
    path = tmp_path / "glove.txt"
    path.write_text("taipei 1 2 3\nto 4 5 6\nelsewhere 7 8 9\n", encoding="utf-8")
    corpus = tiny("tag")[1]
    task = create(Tag, ModelOptions(hidden=2, vectors=str(path)), corpus, 0)
    ids = answered_batch(task, ["to Taipei Elsewhere"])[0]["words"][0]
    rows = task.params["words.embeddings"].get_value()[ids].tolist()
    assert rows == [[4, 5, 6], [1, 2, 3], [7, 8, 9]]  # training lacks the last word
    assert "2 of 9 words" in capsys.readouterr().err
    with pytest.raises(bt.UserError, match="size 3"):
        tiny("tag", vectors=str(path), embedding=4)


def test_segmentation_reads_bigrams_and_yields_whole_words(segmenter):
    batch, _ = answered_batch(segmenter, ["在北京", "北"])
    assert batch["bigrams"][0, 1] > UNKNOWN and batch["bigrams"][1, 0] == UNKNOWN
    even, odd = predict(segmenter, ["喜欢北京", "我 在北京了"])
    assert even.as_text() == "喜欢 北京"
    assert odd.words[0] == "我" and "".join(odd.words) == "我在北京了"
    for before, after in pairwise(["S", *odd.tags, "S"]):
        assert (before in "BM") == (after in "ME")


def test_a_model_of_chinese_words_asks_for_a_segmenter_and_uses_it(segmenter, tagger, capsys):
    task, _ = tiny("tag", CHINESE, **PLAIN)
    for given in (Model(segmenter, ReadOptions()), lambda text: [text[:2], text[2:]]):
        assert predict(task, ["喜欢北京"], segmenter=given)[0].tokens == ["喜欢", "北京"]
    predict(task, ["我 喜欢 天安门", "北京"])
    assert not capsys.readouterr().err
    predict(task, ["我喜欢北京"])
    predict(task, ["我喜欢北京"])
    assert capsys.readouterr().err.count("--segmenter") == 1
    with pytest.raises(bt.UserError, match="trained on segmented text"):
        predict(task, ["北京"], segmenter=Model(tagger, ReadOptions()))


def test_feature_vectors_stand_in_for_text():
    x = 1000 + np.random.default_rng(0).normal(size=(3, 4, 2))
    task, corpus = tiny("tag", {"x": x, "lengths": [4, 1, 2], "y": x[:, :, 0] > 1000})
    features = whole_batch(task, corpus)["features"][:, :, :2]  # their changes follow
    assert abs(features.sum(axis=(0, 1))).max() < 0.01
    padded = predict(task, x, lengths=[4, 0, 2])
    assert [len(record.tags) for record in padded] == [4, 0, 2]
    assert predict(task, [x[2, :2]]) == padded[2:]
    for wrong, message in [([np.ones((2, 3))], "2 numbers, not 3"), (["words"], "not text")]:
        with pytest.raises(bt.UserError, match=message):
            predict(task, wrong)
    with pytest.raises(bt.UserError, match="reads vectors of 2 numbers, but was given text"):
        task.score(tiny("tag")[1])


def test_a_further_column_is_read_beside_the_word(tmp_path):
    path = tmp_path / "train.txt"
    path.write_text("to P O\nx N B-to\n\nto P O\nx V O\n\n" * 30, encoding="utf-8")
    options = {"hidden": 4, "embedding": 4, "chars": False, "epochs": 12, "lr": 0.05, "quiet": True}
    bt.train(train=path, dev=path, feature_columns="2", out=tmp_path / "run", **options)
    model = bt.load(tmp_path / "run")
    noun, verb = model.predict(["to|P x|N", [("to", "P"), ("x", "V")]])
    assert (noun.tokens, noun.tags, verb.tags) == (["to", "x"], ["O", "B-to"], ["O", "O"])
    assert model.evaluate(path).values["f1"] == 1
    with pytest.raises(bt.UserError, match=r"write each token as word\|column, not 'to'"):
        model.predict(["to x"])
