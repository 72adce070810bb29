"""Which columns are the input and the target."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from bilstm_theano.data.examples import mostly, shorten
from bilstm_theano.data.number_arrays import is_number, is_vector
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.tables.header import plain_name, usual_names
from bilstm_theano.metrics.spans import detect_scheme
from bilstm_theano.options import flag

_ROW_NUMBER_NAMES = {"", "id", "idx", "index", "no", "qid", "guid", "unnamed0", "编号", "序号"}
_ADVICE = "give --input-column and --target-column"


def asked_columns(reading: Reading, names: Sequence[str], width: int) -> list[list[int]]:
    """The input's and the target's columns, as far as the user gave them."""
    inputs, targets = (
        asked(reading, f"{side}_column", names, width) for side in ("input", "target")
    )
    if set(inputs) & set(targets):
        raise reading.error("--input-column and --target-column name the same column")
    if reading.wanted.target == "tags" and max(len(inputs), len(targets)) > 1:
        raise reading.error("the tokens are one column and the tags another, not several")
    if set(inputs + targets) & set(asked(reading, "feature_columns", names, width)):
        raise reading.error("--feature-columns names the column of the tokens or of the tags")
    return [inputs, targets]


def asked(reading: Reading, option: str, names: Sequence[str], width: int) -> list[int]:
    """Columns are given by name or by number from 1, and several as a,b,c or 2-9."""

    def position(word: str) -> int:
        if re.fullmatch("[0-9]{1,9}", word.strip()) and 1 <= int(word) <= width:
            return int(word) - 1
        for spell in (str.strip, plain_name):
            if spell(word) and spell(word) in (spelled := list(map(spell, names[:width]))):
                return spelled.index(spell(word))
        known = f"{shorten(', '.join(names), 200)}, or " if names else ""
        raise reading.error(
            f"{flag(option)} {word} is no column of it; there are {known}1 to {width}"
        )

    choice = getattr(reading.options, option)
    picked: list[int] = []
    for part in [] if choice is None else [choice] if choice in names else str(choice).split(","):
        ends = list(map(position, part.split("-") if re.fullmatch(r"\d+-\d+", part) else [part]))
        picked += range(min(ends), max(ends) + 1)
    return picked


def choose_columns(
    reading: Reading, names: Sequence[str], rows: Sequence[Sequence[Any]]
) -> tuple[list[int], list[int]]:
    """As asked, else by their names, else by content."""
    columns = [[str(cell) for cell in column] for column in zip(*rows, strict=True)]
    plain = list(map(plain_name, names))
    inputs, targets = asked_columns(reading, names, len(columns))

    def free() -> list[int]:
        taken = {*inputs, *targets}
        return [i for i in range(len(columns)) if i not in taken]

    for chosen, known in zip((inputs, targets), usual_names(reading.wanted), strict=True):
        usual = [i for word in known for i in free() if plain and plain[i] == word]
        chosen += [] if chosen else usual[:1]
    left = [i for i in free() if any(columns[i]) and not (plain and plain[i] in _ROW_NUMBER_NAMES)]
    if (spare := len(left) - (not inputs) - (not targets)) > 0:
        left = sorted(set(left) - set([i for i in left if _names_rows(columns[i])][:spare]))
    if reading.wanted.inputs == "condition" and not inputs:
        numeric = [i for i in left if mostly(map(is_number, columns[i]))]
        if len(numeric) > 1:
            inputs, left = numeric, sorted(set(left) - set(numeric))
    if not inputs and not targets and len(left) == 2:
        swap = _target_is_first(reading, columns[left[0]], columns[left[1]])
        return (left[1:], left[:1]) if swap else (left[:1], left[1:])
    if (inputs and targets) or ((inputs or targets) and len(left) == 1):
        return inputs or left, targets or left
    listing = "; ".join(
        f"{i + 1}: {shorten(names[i] if names else column[0], 24)}"
        for i, column in enumerate(columns[:12])
    )
    nested = any(isinstance(cell, dict) for cell in rows[0])
    advice = ", with a key within a key as a.b" if nested else ""
    raise reading.error(f"cannot tell which columns to use ({listing}); {_ADVICE}{advice}")


def looks_like_tags(values: Sequence[str]) -> bool:
    """Whether values are span tags, or in capitals as parts of speech are."""
    distinct = set(values)
    capitals = " ".join(distinct).isupper() and all(map(str.isascii, distinct))
    return capitals or detect_scheme(distinct) != "plain"


def tag_comes_first(reading: Reading, first: Sequence[str], last: Sequence[str]) -> bool:
    """Of two columns of tokens and tags, whether the tags are the first."""
    first_count, last_count = len(set(first)), len(set(last))
    first_spans, last_spans = (detect_scheme(set(column)) != "plain" for column in (first, last))
    if first_spans != last_spans:
        return first_spans
    if min(first_count, last_count) > max(len(first) // 5, 300):
        cause = "neither its first nor its last column looks like tags"
        raise reading.error(f"{cause}; {_ADVICE}, or --task")
    if max(first_count, last_count) >= 2 * min(first_count, last_count) + 5:
        return first_count < last_count
    if looks_like_tags(first) != looks_like_tags(last):
        return looks_like_tags(first)
    if reading.like is None and first_count < last_count:
        raise reading.error(f"cannot tell the tokens from the tags; {_ADVICE}")
    return reading.like is not None and reading.like.target_first


def _names_rows(column: list[str]) -> bool:
    """Whether a column counts the rows, or gives each an id such as ee84bjg."""
    coded = all(re.fullmatch("[a-z0-9-]{6,}", cell) for cell in column)
    if coded and len(set(map(len, column))) == 1 and len(set(column)) == len(column) >= 20:
        return True
    counting = len(column) > 2 and all(re.fullmatch("[0-9]{1,18}", cell) for cell in column)
    return counting and all(int(a) + 1 == int(b) for a, b in pairwise(column))


def _target_is_first(reading: Reading, first: list[str], last: list[str]) -> bool:
    side = reading.wanted.label_side
    if reading.wanted.target == "tags":
        return tag_comes_first(reading, " ".join(first).split(), " ".join(last).split())
    if side is None:
        return False
    # Labels and conditions are numbers, or recur, or at least are much shorter than texts.
    numeric = [mostly(map(is_number if side else is_vector, column)) for column in (first, last)]
    if numeric[0] != numeric[1]:
        return numeric[1 - side]
    for size in (lambda column: len(set(column)), lambda column: sum(map(len, column))):
        if max(size(first), size(last)) >= 1.5 * min(size(first), size(last)):
            return (size(first) < size(last)) == bool(side)
    if reading.like is None:
        raise reading.error(f"cannot tell the labels from the texts; {_ADVICE}")
    return reading.like.target_first
