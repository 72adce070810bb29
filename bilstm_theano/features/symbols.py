"""The strings that a model looks up for a token."""

import numpy as np

from bilstm_theano.data.corpus import Sequences

_DIGITS_TO_ZERO = str.maketrans("123456789０１２３４５６７８９", "0" * 19)
# Of a longer word only the two ends are read, which is where its affixes are.
_LONGEST_SPELLING = 20


def normal_form(word: str) -> str:
    return word.lower().translate(_DIGITS_TO_ZERO)


def spelling(word: str) -> str:
    half = _LONGEST_SPELLING // 2
    return word if len(word) <= _LONGEST_SPELLING else word[:half] + word[-half:]


def bigrams_of(tokens: Sequences) -> Sequences:
    """Each token joined to the next by a space. Nothing follows a sentence's last."""
    symbols = [*tokens.symbols, ""]
    following = np.roll(tokens.ids, -1)
    following[tokens.offsets[1:][tokens.lengths > 0] - 1] = len(symbols) - 1
    pairs, ids = np.unique(
        tokens.ids.astype(np.int64) * len(symbols) + following, return_inverse=True
    )
    firsts, seconds = (half.tolist() for half in np.divmod(pairs, len(symbols)))
    joined = [f"{symbols[a]} {symbols[b]}" for a, b in zip(firsts, seconds, strict=True)]
    return Sequences(ids.astype(np.int32), tokens.offsets, joined)
