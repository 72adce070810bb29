"""From texts with entities to sentences of tokens with BIO tags."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from bilstm_theano.data.examples import (
    Example,
    Source,
    as_strings,
    at_line,
    is_list,
    mostly,
    peek,
    report_lines,
    split_tags,
)
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.tagging.entities import Entity, entities_in, holds_entities
from bilstm_theano.data.tagging.offsets import Annotated, counting_of, located
from bilstm_theano.data.text.cutting import TextStyle, is_unspaced, token_offsets
from bilstm_theano.data.text.sentences import sentence_offsets
from bilstm_theano.errors import UserError
from bilstm_theano.metrics.spans import bio_tags

_LONG_LINE = 100  # characters; a shorter one stays the example that its annotator saw
_DROPPED = "dropped entities that are empty or overlap a longer one"
_GOES_ON = re.compile("[IMEL]([-_].*)?|.+[-_][IMEL]", re.IGNORECASE)


def with_tags(source: Source, reading: Reading) -> Iterator[Example]:
    """The source's examples, with any texts that have entities, or tags by character, in tokens."""
    sample, examples = peek(source.examples)
    of_texts = [example for example in sample if isinstance(example.input, str)]
    has_entities = any(holds_entities(example.target) for example in of_texts or sample)
    are_all_empty = all(is_list(x.target) and not len(x.target) for x in of_texts)
    if of_texts and (has_entities or are_all_empty):
        return _of_characters(examples, of_texts, reading, source.unit)
    if has_entities:
        return _of_tokens(examples, reading, source.unit)
    by_character = mostly(
        isinstance(x.target, str | list) and len(split_tags(x.input)) < len(_listed(x.target))
        for x in of_texts
    )
    return map(_as_characters, examples) if by_character else examples


def _of_tokens(examples: Iterable[Example], reading: Reading, unit: str) -> Iterator[Example]:
    """Beside a list of tokens, offsets count tokens."""
    more, dropped = int(reading.options.offsets == "inclusive"), []
    for example in examples:
        with at_line(reading.name, example.line, unit):
            size = len(as_strings(example.input))
            given = [e._replace(end=e.end + more) for e in entities_in(example.target)]
            if wrong := next((e for e in given if not 0 <= e.start < e.end <= size), None):
                raise UserError(
                    f"{wrong.start} to {wrong.end - more} is no span of its {size} tokens. Give "
                    "--offsets inclusive if an end is the last token, or name with "
                    "--input-column the text whose characters they count"
                )
        entities = _apart(given, size)
        dropped += [example.line] * (len(given) - len(entities))
        yield example._replace(target=bio_tags([(e.type, e.start, e.end) for e in entities], size))
    report_lines(reading.name, _DROPPED, dropped, unit)


def _of_characters(
    examples: Iterable[Example], sample: list[Example], reading: Reading, unit: str
) -> Iterator[Example]:
    def annotated(example: Example) -> Annotated:
        with at_line(reading.name, example.line, unit):
            if not isinstance(text := example.input or "", str):
                raise UserError("entities need a text, in which their offsets count")
            return text.replace("\ufeff", " "), entities_in(example.target)

    how = reading.options.offsets or counting_of(list(map(annotated, sample)), reading)
    cut: Any = "characters" if is_unspaced(" ".join(x.input for x in sample)) else "words"
    cut = reading.options.input_symbols or cut
    style = reading.like or TextStyle(cut)
    dropped, split = [], []
    for example in examples:
        text, given = annotated(example)
        with at_line(reading.name, example.line, unit):
            given = located(text, given, how)
        entities = _apart(given, len(text))
        tokens = style.split(text)
        places = _split_at(entities, token_offsets(text, tokens))
        dropped += [example.line] * (len(given) - len(entities))
        split += [example.line] * (len(places) - len(tokens))
        tokens, starts = [text[a:b] for a, b in places], [start for start, _ in places]
        at = partial(bisect_left, starts)  # from an offset to a token
        tags = bio_tags([(e.type, at(e.start), at(e.end)) for e in entities], len(tokens))
        tagged = example._replace(input=tokens, target=tags, text=text)
        # An intent belongs to the whole text.
        yield from [tagged] if example.label is not None else sentences_of(tagged, _LONG_LINE)
    report_lines(reading.name, _DROPPED, dropped, unit)
    report_lines(reading.name, "split tokens at an entity's edge", split, unit)


def _listed(tags: Any) -> Any:
    return split_tags(tags) if isinstance(tags, str) else tags


def _as_characters(example: Example) -> Example:
    """A text beside a tag for each of its characters, with or without its spaces."""
    if isinstance(text := example.input, str) and isinstance(example.target, str | list):
        has_spaces = len(text) == len(_listed(example.target))
        return example._replace(input=list(text if has_spaces else "".join(split_tags(text))))
    return example


def sentences_of(example: Example, long_line: int = 0) -> Iterator[Example]:
    """Cut a tagged text at line breaks, and its long lines into sentences; never within a span."""
    text, tags = example.text or "", example.target
    starts = [
        line.start() + start
        for line in re.finditer(r"\S.*", text)
        for start, _ in (sentence_offsets(line[0]) if len(line[0]) > long_line else [(0, 0)])
    ]
    if len(starts) < 2:
        yield example
        return
    places = token_offsets(text, example.input)
    opening = set(starts)
    firsts = (i for i, (start, _) in enumerate(places) if start in opening)
    cuts = {0, len(places), *(i for i in firsts if not _GOES_ON.fullmatch(tags[i]))}
    for a, b in pairwise(sorted(cuts)):
        yield example._replace(
            input=example.input[a:b],
            target=tags[a:b],
            features=[column[a:b] for column in example.features],
            text=text[places[a][0] : places[b - 1][1]],
        )


def _apart(entities: list[Entity], size: int) -> list[Entity]:
    """Of entities that overlap, the longer is kept, and of equals the first."""
    taken, kept = bytearray(size), []
    for entity in sorted(entities, key=lambda entity: entity.start - entity.end):
        start, end = entity.start, entity.end
        # Whatever was taken is at least as long, so it would cover one of the two ends.
        if start < end and not taken[start] and not taken[end - 1]:
            taken[start:end] = b"\1" * (end - start)
            kept.append(entity)
    return kept


def _split_at(entities: list[Entity], places: list[tuple[int, int]]) -> list[tuple[int, int]]:
    edges = sorted({edge for entity in entities for edge in (entity.start, entity.end)})
    inner = (edges[bisect_right(edges, a) : bisect_left(edges, b)] for a, b in places)
    return [
        piece
        for (a, b), cuts in zip(places, inner, strict=True)
        for piece in pairwise([a, *cuts, b])
    ]
