"""Punctuation and emoji that training never showed, which a network is better off not reading."""

import unicodedata
from collections import Counter
from functools import lru_cache
from itertools import filterfalse

import numpy as np

from bilstm_theano.data.corpus import Sequences

_STOPS = set(".?!。？！…")
_TYPED_FREELY = _STOPS | set(',;:"()~～，；：（）“”')
# People type those anywhere, so a few uses within titles teach the wrong thing about them.
_FEWEST_USES, _LEAST_SHARE = 20, 0.01  # either is enough; the share is of the examples


@lru_cache(maxsize=65_536)
def is_mark(token: str) -> bool:
    kinds = map(unicodedata.category, token)
    return all(kind[0] in "PSM" or kind in ("Cf", "Cn") for kind in kinds)


def learn_marks(tokens: Sequences) -> dict[str, list[str]]:
    """The marks that training shows often enough: anywhere, and as an example's last token."""
    last = tokens.ids[tokens.offsets[1:][tokens.lengths > 0] - 1]
    learnt = {}
    for name, ids, enough in [
        ("marks", tokens.ids, min(_FEWEST_USES, _LEAST_SHARE * len(tokens))),
        ("final_marks", last, _LEAST_SHARE * len(tokens)),
    ]:
        counts: Counter[str] = Counter()
        for symbol, count in zip(tokens.symbols, np.bincount(ids).tolist(), strict=False):
            if count and is_mark(symbol):
                counts[symbol] += count
        learnt[name] = sorted(m for m in counts if counts[m] >= enough or m not in _TYPED_FREELY)
    return learnt


def unseen_marks(tokens: Sequences, marks: set[str], final_marks: set[str]) -> np.ndarray | None:
    """True at each of `tokens.ids` that is such a mark. None if there is none."""
    found = set(filter(is_mark, filterfalse(str.isalnum, tokens.symbols)))
    anywhere, at_end = found - marks, (found & _STOPS) - final_marks
    if not anywhere and not at_end:
        return None
    unseen, is_stop = (
        np.fromiter(map(kind.__contains__, tokens.symbols), bool)[tokens.ids]
        for kind in (anywhere, at_end)
    )
    # A stop is at the end if only stops and unseen marks follow it.
    others = np.concatenate([[0], np.cumsum(~(unseen | is_stop))])
    return unseen | (others[:-1] == np.repeat(others[tokens.offsets[1:]], tokens.lengths))
