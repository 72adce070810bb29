"""What both sides of the language benchmarks read. NumPy only."""

from pathlib import Path
from typing import Any

import numpy as np

N_STEPS, N_TAGS = 1000, 4


def text_of(data: str, length: int) -> str:
    return Path(data, "shakespeare/input.txt").read_text(encoding="utf-8")[:length]


def items_of(data: str, kind: str, n_in: int) -> Any:
    """What a stream is given, one by one."""
    if kind == "characters":
        return text_of(data, N_STEPS)
    return list(np.random.default_rng(0).standard_normal((N_STEPS, n_in), np.float32))
