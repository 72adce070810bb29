"""Beam search over a batch. Greedy search and sampling are the same with a beam of one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bilstm_theano.features.batches import Batch
from bilstm_theano.features.vocabulary import END, START

# From the last symbols (N,), states (N, ...) and memory (B, ...): log-probabilities (N, V) and
# new states. An input's N / B hypotheses lie side by side.
Step = Callable[[np.ndarray, Batch, Batch], tuple[np.ndarray, Batch]]
# Turns log-probabilities (N, V) into the scores that the next symbols are chosen by.
Perturb = Callable[[np.ndarray], np.ndarray]


class Found(NamedTuple):
    symbols: np.ndarray  # (B, U), without END
    lengths: np.ndarray  # (B,)
    log_probabilities: np.ndarray  # (B,)


def sampler(temperature: float, rng: np.random.Generator) -> Perturb:
    """The largest of scores plus Gumbel noise is a sample from their softmax."""
    return lambda log_p: log_p / temperature + rng.gumbel(size=log_p.shape)


def search(
    step: Step,
    states: Batch,  # each (B, ...)
    memory: Batch,  # each (B, ...)
    limits: np.ndarray,  # (B,): the most symbols in each output
    beam: int,
    length_penalty: float = 0.0,
    perturb: Perturb | None = None,
) -> Found:
    """Each input's best output, by log-probability / (symbols + 1) ** length_penalty.

    An input leaves the batch once no unfinished hypothesis ranks above its best finished one.
    """
    size = len(limits)
    found = Found(np.zeros((size, limits.max()), np.int32), np.zeros(size, int), np.zeros(size))
    best_ranks = np.full(size, -np.inf)
    live = np.arange(size)  # (A,): the inputs still being searched
    scores = np.zeros((size, 1), np.float32)  # (A, k)
    paths = np.full((size, 1), START, np.int32)  # (A k, t + 1)

    for t in range(limits.max() + 1):
        log_p, states = step(paths[:, -1], states, memory)
        (n_live, width), n_symbols = scores.shape, log_p.shape[1]
        totals = scores[:, :, None] + log_p.reshape(n_live, width, n_symbols)  # (A, k, V)
        totals[:, :, :END] = -np.inf  # reserved ids are never written
        totals[limits[live] == t, :, END + 1 :] = -np.inf

        parents, symbols = _best(perturb(totals) if perturb else totals, beam)  # each (A, k)
        scores = totals[np.arange(n_live)[:, None], parents, symbols]
        parents += np.arange(n_live)[:, None] * width

        ended = np.where(symbols == END, scores, -np.inf)
        ranks = ended.max(axis=1) / (t + 1) ** length_penalty
        better = np.flatnonzero(ranks > best_ranks[live])
        winners, rows = ended[better].argmax(axis=1), live[better]
        best_ranks[rows] = ranks[better]
        found.symbols[rows, :t] = paths[parents[better, winners], 1:]
        found.lengths[rows], found.log_probabilities[rows] = t, scores[better, winners]

        scores[symbols == END] = -np.inf
        going = scores.max(axis=1) / (t + 1) ** length_penalty > best_ranks[live]
        if not going.any():
            break
        if not going.all():
            live, scores = live[going], scores[going]
            memory = {name: array[going] for name, array in memory.items()}
        kept = parents[going].ravel()
        states = {name: array.take(kept, axis=0) for name, array in states.items()}
        paths = np.column_stack([paths[kept], symbols[going].ravel().astype(np.int32)])
    return found


def _best(totals: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The hypothesis and the symbol of each input's `count` largest totals (A, k, V)."""
    # They lie among the symbols with the largest totals, so k - 1 in k need no sorting.
    symbols = _largest(totals.max(axis=1), count)  # (A, count)
    shortlist = np.take_along_axis(totals, symbols[:, None, :], axis=2)
    parents, places = np.divmod(
        _largest(shortlist.reshape(len(totals), -1), count), symbols.shape[1]
    )
    return parents, np.take_along_axis(symbols, places, axis=1)


def _largest(scores: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's `count` largest scores, in no order."""
    if count == 1:
        return scores.argmax(axis=1)[:, None]
    count = min(count, scores.shape[1])
    return np.argpartition(scores, -count, axis=1)[:, -count:]
