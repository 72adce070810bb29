"""Series to forecast: rows on the regular steps of their clock."""

from dataclasses import replace
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np

from bilstm_theano.data.examples import Example, Source, fault, shorten
from bilstm_theano.data.number_arrays import parse_series
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.series.clock import find_clock, ticks_of
from bilstm_theano.data.series.number_table import NumberTable
from bilstm_theano.data.series.style import Clock, NumericStyle
from bilstm_theano.data.tables.column_choice import asked
from bilstm_theano.errors import UserError
from bilstm_theano.terminal import note

_MOST_MISSING_STEPS = 1_000_000


class Timeline(NamedTuple):
    values: np.ndarray  # (T, n), with a row of NaN for each step that the table lacks
    ticks: np.ndarray  # (T,)
    last_row: int  # of the table


def timelines(table: NumberTable) -> tuple[dict[str, Timeline], Clock | None]:
    """One for each id. Disorder, repeated times and gaps are mended and reported."""
    if len(set(table.ids)) == len(table.ids):  # they only number the rows
        table = replace(table, ids=[])
    if not table.dates:
        found = table.recordings().items()
        lines = {k: Timeline(table.inputs[v], np.arange(-len(v), 0.0), v[-1]) for k, v in found}
        return lines, None
    times, format = table.times()
    recordings = table.in_order(times)
    distinct = [np.unique(times[rows]) for rows in recordings.values()]
    clock, like = find_clock(distinct, format), table.reading.like_numbers
    if like and like.clock:
        _check_same_steps(table, clock, like.clock)
        clock = replace(like.clock, format=format)
    elif clock.unit == "rows":
        note(f"{table.reading.name}: its times are irregular, so each row counts as one step")

    lines, repeats, gaps = {}, [], []
    for name, rows in recordings.items():
        ticks = ticks_of(times[rows], clock)
        is_last = np.r_[np.diff(ticks) > 0, True]
        repeats.append(rows[~is_last])
        rows, ticks = rows[is_last], ticks[is_last]
        if clock.unit == "rows":
            lines[name] = Timeline(table.inputs[rows], ticks, rows[-1])
            continue
        places = (ticks - ticks[0]).astype(int)
        gaps.append(rows[1:][np.diff(places) > 1])
        if places[-1] > len(rows) + max(_MOST_MISSING_STEPS, 3 * len(rows)):
            line = table.lines[rows[np.diff(places).argmax() + 1]]
            raise fault(table.reading.name, line, "its time is far from the others", table.unit)
        values = np.full((places[-1] + 1, table.inputs.shape[1]), np.nan)
        values[places] = table.inputs[rows]
        lines[name] = Timeline(values, ticks[0] + np.arange(len(values)), rows[-1])
    table.report("left out rows whose time comes again", np.concatenate(repeats))
    missing = sum(len(each.values) for each in lines.values()) - len(times) + sum(map(len, repeats))
    if missing:
        table.report(f"{missing:,} steps are missing; the gaps", np.concatenate(gaps))
    return lines, clock


def _check_same_steps(table: NumberTable, clock: Clock, trained: Clock) -> None:
    seconds = {"seconds": 1, "numbers": 1, "weekdays": 86_400, "months": 2_629_800}
    if clock.unit in seconds and trained.unit in seconds and len(table.lines) > 10:
        ratio = clock.step * seconds[clock.unit] / (trained.step * seconds[trained.unit])
        if not 0.8 < ratio < 1.25:
            raise table.reading.error(
                f"its rows are {_spacing(clock)} apart, "
                f"and those of training were {_spacing(trained)}"
            )


def _spacing(clock: Clock) -> str:
    is_time = clock.unit == "seconds"
    text = str(timedelta(seconds=clock.step)) if is_time else f"{clock.step:g} {clock.unit}"
    return text.removesuffix(", 0:00:00")


def series_of_table(table: NumberTable) -> Source:
    """An example for each series, whose target is the time of its rows."""
    found, clock = timelines(table)
    roles = table.roles
    if not set(roles.targets) <= set(roles.inputs):
        raise table.reading.error("--target-column names a column that the model does not read")
    style = replace(
        table.style, clock=clock, forecast=tuple(map(roles.inputs.index, roles.targets))
    )
    examples = [Example(1, each.values, each.ticks, recording=name) for name, each in found.items()]
    return Source(table.layout, examples, table.unit, numeric=style)


def series_of_arrays(data: Any, reading: Reading) -> Source:
    """An array (T,) or (T, columns), or several of the second kind."""
    try:
        is_several = not isinstance(data, str | bytes) and np.ndim(data[0]) == 2
        arrays = [parse_series(each) for each in (data if is_several else [data])]
    except (TypeError, LookupError, ValueError, UserError):
        raise reading.error(
            f"a series is a table, or an array (T, columns) of numbers, not {shorten(repr(data))}"
        ) from None
    forecast = tuple(asked(reading, "target_column", [], arrays[0].shape[1]))
    examples = [
        Example(number, each, np.arange(-len(each), 0.0), recording=str(number))
        for number, each in enumerate(arrays, 1)
    ]
    return Source("an array", examples, "series", numeric=NumericStyle(forecast=forecast))
