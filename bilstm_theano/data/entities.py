"""Entities as character spans over a text, from the shapes in which tools export them."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import accumulate
from numbers import Integral
from typing import Any, NamedTuple

from bilstm_theano.data.examples import is_list, shorten
from bilstm_theano.data.text.cutting import UNSPACED
from bilstm_theano.errors import UserError

LIST_KEYS = ("entities", "spans", "ents")
_KEYS = (  # of an entity's start, end, type and text
    ("start", "start_offset", "start_idx", "start_char", "begin"),
    ("end", "end_offset", "end_idx", "end_char"),
    ("label", "labels", "type", "tag", "entity_group", "entity"),
    ("text", "word", "entity"),
)
_INSIDE_A_WORD = re.compile(rf"(?<=[^\W{UNSPACED}])[^\W{UNSPACED}]")
_WHOLE = re.compile(r"([0-9]{1,9})(\.0)?")
_COUNTS = [(2, 1, 0), (1, 2, 0), (1, 1, 1), (1, 2, 1)]  # of an emoji, a line break and a BOM


class Entity(NamedTuple):
    start: int
    end: int  # one past its last character
    type: str
    text: str | None = None  # where the file repeats it, which proves the offsets


def holds_entities(value: Any) -> bool:
    """Whether a value has the shape of some entities, rather than of tags."""
    if isinstance(value, Mapping):
        nested = (isinstance(each, Mapping) for each in value.values())
        return any(key in value for key in LIST_KEYS) or (bool(value) and all(nested))
    return is_list(value) and len(value) > 0 and _entity(value[0]) is not None


def entities_in(value: Any, text: str) -> list[Entity]:
    """A text's entities, at offsets in code points and without the space around them."""
    entities = []
    for item in _items(value):
        if (entity := _entity(item)) is None:
            cause = "expected an entity's start, end and type"
            raise UserError(f"{cause}, found {shorten(repr(item), 80)}")
        entities.append(entity)
    fitting = (each for each in _readings(text, entities) if all(_fits(text, e) for e in each))
    entities = next(fitting, entities)
    for entity in entities:
        start, end, _, given = entity
        if not 0 <= start <= end <= len(text) or (given and not _fits(text, entity)):
            cause = f"do not give {shorten(given)!r}" if given else "are not within the text"
            raise UserError(f"the offsets {start} to {end} {cause}; was the text edited since?")
    return [_trimmed(text, entity) for entity in entities]


def _items(value: Any) -> list[Any]:
    if not isinstance(value, Mapping):
        return list(value) if is_list(value) else [] if value in (None, "") else [value]
    if key := next((key for key in LIST_KEYS if key in value), None):
        return _items(value[key])
    try:  # CLUENER: {type: {text: [[start, end], ...]}}
        return [
            {"start": start, "end": end, "type": kind, "text": text}
            for kind, texts in value.items()
            for text, places in texts.items()
            for start, end in places
        ]
    except (AttributeError, TypeError, ValueError):
        return [value]


def _entity(item: Any) -> Entity | None:
    fields: list[Any] = []
    if isinstance(item, Mapping):
        unused = dict(item)
        fields = [next((unused.pop(k) for k in keys if k in unused), None) for keys in _KEYS]
    elif is_list(item) and len(item) in (3, 4):
        fields = [*item[1:3], item[0], None] if isinstance(item[0], str) else [*item, None][:4]
    if not fields:
        return None
    start, end, kind, text = fields
    kind = kind[0] if is_list(kind) and len(kind) else kind
    # Only under their keys may offsets be written otherwise: "0" in a list is a tag.
    if isinstance(item, Mapping):
        start, end = (int(m[1]) if (m := _WHOLE.fullmatch(str(x))) else x for x in (start, end))
    if not (isinstance(start, Integral) and isinstance(end, Integral)):
        return None
    if not isinstance(kind, str | Integral) or not str(kind).strip():
        return None
    return Entity(int(start), int(end), str(kind).strip(), text if isinstance(text, str) else None)


def _readings(text: str, entities: list[Entity]) -> Iterator[list[Entity]]:
    """The ways in which tools count offsets, the plainest first."""
    yield entities
    is_proved = all(entity.text for entity in entities)
    if is_proved:
        yield [e._replace(end=e.end + 1) for e in entities]  # The end is the last character.
    # JavaScript counts an emoji twice, and Windows a line break; a file's BOM may count too.
    for emoji, line_break, bom in _COUNTS if is_proved else _COUNTS[:1]:
        widths = (emoji if c > "\uffff" else line_break if c == "\n" else 1 for c in text)
        at = list(accumulate(widths, initial=bom))
        yield [
            e._replace(start=bisect_left(at, e.start), end=bisect_left(at, e.end)) for e in entities
        ]


def _fits(text: str, entity: Entity) -> bool:
    if not 0 <= entity.start <= entity.end <= len(text):
        return False
    if entity.text:
        return text[entity.start : entity.end].split() == entity.text.split()
    start, end, _, _ = _trimmed(text, entity)
    return not (_INSIDE_A_WORD.match(text, start) or _INSIDE_A_WORD.match(text, end))


def _trimmed(text: str, entity: Entity) -> Entity:
    inside = text[entity.start : entity.end].lstrip()
    start = entity.end - len(inside)
    return Entity(start, start + len(inside.rstrip()), entity.type)
