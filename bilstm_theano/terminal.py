"""Plain text for terminals and pipes, in which users' text stays text."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple, TextIO

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Spell out the control characters that a terminal would obey."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def note(text: str, stream: TextIO | None = None) -> None:
    """Tell the user about progress, on stderr unless told otherwise. Results go to stdout.

    The work goes on when the reader leaves, as `head` does.
    """
    stream = stream or sys.stderr
    try:
        print(printable(text), file=stream, flush=True)
    except OSError:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), stream.fileno())


class ReportTable(NamedTuple):
    """The arguments of `table` here, and of `notebook.table`."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    left_columns: int = 1


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left_columns: int = 1) -> str:
    """Align cells by their width on screen: the first columns to the left, the rest right."""
    from wcwidth import width

    on_screen = partial(width, control_codes="ignore")
    lines = [[printable(str(cell)) for cell in row] for row in [header, *rows]]
    widths = [max(map(on_screen, column)) for column in zip(*lines, strict=True)]

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths[column] - on_screen(cell))
        return cell + gap if column < left_columns else gap + cell

    return "\n".join("  ".join(map(padded, range(len(line)), line)).rstrip() for line in lines)
