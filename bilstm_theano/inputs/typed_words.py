"""Cutting typed text into words where its plain form would be cut."""

import re

from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.features.respelling import INVISIBLE
from bilstm_theano.features.vocabulary import Vocabulary

_PLAIN = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # full width
_WITHIN_WORD = re.compile(rf"(?<=\w)[‘´`{INVISIBLE}](?=\w)")
_DECORATION = re.compile(r"(?<![^\W_])[#@_]|_(?![^\W_])")  # #oslo, @rome and _rome_
_UNUSUAL = re.compile(r"[^ -~]|[#@_`]")


def split_typed(style: TextStyle, alphabet: Vocabulary, text: str) -> list[str]:
    """The plain form keeps the text's length, so the tokens are the text's own."""
    if style.inputs != "words" or not _UNUSUAL.search(text):
        return style.split(text)
    plain = _WITHIN_WORD.sub("'", text.translate(_PLAIN))
    plain = _DECORATION.sub(lambda found: found[0] if found[0] in alphabet else "!", plain)
    if plain == text:
        return style.split(text)
    tokens, stop = [], 0
    for token in style.split(plain):
        stop = plain.index(token, stop) + len(token)
        tokens.append(text[stop - len(token) : stop])
    return tokens
