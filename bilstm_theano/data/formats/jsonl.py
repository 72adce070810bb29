"""JSON: an object on each line, or one list of them, which an object may wrap."""

import json
import re
from collections.abc import Iterator
from typing import Any

from bilstm_theano.data.examples import fault
from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.tables.header import plain_name, usual_names
from bilstm_theano.data.tables.table import Table, table_of_records
from bilstm_theano.data.tagging.entities import holds_entities

_OFFSETS = re.compile(r'"(start|ent|span)\w*"\s*:|\[\s*\[\s*\d')


def recognises(file: DataFile) -> bool:
    return file.is_json or file.mostly_has(r'^\[?\{\s*"')


def read(file: DataFile) -> Table:
    found, unit = records(file)
    return table_of_records(file, "JSON Lines" if unit == "line" else "a JSON list", found, unit)


def records(file: DataFile) -> tuple[Iterator[tuple[int, Any]], str]:
    """The numbered records, and what the numbers count."""
    has_offsets = file.wanted.target == "tags" and any(map(_OFFSETS.search, file.filled))
    lines = (s.lstrip("\ufeff") if has_offsets else s.replace("\ufeff", "") for s in file.lines)
    if not file.filled or (
        len(file.filled) > 1 and re.fullmatch(r"\ufeff?(\{.*\}|\[.*\])", file.filled[0])
    ):
        filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
        return ((number, decode(file.name, number, line)) for number, line in filled), "line"
    whole = decode(file.name, 1, "\n".join(lines))
    names = {"data", *usual_names(file.wanted)[0]}
    listed = whole if isinstance(whole, list) and _are_records(whole, None) else []
    if isinstance(whole, dict) and not _are_records([whole], names):
        listed = max(
            (each for each in _lists(whole) if _are_records(each, names)), key=len, default=[]
        )
    return enumerate(listed or [whole], 1), "example" if listed else "line"


def _are_records(items: list[Any], names: set[str] | None) -> bool:
    """Whether the first item is a pair, or an object: one with an input, if `names` are given."""
    if items and isinstance(items[0], dict):
        inputs = (key for key, value in items[0].items() if not _lists(value) or key == "tokens")
        return names is None or not names.isdisjoint(map(plain_name, inputs))
    return bool(items) and isinstance(items[0], list) and not holds_entities(items)


def _lists(value: Any, depth: int = 2) -> list[list[Any]]:
    """The lists of lists or objects within an object."""
    if isinstance(value, dict) and depth:
        return [found for each in value.values() for found in _lists(each, depth - 1)]
    return [value] if isinstance(value, list) and _are_records(value, None) else []


def decode(name: str, first_line: int, text: str) -> Any:
    try:
        value = json.loads(text)
        if "\\ud" in text.lower():  # Half an emoji could be neither printed nor saved.
            json.dumps(value, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        cause = f"broken JSON ({getattr(error, 'msg', error)})"
        raise fault(name, line, f"{cause}; write one object a line, or one list of them") from None
    return value
