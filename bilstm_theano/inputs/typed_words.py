"""Cutting typed text into words where its plain form would be cut."""

import re
from functools import reduce
from operator import iadd

from bilstm_theano.data.text.cutting import TextStyle, token_offsets
from bilstm_theano.features.respelling import INVISIBLE
from bilstm_theano.features.vocabulary import Vocabulary

_PLAIN = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # full width
_WITHIN_WORD = re.compile(rf"(?<=\w)[‘´`{INVISIBLE}](?=\w)")
_DECORATION = re.compile(r"(?<![^\W_])[#@_]|_(?![^\W_])")  # #oslo, @rome and _rome_
_UNUSUAL = re.compile(r"[^ -~]|[#@_`]")
_MOST_KEPT, _LONGEST_KEPT = 50_000, 40


class TypedWords(dict[str, list[str]]):
    """The tokens of each run between spaces. No rule looks past a space, and most runs recur."""

    def __init__(self, style: TextStyle, alphabet: Vocabulary):
        self._style, self._alphabet = style, alphabet

    def __missing__(self, run: str) -> list[str]:
        tokens = _split_run(self._style, self._alphabet, run)
        if len(self) > _MOST_KEPT:
            self.clear()
        if len(run) <= _LONGEST_KEPT:
            self[run] = tokens
        return tokens

    def split(self, text: str) -> list[str]:
        return reduce(iadd, map(self.__getitem__, text.split()), [])


def _split_run(style: TextStyle, alphabet: Vocabulary, text: str) -> list[str]:
    """The plain form keeps the text's length, so the tokens are the text's own."""
    if not _UNUSUAL.search(text):
        return style.split(text)
    plain = _WITHIN_WORD.sub("'", text.translate(_PLAIN))
    plain = _DECORATION.sub(lambda found: found[0] if found[0] in alphabet else "!", plain)
    if plain == text:
        return style.split(text)
    return [text[start:end] for start, end in token_offsets(plain, style.split(plain))]
