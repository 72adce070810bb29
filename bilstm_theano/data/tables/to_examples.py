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
    if (
        answers
        and any(str(row[answers[0]]) == "accept" for row in cells)
        and not reading.options.verbatim
    ):
        rows = _accepted(reading, table, rows, answers[0])
        used += answers
    if wanted.target == "tags":
        chosen = inputs[0], targets[0]
        examples, more = tagged_examples(reading, table.names, cells, rows, chosen, bool(entities))
        used += more
    elif wanted.target == "numbers" and len(used) == 2 and _has_token_rows(sample, inputs[0]):
        examples = token_rows(rows, used, [])
    elif wanted.target == "numbers":
        examples = (
            Example(number, _input(reading, row, inputs), _numbers(row, targets))
            for number, row in rows
            if row
        )
    elif wanted.target == "labels":
        if reading.options.target_column is None and not reading.like:
            _check_labels_recur(reading, [unprinted(row[targets[0]]) for row in cells])
        columns = {i: table.names[i] if names else str(i + 1) for i in targets}
        examples = (
            Example(number, _input(reading, row, inputs), _labels(reading, row, columns))
            for number, row in rows
            if row
        )
    else:
        listed = bool(names) and names[targets[0]] in _LIST_OF_REFERENCES
        examples = _pairs(reading, rows, inputs, targets, listed)

    def titles(columns: Sequence[int]) -> str:
        listing = [repr(table.names[i]) if names else str(i + 1) for i in columns]
        return ", ".join(listing if len(listing) <= 6 else [*listing[:3], "...", listing[-1]])

    layout = f"{table.layout}, input in column {titles(inputs)} and target in {titles(targets)}"
    if unused := sorted(set(range(len(cells[0]))) - set(used)):
        layout += f" (not used: {titles(unused)})"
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


def _numbers(row: list[Any], targets: list[int]) -> Any:
    cells = [None if is_missing(row[i]) else row[i] for i in targets]
    return cells[0] if len(cells) == 1 else cells


def _labels(reading: Reading, row: list[Any], columns: dict[int, str]) -> Any:
    """Of several columns, each holds a label, or a flag that says whether its name is one."""
    if len(columns) == 1:
        [cell] = (row[i] for i in columns)
        return cell if reading.options.verbatim else unprinted(cell)
    filled = [(name, row[i]) for i, name in columns.items() if not is_empty(row[i])]
    flags = [(name, cell, _FLAGS.get(str(cell).lower())) for name, cell in filled]
    return [name if on else cell for name, cell, on in flags if on is not False] if filled else None


def _pairs(
    reading: Reading, rows: Iterable[Row], inputs: list[int], targets: list[int], listed: bool
) -> Iterator[Example]:
    """An example for each row, or for each of a row's references."""
    for number, row in rows:
        if row:
            references = [row[i] for i in targets]
            if listed and is_list(references[0]):
                references = list(references[0])
            for target in [given for given in references if not is_empty(given)] or [None]:
                yield Example(number, _input(reading, row, inputs), target)
