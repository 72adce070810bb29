import numpy as np
import pytest
from reading import read_corpus
from tiny_tasks import predict, tiny, whole_batch

import bilstm_theano as bt
from bilstm_theano.features.vocabulary import END
from bilstm_theano.model.inspection import answered_batch


@pytest.fixture(scope="module")
def generator():
    return tiny("generate", [([0.0, 1.0], "ab"), ([3.0, 1.0], "ba"), ([1.0, 2.0], "b")], layers=2)


@pytest.fixture(scope="module")
def transducer():
    return tiny("seq2seq")[0]


def run(task, batch, name):
    graph = task.network.graph(training=False)
    outputs = bt.fuse(graph.outputs[name])
    function = bt.function(list(graph.inputs.values()), outputs, on_unused_input="ignore")
    return function(*(batch[key] for key in graph.inputs))


def test_decoding_steps_give_the_probability_that_training_does(transducer):
    transducer.params["symbol.b"].get_value(borrow=True)[END] = -4
    batch, records = answered_batch(transducer, ["cats", "a", "tact"])
    assert all(len(record.output) > 1 for record in records)
    losses = run(transducer, batch, "losses").sum(axis=0)
    np.testing.assert_allclose([-record.log_probability for record in records], losses, rtol=1e-4)
    attention = run(transducer, batch, "attention")  # (U, B, T)
    np.testing.assert_allclose((attention * batch["mask"]).sum(axis=2), 1, rtol=1e-5)


def test_the_n_best_are_different_and_start_with_the_answer(transducer):
    (one,), (many,) = (predict(transducer, ["cats"], beam=7, top=top) for top in (None, 7))
    assert many.top[0] == one and len({each.text for each in many.top}) == 7
    assert many.as_text().split("\t") == [each["text"] for each in many.as_dict()["top"]]
    assert "top" not in one.as_dict() and len(predict(transducer, ["a"], top=9)[0].top) == 9
    chances = [each.probability for each in many.top]
    assert sum(chances) < 1
    fewer = predict(transducer, ["cats"], beam=7, top=2)[0].top
    assert [each.probability for each in fewer] == chances[:2]
    for clash in ({"beam": 2}, {"temperature": 1.0}):
        with pytest.raises(bt.UserError, match="--top"):
            predict(transducer, ["a"], top=3, **clash)


def test_generating_gives_the_probability_that_training_does(generator):
    task, _ = generator
    records = predict(task, ["2 0.5"] * 8, temperature=1.0)
    written = [record for record in records if record.output]
    assert max(len(record.output) for record in written) > 1
    corpus = read_corpus([([2.0, 0.5], r.text) for r in written], "generate", like=task.style)
    losses = run(task, whole_batch(task, corpus), "losses").sum(axis=0)
    np.testing.assert_allclose([-record.log_probability for record in written], losses, rtol=1e-4)


def test_sampling_follows_its_seed_and_the_length_limit(generator):
    def sample(seed):
        return predict(generator[0], [[1, 1]] * 30, temperature=5.0, seed=seed, max_length=2)

    records = sample(1)
    assert records == sample(1) != sample(2)
    assert {(len(r.output), r.truncated) for r in records} == {(0, False), (1, False), (2, True)}


def test_a_model_that_knows_nothing_has_its_vocabulary_as_perplexity():
    task, corpus = tiny("generate")
    for name in ("symbol.W", "symbol.b"):
        task.params[name].get_value(borrow=True)[...] = 0
    assert task.score(corpus).values["perplexity"] == pytest.approx(
        len(task.schema["outputs"]), rel=1e-4
    )


def test_any_one_of_an_inputs_references_may_match(transducer):
    transducer.params["symbol.b"].get_value(borrow=True)[END] = -4
    answer = predict(transducer, ["cats"])[0].text
    pairs = [("cats", "Z Z"), ("a", "Z Z"), ("cats", answer)]
    corpus = read_corpus(pairs, "seq2seq", like=transducer.style)
    scores, records = transducer.score(corpus), transducer.predict_corpus(corpus)
    assert scores.values["sequence_error_rate"] == 0.5
    assert records[0].text == records[2].text == answer


def test_a_condition_on_another_scale_is_refused(generator):
    with pytest.raises(bt.UserError, match=r"holds 2550.*same scale"):
        predict(generator[0], ["2550 0"])
