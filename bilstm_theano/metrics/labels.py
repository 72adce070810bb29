"""Scores for one label per example."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from bilstm_theano.metrics.classes import Tally
from bilstm_theano.metrics.scores import Measure, Scores, percent
from bilstm_theano.terminal import table

_LARGEST_MATRIX = 8
_CONFUSIONS_LISTED = 10


def score_labels(gold: Sequence[str], predicted: Sequence[str], heading: str = "label") -> Scores:
    """Accuracy and macro F1, with a table by class and the confusions."""
    pairs = Counter(zip(gold, predicted, strict=True))
    correct = Counter({meant: n for (meant, given), n in pairs.items() if meant == given})
    tally = Tally(Counter(gold), Counter(predicted), correct)
    classes = tally.classes()
    measure = _measure(gold, predicted, classes)
    values = measure.values()
    accuracy, macro_f1 = values["accuracy"], values["macro_f1"]
    summary = (
        f"accuracy {percent(accuracy)} ({correct.total():,} of {len(gold):,}), "
        f"macro F1 {percent(macro_f1)}\n"
        f"Macro F1 is the mean over the {len(classes)} {heading}s that are gold or predicted."
    )
    sections = [tally.table(heading), _confusions(pairs, classes), summary]
    report = "\n\n".join(filter(None, sections))
    return Scores(values, accuracy, report, (measure,))


def indicators(rows: Sequence[Collection[str]], classes: list[str]) -> Any:
    """A sparse (rows, classes), with a 1 where the row has the class."""
    from scipy import sparse

    ids = {name: index for index, name in enumerate(classes)}
    columns = np.array([ids[name] for row in rows for name in row], np.int64)
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(columns)), columns, starts), (len(rows), len(classes)))


def macro_f1(gold: np.ndarray, predicted: np.ndarray, correct: np.ndarray) -> float:
    """From counts by class."""
    f1 = 2 * correct / np.maximum(gold + predicted, 1)
    return float(f1.sum() / max(np.count_nonzero(gold + predicted), 1))


def _measure(gold: Sequence[str], predicted: Sequence[str], classes: list[str]) -> Measure:
    """For each class, whether an example has it as gold, as predicted, and as both."""
    from scipy import sparse

    meant, given = (indicators(list(zip(names)), classes) for names in (gold, predicted))
    return Measure(sparse.hstack([meant, given, meant * given], format="csr"), _from_totals)


def _from_totals(totals: np.ndarray) -> dict[str, float]:
    gold, predicted, correct = totals.reshape(3, -1)  # each (classes,)
    accuracy = correct.sum() / max(gold.sum(), 1)
    return {"accuracy": accuracy, "macro_f1": macro_f1(gold, predicted, correct)}


def _confusions(pairs: Counter[tuple[str, str]], classes: list[str]) -> str:
    if len(classes) <= _LARGEST_MATRIX:
        matrix = [[meant, *(pairs[meant, given] for given in classes)] for meant in classes]
        return table(["gold \\ predicted", *classes], matrix)
    errors = [(meant, given, n) for (meant, given), n in pairs.most_common() if meant != given]
    header = ["gold", "mistaken for", "times"]
    return table(header, errors[:_CONFUSIONS_LISTED], left_columns=2) if errors else ""
