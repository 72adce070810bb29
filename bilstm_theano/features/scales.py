"""Bringing measured numbers to a scale that a network can learn from."""

import warnings

import numpy as np

USUAL_DEVIATIONS = 10
_FENCE = 50  # times the spread of the middle nine tenths; beyond it lies a glitch, such as 1e6


def scales_of(numbers: np.ndarray) -> dict[str, list[float]]:
    """The schema's `mean` and `deviation` for numbers (N, n), of which a few may be wild."""
    scales = []
    for column in numbers.T:
        known = column[~np.isnan(column)]
        if len(known):
            low, high = np.quantile(known.astype(np.float64), [0.05, 0.95])
            fence = _FENCE * (high - low) or np.inf
            known = known[(low - fence <= known) & (known <= high + fence)]
        scales.append(moments(known[:, None]))
    mean, deviation = np.array(scales, np.float32)[:, :, 0].T
    return {"mean": mean.tolist(), "deviation": np.where(deviation, deviation, 1).tolist()}


def moments(numbers: np.ndarray) -> tuple[list[float], list[float]]:
    """The mean and a positive deviation of what is known in each column."""
    with warnings.catch_warnings(action="ignore"):  # of a column with nothing known
        mean, deviation = (
            np.nan_to_num(f(numbers, 0, np.float64)) for f in (np.nanmean, np.nanstd)
        )
    is_constant = deviation <= 1e-12 * np.abs(mean)
    return mean.tolist(), np.where(is_constant, 1, deviation).tolist()


def softened(deviations: np.ndarray) -> np.ndarray:
    """Unchanged within ten, and logarithmic beyond: outliers keep their order and swamp nothing."""
    if max(deviations.max(initial=0), -deviations.min(initial=0)) <= USUAL_DEVIATIONS:
        return deviations
    usual = np.clip(deviations, -USUAL_DEVIATIONS, USUAL_DEVIATIONS)
    excess = deviations - usual
    return usual + np.sign(excess) * np.log1p(np.minimum(np.abs(excess), 1e38))


def filled(values: np.ndarray) -> np.ndarray:
    """(..., T, n), with each NaN replaced by the last number before it, never by a later one."""
    if not (missing := np.isnan(values)).any():
        return values
    missing[..., 0, :] = False  # so that no search goes back into another sequence
    places = np.arange(values.size).reshape(values.shape)
    places[missing] = 0
    return values.take(np.maximum.accumulate(places, axis=-2, out=places))
