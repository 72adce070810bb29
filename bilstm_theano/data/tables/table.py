"""A table, from rows of cells under a header or from records with keys."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from bilstm_theano.data.examples import commonest, fault, peek, report_lines, shorten
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.tables.header import is_header

Row = tuple[int, list[Any]]  # the line where it starts, and its cells; none in an empty row

_MOST_TITLE_ROWS = 10
_ITEM = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++"""
_FLAT_LIST = re.compile(rf"\[(?:\s*+(?:{_ITEM})\s*+,?+)*+\s*\]")


class Table(NamedTuple):
    layout: str
    names: list[str]  # none without a header
    rows: Iterable[Row]  # all of one width, apart from empty ones
    unit: str = "line"  # what a row's number counts

    def listed(self, columns: Iterable[int]) -> str:
        """For a message: by their names, or else their numbers."""
        listing = [repr(self.names[i]) if self.names else str(i + 1) for i in columns]
        return ", ".join(listing if len(listing) <= 8 else [*listing[:3], "...", listing[-1]])

    def not_used(self, width: int, used: Iterable[int]) -> str:
        unused = sorted(set(range(width)).difference(used))
        return f" (not used: {self.listed(unused)})" if unused else ""


def table_of_records(
    reading: Reading, layout: str, records: Iterable[tuple[int, Any]], unit: str
) -> Table:
    """The columns are the keys of numbered dictionaries, and any paths asked for, as a.b."""

    def checked() -> Iterator[tuple[int, Mapping[Any, Any]]]:
        nulls = []
        for number, record in records:
            if record is None:
                nulls.append(number)
                continue
            if isinstance(record, list):
                record = dict(enumerate(record, 1))
            if not isinstance(record, Mapping):
                raise fault(reading.name, number, 'expected an object, as {"text": ...}', unit)
            yield number, record
        report_lines(reading.name, "skipped examples that are null", nulls, unit)

    sample, stream = peek(checked())
    keys = list(dict.fromkeys(key for _, record in sample for key in record))
    paths = [name for name in reading.options.column_names() if name not in keys]
    paths = [path for path in paths if any(at_path(path, each) is not None for _, each in sample)]
    rows = (
        (number, [*map(record.get, keys), *(at_path(path, record) for path in paths)])
        for number, record in stream
    )
    return Table(layout, [*map(str, keys), *paths], rows, unit)


def at_path(path: str, value: Any) -> Any:
    for key in path.split("."):
        if isinstance(value, list):
            value = {str(i): each for i, each in enumerate(value)}
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def table_of_cells(reading: Reading, layout: str, raw_rows: Iterable[Row]) -> Table:
    """Find the header, skip any title above it, and hold the other rows to one width."""
    sample, rows = peek((number, _trimmed(cells)) for number, cells in raw_rows)
    filled = [row for row in sample if row[1]]
    width = commonest(len(cells) for _, cells in filled if any(cells[1:]))
    if not width:
        cause = f"read as {layout}, it has one column and two are needed; check --format and --task"
        raise reading.error(cause if filled else "there are no examples in it")

    names: list[str] = []
    for position, (number, cells) in enumerate(filled[:_MOST_TITLE_ROWS]):
        if sum(map(bool, cells)) < 2 or len(cells) < width or cells[0].startswith("# "):
            continue
        later = [row for _, row in filled[position + 1 :] if len(row) >= width]
        if is_header(reading, number, cells, later):
            names, titles = cells, [n for n, _ in filled[:position]]
            report_lines(reading.name, "skipped a title above the header", titles)
            rows = islice(rows, sample.index((number, cells)) + 1, None)
        break
    fitted = _fitted(reading.name, layout, rows, names, len(names) or width)
    return Table(f"{layout} under a header" if names else layout, names, fitted)


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip(" \t\n") for cell in cells]
    while len(cells) > 2 and not cells[-1]:
        cells.pop()
    return cells if any(cells) else []


def _fitted(
    name: str, layout: str, rows: Iterable[Row], names: list[str], width: int
) -> Iterator[Row]:
    repeated = []
    for number, cells in rows:
        if len(cells) > width or len(cells) == 1:
            raise fault(
                name,
                number,
                f"other rows have {width} columns and this has {len(cells)}, ending in "
                f"{shorten(cells[-1])!r} (read as {layout}). A text that holds the delimiter or "
                "a line break needs quotes and --format csv",
            )
        if names and cells == names:  # Files were joined with cat.
            repeated.append(number)
        else:
            yield number, cells and cells + [""] * (width - len(cells))
    report_lines(name, "skipped a repeated header", repeated)


def unprinted(cell: Any) -> Any:
    """The list that pandas or NumPy printed into a cell, or else the cell. Nothing is run."""
    if not isinstance(cell, str) or cell[:1] + cell[-1:] != "[]":
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    # NumPy leaves out the commas.
    text = f"[{','.join(re.findall(_ITEM, cell))}]" if _FLAT_LIST.fullmatch(cell) else cell
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.literal_eval(text)
    return cell
