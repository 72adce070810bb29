"""Checking streams of examples and packing them into a corpus."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from bilstm_theano.data import limits
from bilstm_theano.data.building.describe import describe, report_doubts
from bilstm_theano.data.building.labels import LabelRules, check_not_amounts
from bilstm_theano.data.building.running_text import running_corpus
from bilstm_theano.data.corpus import Corpus, Frames, SequencesBuilder, offsets_of
from bilstm_theano.data.examples import (
    Example,
    Source,
    as_strings,
    as_text,
    fault,
    is_empty,
    is_list,
    mostly,
    peek,
    report_lines,
)
from bilstm_theano.data.number_arrays import (
    are_frames,
    is_vector,
    parse_frames,
    parse_targets,
    parse_vector,
)
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.series.long_recordings import has_each_position
from bilstm_theano.data.series.style import NumericStyle
from bilstm_theano.data.series.windows import forecast_corpus
from bilstm_theano.data.tagging.entity_tags import with_tags
from bilstm_theano.data.tagging.spelling import check_not_numbers, in_one_scheme, respelled
from bilstm_theano.data.text.choosing_symbols import style_of_texts, style_of_tokens, with_outputs
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.errors import UserError

Opened = tuple[Reading, Source]  # a file, or data in memory, and its examples


def build_corpus(inputs: Sequence[Opened], written: list[Example] | None = None) -> Corpus:
    """One corpus of all the inputs. `written` is given each of its rows as the user wrote it."""
    if inputs[0][0].wanted.inputs == "running":
        return running_corpus(inputs)
    if inputs[0][0].wanted.inputs == "series":
        return forecast_corpus(inputs)
    samples, streams = zip(*(peek(_usable(*each)) for each in inputs), strict=True)
    reading, source = inputs[0]
    builder = _Builder(reading, peek(chain(*samples))[0], source.numeric)
    tags = []
    for (each, origin), examples in zip(inputs, streams, strict=True):
        builder.rules = LabelRules(each)
        for example in examples:
            try:
                builder.add(example)
            except UserError as error:
                raise fault(each.name, example.line, error, origin.unit) from None
            if written is not None:
                written.append(example)
        if "tags" in builder.parts:
            tags.append(respelled(builder.parts.pop("tags").build(), each))
            if builder.input_kind == "tokens":
                check_not_numbers(tags[-1], each)

    corpus = replace(builder.build(), tags=in_one_scheme(tags, reading) if tags else None)
    if corpus.labels is not None:
        LabelRules(reading).ask_about(corpus.labels.symbols)
    if reading.like is None:
        report_doubts(reading, source, corpus)
        style = replace(builder.final_style(corpus), target_first=source.target_first)
        corpus = replace(corpus, style=replace(style, condition_columns=source.condition_columns))
    heading = "\n  and ".join(f"{each.name}: {origin.layout}" for each, origin in inputs)
    return replace(corpus, description=describe(corpus, heading))


def _usable(reading: Reading, source: Source) -> Iterator[Example]:
    """The examples that have both sides. The others are counted."""
    wanted, count = reading.wanted, 0
    examples, rules = source.examples, LabelRules(reading)
    if wanted.target == "tags":
        examples = with_tags(source, reading)
    elif wanted.target == "labels":
        examples = rules.listed(examples, source.unit)
    if (several := rules.several) is None:
        sample, examples = peek(examples)
        several = any(is_list(each.target) and len(each.target) > 1 for each in sample)
    skipped = defaultdict(list)
    for example in examples:
        # Among several labels, an empty list says that none applies.
        no_target = is_empty(example.target) and not (several and is_list(example.target))
        if wanted.target == "labels" and is_list(example.target) and not several:
            no_target = all(map(is_empty, example.target))
        if is_empty(example.input) and (no_target or wanted.target != "tags"):
            skipped["an empty input"].append(example.line)
        elif no_target:
            skipped[f"no {wanted.sides[1]}"].append(example.line)
        else:
            count += 1
            yield example
    for what, lines in skipped.items():
        report_lines(reading.name, f"skipped examples with {what}", lines, source.unit)
    if not count:
        raise reading.error("there are no examples in it")


class _Builder:
    def __init__(
        self, reading: Reading, sample: list[Example], numeric: NumericStyle | None
    ) -> None:
        self.target, self.options = reading.wanted.target, reading.options
        self.rules = LabelRules(reading)
        self.keeps_lines = reading.wanted.inputs == "condition" and not self.options.join_lines
        self.input_kind = _input_kind(reading, sample)
        self.has_intents = self.target == "tags" and sample[0].label is not None
        self.style = reading.like or self._first_style(sample)
        if not reading.like and (self.input_kind == "frames" or self.target == "numbers"):
            numeric = numeric or NumericStyle(each_position=has_each_position(reading, sample))
            numeric = numeric if self.input_kind == "frames" else replace(numeric, rows=None)
            self.style = replace(self.style, numeric=numeric)
        if self.target == "labels":
            check_not_amounts(reading, [example.target for example in sample])
        elif self.target == "tags" and self.input_kind == "frames":
            tags = [tag for each in sample[:20] if is_list(each.target) for tag in each.target]
            check_not_amounts(reading, tags)
        self.amounts: list[np.ndarray] = []
        is_aligned = reading.wanted.inputs == "text"
        self.max_length = limits.MAX_OUTPUT_LENGTH if is_aligned else limits.MAX_SEQUENCE_LENGTH
        self.parts: defaultdict[str, SequencesBuilder] = defaultdict(SequencesBuilder)
        self.features = [SequencesBuilder() for _ in sample[0].features]
        self.numbers, self.frame_counts, self.width = array("f"), array("q"), 0

    def _first_style(self, sample: list[Example]) -> TextStyle:
        """What must be known before any text is cut."""
        style = TextStyle()
        if self.input_kind == "text":
            texts = [example.input for example in sample if isinstance(example.input, str)]
            style = style_of_texts(texts, self.options.input_symbols)
        if self.target == "outputs":
            targets = [example.target for example in sample]
            outputs = [list(map(str, t)) if is_list(t) else str(t) for t in targets]
            style = with_outputs(style, outputs, self.options.output_symbols)
        return style

    def final_style(self, corpus: Corpus) -> TextStyle:
        """Ready-made tokens say how to cut raw text only once they are all counted."""
        style = self.style
        if self.input_kind == "tokens" and corpus.tokens is not None:
            counts = dict(zip(corpus.tokens.symbols, corpus.tokens.counts().tolist(), strict=True))
            style = style_of_tokens(Counter(counts))
            tags = set(corpus.tags.symbols) if corpus.tags else {""}
            marks_words = tags <= set("BMIES") and ("B" in tags or tags == {"S"})
            cut: Any = self.options.input_symbols or style.inputs
            style = replace(
                style,
                inputs=cut,
                segmentation=marks_words and style.inputs == "characters",
                numeric=self.style.numeric,
                outputs=self.style.outputs,
                unspaced_outputs=self.style.unspaced_outputs,
            )
        has_several = corpus.labels is not None and corpus.labels.lengths.max() > 1
        return replace(style, multi_label=bool(self.rules.several or has_several))

    def add(self, example: Example) -> None:
        length = self._add_input(example.input)
        if self.input_kind == "frames":
            limits.check_frames(length)
        limits.check_length(length, self.max_length)
        if self.target == "tags":
            self._add_tags(example, length)
        elif self.target == "labels":
            self._add_labels(example.target)
        elif self.target == "numbers":
            self._add_amounts(example.target, length)
        else:
            self._add_output(example.target)

    def _add_input(self, value: Any) -> int:
        if self.input_kind == "label":
            self._add_labels(value)
            return 1
        if self.input_kind == "vector":
            return self._add_numbers(parse_vector(value)[None])
        if self.input_kind == "frames":
            return self._add_numbers(parse_frames(value))
        ready_made = self.target == "tags" or is_list(value)
        value = as_strings(value) if ready_made else self.style.split(as_text(value))
        self._add("tokens", value)
        return len(value)

    def _add_numbers(self, rows: np.ndarray) -> int:
        self.width = self.width or rows.shape[1]
        if rows.shape[1] != self.width or not self.width:
            raise UserError(f"{rows.shape[1]} numbers, where the first example has {self.width}")
        self.numbers.frombytes(rows.tobytes())
        self.frame_counts.append(len(rows))
        return len(rows)

    def _add_tags(self, example: Example, length: int) -> None:
        tags = as_strings(example.target)
        if len(tags) != length:
            raise UserError(f"{length} tokens but {len(tags)} tags")
        if "" in tags:
            raise UserError("a tag is empty")
        # With intents, the options that rename labels are for those.
        options = self.rules.reading.options
        if (options.label_part or options.tag_names) and not self.has_intents:
            tags = list(map(self.rules.renamed, tags))
        self._add("tags", tags, limits.MAX_TAGS)
        if self.has_intents:
            self._add_labels([example.label] if is_empty(example.label) else example.label)
        elif example.label is not None:
            raise UserError("it has an intent, and the first example has none")
        if example.features or self.features:
            columns = list(map(as_strings, example.features))
            if list(map(len, columns)) != [length] * len(self.features):
                raise UserError(f"each token needs {len(self.features)} further features")
            for builder, column in zip(self.features, columns, strict=True):
                builder.add(column)

    def _add_amounts(self, value: Any, length: int) -> None:
        each_position = bool(self.style.numeric and self.style.numeric.each_position)
        self.amounts.append(rows := parse_targets(value, each_position))
        if each_position and len(rows) != length:
            raise UserError(f"{length} positions but {len(rows)} targets")
        if rows.shape[1] != (count := self.amounts[0].shape[1]):
            raise UserError(f"{rows.shape[1]} targets, where the first example has {count}")

    def _add_labels(self, value: Any) -> None:
        self._add("labels", self.rules.labels(value), limits.MAX_LABELS)

    def _add_output(self, value: Any) -> None:
        if is_list(value):
            symbols = as_strings(value)
            text = self.style.join(symbols)
        else:
            lines = re.split("\r\n?|\n", as_text(value).strip())
            lines = lines if self.keeps_lines else [" ".join(lines)]
            text = "\n".join(" ".join(line.split()) for line in lines)
            symbols = self.style.split_output(text)
        limits.check_length(len(symbols), limits.MAX_OUTPUT_LENGTH, "output")
        self._add("outputs", symbols)
        self._add("references", [text])

    def _add(self, name: str, row: Sequence[str], most_distinct: int | None = None) -> None:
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
        if self.amounts:
            lengths = list(map(len, self.amounts))
            parts["numbers"] = Frames(np.concatenate(self.amounts), offsets_of(lengths))
        features = tuple(column.build() for column in self.features)
        in_order = bool(self.style.numeric and self.style.numeric.window)
        return Corpus(**parts, features=features, style=self.style, in_order=in_order)


def _input_kind(reading: Reading, sample: list[Example]) -> str:
    wanted = reading.wanted
    if wanted.inputs == "condition":
        return "vector" if mostly(is_vector(example.input) for example in sample) else "label"
    first = next((example.input for example in sample if not is_empty(example.input)), "")
    is_array = is_list(first) and is_list(first[0])
    is_measured = reading.may_be_numbers and mostly(are_frames(x.input) for x in sample[:50])
    if wanted.inputs == "sequence" and (is_array or is_measured):
        return "frames"
    return "tokens" if wanted.target == "tags" or is_list(first) else "text"
