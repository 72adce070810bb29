"""Entities as character spans over a text, from the shapes in which tools export them."""

import re
from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple

from bilstm_theano.data.examples import is_list, shorten
from bilstm_theano.errors import UserError

LIST_KEYS = ("entities", "spans", "ents")
_KEYS = (  # of an entity's start, end, type and text
    ("start", "start_offset", "start_idx", "start_char", "begin"),
    ("end", "end_offset", "end_idx", "end_char"),
    ("label", "labels", "type", "tag", "entity_group", "entity"),
    ("text", "word", "entity"),
)
_WHOLE = re.compile(r"([0-9]{1,9})(\.0)?")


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


def entities_in(value: Any) -> list[Entity]:
    """With their offsets as the file has them."""
    entities = []
    for item in _items(value):
        if (entity := _entity(item)) is None:
            cause = "expected an entity's start, end and type"
            raise UserError(f"{cause}, found {shorten(repr(item), 80)}")
        entities.append(entity)
    return entities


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
