"""Scores for one label per example, or for any number of them."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from bilstm_theano.metrics.scores import Measure, Scores, percent, share
from bilstm_theano.terminal import ReportTable

_LARGEST_MATRIX = 8
_CONFUSIONS_LISTED = 10


def score_labels(gold: Sequence[str], predicted: Sequence[str], heading: str = "label") -> Scores:
    """Accuracy and macro F1, with a table by class and the confusions."""
    classes, counts = _by_class(list(zip(gold)), list(zip(predicted)))
    measure, totals = Measure(counts, _of_labels), counts.sum(axis=0).reshape(3, -1)
    values = measure.values()
    summary = (
        f"accuracy {percent(values['accuracy'])} ({totals[2].sum():,.0f} of {len(gold):,}), "
        f"macro F1 {percent(values['macro_f1'])}\n"
        f"Macro F1 is the mean over the {len(classes)} {heading}s that are gold or predicted."
    )
    pairs = Counter(zip(gold, predicted, strict=True))
    if len(classes) <= _LARGEST_MATRIX:
        matrix = [[meant, *(pairs[meant, given] for given in classes)] for meant in classes]
        confusions = [ReportTable(["gold \\ predicted", *classes], matrix)]
    else:
        confusions = commonest_confusions(pairs)
    tables = class_table(heading, classes, totals), *confusions
    return Scores(values, values["accuracy"], summary, (measure,), tables)


def score_label_sets(gold: Iterable[Iterable[str]], predicted: Iterable[Iterable[str]]) -> Scores:
    """Macro F1, micro F1 and the share of wholly right sets, with a table by label."""
    meant, given = list(map(set, gold)), list(map(set, predicted))
    classes, counts = _by_class(meant, given)
    by_label, exact = Measure(counts, _of_sets), share_equal("exact_match", meant, given)
    values = by_label.values() | exact.values()
    summary = (
        f"macro F1 {percent(values['macro_f1'])}, micro F1 {percent(values['micro_f1'])}, "
        f"exact match {percent(values['exact_match'])}\n"
        f"Macro F1 is the mean over the {len(classes)} labels that are gold or predicted. "
        "An exact match has all the right labels and no other."
    )
    table = class_table("label", classes, counts.sum(axis=0).reshape(3, -1))
    return Scores(values, values["macro_f1"], summary, (by_label, exact), (table,))


def share_equal(name: str, gold: Sequence[object], predicted: Sequence[object]) -> Measure:
    counts = [(meant == given, 1.0) for meant, given in zip(gold, predicted, strict=True)]
    return Measure(np.array(counts), partial(share, name))


def rates(gold: float, predicted: float, correct: float) -> tuple[float, float, float]:
    """Precision, recall and F1; 0 where undefined."""
    f1 = 2 * correct / max(gold + predicted, 1)
    return correct / max(predicted, 1), correct / max(gold, 1), f1


def class_table(heading: str, classes: Sequence[str], totals: np.ndarray) -> ReportTable:
    """`totals` is (3, classes): how often each was gold, was predicted, and was both."""
    named = [*zip(classes, totals.T, strict=True), ("(all)", totals.sum(axis=1))]
    rows = [[name, *map(percent, rates(*each)), int(each[0])] for name, each in named if name]
    return ReportTable([heading, "precision", "recall", "F1", "gold"], rows)


def commonest_confusions(pairs: Counter[tuple[str, str]]) -> list[ReportTable]:
    """From counts of (gold, predicted). No table, if none differ."""
    rows = [(meant, given, n) for (meant, given), n in pairs.most_common() if meant != given]
    header = ["gold", "mistaken for", "times"]
    return [ReportTable(header, rows[:_CONFUSIONS_LISTED], left_columns=2)] if rows else []


def _by_class(
    gold: Sequence[Collection[str]], predicted: Sequence[Collection[str]]
) -> tuple[list[str], Any]:
    """The classes, and a sparse (examples, 3 · classes): each as gold, as predicted, as both."""
    from scipy import sparse

    classes = sorted(set[str]().union(*gold, *predicted))
    ids = {name: index for index, name in enumerate(classes)}

    def indicators(rows: Sequence[Collection[str]]) -> Any:
        columns = np.array([ids[name] for row in rows for name in row], np.int64)
        starts = np.cumsum([0, *map(len, rows)])
        return sparse.csr_array((np.ones(len(columns)), columns, starts), (len(rows), len(ids)))

    meant, given = indicators(gold), indicators(predicted)
    return classes, sparse.hstack([meant, given, meant * given], format="csr")


def _of_labels(totals: np.ndarray) -> dict[str, float]:
    gold, predicted, correct = totals.reshape(3, -1)  # each (classes,)
    accuracy = correct.sum() / max(gold.sum(), 1)
    return {"accuracy": accuracy, "macro_f1": _macro_f1(gold, predicted, correct)}


def _of_sets(totals: np.ndarray) -> dict[str, float]:
    by_class = totals.reshape(3, -1)
    return {"macro_f1": _macro_f1(*by_class), "micro_f1": rates(*by_class.sum(axis=1))[2]}


def _macro_f1(gold: np.ndarray, predicted: np.ndarray, correct: np.ndarray) -> float:
    f1 = 2 * correct / np.maximum(gold + predicted, 1)
    return float(f1.sum() / max(np.count_nonzero(gold + predicted), 1))
