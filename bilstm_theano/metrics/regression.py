"""RMSE, MAE and R² of predicted numbers, in their own units."""

from collections.abc import Sequence

import numpy as np

from bilstm_theano.metrics.scores import Measure, Scores
from bilstm_theano.terminal import ReportTable


def score_numbers(
    gold: np.ndarray,  # (total, K), NaN where it is not known
    predicted: np.ndarray,
    offsets: np.ndarray,  # (N + 1,): each example's rows
    names: Sequence[str],
    deviation: np.ndarray,  # (K,), in training: it makes the targets count alike in `main`
) -> Scores:
    known = ~np.isnan(gold)
    centred = gold - np.nansum(gold, axis=0) / np.maximum(known.sum(axis=0), 1)
    errors = predicted - gold
    terms = np.nan_to_num(np.hstack([known, centred, centred**2, errors**2, np.abs(errors)]))
    measure = Measure(np.add.reduceat(terms, offsets[:-1]), _averaged)
    totals = terms.sum(axis=0)
    each = _by_target(totals)
    rows = [
        [name, *(f"{x[k]:.4g}" for x in each.values()), f"{totals[k]:,.0f}"]
        for k, name in enumerate(names)
    ]
    table = ReportTable(["target", "RMSE", "MAE", "R²", "numbers"], rows)
    summary = "Errors are in each target's own units. An R² of 0 is as good as their mean."
    main = -float(np.mean((each["rmse"] / deviation) ** 2))
    return Scores(measure.values(), main, summary, (measure,), (table,))


def _by_target(totals: np.ndarray) -> dict[str, np.ndarray]:
    count, total, squares, squared_errors, errors = totals.reshape(5, -1)
    count = np.maximum(count, 1)
    variation = squares - total**2 / count
    unexplained = np.divide(squared_errors, variation, np.ones(len(count)), where=variation > 0)
    return {"rmse": np.sqrt(squared_errors / count), "mae": errors / count, "r2": 1 - unexplained}


def _averaged(totals: np.ndarray) -> dict[str, float]:
    return {name: each.mean() for name, each in _by_target(totals).items()}
