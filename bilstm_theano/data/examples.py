"""What every reader hands over, and what they share."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

from bilstm_theano.errors import UserError
from bilstm_theano.terminal import note

Item = TypeVar("Item")

# Layouts and symbols are settled from this many lines or examples; the rest is streamed.
SAMPLE_SIZE = 5_000

# Only ASCII white space parts tokens: a no-break or ideographic space may be a token, or in one.
split_tokens = re.compile(r"[^ \t\r\n]+").findall


class Example(NamedTuple):
    line: int
    input: Any  # text, tokens, a (T, n_in) array or a condition
    target: Any  # tags, a label or an output
    label: Any = None  # the intent that goes with tags


@dataclass(frozen=True)
class Source:
    """A stream of examples, not yet checked or cut into symbols."""

    layout: str  # the format and columns, in words
    examples: Iterable[Example]
    unit: str = "line"  # what Example.line counts
    target_first: bool = False
    condition_columns: tuple[str, ...] = ()  # the names of a vector's numbers, if they have any


def fault(name: object, line: int, cause: object, unit: str = "line") -> UserError:
    return UserError(f"{name}, {unit} {line}: {cause}")


def report_skipped(name: object, what: str, lines: list[int], unit: str = "line") -> None:
    """Nothing is dropped silently."""
    if lines:
        more = f" and {len(lines) - 5:,} more" if len(lines) > 5 else ""
        note(f"{name}: skipped {what} ({unit} {', '.join(map(str, lines[:5]))}{more})")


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


def shorten(text: str, width: int = 40) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."
