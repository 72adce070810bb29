"""Data that is already in Python."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any

import numpy as np

from bilstm_theano.data.examples import Example, Source, fault, is_list, peek, shorten
from bilstm_theano.data.formats.arrays import padded_examples
from bilstm_theano.data.formats.classes import class_examples
from bilstm_theano.data.formats.running import running_lines
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.series.timeline import series_of_arrays
from bilstm_theano.data.tables.header import has_usual_names
from bilstm_theano.data.tables.table import Table, table_of_records


def read_memory(data: Any, reading: Reading) -> Source | Table:
    """A list of examples or records, a frame, columns, or a dictionary of arrays or classes."""
    wanted = reading.wanted
    if wanted.inputs == "running":
        return running_lines(_lines_of(data, reading))
    shape, is_series = f"({', '.join(wanted.sides)})", wanted.inputs == "series"
    if is_series and hasattr(data, "to_frame"):  # a pandas series
        data = data.to_frame(data.name or "value")
    if hasattr(data, "columns") and hasattr(data, "notna"):  # a pandas frame
        if is_series and data.index.dtype.kind in "MO":  # its index is the time
            data = data.reset_index(names=data.index.name or "time")
        data = data.astype(object).where(data.notna(), None).to_dict("records")
    if isinstance(data, Mapping) and (is_series or has_usual_names(list(map(str, data)), wanted)):
        columns = _rows(tuple(data.values()), reading)
        data = [dict(zip(data, row, strict=True)) for row in columns]
    if is_series and not (is_list(data) and len(data) and isinstance(data[0], Mapping)):
        return series_of_arrays(data, reading)
    if isinstance(data, Mapping):
        if "x" in data and np.ndim(next(iter(data["x"]), 0)) == 2:
            return padded_examples(data, reading)
        if wanted.label_side is not None and all(map(_is_collection, data.values())):
            return class_examples(data, reading)
    if isinstance(data, Mapping) or not isinstance(data, Iterable):
        raise reading.error(f"--task {wanted.task} takes a path or a list of {shape}")
    if isinstance(data, tuple) and len(data) in (2, 3) and all(map(_is_collection, data)):
        if getattr(data[0], "ndim", 0) == 3 and wanted.inputs != "condition":
            names = ("x", "lengths", "y") if len(data) == 3 else ("x", "y")
            return padded_examples(dict(zip(names, data, strict=True)), reading)
        data = [data] if _is_one_recording(data, reading) else _rows(data, reading)

    sample, items = peek(enumerate(data, 1))
    if sample and all(isinstance(item, Mapping) for _, item in sample):
        return table_of_records(reading, "records", items, "example")

    def examples() -> Iterator[Example]:
        for number, item in items:
            if not _is_collection(item) or not 2 <= len(item) <= 2 + (wanted.target == "tags"):
                cause = f"expected {shape}, found {shorten(repr(item))}"
                raise fault(reading.name, number, cause, "example")
            yield Example(number, *item)

    return Source("a list of examples", examples(), "example")


def _lines_of(texts: Any, reading: Reading) -> Iterator[str]:
    is_list = isinstance(texts, Iterable) and not isinstance(texts, Mapping)
    for text in texts if is_list else [None]:
        if not isinstance(text, str):
            raise reading.error(f"--task {reading.wanted.task} takes a path or a list of texts")
        yield from re.split("\r\n?|\n", text.removesuffix("\n").removesuffix("\r"))


def _is_one_recording(data: tuple[Any, ...], reading: Reading) -> bool:
    """Frames (T, n) and a tag for each. Beside labels or numbers, a row is a series unless told."""
    is_matrix = getattr(data[0], "ndim", 0) == 2 and np.asarray(data[0]).dtype.kind == "f"
    if reading.wanted.target == "numbers":
        return is_matrix and reading.options.rows == "frames"
    return reading.wanted.target == "tags" and is_matrix and np.ndim(data[1]) == 1


def _rows(columns: tuple[Any, ...], reading: Reading) -> Iterator[Any]:
    sizes = {len(each) if _is_collection(each) else 0 for each in columns}
    if len(sizes) > 1 or 0 in sizes:
        raise reading.error(f"its columns are empty or differ in length: {sorted(sizes)}")
    return zip(*columns, strict=True)


def _is_collection(value: Any) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str | bytes | Mapping)
