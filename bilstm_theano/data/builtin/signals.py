"""Synthetic measurements for the demos."""

from random import Random

import numpy as np


def ringing(random: Random, split: str) -> tuple[np.ndarray, list[float]]:
    """A noisy, fading oscillation, with its period and the time in which it halves."""
    period, half_life = random.uniform(5, 15), random.uniform(8, 30)
    time = np.arange(random.randint(30, 50))
    wave = np.sin(2 * np.pi * (time / period + random.random())) * 0.5 ** (time / half_life)
    noise = [random.gauss(0, 0.03) for _ in time]
    return (random.uniform(1, 2) * wave + noise)[:, None], [period, half_life]


def town(random: Random, split: str) -> tuple[np.ndarray, np.ndarray]:
    """A town's use of power and its temperature, and the hours: days, weekends and weather."""
    hours = 3000 if split == "train" else 1000
    rng, hour = np.random.default_rng(random.getrandbits(32)), np.arange(hours)
    weather = np.convolve(rng.normal(size=hours + 199), np.hanning(200), "valid") / 4
    day = -np.cos(2 * np.pi * (hour - 3) / 24)
    temperature = 12 + 4 * day + weather + rng.normal(0, 0.5, hours)
    at_work = (hour // 24 % 7 < 5) * np.maximum(day + 0.3, 0)
    power = 500 + 60 * day + 120 * at_work - 5 * weather + rng.normal(0, 15, hours)
    return np.column_stack([power, temperature]), hour
