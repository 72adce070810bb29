"""model.json: everything about a model but its weights, checked and brought up to date."""

import hashlib
import json
from dataclasses import asdict, dataclass
from typing import Any, Literal

import msgspec

from bilstm_theano import __version__
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.errors import UserError
from bilstm_theano.features.marks import is_mark
from bilstm_theano.features.model_options import PRETRAINED, ModelOptions
from bilstm_theano.features.schema import Schema
from bilstm_theano.options import build, check_choice
from bilstm_theano.recurrent.cell import Cell
from bilstm_theano.recurrent.finding import check_same_cell, identity
from bilstm_theano.tasks.registry import TASKS
from bilstm_theano.tasks.task import Task

FORMAT_VERSION = 3
_HEADER = ("format_version", "written_by", "id")
# Each file has its own encoding and offsets, and the style already says how text is cut.
_NOT_KEPT = ("encoding", "offsets", "input_symbols", "output_symbols")


@dataclass(frozen=True)
class _Description:
    reading: dict[str, Any]
    task: str
    input: str
    options: ModelOptions
    own_cell: str | None
    style: TextStyle
    schema: Schema
    cell_fingerprint: str | None = None  # of an own cell, from format 3 on
    precision: Literal["float32", "int16"] = "float32"


def describe(task: Task, reading: ReadOptions) -> dict[str, Any]:
    kept = {name: value for name, value in asdict(reading).items() if name not in _NOT_KEPT}
    cell, fingerprint = identity(task.cell)
    parts = task.name, task.input.part, task.options, cell, task.style, task.schema, fingerprint
    body = msgspec.to_builtins(_Description(kept, *parts, task.precision))  # type: ignore[arg-type]
    header = FORMAT_VERSION, f"bilstm-theano {__version__}", checksum(body)
    return dict(zip(_HEADER, header, strict=True)) | body


def restore(saved: dict[str, Any], cell: Cell | None = None) -> tuple[Task, ReadOptions]:
    """Check and rebuild what `describe` gave. The caller sets the weights."""
    version = saved.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise UserError(
            f"it has format version {version}, which is newer than the {FORMAT_VERSION} that "
            f"bilstm-theano {__version__} reads: upgrade the package"
        )
    if version not in range(1, FORMAT_VERSION + 1):
        raise UserError("this is not a model of bilstm-theano, or is damaged")
    if saved.get("id") != checksum(saved):
        raise UserError("it is damaged or was edited: its id is not its checksum")
    try:
        known = msgspec.convert(_migrated(saved), _Description)
    except (msgspec.ValidationError, KeyError, TypeError) as error:
        raise UserError(f"it is damaged: {error}") from None

    check_choice("task", known.task, TASKS)
    kind = TASKS[known.task]
    inputs = {each.part: each for each in kind.input_kinds}
    check_choice("input", known.input, inputs)
    options = build(ModelOptions, asdict(known.options))
    unset = [name for name, value in asdict(options).items() if value is None]
    if missing := [name for name in unset if name not in PRETRAINED]:
        raise UserError(f"it has no value for {missing[0]}")
    check_same_cell(known.own_cell, known.cell_fingerprint, cell)
    task = kind(inputs[known.input], options, known.style, known.schema).build(cell, None)
    return task.run_in(known.precision), build(ReadOptions, known.reading)


def checksum(description: dict[str, Any]) -> str:
    body = {name: value for name, value in description.items() if name not in _HEADER}
    return hashlib.sha256(json.dumps(body).encode()).hexdigest()[:16]


def _migrated(saved: dict[str, Any]) -> dict[str, Any]:
    if saved["format_version"] < 2:
        saved = saved | {"options": saved["options"] | {"copy": False}}
    if saved["format_version"] < 3:
        of_numbers, of_symbols = (
            ("vectors", "labels") if saved["task"] == "generate" else ("frames", "tokens")
        )
        saved = saved | {"input": of_numbers if saved["schema"]["mean"] else of_symbols}
        # Tags were never respelled, and line breaks never kept.
        saved["reading"] = saved["reading"] | {"verbatim": True, "join_lines": True}
        known = saved["schema"]["vocabularies"]
        if words := known.get("words"):
            marks = list(filter(is_mark, words))
            shown = {
                "characters": sorted(set("".join(words))),
                "marks": marks,
                "final_marks": marks,
            }
            saved["schema"] = saved["schema"] | {"vocabularies": shown | known}
    return saved
