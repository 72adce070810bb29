"""Chinese or Japanese with spaces between its words, from which a segmenter learns."""

import re

from bilstm_theano.data.examples import Example, Source, commonest, mostly
from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.text.cutting import is_unspaced, normalized

_TAG = re.compile(r"[A-Z][!-~]*|[BIMES][-_].+|[a-z]{1,3}|[a-z]+[-_][a-z]+")


def recognises(file: DataFile) -> bool:
    """Short words of such a script, which neither line up in columns nor stand beside tags."""
    if file.wanted.target != "tags" or not is_unspaced("".join(file.filled)):
        return False
    rows = [line.split() for line in file.filled if line[0] != "#"]
    widths = list(map(len, rows))
    in_step = widths.count(commonest(widths)) >= 0.95 * len(rows) >= 19
    tagged = any(mostly(_TAG.fullmatch(row[end]) for row in rows) for end in (0, -1))
    tagged = tagged or mostly(row[-1].isdigit() for row in rows)
    short = sum(len(word) for row in rows for word in row) < 4 * sum(widths)
    spaced = sum(widths) > len(rows) and not file.mostly_has("\t")
    return short and spaced and not in_step and not tagged


def read(file: DataFile) -> Source:
    # Any white space parts words here: some corpora use the ideographic space.
    examples = (
        Example(number, list("".join(words)), list("".join(map(_tags, words))))
        for number, words in enumerate(map(str.split, map(normalized, file.lines)), 1)
        if words
    )
    return Source("segmented text, with spaces between words", examples)


def _tags(word: str) -> str:
    return "S" if len(word) == 1 else f"B{'M' * (len(word) - 2)}E"
