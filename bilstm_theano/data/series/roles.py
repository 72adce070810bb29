"""Whether a table holds numbers over time, and what each of its columns is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bilstm_theano.data.examples import is_list, shorten
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.series.clock import formats_of
from bilstm_theano.data.series.number_cells import are_fractions, as_numbers, has_decimal_commas
from bilstm_theano.data.series.style import BETWEEN_IDS, NumericStyle
from bilstm_theano.data.tables.column_choice import asked
from bilstm_theano.data.tables.header import plain_name, usual_names

_ID = re.compile(
    "(series|sequence|seq|recording|session|trial|subject|user|patient|unit|device|store|item|"
    "station)(id|no|number)?|(unique|sample|record|sensor|case|instance|run)?id|编号|序列"
)
_TIME = re.compile(
    "(date|time|datetime|timestamp|timestep|timeidx)(s|ms|sec|utc)?|t|ds|ts|step|frame|period|"
    "cycle|seconds|year|month|week|day|hour|日期|时间|時間|年份"
)
_ROW_NUMBER = re.compile("|index|idx|no|unnamed0|序号")
_CALENDAR = ("year", "month", "day", "hour", "minute")
_TARGETS = ["label", "class", "target", "tag", "activity", "state", "标签", "类别"]


@dataclass
class Roles:
    inputs: list[int]
    targets: list[int]
    id: list[int]
    time: list[int]
    decimal_commas: list[bool] = field(default_factory=list)  # of each column
    by_quarter: bool = False  # the time is a year and a quarter


class _Columns:
    def __init__(self, reading: Reading, layout: str, names: list[str], rows: list[list[Any]]):
        self.reading, self.names, self.cells = reading, names, list(zip(*rows, strict=True))
        self.plain = list(map(plain_name, names))
        self.commas = [has_decimal_commas(column, layout) for column in self.cells]
        self.numbers = list(map(as_numbers, self.cells, self.commas))

    def asked(self, option: str) -> list[int]:
        return asked(self.reading, option, self.names, len(self.cells))

    def named(self, names: Sequence[str | None]) -> list[int]:
        return [
            self.plain.index(x) for x in map(plain_name, filter(None, names)) if x in self.plain
        ]

    def matching(self, pattern: re.Pattern[str], among: list[int]) -> list[int]:
        return [i for i in among if self.plain and pattern.fullmatch(self.plain[i])]

    def is_numeric(self, i: int) -> bool:
        """A stray word among numbers is reported later, with its line."""
        return bool(np.isfinite(self.numbers[i]).sum() > 9 * np.isinf(self.numbers[i]).sum())

    def has_words(self, i: int) -> bool:
        return not (self.is_numeric(i) or np.isnan(self.numbers[i]).all())

    def recurs(self, i: int) -> bool:
        return 2 * len(set(map(str, self.cells[i]))) <= len(self.cells[i])

    def is_date(self, i: int) -> bool:
        return not self.is_numeric(i) and bool(formats_of(list(map(str, self.cells[i]))))

    def error(self, cause: str) -> Exception:
        listing = ", ".join(self.names) or f"1 to {len(self.cells)}"
        return self.reading.error(f"{cause}; its columns are {shorten(listing, 160)}")


def find_roles(
    reading: Reading, layout: str, names: list[str], rows: list[list[Any]]
) -> Roles | None:
    """From the first rows. None, for a table whose input is not numbers."""
    if any(is_list(cell) or isinstance(cell, dict) for cell in rows[0]):
        return None
    columns, like = _Columns(reading, layout, names, rows), reading.like_numbers
    if like and like.inputs and names:
        roles = _as_in_training(columns, like)
    else:
        inputs, targets, id, time = (
            columns.asked(f"{name}_column") for name in ("input", "target", "id", "time")
        )
        roles = Roles(inputs, targets, id, time)
        _find_keys(columns, roles)
        if reading.wanted.inputs == "series":
            _find_series(columns, roles)
        elif not _find_sides(columns, roles):
            return None
    roles.decimal_commas = columns.commas
    roles.by_quarter = len(roles.time) == 2 and roles.time[1:] == columns.named(["quarter"])
    return roles


def _as_in_training(columns: _Columns, like: NumericStyle) -> Roles:
    def found(names: Sequence[str]) -> list[int]:
        if absent := [name for name in names if plain_name(name) not in columns.plain]:
            raise columns.error(f"it lacks the column {absent[0]!r}, which training had")
        # Names such as +x and -x differ only as they are written.
        return [
            columns.names.index(x) if x in columns.names else columns.named([x])[0] for x in names
        ]

    is_labelled = columns.reading.is_labelled
    targets = (columns.asked("target_column") or found(like.targets)) if is_labelled else []
    ids = columns.named((like.id or "").split(BETWEEN_IDS))
    roles = Roles(found(like.inputs), targets, ids, columns.named(like.time))
    _find_keys(columns, roles)
    return roles


def _free(columns: _Columns, roles: Roles) -> list[int]:
    taken = {*roles.inputs, *roles.targets, *roles.id, *roles.time}
    return [i for i in range(len(columns.cells)) if i not in taken]


def _find_keys(columns: _Columns, roles: Roles) -> None:
    """The columns that say which series a row is of, and when."""
    free = _free(columns, roles)
    named = columns.matching(_ID, free)
    named += [i for i in free if columns.names and re.search("[ _](id|ID)$", columns.names[i])]
    named = [i for i in dict.fromkeys(named) if not are_fractions(columns.numbers[i])]
    # A store and an item name a series together, while a recording's own id names its subject too.
    together = filter(columns.recurs, named if columns.reading.wanted.inputs == "series" else [])
    roles.id = roles.id or list(together) or named[:1]
    roles.time = roles.time or _find_time(columns, _free(columns, roles))
    if roles.time and not roles.id:
        roles.id = [i for i in _free(columns, roles) if _parts_the_time(columns, i, roles.time)][:1]


def _parts_the_time(columns: _Columns, i: int, time: list[int]) -> bool:
    """Whether times come again, but not under one value of this column, which has few."""
    times = list(zip(*(map(str, columns.cells[each]) for each in time), strict=True))
    if 3 * len(set(times)) > 2 * len(times) or are_fractions(columns.numbers[i]):
        return False
    pairs = set(zip(map(str, columns.cells[i]), times, strict=True))
    return columns.recurs(i) and len(pairs) == len(times)


def _find_time(columns: _Columns, free: list[int]) -> list[int]:
    dates = [i for i in free if columns.is_date(i)]
    calendar = [i for i in columns.named(_CALENDAR) if i in free and columns.is_numeric(i)]
    if dates:
        hours = [i for i in dates[1:2] if re.match(r"\d?\d:", str(columns.cells[i][0]))]
        return dates[:1] + hours
    if len(calendar) > 1 and [columns.plain[i] for i in calendar] == [*_CALENDAR[: len(calendar)]]:
        return calendar
    if len(quarters := [i for i in columns.named(["year", "quarter"]) if i in free]) == 2:
        return quarters
    return [i for i in columns.matching(_TIME, free) if _rises(columns, i)][:1]


def _rises(columns: _Columns, i: int) -> bool:
    """Unlike a temperature called T, or the hour of the day. Rows may be in any order."""
    numbers, name = columns.numbers[i], columns.plain[i]
    if not columns.is_numeric(i) or name.startswith(("date", "time")):
        return name.startswith(("date", "time", "日期"))
    steps = np.diff(numbers)
    if name in ("month", "week", "day", "hour"):
        return bool((steps > 0).all())
    return bool(max(np.mean(steps >= 0), np.mean(steps <= 0)) > 0.75) if len(steps) else True


def _measured(columns: _Columns, roles: Roles) -> list[int]:
    free = _free(columns, roles)
    named = columns.matching(_ROW_NUMBER, free)
    counting = [i for i in named if not are_fractions(columns.numbers[i])]
    return [i for i in free if columns.is_numeric(i) and (i not in counting or columns.recurs(i))]


def _find_series(columns: _Columns, roles: Roles) -> None:
    roles.inputs = sorted({*(roles.inputs or _measured(columns, roles)), *roles.targets})
    if not roles.inputs:
        raise columns.error("it has no column of numbers to forecast")


def _find_sides(columns: _Columns, roles: Roles) -> bool:
    reading = columns.reading
    if reading.is_labelled and not roles.targets:
        roles.targets = _find_target(columns, roles)
    inputs = roles.inputs or _measured(columns, roles)
    words = filter(columns.has_words, _free(columns, roles))
    has_fractions = any(are_fractions(columns.numbers[i]) for i in inputs)
    is_told = bool(reading.like or reading.options.rows or reading.options.time_column)
    if not inputs or not all(map(columns.is_numeric, inputs)):
        return False
    if not is_told:
        texts = set(columns.named(usual_names(reading.wanted)[0])) - set(roles.targets)
        # A text beside its ratings or flags is the input; so are digits that serve as tokens.
        is_text = any(i in texts or not (has_fractions and columns.recurs(i)) for i in words)
        are_tokens = not has_fractions and (texts & {*inputs} or len(inputs + roles.time) < 2)
        if are_tokens or (is_text and not roles.inputs):
            return False
    if reading.is_labelled and not roles.targets:
        raise columns.error("cannot tell which column is the target: give --target-column")
    roles.inputs = inputs
    return True


def _find_target(columns: _Columns, roles: Roles) -> list[int]:
    wanted, free = columns.reading.wanted, _free(columns, roles)
    usual = [name for name in usual_names(wanted)[1] if name != "y"]
    is_axis = {"x", "y"} <= set(columns.plain)
    names = [*usual, *_TARGETS, None if is_axis else "y"]
    if named := [i for i in columns.named(names) if i in free]:
        return named[:1]
    if wanted.target == "numbers":
        return []
    words = list(filter(columns.has_words, free))
    ends = [i for i in {*free[:1], *free[-1:]} if not are_fractions(columns.numbers[i])]
    found = [i for i in words or ends if columns.recurs(i)]
    return found if len(found) == 1 else []
