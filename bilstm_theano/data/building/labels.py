"""From what a cell holds to labels, and the questions that doubtful labels raise."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bilstm_theano.data.examples import (
    Example,
    as_text,
    fault,
    is_empty,
    is_list,
    peek,
    shorten,
    split_tokens,
)
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.series.number_cells import are_fractions, as_number
from bilstm_theano.data.text.cutting import normalized
from bilstm_theano.errors import UserError

_JOINERS = (",，、", ";；", "|", "#")  # The first that parts a cell is the one: C#,Java is two.
_FLAGS = {"0": False, "0.0": False, "false": False, "1": True, "1.0": True, "true": True}


@dataclass(frozen=True)
class LabelRules:
    reading: Reading

    @cached_property
    def several(self) -> bool | None:
        """Whether an example may have several labels. None leaves it to the data."""
        options, like = self.reading.options, self.reading.like
        if self.reading.wanted.target != "labels":
            return False
        return like.multi_label if like and options.multi_label is None else options.multi_label

    def labels(self, value: Any) -> list[str]:
        if is_list(value):
            given = [as_text(each) for each in value if not is_empty(each)]
        else:
            given = _parts(as_text(value)) if self.several else [as_text(value)]
        labels = list(dict.fromkeys(map(self._label, given)))
        if self.several is False and len(labels) != 1:
            cause = "it has several labels, which only a model trained with --multi-label takes"
            raise UserError(cause if labels else "the label is missing")
        return labels

    def listed(self, examples: Iterable[Example], unit: str) -> Iterator[Example]:
        """With flags, as in [1, 0, 1] or {"food": 1, "price": 0}, turned into lists of labels."""

        def cells(value: Any) -> Any:
            value = _parts(value) if self.several and isinstance(value, str) else value
            return value if is_list(value) else [value]

        sample, examples = peek(examples)
        rows = [cells(example.target) for example in sample if not is_empty(example.target)]
        width = len(rows[0]) if rows else 0
        are_flags = width > 1 and all(len(row) == width and _are_flags(row) for row in rows)
        for example in examples:
            value = example.target
            if isinstance(value, Mapping) and list(value) == ["choices"]:  # Label Studio
                example = example._replace(target=value["choices"])
            elif isinstance(value, Mapping) and _are_flags(value.values()):
                example = example._replace(target=_raised(value.items()) if value else None)
            elif are_flags and not is_empty(value):
                if len(row := cells(value)) != width or not _are_flags(row):
                    cause = f"expected {width} flags of 0 or 1, as the first examples have"
                    raise fault(self.reading.name, example.line, cause, unit)
                example = example._replace(target=_raised(enumerate(row)))
            yield example

    def renamed(self, label: str) -> str:
        """A label or a tag after --tag-names and --label-part."""
        if self._names and label.isdecimal():
            if label not in self._names:
                count = len(self._names)
                raise UserError(f"--tag-names has {count} names, from 0 on, and none for {label}")
            label = self._names[label]
        if number := self.reading.options.label_part:
            parts = re.split("[:/|>]", label)
            if self.reading.like and len(parts) == 1:  # as a model answers it: already cut
                return label
            if number > len(parts):
                raise UserError(f"the label {shorten(label)} has no part {number} (--label-part)")
            label = parts[number - 1].strip()
        return label

    def ask_about(self, labels: list[str]) -> None:
        """Refuse training labels that are probably several in one, or one typed in two ways."""
        reading = self.reading
        if reading.like or reading.options.verbatim or reading.wanted.target != "labels":
            return
        parts = {label: set(_parts(label)) for label in labels}
        uses = Counter(part for each in parts.values() for part in each)
        spellings: dict[str, str] = {}
        for label, each in parts.items():
            if self.several is None and len(each) > 1 and max(map(uses.__getitem__, each)) > 1:
                raise reading.error(
                    f"the label {shorten(label)!r} looks like several. Give --multi-label if it "
                    "is, or --no-multi-label if it is one class"
                )
            if (other := spellings.setdefault(_folded(label), label)) != label:
                raise reading.error(
                    f"the labels {shorten(other)!r} and {shorten(label)!r} look alike. Give "
                    "--fold-labels if they are one class, or --verbatim if they are two"
                )

    @cached_property
    def _names(self) -> dict[str, str]:
        names = (self.reading.options.tag_names or "").strip()
        listed = re.split("\n" if "\n" in names else ",", names) if names else []
        return {str(number): name.strip() for number, name in enumerate(listed)}

    def _label(self, text: str) -> str:
        label = " ".join(split_tokens(text)).strip()
        if whole := re.fullmatch(r"(-?\d+)\.0", label):
            label = whole[1]  # as pandas writes a column of whole numbers that has a gap
        label = self.renamed(label)
        return _folded(label) if self.reading.options.fold_labels else label


def check_not_amounts(reading: Reading, labels: Sequence[Any]) -> None:
    """Refuse fractional numbers as classes, unless they are told to be."""
    if reading.like or reading.options.verbatim or reading.options.label_part:
        return
    numbers = [as_number(label) for label in labels]
    if None not in numbers and are_fractions(np.array(numbers)):
        raise reading.error(
            "its targets are fractional numbers. Give --task regress to predict them as amounts, "
            "or --verbatim if each is the name of a class"
        )


def _are_flags(values: Iterable[Any]) -> bool:
    return all(str(value).lower() in _FLAGS for value in values)


def _raised(flags: Iterable[tuple[Any, Any]]) -> list[str]:
    return [str(name) for name, value in flags if _FLAGS[str(value).lower()]]


def _parts(label: str) -> list[str]:
    for marks in _JOINERS:
        if len(parts := list(filter(None, map(str.strip, re.split(f"[{marks}]", label))))) > 1:
            return parts
    return [label]


def _folded(label: str) -> str:
    return normalized(label, "NFKC").casefold().rstrip(".。") or label
