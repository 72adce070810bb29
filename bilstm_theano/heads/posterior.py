"""How likely the chosen tags and spans are under a CRF, by the forward-backward algorithm.

Given a sentence, its tags are a Markov chain. So the probability of a span is a product: that it
opens where it does, each step inside it, its last tag, and that the next tag does not continue it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# Odds never fall below exp of this, so even a sentence with no valid tags has finite numbers.
_LEAST_SCORE = -150.0


class Moves(NamedTuple):
    """The scores of a CRF that do not depend on the sentence."""

    transitions: np.ndarray  # (K, K): [previous, next]
    start: np.ndarray  # (K,)
    end: np.ndarray  # (K,)


class Chances(NamedTuple):
    tags: np.ndarray  # (T, B): of the tag at each position
    spans: np.ndarray  # (T, B): of the whole span that covers each position
    whole: np.ndarray  # (B,): of all the tags together


@dataclass(frozen=True)
class Lattice:
    """A batch's scores, and the tags that were chosen. The padding is on the right."""

    emissions: np.ndarray  # (T, B, K)
    lengths: np.ndarray  # (B,)
    tags: np.ndarray  # (T, B)
    moves: Moves | None  # None where each token is tagged alone and marks no span
    joins: np.ndarray  # bool (K, K): the next tag continues the span of the previous one

    @property
    def real(self) -> np.ndarray:
        return np.arange(len(self.tags))[:, None] < self.lengths  # (T, B)

    def chances(self) -> Chances:
        odds = _odds(self.emissions, axis=2)
        steps, rows = np.arange(len(odds))[:, None], np.arange(len(self.lengths))
        chosen, last_token = (steps, rows, self.tags), (self.lengths - 1, rows)
        if self.moves is None:
            tags = odds[chosen] / odds.sum(axis=2)
            return Chances(tags, tags, tags.cumprod(axis=0)[last_token])

        moves, start, end = map(_odds, self.moves)
        back = (self.lengths - 1 - steps) % len(odds), rows  # turns each sentence round
        alpha, reach, opens = _sweep(odds, self.tags, start, moves, self.joins)
        _, onward, closes = _sweep(odds[back], self.tags[back], end, moves.T, self.joins.T)
        onward, closes, own = onward[back], closes[back], alpha[chosen]
        tags = own * onward[chosen] / np.vecdot(alpha, onward)

        came = np.ones_like(tags)  # from the previous tag, given this one
        came[1:] = own[:-1] * moves[self.tags[:-1], self.tags[1:]] / reach[chosen][1:]
        path = np.log(came).cumsum(axis=0)
        first, last = ((edge, rows) for edge in self.edges(self.tags))
        spans = opens[first] * np.exp(path[last] - path[first]) * (tags * closes)[last]
        return Chances(tags, spans, np.exp(path[last_token]) * tags[last_token])

    def edges(self, tags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and last positions (T, B) of the span that covers each position."""
        steps = np.arange(len(tags))[:, None]
        joined = np.zeros((len(tags) + 1, len(self.lengths)), bool)  # to the position before
        joined[1:-1] = self.joins[tags[:-1], tags[1:]] & self.real[1:]
        first = np.maximum.accumulate(np.where(joined[:-1], 0, steps))
        last = np.minimum.accumulate(np.where(joined[1:], len(tags), steps)[::-1])[::-1]
        return first, last


def _odds(scores: np.ndarray, axis: int | None = None) -> np.ndarray:
    shifted = scores - scores.max(axis=axis, keepdims=True)
    return np.exp(np.maximum(shifted, _LEAST_SCORE), dtype=np.float64)


def _sweep(
    odds: np.ndarray, tags: np.ndarray, first: np.ndarray, moves: np.ndarray, joins: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The odds (T, B, K) of each tag after and before its own token is read, and the share (T, B)
    of the ways into the chosen tag that do not continue a span.
    """
    alpha, reach, ones = np.empty_like(odds), np.empty_like(odds), np.ones((len(moves), 1))
    ways = first
    for t, now in enumerate(alpha):
        reach[t] = ways
        np.multiply(ways, odds[t], out=now)
        now /= now.dot(ones)
        ways = now.dot(moves)
    apart, entering = np.ones(tags.shape), moves.T[tags[1:]] * alpha[:-1]  # (T - 1, B, K)
    apart[1:] = 1 - np.vecdot(entering, joins.T[tags[1:]]) / entering.dot(ones[:, 0])
    return alpha, reach, apart
