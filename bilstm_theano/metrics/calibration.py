"""Whether answers given with probability p are right that often."""

from collections.abc import Sequence

import numpy as np

_BINS = 10


def calibration_error(
    probabilities: Sequence[float] | np.ndarray, are_right: Sequence[bool] | np.ndarray
) -> float:
    """Expected calibration error: the gap between mean probability and accuracy in each of ten
    equal ranges of probability, weighted by the range's share of the answers."""
    chances = np.asarray(probabilities, float)
    bins = np.minimum((chances * _BINS).astype(int), _BINS - 1)
    gaps = np.bincount(bins, chances - np.asarray(are_right, float))
    return float(np.abs(gaps).sum() / max(len(chances), 1))
