"""Dates as people write them, and the regular steps that they stand on."""

import re
from calendar import monthrange
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import product
from typing import Any

import numpy as np

from bilstm_theano.data.series.style import Clock

_DAYS = [mark.join(parts) for mark in "-/." for parts in (["%Y", "%m", "%d"], ["%Y", "%m"])]
_DAYS += [
    mark.join([*order, year])
    for year, mark, order in product(["%Y", "%y"], "/-.", [("%d", "%m"), ("%m", "%d")])
]
_DAYS += ["%Y年%m月%d日", "%Y年%m月", "%m/%Y", "%Y%m", "%Y%m%d"]
_NAMED = ["%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%b %d %Y", "%b-%d-%Y"]
_NAMED += ["%b %Y", "%b-%y", "%b-%Y", "%Y %b", "%Y-%b"]
_DAYS += [spelling.replace("%b", month) for spelling in _NAMED for month in ("%b", "%B")]
_DAYS += ["%a %d %b %Y", "%a, %d %b %Y", "%a %b %d %Y", "%A, %B %d, %Y"]
_HOURS = ["%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%H.%M.%S", "%H", "%H时"]
_FORMATS = ["iso", "quarter", *_DAYS, *map(" ".join, product(_DAYS, _HOURS)), *_HOURS[:5]]
_FORMATS += ["%Y%m%d%H", "%Y%m%d%H%M"]
_MARK = re.compile("[-/.:,年]")
_EPOCH, _DAY = datetime(1970, 1, 1), 86_400
_MOST_STEPS_A_ROW = 3  # With more gaps than that, the rows are on no grid.
_SAMPLED = 40


def formats_of(cells: Sequence[str]) -> list[str]:
    """Those that fit most of a column. 01/02/2020 fits two."""
    if not cells or max(map(len, cells)) > 40 or not any(map(str.isdigit, "".join(cells[:9]))):
        return []
    sample = cells[:: 1 + len(cells) // _SAMPLED]
    # Building a format's pattern is slow, so those with other marks are not tried.
    marks = _MARK.findall(middle := sample[len(sample) // 2])
    likely = [f for f in _FORMATS if "%" not in f or _MARK.findall(f) == marks]
    if middle.isdigit():  # strptime would take 2020 1 1 from 202011
        likely = [f for f in likely if "%Y" in f and len(_EPOCH.strftime(f)) == len(middle)]
    fitting = [each for each in likely if not np.isnan(as_times([middle], each)[0])]
    misses = {each: np.isnan(as_times(sample, each)).mean() for each in fitting}
    return [each for each in fitting if misses[each] <= min(0.2, *misses.values())]


def as_times(cells: Sequence[str], format: str) -> np.ndarray:
    """Seconds since 1970, or the numbers themselves; NaN for a cell that does not fit."""
    times = np.full(len(cells), np.nan)
    for row, cell in enumerate(cells):
        with suppress(ValueError):
            times[row] = float(cell) if format == "number" else _seconds(cell, format)
    return np.where(np.isfinite(times), times, np.nan)


def _seconds(cell: str, format: str) -> float:
    if format == "quarter":
        cell = re.sub(r"^(\d{4})[- ]?Q([1-4])$", lambda m: f"{m[1]} {3 * int(m[2]) - 2}q", cell)
        moment = datetime.strptime(cell, "%Y %mq")
    elif format == "iso":
        moment = datetime.fromisoformat(cell)
    else:
        moment = datetime.strptime(cell, format)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def find_clock(series: Sequence[np.ndarray], format: str) -> Clock:
    """The coarsest regular steps that these series' sorted, distinct times stand on."""
    times = np.concatenate(series)
    units: list[Any] = ["numbers" if format == "number" else "seconds"]
    gaps = np.concatenate(list(map(np.diff, series)))
    if format != "number" and len(gaps):
        days = (times // _DAY).astype("datetime64[D]")
        if gaps.min() >= 27 * _DAY and (gaps % (7 * _DAY)).any():  # unlike every four weeks
            units.insert(0, "months")
        if np.median(gaps) == _DAY and np.ptp(times) > 7 * _DAY and np.is_busday(days).all():
            units.insert(0, "weekdays")
    for unit in units if len(gaps) else []:
        counts = [ticks_of(each, Clock(format, unit, 1), rounded=False) for each in series]
        gaps = np.concatenate(list(map(np.diff, counts)))
        if not (step := float(f"{np.quantile(gaps, 0.5, method='lower'):.9g}")):
            continue
        steps = gaps / step
        is_regular = np.mean(np.abs(steps - np.maximum(steps.round(), 1)) < 0.2) > 0.9
        if is_regular and steps.sum() <= _MOST_STEPS_A_ROW * len(times):
            return Clock(format, unit, step)
    return Clock(format, "rows", 1)


def ticks_of(times: np.ndarray, clock: Clock, rounded: bool = True) -> np.ndarray:
    """Sorted times in steps of the clock. Those of an irregular clock stay as they are."""
    if clock.unit in ("months", "weekdays"):
        days = (times // _DAY).astype("datetime64[D]")
        months = days.astype("datetime64[M]").astype(float)
        times = months if clock.unit == "months" else np.busday_count("1970-01-01", days)
    ticks = times / clock.step
    # Each gap is rounded, so that a clock which drifts or jitters opens none.
    steps = np.r_[0, np.diff(ticks).round().cumsum()]
    return ticks[0].round() + steps if rounded and clock.unit != "rows" else ticks


def usual_season(clock: Clock | None) -> int | None:
    """The steps in a day, a week or a year: the first of them that has several."""
    cycles = {"seconds": (_DAY, 7 * _DAY, 364 * _DAY), "weekdays": (5,), "months": (12,)}
    for cycle in cycles.get(clock.unit, ()) if clock else ():
        if clock and (steps := cycle / clock.step) >= 2:
            return round(steps)
    return None


def following(last: str, count: int, clock: Clock) -> list[str]:
    """The times after a table's last, written as it is."""
    steps, (time,) = clock.step * np.arange(1, count + 1), as_times([last], clock.format)
    if clock.unit == "rows":
        return [f"{last} +{step:.0f}" for step in steps]
    if clock.unit == "numbers":
        return [f"{time + step:.15g}" for step in steps]
    start = datetime.fromisoformat(last) if clock.format == "iso" else _EPOCH + timedelta(0, time)
    if clock.unit == "weekdays":
        day = np.datetime64(start.date())
        steps = (np.busday_offset(day, steps.astype(int), "backward") - day).astype(float) * _DAY
    if clock.unit == "months":
        moments = [_months_later(start, int(step)) for step in steps]
    else:
        moments = [start + timedelta(0, step) for step in steps]
    if clock.format == "quarter":
        return [f"{each.year}{last[4:-1]}{(each.month + 2) // 3}" for each in moments]
    if clock.format == "iso":
        written = [each.isoformat("T" if "T" in last else " ") for each in moments]
        if start.tzinfo:
            return [each.replace("+00:00", "Z") if last[-1] == "Z" else each for each in written]
        return [each[: len(last)] for each in written]
    return [each.strftime(clock.format) for each in moments]


def _months_later(start: datetime, months: int) -> datetime:
    year, month = divmod(12 * start.year + start.month - 1 + months, 12)
    day = 31 if start.day == monthrange(start.year, start.month)[1] else start.day
    return start.replace(year, month + 1, min(day, monthrange(year, month + 1)[1]))
