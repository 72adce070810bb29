"""Beam search over a batch. Greedy search and sampling are the same with a beam of one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bilstm_theano.features.batches import Batch
from bilstm_theano.features.vocabulary import END, START

# From the last symbols (N,), their parents' rows (N,) in the last states, those states and memory
# (B, ...): log-probabilities (N, V) and new states. An input's N / B hypotheses lie side by side.
Step = Callable[[np.ndarray, np.ndarray, Batch, Batch], tuple[np.ndarray, Batch]]
# Turns log-probabilities (N, V) into the scores that the next symbols are chosen by.
Perturb = Callable[[np.ndarray], np.ndarray]


class Found(NamedTuple):
    """Each input's n best outputs. Where it has fewer, the rest have a log-probability of -inf."""

    symbols: np.ndarray  # (B, n, U), without END
    lengths: np.ndarray  # (B, n)
    log_probabilities: np.ndarray  # (B, n)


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
    n: int = 1,
) -> Found:
    """Each input's n best outputs, by log-probability / (symbols + 1) ** length_penalty.

    An input leaves the batch once no unfinished hypothesis ranks above its n-th finished one.
    """
    size, shape = len(limits), (len(limits), n)
    no_symbols = np.zeros((*shape, limits.max()), np.int32)
    found = Found(no_symbols, np.zeros(shape, int), np.full(shape, -np.inf))
    ranks = np.full(shape, -np.inf)  # of `found`, which is sorted at the end
    live = np.arange(size)  # (A,): the inputs still being searched
    scores = np.zeros((size, 1), np.float32)  # (A, k)
    paths = np.full((size, 1), START, np.int32)  # (A k, t + 1)
    kept = live  # (A k,): each hypothesis's parent

    for t in range(limits.max() + 1):
        log_p, states = step(paths[:, -1], kept, states, memory)
        (n_live, width), n_symbols = scores.shape, log_p.shape[1]
        totals = scores[:, :, None] + log_p.reshape(n_live, width, n_symbols)  # (A, k, V)
        totals[:, :, :END] = -np.inf  # reserved ids are never written
        totals[limits[live] == t, :, END + 1 :] = -np.inf

        parents, symbols = _best(perturb(totals) if perturb else totals, beam)  # each (A, k)
        scores = totals[np.arange(n_live)[:, None], parents, symbols]
        parents += np.arange(n_live)[:, None] * width

        scale, ended = (t + 1) ** length_penalty, np.where(symbols == END, scores, -np.inf)
        for _ in range(n):  # the best that has ended takes the place of the worst that was found
            better = np.flatnonzero(ended.max(axis=1) / scale > ranks[live].min(axis=1))
            if not len(better):
                break
            winners, rows = (better, ended[better].argmax(axis=1)), live[better]
            places = rows, ranks[rows].argmin(axis=1)
            found.symbols[*places, :t], found.lengths[places] = paths[parents[winners], 1:], t
            found.log_probabilities[places], ranks[places] = ended[winners], ended[winners] / scale
            ended[winners] = -np.inf

        scores[symbols == END] = -np.inf
        hopes = scores.max(axis=1) / scale
        # Where a search for one output would stop, the first is settled: n does not change it.
        settled = live[hopes <= ranks[live].max(axis=1)]
        ranks[settled, ranks[settled].argmax(axis=1)] = np.inf
        going = hopes > ranks[live].min(axis=1)
        if not going.any():
            break
        if not going.all():
            live, scores = live[going], scores[going]
            memory = {name: array[going] for name, array in memory.items()}
        kept = parents[going].ravel()
        paths = np.column_stack([paths[kept], symbols[going].ravel().astype(np.int32)])
    order = np.arange(size)[:, None], np.argsort(-ranks, axis=1, kind="stable")
    return Found(*(array[order] for array in found))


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
