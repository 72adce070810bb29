"""Platt scaling: a logistic curve, fitted on dev, from a model's probability to its accuracy."""

import numpy as np

# Float32 scores say nothing closer to 1, and a curve should not turn on a few hopeless answers.
_CERTAIN, _HOPELESS = 1e-7, 1e-30
# How firmly a curve is held to changing nothing: a few answers, all right, do not prove much.
_PRIOR = 1.0
_LEAST_SLOPE, _NEWTON_STEPS = 0.02, 20


def unchanged(n_clues: int = 0) -> np.ndarray:
    """A curve is a weight for the log-odds, a constant, and a weight for each further clue."""
    return np.eye(1, 2 + n_clues, dtype=np.float32)[0]


def calibrated(curve: np.ndarray, chances: np.ndarray, *clues: np.ndarray) -> np.ndarray:
    slope, constant, *weights = curve
    return _sigmoid(sum(map(np.multiply, weights, clues), slope * _log_odds(chances) + constant))


def fit(are_right: np.ndarray, chances: np.ndarray, *clues: np.ndarray) -> np.ndarray:
    """The likeliest curve that rises, and so keeps the answers in their order."""
    x = np.column_stack([_log_odds(chances), np.ones(len(chances)), *clues])  # (N, n)
    prior = unchanged(len(clues))
    curve = _regression(x, are_right, prior, 0.0)
    if curve[0] < _LEAST_SLOPE:
        curve[:] = (
            _LEAST_SLOPE,
            *_regression(x[:, 1:], are_right, prior[1:], _LEAST_SLOPE * x[:, 0]),
        )
    return curve.astype(np.float32)


def _regression(
    x: np.ndarray, y: np.ndarray, prior: np.ndarray, offset: np.ndarray | float
) -> np.ndarray:
    weights = np.zeros(len(prior))  # Newton's method does not overshoot from here.
    for _ in range(_NEWTON_STEPS):
        p = _sigmoid(x @ weights + offset)
        curvature = x.T * (p * (1 - p)) @ x + _PRIOR * np.eye(len(prior))
        weights -= np.linalg.solve(curvature, x.T @ (p - y) + _PRIOR * (weights - prior))
    return weights


def _log_odds(chances: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(chances, _HOPELESS) / np.maximum(1 - chances, _CERTAIN))


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(np.minimum(-x, 700)))
