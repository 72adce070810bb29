import pickle
from functools import partial

import numpy as np
import pytest

from bilstm_theano.metrics.labels import score_labels
from bilstm_theano.metrics.perplexity import score_perplexity
from bilstm_theano.metrics.sequences import score_outputs
from bilstm_theano.metrics.tags import score_tags, with_intents

GOLD = [["B-a", "I-a", "O"], ["B-b"], ["O", "B-a"], ["O"]]
GIVEN = [["B-a", "I-a", "O"], ["B-a"], ["B-b", "B-a"], ["O"]]


def joint(gold, given, gold_intents, given_intents):
    return with_intents(score_tags(gold, given, "BIO"), gold_intents, given_intents, 0.2)


METRICS = {
    "spans": (partial(score_tags, scheme="BIO"), GOLD, GIVEN),
    "plain tags": (partial(score_tags, scheme="plain"), GOLD, GIVEN),
    "intents": (joint, GOLD, GIVEN, "xyxy", "xyyy"),
    "labels": (score_labels, "abca", "abdb"),
    "outputs": (
        score_outputs,
        [["abcde", "xy"], ["abcd"], ["ab"], ["q"]],
        ["abcdf", "abcd", "", "q"],
    ),
    "perplexity": (score_perplexity, [1.0, 7.5, 0.2, 3.0], [2, 5, 1, 3]),
}


@pytest.mark.parametrize("name", METRICS)
def test_a_resample_has_the_score_of_the_examples_drawn(name):
    score, *columns = METRICS[name]
    resampled = pickle.loads(pickle.dumps(score(*columns))).resampled(10, seed=3)
    rng = np.random.default_rng(3)
    for index in range(10):
        drawn = rng.integers(4, size=4)
        expected = score(*([column[row] for row in drawn] for column in columns)).values
        assert {key: values[index] for key, values in resampled.items()} == pytest.approx(expected)


def test_perplexity_is_per_symbol():
    assert score_perplexity(np.log([4, 2]), [2, 1]).values == pytest.approx({"perplexity": 2})
