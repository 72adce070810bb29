"""Turning a table's rows into a task's examples."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bilstm_theano.data.choose import choose_columns, plain_name
from bilstm_theano.data.examples import Example, Source, mostly, peek, shorten
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.data.tables import Row, Table
from bilstm_theano.errors import UserError

_SENTENCE_NUMBER = re.compile("sent(ence)?(id|idx|no|number)?")
_PRINTED_LIST = re.compile(r"""\[(['"].*['"]|[\d,\s]+)\]""", re.DOTALL)
_LIST_OF_REFERENCES = ("refs", "references")


def read_rows(
    name: str, table: Table, task: str, options: ReadOptions, target_first: bool | None
) -> Source:
    sample, rows = peek(table.rows)
    cells = [row for _, row in sample if row]
    if not cells:
        raise UserError(f"{name}: there are no examples in it")
    names = list(map(plain_name, table.names))
    inputs, targets = choose_columns(name, table.names, cells, task, options, target_first)
    if len(targets) > 1 and task in ("tag", "classify"):
        raise UserError(f"{name}: --target-column must name one column for --task {task}")
    if len(inputs) > 1 and task == "tag":
        raise UserError(f"{name}: --input-column must name one column for --task tag")
    if task == "classify" and options.target_column is None and target_first is None:
        _check_labels_recur(name, [row[targets[0]] for row in cells])
    tags = [row[targets[0]] for row in cells] if task == "tag" else []
    if mostly(isinstance(cell, str) and _PRINTED_LIST.fullmatch(cell) for cell in tags):
        raise UserError(
            f"{name}: its tags are printed lists, such as {shorten(tags[0])}. Save the table as "
            'JSON Lines; in pandas, to_json("data.jsonl", orient="records", lines=True)'
        )

    used = inputs + targets
    others = [i for i in range(len(names)) if i not in used]
    examples: Iterable[Example]
    if task != "tag":
        listed = bool(names) and names[targets[0]] in _LIST_OF_REFERENCES
        examples = _pairs(rows, inputs, targets, task, listed)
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

    layout = f"{table.format}, input in column {titles(inputs)} and target in {titles(targets)}"
    if unused := [i for i in range(len(cells[0])) if i not in used]:
        layout += f" (not used: {titles(unused)})"
    is_vector = task == "generate" and len(inputs) > 1 and bool(names)
    columns = tuple(table.names[i] for i in inputs) if is_vector else ()
    return Source(name, layout, examples, table.unit, targets[0] < inputs[0], columns)


def _check_labels_recur(name: str, labels: list[Any]) -> None:
    distinct = len(set(map(str, labels)))
    if distinct > max(0.6 * len(labels), 20):
        raise UserError(
            f"{name}: {distinct:,} of its first {len(labels):,} labels differ, so that is hardly "
            "the label column; give --target-column"
        )


def _pairs(
    rows: Iterable[Row], inputs: list[int], targets: list[int], task: str, listed: bool
) -> Iterator[Example]:
    """An example for each row, or for each of a row's references."""
    for number, row in rows:
        if not row:
            continue
        value = row[inputs[0]]
        if len(inputs) > 1:
            values = [row[i] for i in inputs]
            value = values if task == "generate" else " ".join(str(v or "") for v in values)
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
