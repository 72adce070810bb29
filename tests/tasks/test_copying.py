import numpy as np
import pytest
from tiny_tasks import tiny, whole_batch

import bilstm_theano as bt
from bilstm_theano.features.copying import source_ids, with_copies
from bilstm_theano.features.vocabulary import END, UNKNOWN
from bilstm_theano.model.inspection import answered_batch

PAIRS = [
    ("name Ann , friend Bo and Ann", "Ann knows the great Bo"),
    ("name Cy", "just Cy is here all alone"),
]


def test_copying_is_on_only_where_outputs_repeat_words_of_their_inputs():
    def copies(input_form, output_form, count):
        pairs = [(input_form.format(n), output_form.format(n)) for n in range(count)]
        return tiny("seq2seq", pairs)[0].options.copy

    assert copies("the name is n{}", "here comes n{}", 300)
    assert not copies("the name is n{}", "here comes n{}", 30)  # as few as an alphabet has
    assert not copies("the name is n{}", "voici donc m{}", 300)
    with pytest.raises(bt.UserError, match="--copy needs --task seq2seq"):
        tiny("tag", copy=True)
    with pytest.raises(bt.UserError, match="--input-symbols"):
        tiny("seq2seq", copy=True)


def test_a_batch_says_where_each_symbol_can_be_copied_from():
    batch = whole_batch(*tiny("seq2seq", PAIRS, copy=True))
    places = [(0, 0, 1), (0, 0, 6), (0, 4, 4), (1, 1, 1)]
    assert list(zip(*batch["target_places"].nonzero(), strict=True)) == places
    later = [(b, u + 1, t) for b, u, t in places]
    assert list(zip(*batch["previous_places"].nonzero(), strict=True)) == later
    assert np.argwhere(batch["targets"] == UNKNOWN).tolist() == [[0, 0], [0, 4], [1, 1]]
    assert UNKNOWN not in batch["previous"]


def test_the_chance_of_copying_is_shared_among_the_inputs_symbols():
    task, _ = tiny("seq2seq", PAIRS, copy=True)
    known, tokens = task.schema["outputs"], tiny("seq2seq", [("Di , Bo , Di", "x y")])[1].tokens
    size, (bo,) = len(known), known.encode(["Bo"])
    chances = np.full((1, size), 0.5 / (size - 1), np.float32)
    chances[0, UNKNOWN] = 0.5
    attention = np.array([[0.1, 0, 0.4, 0, 0.5]], np.float32)
    sources = source_ids(tokens, np.array([0]), known)
    mixed = np.exp(with_copies(np.log(chances), attention, sources))[0]
    np.testing.assert_allclose(mixed[size:], [0.3, 0, 0, 0, 0], atol=1e-6)
    assert mixed[bo] == pytest.approx(chances[0, bo] + 0.2)
    assert mixed[END] == pytest.approx(chances[0, END])


def test_decoding_copies_with_the_probability_that_training_gives():
    task, _ = tiny("seq2seq", PAIRS, copy=True)
    task.params["symbol.b"].get_value(borrow=True)[[UNKNOWN, END]] = 3, 1.5
    inputs = ["Di Ed Di", "Flo"]
    batch, records = answered_batch(task, inputs)
    assert {"Di", "Flo"} <= {symbol for record in records for symbol in record.output}
    losses = task.run("losses", batch)["losses"].sum(axis=0)
    np.testing.assert_allclose([-record.log_probability for record in records], losses, rtol=1e-4)


def test_a_trained_model_copies_words_that_it_has_never_seen():
    names = [f"n{n}x" for n in range(400)]
    rows = zip(names, names[7:], names[19:], strict=False)
    train = [(f"who {a} {b} , where {c}", f"in {c} we met {a} {b}") for a, b, c in rows]
    model = bt.train(task="seq2seq", train=train, hidden=16, layers=1, epochs=6, quiet=True)
    assert model.predict(["who Ada Byron , where Kew"])[0].text == "in Kew we met Ada Byron"
