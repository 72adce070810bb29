"""Reading text in the spelling of the training data: its case, its widths and its quotes."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from operator import ne

import numpy as np

from bilstm_theano.data.corpus import Sequences, offsets_of
from bilstm_theano.data.text.cutting import changed

# What Unicode keeps apart, though keyboards and editors put one for the other.
_PLAIN = str.maketrans("`‘’‚´“”„「」『』«»‐‑–—−。【】", "'" * 5 + '"' * 9 + "-----.[]")
# Opening and closing quotes, and long and short dashes, tell a model different things.
_DISTINCT = set("`‘’‚´“”„「」『』«»–—【】")
INVISIBLE = "\u00ad\u200b\u200c\u200d\u2060"  # soft hyphen, and spaces and joiners of no width
_FEWEST_CAPITALS = 0.001  # of the letters; fewer are slips in a corpus that is in lower case
_FEWEST_SHOUTED = 3  # words; fewer may be abbreviations


def _plain(character: str) -> str:
    return unicodedata.normalize("NFKC", character.translate(_PLAIN))


def alphabet_of(tokens: Sequences) -> list[str]:
    """The characters to learn, commonest first. Of one character's forms, only the commonest."""
    counts: Counter[str] = Counter()
    for symbol, count in zip(tokens.symbols, tokens.counts().tolist(), strict=True):
        for character in symbol:
            counts[character] += count
    capitals = [character for character in counts if character.isupper()]
    letters = sum(count for character, count in counts.items() if character.islower())
    if sum(counts[character] for character in capitals) < _FEWEST_CAPITALS * letters:
        for character in capitals:
            counts[character.lower()[0]] += counts.pop(character)
    forms: dict[str, str] = {}
    for character in sorted(counts, key=lambda each: (-counts[each], each)):
        forms.setdefault(character if character in _DISTINCT else _plain(character), character)
    return list(forms.values())


class Respelling(dict[int, str]):
    """A table for `str.translate`, from any character to its form in an alphabet, if it has one."""

    def __init__(self, alphabet: Iterable[str]):
        super().__init__((ord(character), character) for character in alphabet)
        self._by_plain = {_plain(character): character for character in reversed(self.values())}

    def __missing__(self, code: int) -> str:
        plain, itself = _plain(chr(code)), chr(code).strip(INVISIBLE)
        self[code] = self._by_plain.get(plain) or self._by_plain.get(plain.lower()) or itself
        return self[code]

    def of(self, tokens: Sequences) -> Sequences:
        symbols = changed(lambda text: text.translate(self), tokens.symbols)
        return Sequences(tokens.ids, tokens.offsets, symbols)


def without_shouting(tokens: Sequences) -> Sequences:
    """A row that has several words in capitals, and no small letter, is put in lower case."""
    in_capitals = list(map(str.isupper, tokens.symbols))
    if sum(in_capitals) < _FEWEST_SHOUTED:
        return tokens
    has_small = list(map(ne, tokens.symbols, changed(str.upper, tokens.symbols)))
    capitals, small = (
        np.diff(offsets_of(np.array(kind, bool)[tokens.ids])[tokens.offsets])  # (N,)
        for kind in (in_capitals, has_small)
    )
    if not (shouted := (capitals >= _FEWEST_SHOUTED) & (small == 0)).any():
        return tokens
    ids = tokens.ids + np.int32(len(tokens.symbols)) * np.repeat(shouted, tokens.lengths)
    return Sequences(ids, tokens.offsets, [*tokens.symbols, *map(str.lower, tokens.symbols)])
