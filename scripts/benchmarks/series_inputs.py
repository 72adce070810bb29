"""What both sides of the regression and forecasting benchmarks learn from. NumPy only."""

import numpy as np

HORIZON, WINDOW = 96, 720


def hours_of(data: str) -> np.ndarray:
    """The training part of ETTh1: (8640, 7)."""
    path = f"{data}/etth1/ETTh1.csv"
    return np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(1, 8), max_rows=8640)


def loads_to_temperature(data: str) -> tuple[np.ndarray, np.ndarray]:
    """Two days of the six loads (N, 48, 6), and the oil's temperature at their end."""
    windows = np.lib.stride_tricks.sliding_window_view(hours_of(data), 48, axis=0)[::2]
    return windows[:, :6].swapaxes(1, 2), windows[:, 6, -1]
