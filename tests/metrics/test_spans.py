from itertools import pairwise, product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import metrics as seqeval
from seqeval.metrics.sequence_labeling import get_entities

from bilstm_theano.metrics.spans import allowed_transitions, detect_scheme, spans
from bilstm_theano.metrics.tags import score_tags

TAGS = ["O", *(f"{letter}-{name}" for letter in "BIES" for name in ("a", "creative-work"))]
tag_pairs = st.tuples(st.sampled_from(TAGS), st.sampled_from(TAGS))


@given(st.lists(st.lists(tag_pairs, min_size=1, max_size=8), min_size=1, max_size=6))
def test_scores_agree_with_seqeval_on_ill_formed_tags_too(sentences):
    gold, predicted = ([[pair[side] for pair in row] for row in sentences] for side in (0, 1))
    assert score_tags(gold, predicted, "BIOES").values == pytest.approx(
        {
            "accuracy": seqeval.accuracy_score(gold, predicted),
            "precision": seqeval.precision_score(gold, predicted, zero_division=0),
            "recall": seqeval.recall_score(gold, predicted, zero_division=0),
            "f1": seqeval.f1_score(gold, predicted, zero_division=0),
        }
    )


def test_every_short_sequence_has_the_spans_that_seqeval_finds():
    for tags in product(TAGS, repeat=3):
        found = [(name, start, end - 1) for name, start, end in spans(tags, "BIOES")]
        assert found == get_entities(list(tags))


@pytest.mark.parametrize(
    ("tags", "scheme", "expected"),
    [
        ("B-PER.NOM I-PER.NOM O B-x", "BIO", [("PER.NOM", 0, 2), ("x", 3, 4)]),
        ("B-NP I-NP B-VP", "BIO", [("NP", 0, 2), ("VP", 2, 3)]),
        ("I-a I-a O I-b", "IOB1", [("a", 0, 2), ("b", 3, 4)]),
        ("I-a B-a O I-b", "IOB1", [("a", 0, 1), ("a", 1, 2), ("b", 3, 4)]),
        ("B-a I-a E-a S-a", "BIOES", [("a", 0, 3), ("a", 3, 4)]),
        ("B_a M_a E_a O", "BMES", [("a", 0, 3)]),
        ("B M E S", "BMES", [("", 0, 3), ("", 3, 4)]),
        ("B-a L-a U-b", "BILOU", [("a", 0, 2), ("b", 2, 3)]),
        ("DET NOUN -LRB-", "plain", []),
        ("N V B S E O", "plain", []),
        ("0 1", "plain", []),
    ],
)
def test_schemes(tags, scheme, expected):
    row = tags.split()
    assert detect_scheme([row]) == scheme
    assert spans(row, scheme) == expected
    scores = score_tags([row], [row])
    assert scores.main == 1
    assert ("f1" in scores.values) == bool(expected)
    assert (scheme if expected else "no spans") in scores.report


def encode(found, length, scheme):
    tags = ["O"] * length
    ends = {(name, end) for name, _, end in found}
    for name, start, end in found:
        letters = ["I"] * (end - start)
        if scheme != "IOB1" or (name, start) in ends:
            letters[0] = "B"
        if scheme == "BIOES":
            letters[-1] = "E" if len(letters) > 1 else "S"
        tags[start:end] = [f"{letter}-{name}" for letter in letters]
    return tags


@pytest.mark.parametrize("scheme", ["BIO", "IOB1", "BIOES"])
def test_allowed_paths_are_exactly_the_well_formed_ones(scheme):
    tags = [tag for tag in TAGS if scheme == "BIOES" or tag[0] in "OBI"]
    start, follows, end = allowed_transitions(tags, scheme)
    for path in product(range(len(tags)), repeat=3):
        row = [tags[i] for i in path]
        allowed = start[path[0]] and end[path[-1]] and all(follows[pair] for pair in pairwise(path))
        assert allowed == (encode(spans(row, scheme), 3, scheme) == row)


def test_spans_do_not_cross_sentences_and_unseen_types_are_errors():
    scores = score_tags([["B-a"], ["B-a", "B-new"]], [["B-a"], ["I-a", "O"]])
    assert (scores.values["precision"], scores.values["recall"]) == (1, 2 / 3)
    assert score_tags([["O"]], [["B-a"]]).values["precision"] == 0
