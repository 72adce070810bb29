import numpy as np
import pytest
from scipy.special import softmax
from tiny_tasks import predict, tiny, whole_batch

import bilstm_theano as bt
from bilstm_theano.data.corpus import Sequences
from bilstm_theano.features.ngrams import NgramBags
from bilstm_theano.model.inspection import answered_batch


def bags(*rows, are_characters=False):
    even = np.ones(2**20, "float32")
    batch = {}
    NgramBags(Sequences.of(rows), even, are_characters)(batch, np.arange(len(rows)), None)
    np.testing.assert_allclose((batch["ngram_weights"] ** 2).sum(1), [bool(r) for r in rows], 1e-5)
    return [set(ids[real > 0].tolist()) for ids, real in zip(*batch.values(), strict=True)]


def spelled_out(words):
    pieces = {f" {w} "[i : i + n] for w in words for n in (3, 4, 5) for i in range(len(w) + 3 - n)}
    return pieces | {tuple(words[i : i + n]) for n in (1, 2) for i in range(len(words) + 1 - n)}


def test_bags_share_just_the_ngrams_that_their_texts_share():
    rows = [["not", "good", "not"], [], ["a"], ["good", "not", "goodness"]]
    hashed, plain = bags(*rows), list(map(spelled_out, rows))
    assert [len(a & b) for a in hashed for b in hashed] == [
        len(a & b) for a in plain for b in plain
    ]


def test_an_ngram_counts_by_how_unevenly_it_falls_among_the_labels():
    texts, labels = Sequences.of(["好的", "好的", "差的", "差的"]), Sequences.of("aabb")
    relevance = NgramBags(texts, np.ones(2**20, "float32"), True).relevance_to(labels)
    (telling,), (common,), (unseen,) = bags("好", "的", "新", are_characters=True)
    expected = [np.log(3) + 0.1, 0.1, 0]
    assert relevance[[telling, common, unseen]] == pytest.approx(expected, abs=1e-3)  # float16


def test_hashes_are_those_that_saved_models_were_trained_with():
    assert bags(["It"]) == [{66910, 656067, 895954, 1040082}]
    assert bags(["很", "好"], are_characters=True) == [{191962, 204482, 366927}]


def test_last_pooling_takes_the_backward_half_from_the_first_word():
    task, corpus = tiny("classify", pooling="last", ngrams=False)
    graph, batch = task.network.graph(training=False), whole_batch(task, corpus)
    inputs = [graph.inputs["words"], graph.inputs["mask"]]
    logits = bt.function(inputs, graph.outputs["label_logits"])(batch["words"], batch["mask"])

    table, W, b = (task.params[k].get_value() for k in ("words.embeddings", "label.W", "label.b"))
    h = bt.function([], task.network.layers[0](table[batch["words"][2, :4]]))()
    np.testing.assert_allclose(logits[2], np.r_[h[-1, :5], h[0, 5:]] @ W + b, atol=1e-5)


def test_unsegmented_chinese_needs_no_option():
    task, _ = tiny("classify", [("房间很干净", "好"), ("服务太差了", "差")])
    assert "净" in task.schema["words"]
    (record,) = predict(task, ["房间太差"])
    assert sum(record.probabilities.values()) == pytest.approx(1)
    assert record.probability == record.probabilities[record.label] >= 0.5


def test_feature_vectors_are_classified_without_their_padding():
    x = np.random.default_rng(0).normal(size=(3, 4, 2))
    task, _ = tiny("classify", {"x": x, "lengths": [4, 1, 2], "y": ["up", "down", "up"]})
    padded, whole = predict(task, x[[2, 2]], lengths=[2, 4])
    assert predict(task, [x[2, :2]])[0].probabilities == pytest.approx(padded.probabilities)
    assert whole.probabilities != pytest.approx(padded.probabilities)


def test_defaults_follow_the_texts_length_and_capitals():
    def chosen(text):
        options = tiny("classify", [(text, "yes"), (f"not {text}", "no")])[0].options
        return options.pooling, options.chars

    assert chosen("Who wrote the play Hamlet ?") == ("attention", True)
    assert chosen("a very long and dull film " * 4) == ("max", False)


def test_the_top_k_are_printed_with_their_probabilities():
    task, _ = tiny("classify", [("a b", "x"), ("b c", "y"), ("c d", "z")])
    (every,), (top,) = predict(task, ["a c"]), predict(task, ["a c"], top=2)
    assert list(top.probabilities.items()) == list(every.probabilities.items())[:2]
    assert top.as_text().split("\t")[::2] == list(top.probabilities)


def test_the_pieces_of_a_word_count_less_than_the_word():
    texts, labels = Sequences.of([["it"], ["no"]]), Sequences.of("ab")
    relevance = NgramBags(texts, np.ones(2**20, "float32"), False).relevance_to(labels)
    *pieces, word = np.sort(relevance[list(bags(["it"])[0])])
    assert pieces == pytest.approx([0.4 * word] * 3)


def test_of_many_labels_the_likeliest_hundred_come_in_order():
    task, _ = tiny("classify", [(f"text {n % 7}", f"label{n % 300}") for n in range(900)])
    (record,) = predict(task, ["text 3"])
    batch, _ = answered_batch(task, ["text 3"])
    chances = softmax(task.run("predict", batch)["network_logits"][0])
    assert list(record.probabilities.values()) == pytest.approx(np.sort(chances)[::-1][:100])
    assert record.label == task.schema["labels"].symbols[chances.argmax()]
