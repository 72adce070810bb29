"""A table of numbers, parted into recordings whose rows are in the order of time."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np

from bilstm_theano.data.examples import fault, is_empty, peek, report_lines, shorten
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.series.clock import as_times, formats_of
from bilstm_theano.data.series.number_cells import LARGEST, as_number, as_numbers
from bilstm_theano.data.series.roles import Roles, find_roles
from bilstm_theano.data.series.style import BETWEEN_IDS, NumericStyle
from bilstm_theano.data.tables.table import Row, Table

_ROWS_SAMPLED, _ROWS_AT_ONCE = 500, 10_000


@dataclass(frozen=True)
class NumberTable:
    reading: Reading
    layout: str
    unit: str
    style: NumericStyle  # with the columns' names
    roles: Roles
    lines: np.ndarray  # (N,)
    inputs: np.ndarray  # (N, n): NaN where a number is missing
    targets: np.ndarray  # (N, K): numbers, or cells as they are
    ids: list[str]  # empty without such a column
    dates: list[str]  # likewise

    def recordings(self) -> dict[str, np.ndarray]:
        """The rows of each id."""
        rows = defaultdict(list)
        for row, name in enumerate(self.ids or [""] * len(self.lines)):
            rows[name].append(row)
        return {name: np.array(own) for name, own in rows.items()}

    def times(self) -> tuple[np.ndarray, str]:
        """Each row's time, and their format. Of two that fit, the one with steadier steps wins."""
        like, formats = self.reading.like_numbers, formats_of(self.dates) or ["number"]
        if like and like.clock and like.clock.format in formats:
            formats = [like.clock.format]
        found = [(as_times(self.dates, each), each) for each in formats[:2]]
        times, format = min(found, key=lambda pair: _unsteadiness(pair[0]))
        for row in np.flatnonzero(np.isnan(times))[:1]:
            cause = f"{shorten(self.dates[row])!r} is no time like the others in its column"
            advice = "write it as 2024-03-31 18:00, or name another column with --time-column"
            raise fault(self.reading.name, self.lines[row], f"{cause}; {advice}", self.unit)
        return times, format

    def in_order(self, times: np.ndarray) -> dict[str, np.ndarray]:
        """The rows of each id, sorted by time."""
        recordings = self.recordings()
        late = [rows[1:][np.diff(times[rows]) < 0] for rows in recordings.values()]
        distinct = sum(len(np.unique(times[rows])) for rows in recordings.values())
        # A coarse clock may repeat itself, as long as it never starts again.
        may_repeat = self.reading.wanted.inputs != "series" and not any(map(len, late))
        if 5 * distinct < 4 * len(times) and not may_repeat:
            raise self.reading.error(
                "many of its rows share a time. If they are of several series, name the columns "
                "that tell them apart with --id-column, or give --time-column"
            )
        self.report("sorted rows that were out of order in time", np.concatenate(late))
        return {name: rows[times[rows].argsort(kind="stable")] for name, rows in recordings.items()}

    def report(self, what: str, rows: np.ndarray) -> None:
        report_lines(self.reading.name, what, self.lines[rows].tolist(), self.unit)


def read_numbers(table: Table, reading: Reading) -> NumberTable | Table:
    """The table's numbers; or the table, still unread, if its input is not numbers."""
    sample, rows = peek(table.rows, _ROWS_SAMPLED)
    untouched, names = table._replace(rows=rows), table.names
    cells = [row for _, row in sample if row]
    filled: Iterable[Row] = (row for row in rows if row[1])
    if not names and reading.options.header is None and _names_numbers(cells):
        names, cells, filled = list(map(str, cells[0])), cells[1:], islice(filled, 1, None)
    roles = find_roles(reading, table.layout, names, cells) if cells else None
    if roles is None and reading.wanted.inputs == "series":
        raise reading.error("it has no rows of numbers to forecast")
    if roles is None:
        return untouched

    def titles(columns: list[int]) -> tuple[str, ...]:
        return tuple(names[i] for i in columns) if names else ()

    uses = {"numbers": roles.inputs, "target": roles.targets, "id": roles.id, "time": roles.time}
    table = table._replace(names=names)
    layout = table.layout + "".join(f", {k} in {table.listed(v)}" for k, v in uses.items() if v)
    layout += table.not_used(len(cells[0]), chain(*uses.values()))
    style = NumericStyle(titles(roles.inputs), titles(roles.targets), time=titles(roles.time))
    style = replace(style, id=BETWEEN_IDS.join(titles(roles.id)) or None)
    chunks = iter(lambda: list(islice(filled, _ROWS_AT_ONCE)), [])
    parts = zip(*(_parsed(each, roles, reading, table.unit) for each in chunks), strict=True)
    lines, inputs, targets, ids, dates = parts
    arrays = np.concatenate(lines), np.concatenate(inputs), np.concatenate(targets)
    found = NumberTable(
        reading, layout, table.unit, style, roles, *arrays, [*chain(*ids)], [*chain(*dates)]
    )
    found.report("numbers are missing", np.flatnonzero(np.isnan(found.inputs).any(axis=1)))
    return found


def _parsed(rows: list[Row], roles: Roles, reading: Reading, unit: str) -> tuple[Any, ...]:
    lines, cells = zip(*rows, strict=True)
    columns = list(zip(*cells, strict=True))

    def numbers(used: list[int]) -> np.ndarray:
        found = np.empty((len(rows), len(used)))
        for place, i in enumerate(used):
            found[:, place] = as_numbers(columns[i], roles.decimal_commas[i])
        for row, place in np.argwhere(np.abs(found) > LARGEST)[:1].tolist():
            cause = f"expected a number in column {used[place] + 1}, or an empty cell, but found"
            cell = shorten(str(columns[used[place]][row]))
            raise fault(reading.name, lines[row], f"{cause} {cell!r}", unit)
        return found

    labels = np.array([[row[i] for i in roles.targets] for row in cells], object)
    targets = labels if reading.wanted.target in ("tags", "labels") else numbers(roles.targets)
    ids = list(map(BETWEEN_IDS.join, zip(*(map(str, columns[i]) for i in roles.id), strict=True)))
    dates = list(map(_joined, zip(*(columns[i] for i in roles.time), strict=True)))
    if roles.by_quarter:
        dates = [re.sub("(-0| [Qq])(?=[1-4]$)", "Q", date) for date in dates]
    return np.array(lines), numbers(roles.inputs), targets, ids, dates


def _joined(parts: tuple[Any, ...]) -> str:
    """A date and a time of day, or a year, a month and so on, as one text."""
    texts = [str(part).strip() for part in parts]
    if len(texts) == 1 or not all(map(str.isdigit, texts)):
        return " ".join(texts)
    return "".join(mark + text.zfill(2) for mark, text in zip(["", *"-- :"], texts, strict=False))


def _names_numbers(rows: list[list[Any]]) -> bool:
    """Whether the first row is a header: a word above numbers, or pandas's 0, 1, 2."""
    if len(rows) < 2:
        return False
    first, *later = rows[:20]
    counted = [int(str(cell)) for cell in first if str(cell).isdecimal()]
    is_indexed = first == ["", *map(str, range(len(first) - 1))] and all(row[0] for row in later)
    if is_indexed or (len(counted) > 3 and all(a + 1 == b for a, b in pairwise(counted))):
        return True
    return any(
        as_number(cell, True) is None
        and any(map(str.isalpha, str(cell)))
        and not np.isinf(as_numbers(below, True)).any()
        and not all(map(is_empty, below))
        for cell, *below in zip(first, *later, strict=True)
    )


def _unsteadiness(times: np.ndarray) -> tuple[int, int]:
    steps = np.diff(times)
    usual = np.median(np.abs(steps)) if len(steps) else 0
    return int(np.isnan(times).sum()), int((np.abs(np.abs(steps) - usual) > usual / 5).sum())
