"""Bringing tags that are spelled otherwise to the form B-PER."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from bilstm_theano.data.corpus import Sequences
from bilstm_theano.data.examples import mostly
from bilstm_theano.data.reading import DataFile, Reading
from bilstm_theano.metrics.spans import bio_tags, detect_scheme, spans

_SPELLINGS = (
    re.compile(r"(?P<role>[BIMESLU])(?:[-_](?P<type>.+))?", re.IGNORECASE),
    re.compile(r"(?P<type>.+)[-_](?P<role>[BIMESLU])", re.IGNORECASE),
)
_OUTSIDE = ("O", "o")
_LEAST_OUTSIDE = 0.2  # of all tokens. Some sets of parts of speech have an O too, but a rare one.


def respelled(tags: Sequences, reading: Reading) -> Sequences:
    """One file's tags, with a role first and in capitals if they mark spans."""
    if reading.options.verbatim:
        return tags
    if usual := _usual_spellings(tags.symbols):
        return Sequences.of(map(usual.__getitem__, row) for row in tags)
    if are_bare_types(Counter(dict(zip(tags.symbols, tags.counts().tolist(), strict=True)))):
        return Sequences.of(map(_with_roles, tags))
    return tags


def check_not_numbers(tags: Sequences, reading: Reading) -> None:
    told = reading.like or reading.options.verbatim or reading.options.tag_names
    if isinstance(reading, DataFile) and not told and all(map(str.isdigit, tags.symbols)):
        raise reading.error(
            "its tags are numbers, which mark no spans. Name them in order, as in --tag-names "
            "O,B-PER,I-PER, or give --verbatim to learn them as they are"
        )


def in_one_scheme(parts: Sequence[Sequences], reading: Reading) -> Sequences:
    """Several files' tags together: as BIO, if the files' schemes differ."""
    if len(parts) == 1:
        return parts[0]
    schemes = {detect_scheme(list(part)) for part in parts if part.symbols != ["O"]}
    if "plain" in schemes and len(schemes) > 1:
        raise reading.error(
            "of the files read with it, some have tags that mark spans and some not"
        )
    if "plain" not in schemes and not reading.options.verbatim:
        parts = list(_spelled_alike(parts))
    rows = (row for part in parts for row in part)
    if len(schemes) > 1:
        rows = (bio_tags(spans(row, "BIO"), len(row)) for row in rows)
    return Sequences.of(rows)


def _spelled_alike(parts: Sequence[Sequences]) -> Iterator[Sequences]:
    """B_PER and B-per become B-PER, if an earlier file wrote that type so."""
    earlier: dict[str, str] = {}  # from per and PER to -PER
    for part in parts:
        ends = {
            tag: earlier.get(tag[2:]) or earlier.get(tag[2:].casefold(), tag[1:])
            for tag in part.symbols
        }
        yield Sequences.of([tag[0] + ends[tag] for tag in row] for row in part)
        own = {end[1:]: end for end in ends.values() if end}
        earlier = {kind.casefold(): end for kind, end in own.items()} | own | earlier


def span_types(column: Sequence[str]) -> set[str] | None:
    """The types that a column of tags marks in any spelling, or None if it marks no spans."""
    counts = Counter(column)
    tags = set(_usual_spellings(counts).values() or counts)
    if detect_scheme(tags) != "plain":
        return {tag[2:] for tag in tags - {"O"}}
    return tags - {"O"} if are_bare_types(counts) else None


def are_bare_types(counts: Counter[str]) -> bool:
    """Whether tags are types such as PER with no role, among many that are O."""
    is_common = max(map(counts.__getitem__, _OUTSIDE)) >= _LEAST_OUTSIDE * counts.total()
    return is_common and bool(set(counts) - {*_OUTSIDE}) and detect_scheme(set(counts)) == "plain"


def _usual_spellings(tags: Collection[str]) -> dict[str, str]:
    """Nothing, unless most tags have a role and some spell it unusually."""
    marked = [tag for tag in tags if tag not in _OUTSIDE]
    for spelling in _SPELLINGS:
        if mostly(found := list(map(spelling.fullmatch, marked))):
            usual = {
                m[0]: f"{m['role'].upper()}-{m['type'] or ''}".removesuffix("-") for m in found if m
            }
            differs = any(tag[0] != new[0] or tag[2:] != new[2:] for tag, new in usual.items())
            if differs and detect_scheme(set(usual.values())) != "plain":
                return {tag: tag for tag in tags} | usual | dict.fromkeys(_OUTSIDE, "O")
            break
    return {}


def _with_roles(row: list[str]) -> list[str]:
    return [
        "O" if tag in _OUTSIDE else f"{'I' if tag == before else 'B'}-{tag}"
        for before, tag in zip(["O", *row], row, strict=False)
    ]
