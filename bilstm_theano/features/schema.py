"""What a model learns from its training data apart from weights: vocabularies and scales."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from bilstm_theano.data.corpus import Sequences
from bilstm_theano.data.examples import first_few
from bilstm_theano.data.limits import MAX_OUTPUT_LENGTH
from bilstm_theano.errors import UserError
from bilstm_theano.features.ngrams import MAX_BUCKETS
from bilstm_theano.features.pretrained.source import Source
from bilstm_theano.features.respelling import Respelling
from bilstm_theano.features.scales import softened
from bilstm_theano.features.vocabulary import Vocabulary
from bilstm_theano.terminal import note

_RESERVED = {"tags": 0, "labels": 0, "outputs": 4}  # any other vocabulary is an input's, with 2
_UNSEEN_LISTED = 8


@dataclass(frozen=True, eq=False)
class Schema:
    """With the options, this fixes the shape of every weight. It is saved as it stands."""

    vocabularies: dict[str, list[str]]
    mean: list[float] = field(default_factory=list)  # of each feature or condition number
    deviation: list[float] = field(default_factory=list)
    usual_change: list[float] = field(default_factory=list)  # of each, from a frame to the next
    flagged: list[int] = field(default_factory=list)  # the features that were missing at times
    target_mean: list[float] = field(default_factory=list)
    target_deviation: list[float] = field(default_factory=list)
    scheme: Literal["plain", "BIO", "IOB1", "IOE", "BIOES", "BMES", "BILOU"] = "plain"
    marks_ends: bool = False  # the network has tags of its own for the last tokens of BIO spans
    buckets: int = 0  # rows of the n-gram table
    longest_output: int = 0
    unequal_labels: bool = False  # one dominates, so macro F1 judges the model
    seen_spans: str = ""  # digests of the spans in training, for error analysis
    pretrained: dict[str, Source] = field(default_factory=dict)  # by the option that names it

    def __post_init__(self) -> None:
        if len(self.mean) != len(self.deviation) or not all(x > 0 for x in self.deviation):
            raise UserError("each feature needs a mean and a positive deviation")
        if (
            not 0 <= self.buckets <= MAX_BUCKETS
            or not 0 <= self.longest_output <= MAX_OUTPUT_LENGTH
        ):
            raise UserError("a size is out of range")

    @classmethod
    def of(cls, learnt: Mapping[str, Any]) -> "Schema":
        """From its fields and its vocabularies, all by name."""
        own = {name: value for name, value in learnt.items() if name in cls.__dataclass_fields__}
        return cls({name: value for name, value in learnt.items() if name not in own}, **own)

    def __getitem__(self, name: str) -> Vocabulary:
        if not self._numbered.get(name):
            raise UserError(f"the model's options call for a list of {name}, which it lacks")
        return self._numbered[name]

    def extended(self, new: "Schema") -> "Schema":
        """With room for new data, in which whatever was learnt keeps its place."""
        if missing := sorted(self.vocabularies.keys() - new.vocabularies.keys()):
            raise UserError(f"the model was trained with {missing[0]}, and the new data has none")
        grown = {
            name: list(dict.fromkeys(old + new.vocabularies[name]))
            for name, old in self.vocabularies.items()
        }
        longest = max(self.longest_output, new.longest_output)
        return replace(
            self,
            vocabularies=grown,
            scheme=new.scheme,
            unequal_labels=new.unequal_labels,
            longest_output=longest,
            seen_spans=self.seen_spans and self.seen_spans + new.seen_spans,
        )

    def respelled(self, tokens: Sequences) -> Sequences:
        """In the case, the widths and the quotes of the training data."""
        return self._respelling.of(tokens)

    def of_width(self, numbers: np.ndarray) -> np.ndarray:
        if (width := numbers.shape[-1]) != len(self.mean):
            raise UserError(f"the model reads vectors of {len(self.mean)} numbers, not {width}")
        return numbers

    def standardize(self, numbers: np.ndarray) -> np.ndarray:
        """Features or conditions (..., n), in deviations from their mean in training."""
        mean, deviation = self._scales
        with np.errstate(over="ignore"):
            return softened((numbers - mean) / deviation)

    def note_unseen(self, name: str, symbols: list[str], fate: str = "count as errors") -> None:
        """List the tags or labels that training lacks, each only once."""
        new = sorted(s for s in symbols if s not in self[name] and (name, s) not in self._noted)
        if new:
            self._noted.update((name, symbol) for symbol in new)
            listed = first_few(new, _UNSEEN_LISTED)
            note(f"{name} that training lacks {fate} ({len(new):,}): {listed}")

    @cached_property
    def _numbered(self) -> dict[str, Vocabulary]:
        listed = self.vocabularies.items()
        return {name: Vocabulary(symbols, _RESERVED.get(name, 2)) for name, symbols in listed}

    @cached_property
    def _respelling(self) -> Respelling:
        return Respelling(self["characters"].symbols)

    @cached_property
    def _scales(self) -> np.ndarray:
        return np.array([self.mean, self.deviation], np.float32)

    @cached_property
    def _noted(self) -> set[tuple[str, str]]:
        return set()
