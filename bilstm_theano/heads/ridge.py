"""Ridge regression from a window to what follows it.

It is exact where a series is nearly linear, and needs little data: the two cases in which gradient
descent falls short.
"""

from collections.abc import Sequence

import numpy as np

_PENALTIES = 10 ** np.arange(-7, 1.1, 0.5)  # times an input's mean sum of squares


def fit_ridge(folds: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """(n + 1, H) from each fold's (N, n) and (N, H), with a cross-validated penalty.

    Its last row is the constant.
    """
    with_ones = ((np.column_stack([x, np.ones(len(x))]), y) for x, y in folds)
    products = [(x.T @ x, x.T @ y) for x, y in with_ones]
    xx, xy = (np.sum(each, axis=0) for each in zip(*products, strict=True))
    penalties, errors = _PENALTIES * xx.diagonal().mean(), np.zeros(len(_PENALTIES))
    for held_xx, held_xy in products:
        spectrum, axes = np.linalg.eigh(xx - held_xx)
        held_xx, held_xy, aim = axes.T @ held_xx @ axes, axes.T @ held_xy, axes.T @ (xy - held_xy)
        for place, penalty in enumerate(penalties):
            weights = aim / (spectrum + penalty)[:, None]
            errors[place] += np.vdot(weights, held_xx @ weights - 2 * held_xy)  # less a constant
    return np.linalg.solve(xx + penalties[errors.argmin()] * np.eye(len(xx)), xy)


def best_share(errors: np.ndarray, gains: np.ndarray, n_independent: float) -> float:
    """The share of `gains` that leaves the least squared error. Little evidence means a half."""
    share = np.nansum(errors * gains) / (np.nansum((gains + 0 * errors) ** 2) + 1e-30)
    return float((n_independent * np.clip(share, 0, 1) + 0.5) / (n_independent + 1))
