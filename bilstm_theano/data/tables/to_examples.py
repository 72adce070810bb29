"""Turning a table's rows into a task's examples."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from bilstm_theano.data.building.labels import check_not_amounts
from bilstm_theano.data.examples import Example, Source, is_empty, is_list, peek, report_lines
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.series.number_cells import is_missing
from bilstm_theano.data.series.style import NumericStyle
from bilstm_theano.data.tables.column_choice import choose_columns
from bilstm_theano.data.tables.header import plain_name
from bilstm_theano.data.tables.table import Row, Table, unprinted
from bilstm_theano.data.tables.tagged_rows import entity_columns, tagged_examples, token_rows

_LIST_OF_REFERENCES = ("refs", "references")
_FLAGS = dict.fromkeys(["1", "1.0", "true", "yes", "x"], True)
_FLAGS |= dict.fromkeys(["0", "0.0", "false", "no"], False)


def examples_of(table: Table, reading: Reading, condition_columns: Sequence[str]) -> Source:
    """`condition_columns` are those of the first training file, whose order the model reads."""
    wanted = reading.wanted
    sample, rows = peek(table.rows)
    cells = [row for _, row in sample if row]
    if not cells:
        raise reading.error("there are no examples in it")
    names = list(map(plain_name, table.names))
    entities = entity_columns(reading, table.names, cells) if wanted.target == "tags" else None
    inputs, targets = entities or choose_columns(reading, table.names, cells)
    is_vector = wanted.inputs == "condition" and len(inputs) > 1 and bool(names)
    if is_vector and condition_columns:
        inputs = _in_training_order(reading, inputs, table.names, condition_columns)

    used = inputs + targets
    answers = [i for i, name in enumerate(names) if name == "answer" and i not in used]
    is_reviewed = any(str(row[i]) == "accept" for i in answers[:1] for row in cells)
    if is_reviewed and not reading.options.verbatim:
        rows = _accepted(reading, table, rows, answers[0])
        used += answers
    if wanted.target == "tags":
        chosen = inputs[0], targets[0]
        examples, more = tagged_examples(reading, table.names, cells, rows, chosen, bool(entities))
        used += more
    elif wanted.target == "numbers" and len(used) == 2 and _has_token_rows(sample, inputs[0]):
        examples = token_rows(rows, used, [])
    else:
        if wanted.target == "labels" and reading.options.target_column is None and not reading.like:
            _check_labels_recur(reading, [unprinted(row[targets[0]]) for row in cells])
        columns = [table.names[i] if names else str(i + 1) for i in targets]
        examples = (
            Example(number, _input(reading, row, inputs), target)
            for number, row in rows
            if row
            for target in _targets(reading, columns, [row[i] for i in targets])
        )

    layout = f"{table.layout}, input in column {table.listed(inputs)} and target in "
    layout += table.listed(targets) + table.not_used(len(cells[0]), used)
    order = tuple(table.names[i] for i in inputs) if is_vector else ()
    has_features = wanted.target == "tags" and not entities
    source = Source(layout, examples, table.unit, targets[0] < inputs[0], order, has_features)
    if wanted.target == "numbers" and len(targets) > 1 and names:
        return replace(source, numeric=NumericStyle(targets=tuple(table.names[i] for i in targets)))
    return source


def _accepted(reading: Reading, table: Table, rows: Iterable[Row], answer: int) -> Iterator[Row]:
    """Prodigy keeps what its annotators turned down."""
    skipped = []
    for number, row in rows:
        if row and str(row[answer]) in ("reject", "ignore"):
            skipped.append(number)
        else:
            yield number, row
    report_lines(reading.name, "skipped examples that were not accepted", skipped, table.unit)


def _in_training_order(
    reading: Reading, inputs: list[int], names: list[str], trained: Sequence[str]
) -> list[int]:
    here, there = [plain_name(names[i]) for i in inputs], list(map(plain_name, trained))
    if here != there and sorted(here) != sorted(set(there)):
        raise reading.error(
            f"its condition's columns are {', '.join(names[i] for i in inputs)}, but training's "
            f"were {', '.join(trained)}; rename them or give --input-column"
        )
    return inputs if here == there else [inputs[here.index(name)] for name in there]


def _check_labels_recur(reading: Reading, labels: list[Any]) -> None:
    check_not_amounts(reading, labels)
    distinct = len({str(each) for cell in labels for each in (cell if is_list(cell) else [cell])})
    if distinct > max(0.6 * len(labels), 20):
        raise reading.error(
            f"{distinct:,} of its first {len(labels):,} labels differ, so that is hardly "
            "the label column; give --target-column, or --task regress if they are amounts"
        )


def _input(reading: Reading, row: list[Any], inputs: list[int]) -> Any:
    if len(inputs) == 1:
        return row[inputs[0]]
    values = [row[i] for i in inputs]
    return (
        values if reading.wanted.inputs == "condition" else " ".join(str(v or "") for v in values)
    )


def _has_token_rows(sample: list[Row], column: int) -> bool:
    """Whether each row has one token, and empty rows part them into sentences."""
    runs = [list(run) for filled, run in groupby((row for _, row in sample), bool) if filled]
    tokens = [str(row[column]) for run in runs for row in run]
    return len(runs) > 2 and 2 * len(runs) <= len(tokens) and " " not in "".join(tokens)


def _targets(reading: Reading, names: list[str], cells: list[Any]) -> list[Any]:
    """From a row's target columns: one target, or one for each of its references."""
    if reading.wanted.target == "labels":
        return [_labels(reading, names, cells)]
    if reading.wanted.target == "numbers":
        numbers = [None if is_missing(cell) else cell for cell in cells]
        return numbers if len(numbers) == 1 else [numbers]
    if is_list(cells[0]) and plain_name(names[0]) in _LIST_OF_REFERENCES:
        cells = cells[0]
    return [cell for cell in cells if not is_empty(cell)] or [None]


def _labels(reading: Reading, names: list[str], cells: list[Any]) -> Any:
    """Of several columns, each holds a label, or a flag that says whether its name is one."""
    if len(cells) == 1:
        return cells[0] if reading.options.verbatim else unprinted(cells[0])
    filled = [(name, cell) for name, cell in zip(names, cells, strict=True) if not is_empty(cell)]
    flags = [(name, cell, _FLAGS.get(str(cell).lower())) for name, cell in filled]
    return [name if on else cell for name, cell, on in flags if on is not False] if filled else None
