"""Scores for one tag per token."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain

import numpy as np

from bilstm_theano.errors import UserError
from bilstm_theano.metrics.labels import class_table, rates, score_labels, share_equal
from bilstm_theano.metrics.scores import Measure, Scores, percent, share
from bilstm_theano.metrics.spans import detect_scheme, spans, well_formed_spans

_LENIENT = "a tag that cannot continue a span starts one"


def score_tags(
    gold: Iterable[Sequence[str]],
    predicted: Iterable[Sequence[str]],
    scheme: str | None = None,
    strict: bool = False,
) -> Scores:
    """Span precision, recall and F1 with token accuracy; only accuracy for plain tags."""
    gold, predicted = list(gold), list(predicted)
    if list(map(len, gold)) != list(map(len, predicted)):
        raise ValueError("gold and predicted sentences differ in number or length")
    # Gold tags that are all O say nothing about the scheme.
    scheme = scheme or detect_scheme(gold if any(set(row) - {"O"} for row in gold) else predicted)
    find = well_formed_spans if strict else spans
    if strict and scheme == "IOE" and _is_ioe1(gold):
        raise UserError("--strict reads I and E tags as IOE2, but most gold spans end without an E")
    tallies = [Counter[str]() for _ in range(3)]  # by type: gold, predicted and correct spans
    counts = np.zeros((len(gold), 5))  # right tokens, tokens; gold, predicted and correct spans
    for row, (meant_tags, given_tags) in enumerate(zip(gold, predicted, strict=True)):
        meant, given = set(find(meant_tags, scheme)), set(find(given_tags, scheme))
        groups = (meant, given, meant & given)
        for by_type, found in zip(tallies, groups, strict=True):
            by_type.update([span.type for span in found])
        right = sum(map(str.__eq__, meant_tags, given_tags))
        counts[row] = right, len(meant_tags), *map(len, groups)

    if scheme == "plain":
        tokens = score_labels(list(chain(*gold)), list(chain(*predicted)), heading="tag")
        summary = f"{tokens.summary}\nThese tags mark no spans, so each token is scored alone."
        measure = Measure(counts, partial(share, "accuracy"))
        return Scores(measure.values(), tokens.main, summary, (measure,), tokens.tables)
    measure = Measure(counts, _from_totals)
    values = measure.values()
    shown = {name: percent(value) for name, value in values.items()}
    rule = "ill-formed ones are left out" if strict else _LENIENT
    summary = (
        f"F1 {shown['f1']}, precision {shown['precision']}, recall {shown['recall']}, "
        f"token accuracy {shown['accuracy']}\n"
        f"{scheme} tags: a span needs the right type and both ends, and {rule}."
    )
    types = sorted(tallies[0] | tallies[1])
    table = class_table("span", types, np.array([[each[t] for t in types] for each in tallies]))
    return Scores(values, values["f1"], summary, (measure,), (table,))


def _is_ioe1(gold: list[Sequence[str]]) -> bool:
    return sum(len(spans(row, "IOE")) - 2 * len(well_formed_spans(row, "IOE")) for row in gold) > 0


def _from_totals(totals: np.ndarray) -> dict[str, float]:
    precision, recall, f1 = rates(*totals[2:])
    return share("accuracy", totals) | {"precision": precision, "recall": recall, "f1": f1}


def with_intents(
    tags: Scores, gold: Sequence[str], predicted: Sequence[str], weight: float
) -> Scores:
    """Add the accuracy of a label for each sentence, which makes up `weight` of the main score."""
    measure = share_equal("intent_accuracy", gold, predicted)
    values = tags.values | measure.values()
    accuracy = values["intent_accuracy"]
    main = (1 - weight) * tags.main + weight * accuracy
    summary = f"{tags.summary}\nintent accuracy {percent(accuracy)}"
    return Scores(values, main, summary, (*tags.measures, measure), tags.tables)
