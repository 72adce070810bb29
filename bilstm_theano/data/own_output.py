"""Reading what `convert` and `predict --jsonl` wrote, under options meant for the original."""

from dataclasses import replace
from typing import Any

from bilstm_theano.data.examples import peek
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.tables.table import Table
from bilstm_theano.options import flag
from bilstm_theano.terminal import note

_KEY = "converted_with"
_COLUMNS = ("input_column", "target_column", "feature_columns")
_APPLIED_ONCE = {flag(name): name for name in (*_COLUMNS, "label_part", "tag_names")}
_LASTING = {"--verbatim": ("verbatim", True), "--no-multi-label": ("multi_label", False)}


def mark_of(options: ReadOptions) -> dict[str, list[str]]:
    """The field in which `convert` notes the options that bear on reading its output."""
    flags = [each for each, name in _APPLIED_ONCE.items() if getattr(options, name)]
    flags += [each for each, (name, value) in _LASTING.items() if getattr(options, name) is value]
    return {_KEY: flags} if flags else {}


def settled(table: Table, reading: Reading, is_first: bool) -> tuple[Table, Reading]:
    """Without the options that are already applied, or are for another file's columns."""
    if table.layout != "JSON Lines":
        return table, reading
    first, rows = peek(table.rows, 1)
    record = dict(zip(table.names, first[0][1], strict=True)) if first else {}
    flags = record[_KEY] if isinstance(record.get(_KEY), list) else []
    unused = [name for each, name in _APPLIED_ONCE.items() if each in flags]
    if (reading.like or not is_first) and _names_its_parts(set(record) - {_KEY}):
        asked = {name: str(getattr(reading.options, name)).split(",") for name in _COLUMNS}
        unused += [name for name in _COLUMNS if not set(asked[name]) <= set(record)]
    unused = [name for name in dict.fromkeys(unused) if getattr(reading.options, name)]
    if unused:
        note(f"{reading.name}: it names its own parts, so needs no {', '.join(map(flag, unused))}")
    changes: dict[str, Any] = dict(value for each, value in _LASTING.items() if each in flags)
    if reading.options.multi_label:
        changes.pop("multi_label", None)
    changes.update(dict.fromkeys(unused))
    options = replace(reading.options, **changes)
    return table._replace(rows=rows), replace(reading, options=options)


def _names_its_parts(keys: set[str]) -> bool:
    answers = keys - {"text", "input", "probability", "probabilities", "top"}
    is_one = answers in ({"label"}, {"labels"}, {"value"})
    return is_one or keys >= {"tokens", "tags", "spans"} or keys >= {"text", "output"}
