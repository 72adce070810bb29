"""Data that is already in Python."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any

import numpy as np

from bilstm_theano.data.examples import Example, Source, fault, peek, shorten
from bilstm_theano.data.folders import read_classes
from bilstm_theano.data.numbers import read_features
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.data.records import table_of_records
from bilstm_theano.data.rows import read_rows
from bilstm_theano.errors import UserError

_NAME = "data in memory"
_SHAPES = {
    "tag": "(tokens, tags) or (tokens, tags, intent)",
    "classify": "(text, label)",
    "generate": "(condition, text)",
    "seq2seq": "(source, target)",
}


def read_memory(data: Any, task: str, options: ReadOptions, target_first: bool | None) -> Source:
    """A list of examples or records, a tuple of columns, or a dictionary of arrays or classes."""
    if isinstance(data, Mapping):
        if "x" in data and np.ndim(next(iter(data["x"]), 0)) == 2:
            return read_features(data, task, _NAME)
        if task in ("classify", "generate") and all(map(_is_collection, data.values())):
            return read_classes(_NAME, data, task)
    if isinstance(data, Mapping) or not isinstance(data, Iterable):
        raise UserError(f"--task {task} takes a path or a list of {_SHAPES[task]}")
    if isinstance(data, tuple) and len(data) in (2, 3) and all(map(_is_collection, data)):
        if getattr(data[0], "ndim", 0) == 3 and task != "generate":
            names = ("x", "lengths", "y") if len(data) == 3 else ("x", "y")
            return read_features(dict(zip(names, data, strict=True)), task, _NAME)
        if len(sizes := set(map(len, data))) > 1:
            raise UserError(f"{_NAME}: its columns differ in length: {sorted(sizes)}")
        data = zip(*data, strict=True)

    sample, items = peek(enumerate(data, 1))
    if sample and all(isinstance(item, Mapping) for _, item in sample):
        table = table_of_records(_NAME, "records", items, "example")
        return read_rows(_NAME, table, task, options, target_first)
    return Source(_NAME, "a list of examples", _examples(items, task), unit="example")


def _is_collection(value: Any) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str | bytes | Mapping)


def _examples(items: Iterable[tuple[int, Any]], task: str) -> Iterator[Example]:
    for number, item in items:
        if not _is_collection(item) or len(item) not in ((2, 3) if task == "tag" else (2,)):
            cause = f"expected {_SHAPES[task]}, found {shorten(repr(item))}"
            raise fault(_NAME, number, cause, "example")
        yield Example(number, *item)
