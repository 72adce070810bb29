"""Whether answers given with probability p are right that often."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from bilstm_theano.metrics.scores import Measure, Scores

_BINS = 10


def with_calibration(
    scores: Scores,
    what: str,
    answers: Iterable[tuple[int, float, bool]],  # the example, a probability, whether it is right
    name: str = "calibration_error",
) -> Scores:
    """Add the expected calibration error: the gap between mean probability and accuracy in each
    of ten equal ranges of probability, weighted by the range's share of the answers."""
    examples, chances, are_right = np.array(list(answers), float).reshape(-1, 3).T
    rows, bins = examples.astype(int), np.minimum((chances * _BINS).astype(int), _BINS - 1)
    counts = np.zeros((scores.measures[0].counts.shape[0], _BINS + 1))  # the gaps; the answers
    np.add.at(counts, (rows, bins), chances - are_right)
    np.add.at(counts, (rows, _BINS), 1)
    measure = Measure(counts, partial(_from_totals, name))
    values = scores.values | measure.values()
    line = f"The {what}' probabilities have an expected calibration error of {values[name]:.3f}."
    summary, measures = f"{scores.summary}\n{line}", (*scores.measures, measure)
    return replace(scores, values=values, summary=summary, measures=measures)


def _from_totals(name: str, totals: np.ndarray) -> dict[str, float]:
    return {name: np.abs(totals[:-1]).sum() / max(totals[-1], 1)}
