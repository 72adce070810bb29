"""A forecast's error beside that of simple rules, and intervals from its errors.

Axes: N moments, H the horizon, K columns. An error is NaN where the truth is not known.
"""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from bilstm_theano.metrics.scores import Measure, Scores
from bilstm_theano.terminal import ReportTable

LEVEL = 0.9  # the share of the truth that intervals are made to hold


def score_forecasts(
    errors: Mapping[str, np.ndarray],  # (N, H, K): the model's, and then each simple rule's
    deviation: np.ndarray,  # (K,), in training
    blocks: np.ndarray,  # (N,): neighbouring moments share their truth, so they resample together
    names: Sequence[str],
    held: np.ndarray | None,  # (N, H, K): whether the interval held it
) -> Scores:
    model, *rules = errors
    known = (~np.isnan(errors[model])).sum(axis=1)  # (N, K), as are the other sums
    squared = {name: np.nansum(each**2, axis=1) for name, each in errors.items()}
    absolute = {name: np.nansum(np.abs(each), axis=1) for name, each in errors.items()}
    sums = {"mse": squared[model] / deviation**2, "mae": absolute[model] / deviation}
    sums |= {f"{name}_mse": squared[name] / deviation**2 for name in rules}
    if held is not None:
        sums["coverage"] = held.sum(axis=1)
    by_moment = np.column_stack([each.sum(axis=1) for each in (known, *sums.values())])
    firsts = np.flatnonzero(np.diff(blocks, prepend=-1))
    measure = Measure(np.add.reduceat(by_moment, firsts), partial(_means, list(sums)))
    values, counts = measure.values(), np.maximum(known.sum(axis=0), 1)

    def overall(each: np.ndarray) -> str:
        return f"{each.sum() / counts.sum():.4f}"

    titles = [name.replace("_", " ") for name in errors]
    lines = [
        [title, overall(squared[name] / deviation**2), overall(absolute[name] / deviation)]
        for title, name in zip(titles, errors, strict=True)
    ]
    own_units = [[f"{x:.4g}" for x in each.sum(axis=0) / counts] for each in absolute.values()]
    rule = (
        f"Forecasts of {errors[model].shape[1]:,} steps from {len(known):,} moments. The first "
        "table is in deviations of the training data, and the second in each column's own units."
    )
    if held is not None:
        rule += f"\nThe {LEVEL:.0%} intervals held {values['coverage']:.1%} of the truth."
    tables = (
        ReportTable(["forecast", "MSE", "MAE"], lines),
        ReportTable(["MAE of", *titles], list(zip(names, *own_units, strict=True))),
    )
    return Scores(values, -values["mse"], rule, (measure,), tables)


def _means(names: list[str], totals: np.ndarray) -> dict[str, float]:
    return dict(zip(names, totals[1:] / max(totals[0], 1), strict=True))


def fit_intervals(errors: np.ndarray) -> tuple[np.ndarray, float]:
    """Half widths (H, K) from errors in the order of time, and how often such intervals hold.

    On the errors that they are fitted to, that would be `LEVEL` by construction. So it is measured
    on the later half, with widths from the earlier half.
    """
    sizes = np.abs(errors)
    earlier, later = sizes[: max(len(sizes) // 2, 1)], sizes[len(sizes) // 2 :]
    coverage = (later <= _widths(earlier)).sum() / max((~np.isnan(later)).sum(), 1)
    return _widths(sizes), float(coverage)


def _widths(sizes: np.ndarray) -> np.ndarray:
    """A multiple of the usual error, which grows along the horizon and differs by column."""
    known = ~np.isnan(sizes)
    if not known.any():
        return np.zeros(sizes.shape[1:])
    overall = sizes[known].mean() + 1e-9
    usual = (np.nansum(sizes, axis=0) + overall) / (known.sum(axis=0) + 1)
    usual = np.maximum.accumulate(usual)
    level = min(LEVEL * (1 + 1 / len(sizes)), 1)  # as in conformal prediction: few errors show less
    return usual * np.quantile((sizes / usual)[known], level)
