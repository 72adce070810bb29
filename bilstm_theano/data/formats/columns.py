"""CoNLL columns: a token and its tag on each line, and a blank line after each sentence."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, takewhile

from bilstm_theano.data.examples import (
    Example,
    Source,
    commonest,
    fault,
    mostly,
    shorten,
    split_tokens,
)
from bilstm_theano.data.limits import MAX_TAGS
from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.tables.column_choice import (
    asked,
    asked_columns,
    looks_like_tags,
    tag_comes_first,
)
from bilstm_theano.data.tables.header import is_header
from bilstm_theano.data.tagging.entity_tags import sentences_of
from bilstm_theano.data.tagging.spelling import span_types
from bilstm_theano.data.text.cutting import is_unspaced
from bilstm_theano.errors import UserError

_DOCUMENT_START = "-DOCSTART-"


def recognises(file: DataFile) -> bool:
    """Most lines have the same few cells, which are not whole texts."""
    if file.wanted.target != "tags" or not file.filled:
        return False
    grid = Grid.of(file.name, file.sample)
    if grid.width == 2 and _has_no_breaks(file.sample):
        columns = list(zip(*grid.sample, strict=True))
        is_long = any(len("".join(column)) > 10 * len(column) for column in columns)
        if is_long and not any(map(span_types, columns)):
            return False
    return grid.width > 1 and 2 * len(grid.sample) >= sum(line[0] != "#" for line in file.filled)


def read(file: DataFile) -> Source:
    names = split_tokens(file.filled[0]) if file.filled else []
    if names and is_header(file, 1, names):
        start = next(i for i, line in enumerate(file.sample) if line.strip())
        file.sample[start] = ""  # The stream of lines reads from this same list.
    else:
        names = []
    grid = Grid.of(file.name, file.sample)
    if grid.width < 2:
        raise file.error("its lines have one column, and tagging needs a token and a tag on each")
    features = asked(file, "feature_columns", names, grid.width)
    word, tag = _word_and_tag(file, names, list(zip(*grid.sample, strict=True)), features)
    examples: Iterable[Example] = (
        Example(number, columns[word], columns[tag], None, [columns[i] for i in features])
        for number, rows in grid.sentences(file.lines)
        for columns in [list(zip(*rows, strict=True))]
    )
    one_block = _has_no_breaks(file.sample) and not file.options.verbatim
    if one_block:
        gap = "" if is_unspaced("".join(row[word] for row in grid.sample)) else " "
        texts = (example._replace(text=gap.join(example.input)) for example in examples)
        examples = chain.from_iterable(map(sentences_of, texts))
    layout = f"CoNLL columns, tokens in column {word + 1} and tags in column {tag + 1}"
    layout += f" of {grid.width}" + ", with no blank lines and so cut at full stops" * one_block
    return Source(layout, examples, target_first=tag < word, has_features=True)


def _word_and_tag(
    file: DataFile, names: list[str], columns: Sequence[Sequence[str]], features: list[int]
) -> tuple[int, int]:
    words, tags = asked_columns(file, names, len(columns))
    free = [i for i in range(len(columns)) if i not in words + tags + features]
    if len(free + words + tags) < 2:
        raise file.error("--feature-columns leaves no columns for the tokens and the tags")
    while len(free) > 2 - len(words + tags) and all(map(str.isdigit, columns[free[0]])):
        del free[0]  # Sentence and token numbers.
    if not words + tags and tag_comes_first(file, columns[free[0]], columns[free[-1]]):
        return max(free[1:], key=lambda i: len(set(columns[i]))), free[0]
    word, tag = (words or free)[0], (tags or free)[-1]
    if not tags and not file.options.verbatim:
        # CoNLL-2003 has chunks and then entities. A flag or a second layer has no types of its own.
        last = span_types(columns[tag])
        for i in set(free) - {word, tag}:
            earlier = span_types(columns[i]) if len(set(columns[i])) <= MAX_TAGS else None
            if earlier and (not last or last & earlier):
                cause = f"both column {i + 1} and column {tag + 1} may be the tags"
                raise file.error(f"{cause}; choose one with --target-column")
    return word, tag


def _has_no_breaks(lines: list[str]) -> bool:
    return len(list(sentence_blocks(lines))) == 1 and _DOCUMENT_START not in "".join(lines[1:])


def sentence_blocks(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """Each run of lines that are not blank, after the number of its first line."""
    stream, number = iter(lines), 1
    for line in stream:
        if line.strip():
            block = [line, *takewhile(str.strip, stream)]  # This takes the blank line too.
            yield number, block
            number += len(block)
        number += 1


@dataclass(frozen=True)
class Grid:
    """How the lines of a column file fall into cells."""

    name: str
    tabs: bool  # Tabs part the cells, so a token may hold a space.
    width: int
    sample: list[list[str]]  # rows that are certainly tokens
    last_cells: set[str]

    @classmethod
    def of(cls, name: str, lines: Sequence[str]) -> "Grid":
        filled = [line for line in lines if line.strip() and _DOCUMENT_START not in line]
        plain = [line for line in filled if not line.startswith("#")] or filled
        if not plain:
            raise UserError(f"{name}: there are no examples in it")
        tabs = mostly("\t" in line.strip() for line in plain)
        rows = [_cells(line, tabs) for line in plain]
        width = commonest(map(len, rows))
        spaced = list(map(split_tokens, plain))
        if len(set(map(len, spaced))) == 1 and len(spaced[0]) > width:
            # Tabs and spaces are mixed, as when a tagger has appended its own column.
            tabs, rows, width = False, spaced, len(spaced[0])
        sample = [row for row in rows if len(row) == width]
        return cls(name, tabs, width, sample, {row[-1] for row in sample})

    def sentences(self, lines: Iterable[str]) -> Iterator[tuple[int, list[list[str]]]]:
        """Each sentence's rows, after the number of its first line."""
        for number, block in sentence_blocks(lines):
            rows = list(map(str.split, block))
            text = "\n".join(block)
            unusual = "#" in text or _DOCUMENT_START in text or (self.tabs and " " in text)
            if unusual or set(map(len, rows)) != {self.width}:
                yield from self._careful_sentences(number, block)
            else:
                yield number, rows

    def _careful_sentences(
        self, first: int, block: list[str]
    ) -> Iterator[tuple[int, list[list[str]]]]:
        rows: list[list[str]] = []
        for number, line in enumerate(block, first):
            cells = _cells(line, self.tabs)
            if cells[0] == _DOCUMENT_START:
                if rows:
                    yield first, rows
                first, rows = number + 1, []
            elif not (line.startswith("#") and self._is_comment(line, cells, leading=not rows)):
                rows.append(self._fitted(number, line, cells))
        if rows:
            yield first, rows

    def _is_comment(self, line: str, cells: list[str], leading: bool) -> bool:
        if cells[-1] in self.last_cells and len(split_tokens(line)) == self.width:
            return False
        if len(cells) != self.width:
            return leading or line.startswith("# ")
        # The right number of cells and a new tag: a comment only if it reads as prose.
        is_prose = cells[0] == "#" and not self.tabs and not looks_like_tags(cells[-1:])
        return leading and is_prose and cells[-1] != "#"

    def _fitted(self, number: int, line: str, cells: list[str]) -> list[str]:
        if len(cells) == self.width:
            return cells
        if len(cells) == self.width - 1 and re.match(" [ \t]", line):
            return [" ", *cells]  # Files of characters have a line for each space too.
        if len(spaced := split_tokens(line)) == self.width and spaced[-1] in self.last_cells:
            return spaced
        raise fault(
            self.name,
            number,
            f"{len(cells)} columns where other lines have {self.width}: {shorten(line)!r}. "
            "Each line needs a token and its tag; for other data, give --format or --task",
        )


def _cells(line: str, tabs: bool) -> list[str]:
    if not tabs:
        return split_tokens(line)
    return [cell for piece in line.split("\t") if (cell := piece.strip(" "))]
