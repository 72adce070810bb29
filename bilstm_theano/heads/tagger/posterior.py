"""How likely the chosen tags and spans are under a CRF, by the forward-backward algorithm.

Given a sentence, its tags are a Markov chain. So the probability of a span is a product: that it
opens where it does, each step inside it, its last tag, and that the next tag does not continue it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

# Relative scores are held to this range, so that float64 lasts four steps without rescaling.
_LEAST_SCORE, _MOST_SCORE, _RESCALE_EVERY = -80, 50, 4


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
    twins: np.ndarray | None = None  # (K,): a tag that is written alike, or else the tag itself

    @cached_property
    def real(self) -> np.ndarray:
        return np.arange(len(self.tags))[:, None] < self.lengths  # (T, B)

    def chances(self) -> Chances:
        steps, rows = np.arange(len(self.tags))[:, None], np.arange(len(self.lengths))
        chosen, last_token = (steps, rows, self.tags), (self.lengths - 1, rows)
        odds = _odds(self.emissions - self.emissions[chosen][:, :, None])  # 1 for the chosen tag
        if self.moves is None:
            tags = 1 / odds.sum(axis=2, dtype=np.float64)
            return Chances(tags, tags, tags.cumprod(axis=0)[last_token])

        # Both directions go in one sweep, with each sentence turned round for the second.
        back = (self.lengths - 1 - steps) % len(odds), rows
        table, start, end = self.moves
        moves = np.concatenate([table, start[None], table.T, end[None]])
        moves = _odds(moves - moves.max()).reshape(2, -1, len(table)).astype(np.float64)
        alpha = np.empty((len(odds), 2, *odds.shape[1:]))  # (T, 2, B, K)
        alpha[:, 0], alpha[:, 1] = odds, odds[back]
        scales = _sweep(alpha, moves)
        forward, backward = alpha[:, 0], alpha[:, 1][back]
        own = forward[chosen]
        tags = own * backward[chosen] / np.vecdot(forward, backward / odds)

        came = np.ones_like(tags)  # from the previous tag, given this one
        came[1:] = own[:-1] * moves[0, self.tags[:-1], self.tags[1:]] / (own * scales)[1:]
        path = np.log(came).cumsum(axis=0)
        opens = _apart(forward, moves[0], self.joins, self.tags, self.real)
        closes = _apart(alpha[:, 1], moves[1], self.joins.T, self.tags[back], self.real)[back]
        first, last = ((edge, rows) for edge in self.edges(self.tags))
        spans = opens[first] * np.exp(path[last] - path[first]) * (tags * closes)[last]
        whole = np.exp(path[last_token]) * tags[last_token]
        if self.twins is not None:
            twin = steps, rows, self.twins[self.tags]
            alike = forward[twin] * backward[twin] / odds[twin] / (own * backward[chosen])
            tags = tags * (1 + alike * (twin[2] != self.tags))
        return Chances(tags, spans, whole)

    def edges(self, tags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and last positions (T, B) of the span that covers each position."""
        steps = np.arange(len(tags))[:, None]
        joined = np.zeros((len(tags) + 1, len(self.lengths)), bool)  # to the position before
        joined[1:-1] = self.joins[tags[:-1], tags[1:]] & self.real[1:]
        first = np.maximum.accumulate(np.where(joined[:-1], 0, steps))
        last = np.minimum.accumulate(np.where(joined[1:], len(tags), steps)[::-1])[::-1]
        return first, last


def _odds(scores: np.ndarray) -> np.ndarray:
    return np.exp(scores.clip(_LEAST_SCORE, _MOST_SCORE, out=scores), out=scores)


def _sweep(alpha: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Multiply each tag's odds by those of all the ways to it. `moves` (2, K + 1, K) end with
    those from a sentence's edge. Returns what the first direction was divided by: (T, B)."""
    scales, onward = np.ones((*alpha.shape[:3], 1)), moves[:, :-1]
    ways = moves[:, -1:]
    for t, now in enumerate(alpha, 1):
        now *= ways
        if t % _RESCALE_EVERY == 0:
            now /= np.add.reduce(now, axis=2, keepdims=True, out=scales[t - 1])
        ways = now @ onward
    return scales[:, 0, :, 0]


def _apart(
    alpha: np.ndarray, moves: np.ndarray, joins: np.ndarray, tags: np.ndarray, real: np.ndarray
) -> np.ndarray:
    """Where a span opens, the share (T, B) of the ways to its tag that continue no span."""
    shares = np.ones(tags.shape)
    t, b = (joins.any(axis=0)[tags[1:]] & ~joins[tags[:-1], tags[1:]] & real[1:]).nonzero()
    if len(t):
        ways = alpha[t, b] * moves[:-1].T[tags[t + 1, b]]
        shares[t + 1, b] = np.vecdot(ways, ~joins.T[tags[t + 1, b]]) / ways.sum(axis=1)
    return shares
