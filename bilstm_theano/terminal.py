"""Plain text for terminals and pipes, in which users' text stays text."""

import re
import sys
from collections.abc import Iterable, Sequence

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Spell out the control characters that a terminal would obey."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def note(text: str) -> None:
    """Tell the user about progress. Results go to stdout instead."""
    print(printable(text), file=sys.stderr, flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left_columns: int = 1) -> str:
    """Align cells by their width on screen: the first columns to the left, the rest right."""
    from rich.cells import cell_len

    lines = [[printable(str(cell)) for cell in row] for row in [header, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths[column] - cell_len(cell))
        return cell + gap if column < left_columns else gap + cell

    return "\n".join("  ".join(map(padded, range(len(line)), line)).rstrip() for line in lines)
