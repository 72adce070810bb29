"""What every reader hands over, and what they share."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bilstm_theano.data.series.style import NumericStyle
from bilstm_theano.errors import UserError
from bilstm_theano.terminal import note

Item = TypeVar("Item")

# Layouts and symbols are settled from this many lines or examples; the rest is streamed.
SAMPLE_SIZE = 5_000

# Only ASCII white space parts tokens: a no-break or ideographic space may be a token, or in one.
split_tokens = re.compile(r"[^ \t\r\n]+").findall
split_tags = re.compile(r"[^ \t\r\n\x02]+").findall  # PaddleNLP parts them with U+0002.


class Example(NamedTuple):
    line: int
    input: Any  # text, tokens, a (T, n_in) array or a condition
    target: Any  # tags, entities, labels or an output
    label: Any = None  # the intent that goes with tags
    features: Sequence[Any] = ()  # further columns, each with a value for every token
    text: str | None = None  # that the tokens were cut from
    recording: str | None = None  # the id of the series that its frames are of


@dataclass(frozen=True)
class Source:
    """A stream of examples, not yet checked or cut into symbols."""

    layout: str  # the format and columns, in words
    examples: Iterable[Example]
    unit: str = "line"  # what Example.line counts
    target_first: bool = False
    condition_columns: tuple[str, ...] = ()  # the names of a vector's numbers, if they have any
    has_features: bool = False
    numeric: NumericStyle | None = None


def fault(name: object, line: int, cause: object, unit: str = "line") -> UserError:
    return UserError(f"{name}, {unit} {line}: {cause}")


@contextmanager
def at_line(name: object, line: int, unit: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise fault(name, line, error, unit) from None


def report_lines(name: object, what: str, lines: list[int], unit: str = "line") -> None:
    """Nothing is dropped or changed silently."""
    if lines:
        first = first_few(list(dict.fromkeys(lines)), 5)
        note(f"{name}: {what} ({unit} {first}), {len(lines):,} in all")


def peek(items: Iterable[Item], size: int = SAMPLE_SIZE) -> tuple[list[Item], Iterator[Item]]:
    """The first items, and a stream of all of them."""
    stream = iter(items)
    sample = list(islice(stream, size))
    return sample, chain(sample, stream)


def commonest(numbers: Iterable[int]) -> int:
    """The most frequent number; of equals, the first."""
    return max((counts := Counter(numbers)), key=counts.__getitem__, default=0)


def mostly(truths: Iterable[object]) -> bool:
    counts = Counter(map(bool, truths))
    return counts[True] > counts[False]


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def is_empty(value: Any) -> bool:
    if isinstance(value, str | bytes):
        return not value.strip()
    if is_list(value):
        return not len(value)
    return value is None or (isinstance(value, float | np.floating) and bool(np.isnan(value)))


def as_text(value: Any) -> str:
    if isinstance(value, bytes):  # as NumPy's S arrays and HDF5 keep strings
        try:
            return value.decode()
        except UnicodeError:
            raise UserError(f"the bytes {shorten(repr(value))} are not UTF-8") from None
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))  # The class 1.0 of a float array is the class 1.
    if isinstance(value, dict) and value:
        raise UserError(
            f"expected text, found {shorten(repr(value))}; give --input-column or --target-column "
            f"a path into it, as in COLUMN.{shorten(str(next(iter(value))))}"
        )
    if not isinstance(value, str | int | float | np.generic):
        raise UserError(f"expected text, found {shorten(repr(value))}")
    return str(value)


def as_strings(value: Any) -> Sequence[str]:
    """Ready-made tokens or tags: a list, or text with spaces between them."""
    if not is_list(value):
        return split_tags(as_text(value))
    return value if set(map(type, value)) == {str} else list(map(as_text, value))


def first_few(items: Sequence[object], most: int) -> str:
    return ", ".join(map(str, items[:most])) + (", ..." if len(items) > most else "")


def shorten(text: str, width: int = 40) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."
