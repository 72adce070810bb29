from collections import Counter

import numpy as np
import pytest
from tiny_tasks import tiny

import bilstm_theano as bt
from bilstm_theano.features.swapping import EntitySwapper

ROWS = [
    ("New York to Rome", "B-from I-from O B-to", "flight"),
    ("hello", "O", "greeting"),
    ("Oslo San Luis Obispo", "B-from B-to I-to I-to", "flight"),
    ("call Ann", "O B-to", "phone"),
]


def test_entities_give_way_only_to_those_of_their_type_and_intent():
    task, corpus = tiny("tag", ROWS)
    swap, seen = EntitySwapper(corpus, task.schema, 1.0), Counter()
    for seed in range(30):
        new = swap(np.random.default_rng(seed))
        assert [new.tokens[1], new.tokens[3]] == [["hello"], ["call", "Ann"]]
        seen[" ".join(map("{}/{}".format, new.tokens[0], new.tags[0]))] += 1
    assert set(seen) == {
        f"{origin} to/O {destination}"
        for origin in ["New/B-from York/I-from", "Oslo/B-from"]
        for destination in ["Rome/B-to", "San/B-to Luis/I-to Obispo/I-to"]
    }


def test_swapping_is_refused_where_there_are_no_entities():
    rows = [("a cat", "DET NOUN"), ("the dog", "DET NOUN")]
    with pytest.raises(bt.UserError, match="--swap needs"):
        bt.train(train=rows, dev=rows, swap=0.5, quiet=True)
