"""Turning a table's rows into a task's examples."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bilstm_theano.data.examples import Example, Source, mostly, peek, shorten
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.tables.column_choice import choose_columns
from bilstm_theano.data.tables.header import plain_name
from bilstm_theano.data.tables.table import Row, Table

_SENTENCE_NUMBER = re.compile("sent(ence)?(id|idx|no|number)?")
_PRINTED_LIST = re.compile(r"""\[(['"].*['"]|[\d,\s]+)\]""", re.DOTALL)
_LIST_OF_REFERENCES = ("refs", "references")


def examples_of(table: Table, reading: Reading) -> Source:
    wanted = reading.wanted
    sample, rows = peek(table.rows)
    cells = [row for _, row in sample if row]
    if not cells:
        raise reading.error("there are no examples in it")
    names = list(map(plain_name, table.names))
    inputs, targets = choose_columns(reading, table.names, cells)
    is_vector = wanted.inputs == "condition" and len(inputs) > 1 and bool(names)
    if is_vector and reading.like and reading.like.condition_columns:
        inputs = _in_training_order(reading, inputs, table.names, reading.like.condition_columns)
    if wanted.target == "labels" and len(targets) > 1:
        raise reading.error("--target-column must name one column of labels")
    if wanted.target == "labels" and reading.options.target_column is None and not reading.like:
        _check_labels_recur(reading, [row[targets[0]] for row in cells])
    tags = [row[targets[0]] for row in cells] if wanted.target == "tags" else []
    if mostly(isinstance(cell, str) and _PRINTED_LIST.fullmatch(cell) for cell in tags):
        raise reading.error(
            f"its tags are printed lists, such as {shorten(tags[0])}. Save the table as "
            'JSON Lines; in pandas, to_json("data.jsonl", orient="records", lines=True)'
        )

    used = inputs + targets
    others = [i for i in range(len(names)) if i not in used]
    examples: Iterable[Example]
    if wanted.target != "tags":
        listed = bool(names) and names[targets[0]] in _LIST_OF_REFERENCES
        examples = _pairs(rows, inputs, targets, wanted.inputs == "condition", listed)
    elif all(isinstance(row[targets[0]], str) for row in cells) and not mostly(
        " " in row[targets[0]] for row in cells
    ):
        numbered = [i for i in others if _SENTENCE_NUMBER.fullmatch(names[i])][:1]
        examples = _token_rows(rows, inputs[0], targets[0], numbered)
        used += numbered
    else:
        intent = [i for i in others if names[i] in ("intent", "label")][:1]
        examples = (
            Example(n, *(row[i] for i in inputs + targets + intent)) for n, row in rows if row
        )
        used += intent

    def titles(columns: Sequence[int]) -> str:
        listing = [repr(table.names[i]) if names else str(i + 1) for i in columns]
        return ", ".join(listing if len(listing) <= 6 else [*listing[:3], "...", listing[-1]])

    layout = f"{table.layout}, input in column {titles(inputs)} and target in {titles(targets)}"
    if unused := [i for i in range(len(cells[0])) if i not in used]:
        layout += f" (not used: {titles(unused)})"
    columns = tuple(table.names[i] for i in inputs) if is_vector else ()
    return Source(layout, examples, table.unit, targets[0] < inputs[0], columns)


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
    distinct = len(set(map(str, labels)))
    if distinct > max(0.6 * len(labels), 20):
        raise reading.error(
            f"{distinct:,} of its first {len(labels):,} labels differ, so that is hardly "
            "the label column; give --target-column"
        )


def _pairs(
    rows: Iterable[Row], inputs: list[int], targets: list[int], numeric: bool, listed: bool
) -> Iterator[Example]:
    """An example for each row, or for each of a row's references."""
    for number, row in rows:
        if not row:
            continue
        value = row[inputs[0]]
        if len(inputs) > 1:
            values = [row[i] for i in inputs]
            value = values if numeric else " ".join(str(v or "") for v in values)
        references = [row[i] for i in targets]
        if listed and isinstance(references[0], list):
            references = references[0]
        for target in [given for given in references if given not in ("", None)] or [None]:
            yield Example(number, value, target)


def _token_rows(rows: Iterable[Row], word: int, tag: int, numbered: list[int]) -> Iterator[Example]:
    """A token in each row. An empty row or a new sentence number ends a sentence."""
    example, sentence = None, None
    for number, row in rows:
        mark = row[numbered[0]] if row and numbered else ""
        if example and (not row or mark not in ("", sentence)):
            yield example
            example = None
        if row:
            example = example or Example(number, [], [])
            sentence = sentence if mark == "" else mark
            example.input.append(row[word] or " ")
            example.target.append(row[tag])
    if example:
        yield example
