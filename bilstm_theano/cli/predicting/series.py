"""`predict` on a file of numbers: a series is continued, and recordings are answered."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from bilstm_theano.cli.predicting.table_writing import as_cell, quoted
from bilstm_theano.data.examples import Source
from bilstm_theano.data.number_arrays import are_frames, parse_frames
from bilstm_theano.data.read import read_file
from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.series.clock import following
from bilstm_theano.data.series.number_table import NumberTable, read_numbers
from bilstm_theano.data.series.recordings import ordered, row_kind, series_of_rows
from bilstm_theano.data.series.style import NumericStyle, window_edges
from bilstm_theano.data.series.timeline import timelines
from bilstm_theano.data.tables.table import Table, unprinted
from bilstm_theano.errors import UserError
from bilstm_theano.heads.future import Future
from bilstm_theano.heads.head import Cells
from bilstm_theano.heads.numbers import Estimated, written
from bilstm_theano.metrics.forecasts import LEVEL
from bilstm_theano.model.answering import as_json
from bilstm_theano.tasks.task import Task
from bilstm_theano.terminal import note

Predict = Callable[[list[Any]], list[Any]]
_NUMBER = re.compile(r"-?\d+\.\d+")


def answer_numbers(task: Task, file: DataFile, predict: Predict, jsonl: bool) -> Iterator[str]:
    """The lines of a table, whose first columns say which series and time each row is of."""

    def named(inputs: list[Any]) -> list[Any]:
        try:
            return predict(inputs)
        except UserError as error:
            raise file.error(str(error)) from None

    found, style = read_file(file), task.style.numeric or NumericStyle()
    table = found if isinstance(found, Source) else read_numbers(found, file)
    if not isinstance(table, NumberTable):
        lines, arrays = zip(*_arrays(table, file), strict=True)
        keys: list[Cells] = [{"line": line} for line in lines]
        return _lines(_whole(keys, named(list(arrays)), jsonl), "", jsonl)
    if isinstance(task.head, Future):
        rows = _continued(table, task.head, named)
    elif row_kind(table) == "series":
        keys = [_keys(table, row) for row in range(len(table.lines))]
        rows = _whole(keys, named(list(series_of_rows(table))), jsonl)
    elif style.each_position:
        rows = _each_frame(table, named)
    else:
        parts = [
            own[first:stop]
            for own in ordered(table).values()
            for first, stop in pairwise(window_edges(len(own), style.window or len(own)))
        ]
        keys = [_keys(table, own[0]) for own in parts]
        rows = _whole(keys, named([table.inputs[own] for own in parts]), jsonl)
    return _lines(rows, table.layout, jsonl, any(table.roles.decimal_commas), table.style.id)


def _arrays(found: Source | Table, file: DataFile) -> list[tuple[int, Any]]:
    """Each line's series, from a file in which it is one piece or one cell."""
    if isinstance(found, Source):
        arrays = [(each.line, each.input) for each in found.examples]
    else:
        rows = [(line, list(map(unprinted, row))) for line, row in found.rows if row]
        columns = [i for _, row in rows[:1] for i, cell in enumerate(row) if are_frames(cell)]
        arrays = [(line, parse_frames(row[i])) for i in columns[:1] for line, row in rows]
    if not arrays:
        raise file.error("the model reads numbers, not text, and this has no columns of them")
    return arrays


def _keys(table: NumberTable, row: int) -> Cells:
    keys: Cells = {table.style.id or "id": table.ids[row]} if table.ids else {}
    keys |= {" ".join(table.style.time) or "time": table.dates[row]} if table.dates else {}
    return keys or {"line": int(table.lines[row])}


def _whole(keys: list[Any], records: list[Any], jsonl: bool) -> Iterator[Cells]:
    for own, record in zip(keys, records, strict=True):
        yield own | (record.as_dict() if jsonl else record.as_cells())


def _each_frame(table: NumberTable, predict: Predict) -> Iterator[Cells]:
    """In the order of the file."""
    recordings, answers = list(ordered(table).values()), list[Any]([None] * len(table.lines))
    for rows, record in zip(
        recordings, predict([table.inputs[x] for x in recordings]), strict=True
    ):
        if isinstance(record, Estimated):
            names, columns = record.names, record.values.tolist()
        else:
            names = ("tag", "probability")
            columns = zip(record.tags, np.round(record.tag_probabilities, 4).tolist(), strict=True)
        for row, cells in zip(rows.tolist(), columns, strict=True):
            answers[row] = cells
    return (_keys(table, row) | dict(zip(names, x, strict=True)) for row, x in enumerate(answers))


def _continued(table: NumberTable, head: Future, predict: Predict) -> Iterator[Cells]:
    series, clock = timelines(table)
    horizon, window = head.numeric.horizon, head.numeric.window
    records = predict([each.values for each in series.values()])
    if (shortest := min(len(each.values) for each in series.values())) < window:
        note(f"The model reads the last {window:,} rows, and was given only {shortest:,}.")
    coverage = min(record.coverage for record in records)
    note(f"On dev, these {LEVEL:.0%} intervals held {coverage:.1%} of the truth.")
    for (name, each), record in zip(series.items(), records, strict=True):
        keys: Cells = {table.style.id or "id": name} if name else {}
        time = " ".join(table.style.time) or "time" if clock else "step"
        steps: Sequence[Any] = (
            following(table.dates[each.last_row], horizon, clock)
            if clock
            else range(1, horizon + 1)
        )
        for step, *arrays in zip(steps, record.forecast, record.low, record.high, strict=True):
            row = {**keys, time: step}
            for suffix, array in zip(("", "_low", "_high"), arrays, strict=True):
                row |= {k + suffix: x for k, x in zip(head.names, array.tolist(), strict=True)}
            yield row


def _lines(
    rows: Iterable[Cells], layout: str, jsonl: bool, commas: bool = False, ids: str | None = None
) -> Iterator[str]:
    """With the delimiter and the decimal mark of the file that was read, and its column `ids`."""
    delimiter = (
        ";" if "semicolons" in layout else "\t" if re.match("TSV|CSV with tabs", layout) else ","
    )

    def cell(value: object, name: str = "") -> str:
        if name == ids and layout.startswith("CSV") and delimiter != "\t":
            return quoted(str(value))  # as it was, so that a join finds it
        text = written(value) if isinstance(value, float) else as_cell(value, delimiter != "\t")
        is_european = commas and delimiter != "," and _NUMBER.fullmatch(text)
        return text.replace(".", ",") if is_european else text

    for number, row in enumerate(rows):
        if not (number or jsonl):
            yield delimiter.join(map(cell, row))
        yield as_json(row) if jsonl else delimiter.join(map(cell, row.values(), row))
