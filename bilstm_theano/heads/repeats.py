"""A text repeats its own names and phrases, which no weight can know: a cache model of them.

The symbols that followed the present context earlier in the text take a share of the probability.
"""

from collections.abc import Iterable
from copy import copy

import numpy as np

# Symbols in a context; the longest that has occurred before counts. Copying after only one or two
# letters would misspell sampled words, while one word or Chinese character says much.
_ORDERS, _LETTER_ORDERS, _MOST_LETTERS = (4, 2, 1), (8, 5, 3), 256
_FOLLOWERS, _CONTEXTS = 16, 1 << 17  # the most that are kept
# A match's kind is its order, its number of followers and that of different ones, each up to three.
N_KINDS = len(_ORDERS) * 3 * 3
_EM_STEPS = 50


class Repeats:
    """Of one text. Symbols are ids, held as characters so that strings can be counted."""

    def __init__(self, n_symbols: int, symbols: Iterable[int] = ()):
        self._followed: dict[str, str] = {}
        orders = _LETTER_ORDERS if n_symbols <= _MOST_LETTERS else _ORDERS
        self._contexts = ["\0" * order for order in orders]
        self.kind, self.followers = 0, ""
        for symbol in symbols:
            self.read(symbol)

    def read(self, symbol: int) -> None:
        followed, contexts, new = self._followed, self._contexts, chr(symbol)
        if len(followed) > _CONTEXTS:
            followed.clear()
        for place, context in enumerate(contexts):
            followed[context] = (new + followed.get(context, ""))[:_FOLLOWERS]
            contexts[place] = context[1:] + new
        for place, context in enumerate(contexts):
            if followers := followed.get(context, ""):
                self.kind = 9 * place + 3 * len(followers[1:3]) + min(len(set(followers)), 3) - 1
                break
        self.followers = followers

    def mix(self, p: np.ndarray, shares: list[float]) -> np.ndarray:
        """Changes the next symbol's probabilities (V,). `shares` has one for each kind."""
        if (followers := self.followers) and (share := shares[self.kind]):
            p *= 1 - share
            for symbol in set(followers):
                p[ord(symbol)] += share * followers.count(symbol) / len(followers)
        return p

    def branch(self) -> "Repeats":
        other = copy(self)
        other._followed, other._contexts = self._followed.copy(), self._contexts.copy()
        return other

    def matches(self, symbols: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, ...]:
        """The positions with a match, its kind, and the target's part of its followers."""
        kinds, parts = np.full(len(symbols), -1), np.zeros(len(symbols))
        for at, (symbol, target) in enumerate(zip(symbols.tolist(), targets.tolist(), strict=True)):
            self.read(symbol)
            if followers := self.followers:
                kinds[at], parts[at] = self.kind, followers.count(chr(target)) / len(followers)
        (places,) = np.nonzero(kinds >= 0)
        return places, kinds[places], parts[places]


def best_shares(kinds: np.ndarray, parts: np.ndarray, p: np.ndarray) -> np.ndarray:
    """By expectation-maximisation, from the network's `p` of each target. None reaches 1."""
    shares, counts = np.full(N_KINDS, 0.5), np.bincount(kinds, minlength=N_KINDS)
    for _ in range(_EM_STEPS):
        copied = shares[kinds] * parts
        credit = copied / (copied + (1 - shares[kinds]) * p + 1e-300)
        shares = np.bincount(kinds, credit, N_KINDS) / (counts + 1)
    return np.minimum(shares, 0.999)
