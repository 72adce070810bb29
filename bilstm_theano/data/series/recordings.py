"""Examples to classify, tag or regress, from a table with a row for each series or each frame."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from bilstm_theano.data.examples import Example, Source, is_empty
from bilstm_theano.data.series.number_table import NumberTable


def examples_of_numbers(table: NumberTable) -> Source:
    like, style = table.reading.like_numbers, replace(table.style, rows=row_kind(table))
    if style.rows == "series":
        targets = (_single(row) for row in table.targets)
        rows = map(Example, table.lines.tolist(), series_of_rows(table), targets)
        return Source(f"{table.layout}; a row is a series", rows, table.unit, numeric=style)

    recordings = ordered(table)
    wanted = table.reading.wanted.target
    varies = any(_changes(table.targets[rows]).size for rows in recordings.values())
    each = wanted == "tags" or (wanted == "numbers" and (like.each_position if like else varies))
    examples = (
        Example(table.lines[rows[0]], table.inputs[rows], target, recording=name)
        for name, whole in recordings.items()
        for rows, target in _stretches(table, whole, each)
    )
    style = replace(style, each_position=each)
    return Source(f"{table.layout}; a row is a frame", examples, table.unit, numeric=style)


def row_kind(table: NumberTable) -> Any:
    reading, like, names = table.reading, table.reading.like_numbers, table.style.inputs
    if reading.options.rows or (like and like.inputs and names):
        return reading.options.rows or (like and like.rows)
    if len(set(table.ids)) < len(table.ids):
        return "frames"
    if reading.wanted.target == "labels" and 4 * len(_changes(table.targets)) > len(table.lines):
        return "series"  # A recording's label lasts for more than a few frames.
    is_numbered = all(re.search(r"\d", name) for name in names) and table.inputs.shape[1] > 3
    if reading.wanted.target == "tags" or (table.dates and not table.ids):
        return "frames"
    if is_numbered or table.ids:
        return "series"
    if like:
        return like.rows
    raise reading.error(
        "it has no id or time column, so it is unclear what a row is. Give --rows frames if the "
        "rows follow one another in time, or --rows series if each is a whole example"
    )


def series_of_rows(table: NumberTable) -> Iterator[np.ndarray]:
    """Columns such as x1, x2, y1, y2 are two channels. Empty cells at the end are no frames."""
    channels = defaultdict(list)
    for column, name in enumerate(table.style.inputs):
        channels[re.sub(r"\d+(?=\D*$)", "", name)].append(column)
    is_even = len({len(columns) for columns in channels.values()}) == 1
    is_even &= len(channels) < len(table.style.inputs)
    order = (
        np.array([*channels.values()]).T if is_even else np.arange(table.inputs.shape[1])[:, None]
    )
    for row in table.inputs:
        frames = row[order]  # (T, n)
        yield frames[: np.flatnonzero(~np.isnan(frames).all(axis=1)).max(initial=-1) + 1]


def ordered(table: NumberTable) -> dict[str, np.ndarray]:
    return table.in_order(table.times()[0]) if table.dates else table.recordings()


def _stretches(
    table: NumberTable, rows: np.ndarray, each: bool
) -> Iterator[tuple[np.ndarray, Any]]:
    """A recording's rows with their targets. It is parted where its label changes or is absent."""
    targets = table.targets[rows]
    if targets.dtype != object:
        known = targets[~np.isnan(targets).all(axis=1)]  # A series' target may be written once.
        yield rows, targets if each else _single(known[-1]) if len(known) else None
        return
    absent = np.array([[is_empty(cell)] for cell in targets[:, 0]])
    if not each and not _changes(targets[~absent[:, 0]]).size and table.ids:
        yield rows, _single(targets[absent[:, 0].argmin()])
        return
    for first, stop in pairwise([0, *_changes(absent if each else targets), len(rows)]):
        own = targets[first:stop, 0].tolist() if each else _single(targets[first])
        yield rows[first:stop], None if absent[first, 0] else own


def _changes(targets: np.ndarray) -> np.ndarray:
    if targets.dtype != object:
        targets = targets[~np.isnan(targets).any(axis=1)]
    return 1 + np.flatnonzero((targets[1:] != targets[:-1]).any(axis=1))


def _single(targets: np.ndarray) -> Any:
    return targets[0] if len(targets) == 1 else targets.tolist()
