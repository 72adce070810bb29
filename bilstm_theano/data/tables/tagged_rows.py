"""Tagging examples from a table: a token, a sentence, or a text with entities in each row."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bilstm_theano.data.examples import Example, is_empty, is_list, mostly, split_tags
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.tables.column_choice import asked, asked_columns
from bilstm_theano.data.tables.header import plain_name, usual_names
from bilstm_theano.data.tables.table import Row, unprinted
from bilstm_theano.data.tagging.entities import LIST_KEYS, holds_entities

_SENTENCE_NUMBER = re.compile("sent(ence)?(id|idx|no|number)?")


def entity_columns(
    reading: Reading, names: Sequence[str], cells: list[list[Any]]
) -> tuple[list[int], list[int]] | None:
    """The columns of texts and of their entities, unless the table has tags."""
    columns = list(zip(*cells, strict=True))
    plain = list(map(plain_name, names)) or [""] * len(columns)
    inputs, targets = asked_columns(reading, names, len(columns))
    text_names, tag_names = usual_names(reading.wanted)

    def has_entities(i: int) -> bool:
        values = list(map(unprinted, columns[i]))
        is_nested = any(isinstance(value, list | dict) for value in values)
        are_none = is_nested and not any(map(_is_filled, values))
        is_named_so = plain[i] in (*LIST_KEYS, "label", "labels")
        return any(map(holds_entities, values)) or (are_none and is_named_so)

    def has_tags(i: int) -> bool:
        listed = any(is_list(cell) and len(cell) for cell in map(unprinted, columns[i]))
        return plain[i] in tag_names and listed and not has_entities(i)

    found = [i for i in targets or range(len(columns)) if has_entities(i)]
    texts = [i for i, column in enumerate(columns) if mostly(isinstance(c, str) for c in column)]
    texts = inputs or [i for i in texts if i not in found]
    if not found or not texts or (not targets and any(map(has_tags, range(len(columns))))):
        return None
    text = max(texts, key=lambda i: (plain[i] in text_names, sum(len(str(c)) for c in columns[i])))
    return [text], [max(found, key=lambda i: sum(map(_is_filled, map(unprinted, columns[i]))))]


def tagged_examples(
    reading: Reading,
    names: Sequence[str],
    cells: list[list[Any]],
    rows: Iterable[Row],
    chosen: tuple[int, int],
    are_entities: bool,
) -> tuple[Iterator[Example], list[int]]:
    """The examples, and which further columns they use."""
    word, tag = chosen
    others = {i: plain_name(name) for i, name in enumerate(names) if i not in chosen}
    features = asked(reading, "feature_columns", names, len(cells[0]))
    tags = [row[tag] for row in cells]
    printed = mostly(unprinted(cell) is not cell for cell in tags)
    is_sentence = any(map(is_list, tags)) or mostly(len(split_tags(str(t))) > 1 for t in tags)
    if not (are_entities or printed or is_sentence):
        numbered = [i for i, name in others.items() if _SENTENCE_NUMBER.fullmatch(name)][:1]
        return token_rows(rows, [word, tag, *features], numbered), features + numbered
    intent = [i for i, name in others.items() if name in ("intent", "label")]
    intent = [i for i in intent if not (are_entities and mostly(is_list(x[i]) for x in cells))][:1]
    converted = [i for i, name in others.items() if name == "tokenfeatures" and not features]

    def example(number: int, row: list[Any]) -> Example:
        target = unprinted(row[tag]) if printed or are_entities else row[tag]
        if are_entities:
            given, target = row[word], [] if is_empty(target) else target
        else:
            given = unprinted(row[word]) if printed else row[word]
        further = row[converted[0]] if converted else [unprinted(row[i]) for i in features]
        label = row[intent[0]] if intent else None
        return Example(number, given, target, label, further if is_list(further) else ())

    return (example(number, row) for number, row in rows if row), intent + features + converted


def _is_filled(value: Any) -> bool:
    return not is_empty(value) and not (isinstance(value, dict) and not value)


def token_rows(rows: Iterable[Row], used: list[int], numbered: list[int]) -> Iterator[Example]:
    """A token in each row. An empty row or a new sentence number ends a sentence."""
    example, sentence = None, None
    for number, row in rows:
        mark = row[numbered[0]] if row and numbered else None
        if example and (not row or not (is_empty(mark) or mark == sentence)):
            yield example
            example = None
        if row:
            example = example or Example(number, [], [], features=[[] for _ in used[2:]])
            sentence = sentence if is_empty(mark) else mark
            example.input.append(" " if row[used[0]] in ("", None) else row[used[0]])
            for column, i in zip([example.target, *example.features], used[1:], strict=True):
                column.append(row[i])
    if example:
        yield example
