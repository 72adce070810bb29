"""Scores for any number of labels per example."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain

import numpy as np

from bilstm_theano.metrics.classes import Tally, rates
from bilstm_theano.metrics.labels import indicators, macro_f1
from bilstm_theano.metrics.scores import Measure, Scores, percent, share


def score_label_sets(gold: Iterable[Iterable[str]], predicted: Iterable[Iterable[str]]) -> Scores:
    """Macro F1, micro F1 and the share of wholly right sets, with a table by label."""
    from scipy import sparse

    meant, given = list(map(set, gold)), list(map(set, predicted))
    groups = meant, given, [a & b for a, b in zip(meant, given, strict=True)]
    tally = Tally(*(Counter(chain.from_iterable(rows)) for rows in groups))
    classes = tally.classes()
    exact = np.array([(a == b, 1.0) for a, b in zip(meant, given, strict=True)])
    columns = [sparse.csr_array(exact), *(indicators(rows, classes) for rows in groups)]
    measure = Measure(sparse.hstack(columns, format="csr"), _from_totals)
    values = measure.values()
    shown = {name: percent(value) for name, value in values.items()}
    report = (
        f"{tally.table('label')}\n\n"
        f"macro F1 {shown['macro_f1']}, micro F1 {shown['micro_f1']}, "
        f"exact match {shown['exact_match']}\n"
        f"Macro F1 is the mean over the {len(classes)} labels that are gold or predicted. "
        "An exact match has all the right labels and no other."
    )
    return Scores(values, values["macro_f1"], report, (measure,))


def _from_totals(totals: np.ndarray) -> dict[str, float]:
    by_class = totals[2:].reshape(3, -1)  # gold, predicted, correct
    f1 = {"macro_f1": macro_f1(*by_class), "micro_f1": rates(*by_class.sum(axis=1))[2]}
    return f1 | share("exact_match", totals)
