import re
from itertools import product

import pytest
from seqeval import scheme as schemes

from bilstm_theano.errors import UserError
from bilstm_theano.metrics.mistakes import digests, with_mistakes
from bilstm_theano.metrics.spans import well_formed_spans
from bilstm_theano.metrics.tags import score_tags

SEQEVAL = {
    "BIO": (schemes.IOB2, "BI"),
    "IOB1": (schemes.IOB1, "BI"),
    "IOE": (schemes.IOE2, "IE"),
    "BIOES": (schemes.IOBES, "BIES"),
    "BILOU": (schemes.BILOU, "BILU"),
}


@pytest.mark.parametrize("scheme", SEQEVAL)
def test_strict_spans_are_seqevals_on_every_short_sequence(scheme):
    theirs, letters = SEQEVAL[scheme]
    names = ["O", *(f"{letter}-{kind}" for letter in letters for kind in "ab")]
    for tags in product(names, repeat=5 if len(names) < 9 else 4):
        expected = [(x.tag, x.start, x.end) for x in schemes.Tokens(tags, theirs).entities]
        assert well_formed_spans(tags, scheme) == expected, tags


def test_strict_scores_leave_out_what_lenient_ones_mend():
    gold, predicted = [["B-a", "O", "B-b"]], [["I-a", "O", "B-b"]]
    assert score_tags(gold, predicted).values["recall"] == 1
    strict = score_tags(gold, predicted, strict=True)
    assert (strict.values["recall"], strict.values["precision"]) == (0.5, 1)
    assert "ill-formed" in strict.report
    with pytest.raises(UserError, match="IOE2"):
        score_tags([["I-a", "O", "E-a", "I-a"]], [["O"] * 4], strict=True)


def test_each_kind_of_mistake_is_counted_for_seen_and_unseen_spans():
    tokens = [["Oslo", "Rome", "Lima", "New", "York", "Los", "Angeles", "May", "the"]]
    gold = [["B-to", "B-to", "B-to", "B-to", "I-to", "B-to", "I-to", "B-day", "O"]]
    predicted = [["B-to", "B-to", "B-day", "O", "B-to", "B-day", "O", "O", "B-day"]]
    scores, seen = score_tags(gold, predicted), digests([["oslo"], ["New", "York"]])
    report = with_mistakes(scores, gold, predicted, tokens, "BIO", seen).report
    rows = [re.split("  +", line) for line in report.splitlines()]
    for row in [
        ["right", "2", "1", "1"],
        ["wrong boundaries", "[New York]to → [York]to", "1", "1", "0"],
        ["wrong type", "[Lima]to → [Lima]day", "1", "0", "1"],
        ["both wrong", "[Los Angeles]to → [Los]day", "1", "0", "1"],
        ["missed", "[May]day", "1", "0", "1"],
        ["invented", "[the]day", "1", "0", "1"],
        ["recall", "33.33", "50.00", "25.00"],
        ["to", "day", "2"],
    ]:
        assert row in rows
    assert "unseen" not in with_mistakes(scores, gold, predicted, tokens, "BIO", "").report
