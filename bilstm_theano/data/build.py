"""Checking a stream of examples and packing it into a corpus."""

import re
from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bilstm_theano.data import limits
from bilstm_theano.data.corpus import Corpus, Frames, SequencesBuilder, offsets_of
from bilstm_theano.data.describe import describe, report_doubts, report_lookalikes
from bilstm_theano.data.examples import (
    Example,
    Source,
    fault,
    mostly,
    peek,
    report_skipped,
    shorten,
    split_tokens,
)
from bilstm_theano.data.numbers import is_vector, parse_frames, parse_vector
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.data.text.style import style_of_texts, style_of_tokens, with_outputs
from bilstm_theano.data.wanted import Wanted
from bilstm_theano.errors import UserError


def build_corpus(source: Source, reading: Reading) -> Corpus:
    name, wanted = reading.name, reading.wanted
    sample, examples = peek(source.examples)
    sample = [example for example in sample if not _is_empty(example.input)]
    if not sample:
        raise reading.error("there are no examples in it")
    builder = _Builder(reading, sample)
    empty = []
    for example in examples:
        if _is_empty(example.input) and (wanted.target != "tags" or _is_empty(example.target)):
            empty.append(example.line)
            continue
        try:
            builder.add(example)
        except UserError as error:
            raise fault(name, example.line, error, source.unit) from None
    report_skipped(name, "examples with an empty input", empty, source.unit)

    corpus = builder.build()
    if corpus.labels is not None:
        report_lookalikes(name, corpus.labels.symbols)
    if reading.like is None:
        report_doubts(reading, source, corpus)
        style = replace(builder.final_style(corpus), target_first=source.target_first)
        corpus = replace(corpus, style=replace(style, condition_columns=source.condition_columns))
    return replace(corpus, description=describe(corpus, f"{name}: {source.layout}"))


class _Builder:
    def __init__(self, reading: Reading, sample: list[Example]) -> None:
        self.target, self.options = reading.wanted.target, reading.options
        self.input_kind = _input_kind(reading.wanted, sample)
        self.has_intents = self.target == "tags" and sample[0].label is not None
        self.style = reading.like or self._first_style(sample)
        self.max_length = (
            limits.MAX_OUTPUT_LENGTH
            if reading.wanted.inputs == "text"
            else limits.MAX_SEQUENCE_LENGTH
        )
        self.parts: dict[str, SequencesBuilder] = {}
        self.numbers, self.frame_counts, self.width = array("f"), array("q"), 0

    def _first_style(self, sample: list[Example]) -> TextStyle:
        """What must be known before any text is cut."""
        style = TextStyle()
        if self.input_kind == "text":
            texts = [example.input for example in sample if isinstance(example.input, str)]
            style = style_of_texts(texts, self.options.input_symbols)
        if self.target == "outputs":
            targets = [example.target for example in sample]
            outputs = [list(map(str, t)) if _is_list(t) else str(t) for t in targets]
            style = with_outputs(style, outputs, self.options.output_symbols)
        return style

    def final_style(self, corpus: Corpus) -> TextStyle:
        """Ready-made tokens say how to cut raw text only once they are all counted."""
        if self.input_kind != "tokens" or corpus.tokens is None:
            return self.style
        counts = corpus.tokens.counts().tolist()
        style = style_of_tokens(Counter(dict(zip(corpus.tokens.symbols, counts, strict=True))))
        tags = set(corpus.tags.symbols) if corpus.tags else {""}
        marks_words = tags <= set("BMIES") and ("B" in tags or tags == {"S"})
        return replace(
            style,
            inputs=self.options.input_symbols or style.inputs,
            segmentation=marks_words and style.inputs == "characters",
            outputs=self.style.outputs,
            unspaced_outputs=self.style.unspaced_outputs,
        )

    def add(self, example: Example) -> None:
        length = self._add_input(example.input)
        limits.check_length(length, self.max_length)
        if self.target == "tags":
            self._add_tags(_strings(example.target), length)
            if self.has_intents:
                self._add_label(example.label)
            elif example.label is not None:
                raise UserError("it has an intent, and the first example has none")
        elif self.target == "labels":
            self._add_label(example.target)
        else:
            self._add_output(example.target)

    def _add_input(self, value: Any) -> int:
        if self.input_kind == "label":
            self._add_label(value)
            return 1
        if self.input_kind == "vector":
            return self._add_numbers(parse_vector(value)[None])
        if self.input_kind == "frames":
            return self._add_numbers(parse_frames(value))
        ready_made = self.target == "tags" or _is_list(value)
        tokens = _strings(value) if ready_made else self.style.split(_text(value))
        self._add("tokens", tokens)
        return len(tokens)

    def _add_numbers(self, rows: np.ndarray) -> int:
        self.width = self.width or rows.shape[1]
        if rows.shape[1] != self.width or not self.width:
            raise UserError(f"{rows.shape[1]} numbers, where the first example has {self.width}")
        self.numbers.frombytes(rows.tobytes())
        self.frame_counts.append(len(rows))
        return len(rows)

    def _add_tags(self, tags: Sequence[str], length: int) -> None:
        if len(tags) != length:
            raise UserError(f"{length} tokens but {len(tags)} tags")
        if "" in tags:
            raise UserError("a tag is empty")
        if self.options.label_part and not self.has_intents:
            tags = list(map(self._label_part, tags))
        self._add("tags", tags, limits.MAX_TAGS)

    def _add_label(self, value: Any) -> None:
        if _is_empty(value):
            raise UserError("the label is missing")
        if _is_list(value) and len(value) > 1:
            raise UserError("it has several labels, and an example can have only one")
        label = " ".join(split_tokens(_text(value[0] if _is_list(value) else value))).strip()
        if whole := re.fullmatch(r"(-?\d+)\.0", label):
            label = whole[1]  # as pandas writes a column of whole numbers that has a gap
        self._add("labels", [self._label_part(label)], limits.MAX_LABELS)

    def _label_part(self, label: str) -> str:
        number = self.options.label_part
        if number is None:
            return label
        parts = re.split("[:/|>]", label)
        if not 1 <= number <= len(parts):
            raise UserError(f"the label {shorten(label)} has no part {number} (--label-part)")
        return parts[number - 1].strip()

    def _add_output(self, value: Any) -> None:
        if _is_empty(value):
            raise UserError("the output is missing")
        if _is_list(value):
            symbols = _strings(value)
            text = self.style.join(symbols)
        else:
            text = " ".join(_text(value).split())
            symbols = self.style.split_output(text)
        limits.check_length(len(symbols), limits.MAX_OUTPUT_LENGTH, "output")
        self._add("outputs", symbols)
        self._add("references", [text])

    def _add(self, name: str, row: Sequence[str], most_distinct: int | None = None) -> None:
        if name not in self.parts:
            self.parts[name] = SequencesBuilder()
        self.parts[name].add(row)
        if most_distinct and self.parts[name].distinct > most_distinct:
            raise UserError(
                f"more than the limit of {most_distinct:,} different {name}; "
                "if this is the wrong column, give --input-column and --target-column"
            )

    def build(self) -> Corpus:
        parts: dict[str, Any] = {name: part.build() for name, part in self.parts.items()}
        if self.width:
            numbers = np.asarray(self.numbers, np.float32).reshape(-1, self.width)
            if self.input_kind == "vector":
                parts["vectors"] = numbers
            else:
                parts["frames"] = Frames(numbers, offsets_of(self.frame_counts))
        return Corpus(**parts, style=self.style)


def _input_kind(wanted: Wanted, sample: list[Example]) -> str:
    if wanted.inputs == "condition":
        return "vector" if mostly(is_vector(example.input) for example in sample) else "label"
    first = sample[0].input
    if wanted.inputs == "sequence" and _is_list(first) and _is_list(first[0]):
        return "frames"
    return "tokens" if wanted.target == "tags" or _is_list(first) else "text"


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _is_empty(value: Any) -> bool:
    if isinstance(value, str | bytes):
        return not value.strip()
    if _is_list(value):
        return not len(value)
    return value is None or (isinstance(value, float | np.floating) and bool(np.isnan(value)))


def _text(value: Any) -> str:
    if isinstance(value, bytes):  # as NumPy's S arrays and HDF5 keep strings
        try:
            return value.decode()
        except UnicodeError:
            raise UserError(f"the bytes {shorten(repr(value))} are not UTF-8") from None
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))  # The class 1.0 of a float array is the class 1.
    if not isinstance(value, str | int | float | np.generic):
        raise UserError(f"expected text, found {shorten(repr(value))}")
    return str(value)


def _strings(value: Any) -> Sequence[str]:
    """Ready-made tokens or tags: a list, or text with spaces between them."""
    if not _is_list(value):
        return split_tokens(_text(value))
    return value if set(map(type, value)) == {str} else list(map(_text, value))
