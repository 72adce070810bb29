"""The best tag sequence under a CRF."""

import numpy as np


def viterbi(
    emissions: np.ndarray,  # float32 (T, B, K)
    lengths: np.ndarray,  # (B,): the padding is on the right
    transitions: np.ndarray,  # float32 (K, K): [previous, next]
    start: np.ndarray,  # float32 (K,)
    end: np.ndarray,  # float32 (K,)
) -> np.ndarray:
    """The highest-scoring tags of each sentence: int32 (T, B), of no meaning on padding."""
    n_steps, n_rows, _ = emissions.shape
    best = np.empty_like(emissions)  # of any path that reaches this tag at this position
    best[0] = start + emissions[0]
    for t in range(1, n_steps):
        # Only differences matter, and small numbers keep their precision in a long sentence.
        best[t - 1] -= best[t - 1].max(axis=1, keepdims=True)
        best[t] = (best[t - 1, :, :, None] + transitions).max(axis=1) + emissions[t]

    tags = np.zeros((n_steps + 1, n_rows), np.int32)
    for t in reversed(range(n_steps)):
        onward = np.where((t == lengths - 1)[:, None], end, transitions.T[tags[t + 1]])  # (B, K)
        tags[t] = (best[t] + onward).argmax(axis=1)
    return tags[:-1]
