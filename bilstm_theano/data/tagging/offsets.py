"""The ways in which tools count an entity's offsets, and telling which one a file uses."""

import re
from collections.abc import Sequence
from itertools import accumulate

from bilstm_theano.data.examples import shorten
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.tagging.entities import Entity
from bilstm_theano.data.text.cutting import UNSPACED
from bilstm_theano.errors import UserError

Annotated = tuple[str, list[Entity]]

# What counts otherwise than once, and how often. JavaScript counts an emoji twice.
_WIDTHS = {
    "utf-16": ("[\U00010000-\U0010ffff]", 2),
    "crlf-as-one": ("\r(?=\n)", 0),
    "lf-as-two": ("\n", 2),
}
_CAUSES = {
    "inclusive": "an end is probably the entity's last character",
    "crlf-as-one": "a CRLF is probably counted as one character",
    "utf-16": "an emoji is probably counted twice",
}
_INSIDE_A_WORD = re.compile(rf"(?<=[^\W{UNSPACED}])[^\W{UNSPACED}]")


def counting_of(sample: Sequence[Annotated], reading: Reading) -> str | None:
    """How a file counts an emoji, if that shows. A file whose offsets are mostly off is refused."""
    sample = [(text, entities) for text, entities in sample if not _are_proved(entities)]

    def misfits(how: str) -> int:
        return sum(not _fits(text, e) for text, given in sample for e in _counted(text, given, how))

    once, twice = misfits("characters"), misfits("utf-16")
    total = sum(len(entities) for _, entities in sample)
    if (wrong := min(once, twice)) > max(total / 2, 1):
        likely = min(_CAUSES, key=misfits)
        advice = (
            f"{_CAUSES[likely]}, so give --offsets {likely}"
            if misfits(likely) < wrong / 2
            else "if the offsets count tokens, name their list with --input-column"
        )
        raise reading.error(
            f"{wrong:,} of its first {total:,} entities cut a word or miss the text; {advice}. "
            "If they are meant so, give --offsets characters"
        )
    return None if once == twice else "characters" if once < twice else "utf-16"


def located(text: str, entities: list[Entity], how: str | None = None) -> list[Entity]:
    """Entities at offsets in code points, and without the space around them."""
    if _are_proved(entities):
        ways = ["characters", "inclusive", *_WIDTHS]
        readings = (_counted(text, entities, way, bom) for bom in (0, 1) for way in ways)
        found = next((each for each in readings if all(_fits(text, e) for e in each)), entities)
    else:
        found = _counted(text, entities, how or _emoji_counting(text, entities))
    for (start, end, _, given), entity in zip(entities, found, strict=True):
        if not 0 <= entity.start <= entity.end <= len(text) or (given and not _fits(text, entity)):
            cause = f"do not give {shorten(given)!r}" if given else "are not within the text"
            raise UserError(f"the offsets {start} to {end} {cause}; was the text edited since?")
    return [_trimmed(text, entity) for entity in found]


def _emoji_counting(text: str, entities: list[Entity]) -> str:
    once, twice = entities, _counted(text, entities, "utf-16")
    if once == twice:
        return "characters"
    fit_once, fit_twice = (sum(_fits(text, e) for e in each) for each in (once, twice))
    if fit_once == fit_twice:
        raise UserError(
            "its offsets may count an emoji or a rare character once or twice. Give --offsets "
            "utf-16 for doccano and other tools in a browser, or --offsets characters for Python"
        )
    return "characters" if fit_once > fit_twice else "utf-16"


def _counted(text: str, entities: list[Entity], how: str, bom: int = 0) -> list[Entity]:
    """Offsets that were counted so, in code points. One that is no character's edge is -1."""
    if how == "inclusive":
        return [e._replace(start=e.start - bom, end=e.end + 1 - bom) for e in entities]
    pattern, width = _WIDTHS.get(how, ("", 1))
    odd = {found.start() for found in re.finditer(pattern, text)} if pattern else set()
    if not odd and not bom:
        return entities
    edges = accumulate((width if i in odd else 1 for i in range(len(text))), initial=bom)
    at = {edge: i for i, edge in enumerate(edges)}
    return [e._replace(start=at.get(e.start, -1), end=at.get(e.end, -1)) for e in entities]


def _are_proved(entities: list[Entity]) -> bool:
    return all(entity.text for entity in entities)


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
    return entity._replace(start=start, end=start + len(inside.rstrip()))
