"""A sentence on each line, as `the/DT cat/NN` or `the_DT cat_NN`; People's Daily and MSRA too."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

from bilstm_theano.data.examples import Example, Source, fault, mostly, peek, shorten, split_tokens
from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.tagging.entities import Entity
from bilstm_theano.data.tagging.spelling import are_bare_types
from bilstm_theano.data.text.cutting import is_unspaced

# The share of items that must be pairs. Tags such as B_LOC make half of a file of columns look so.
_LEAST_SHARE = {"/": 0.5, "_": 0.9}
# People's Daily numbers its lines, and brackets names of several words: [杭州/ns 机场/n]ns
_LINE_NUMBER = re.compile(r"^\s*\d{8}-\d\d-\d{3}-\d{3}/m")
_CLOSING = re.compile(r"(/[A-Za-z]+\d?)\]/?[a-z]+(?!\S)")
_OPENING = re.compile(r"(?<!\S)\[(?=[^/\s])")
_SPAN_TAGGED = re.compile(r"(.+?)(_)([BIMESLU][-_].+|[A-Z]{2,20}_[BIMESLU])")  # Ann_B_PER


def recognises(file: DataFile) -> bool:
    return file.wanted.target == "tags" and _mark(file) is not None


def read(file: DataFile) -> Source:
    mark = _mark(file) or "/"
    sample, examples = peek(_examples(file, mark))
    tags = Counter(tag for example in sample for tag in example.target)
    text = "".join(word for example in sample for word in example.input)
    if are_bare_types(tags) and is_unspaced(text) and not file.options.verbatim:
        return Source("chunks of text with their types", map(_with_entities, examples))
    return Source(f"token{mark}TAG pairs, a sentence on each line", examples)


def _mark(file: DataFile) -> str | None:
    items = [item for line in file.filled[:500] if line[0] != "#" for item in split_tokens(line)]
    for mark, share in _LEAST_SHARE.items():
        pairs = (item.rpartition(mark) for item in items)
        n_pairs = sum(bool(word and re.fullmatch(r"\D+", tag)) for word, _, tag in pairs)
        if n_pairs > share * len(items):
            return mark
    return None


def _examples(file: DataFile, mark: str) -> Iterator[Example]:
    items = (item for line in file.filled for item in split_tokens(line))
    marked = (item for item in items if item[-2:] not in ("_O", "_o"))
    has_spans = mark == "_" and mostly(map(_SPAN_TAGGED.fullmatch, marked))

    def parted(item: str) -> tuple[str, ...]:
        found = _SPAN_TAGGED.fullmatch(item) if has_spans and item[-2:] != "_O" else None
        return found.groups() if found else item.rpartition(mark)

    for number, line in enumerate(file.lines, 1):
        if not file.options.verbatim:
            line, closed = _CLOSING.subn(r"\1", _LINE_NUMBER.sub("", line))
            line = _OPENING.sub("", line) if closed else line
        pairs = list(map(parted, split_tokens(line.strip())))
        for pair in pairs:
            if not all(pair):
                raise fault(file.name, number, f"{shorten(''.join(pair))!r} is not token{mark}TAG")
        if pairs:
            yield Example(number, [word for word, _, _ in pairs], [tag for _, _, tag in pairs])


def _with_entities(example: Example) -> Example:
    """Chunks are no words, so their text is tagged by character."""
    chunks = zip(example.input, example.target, accumulate(map(len, example.input)), strict=True)
    entities = [Entity(end - len(w), end, tag, w) for w, tag, end in chunks if tag.upper() != "O"]
    return Example(example.line, "".join(example.input), entities)
