"""How often a series repeats itself, and how much of its past is worth reading."""

import numpy as np

from bilstm_theano.data.series.clock import usual_season
from bilstm_theano.data.series.style import Clock

_LONGEST_SEASON, _LONGEST_WINDOW, _MOST_STEPS = 1_500, 4_096, 32
_CLEAR = 0.1  # how far the autocorrelation must rise again, from its lowest so far


def find_season(values: np.ndarray, clock: Clock | None) -> int:
    """The calendar's, unless the series (T, n) shows none there and a clear one elsewhere."""
    longest, usual = min(len(values) // 3, _LONGEST_SEASON), usual_season(clock)
    if longest < 2:
        return 1
    alike = _autocorrelation(values)[: longest + 2]
    rise = alike - np.minimum.accumulate(alike)
    if usual and usual <= longest and (rise[usual] > 0.01 or rise.max() < 5 * _CLEAR):
        return usual
    is_peak = (alike[1:-1] >= alike[2:]) & (alike[1:-1] > alike[:-2])
    peaks = 1 + np.flatnonzero(is_peak & (rise[1:-1] > _CLEAR) & (alike[1:-1] > 3 * _CLEAR))
    # Multiples of a season are about as high as itself.
    return int(peaks[alike[peaks] > 0.9 * alike[peaks].max()][0]) if len(peaks) else 1


def _autocorrelation(values: np.ndarray) -> np.ndarray:
    """At each lag, of the columns less their straight trends, averaged."""
    time, total = np.arange(len(values)), np.zeros(len(values))
    for column in values.T[:64]:
        if (known := ~np.isnan(column)).sum() > 2:
            trend = np.polynomial.Polynomial.fit(time[known], column[known], 1)(time)
            spectrum = np.fft.rfft(np.nan_to_num(column - trend), 2 * len(time))
            products = np.fft.irfft(np.abs(spectrum) ** 2)[: len(time)]
            total += products / products[0] if np.ptp(column[known]) and products[0] else 0
    return total / (total[0] or 1)


def suited_window(length: int, horizon: int, season: int) -> int:
    """Several horizons and several seasons, as far as that leaves moments to learn from."""
    window = min(max(15 * horizon // 2, 15 * season, 64), _LONGEST_WINDOW, max(length // 4, 2))
    return window - window % season if window > season else window


def segment_length(window: int, season: int) -> int:
    """The rows in one step of the network: if possible, a whole part or a multiple of a season."""
    least = -(-window // _MOST_STEPS)
    fitting = (n for n in range(least, 2 * least + 1) if not (season % n and n % season))
    return next(fitting, least)
