"""What a model learns from its training data apart from weights: vocabularies and scales."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.limits import MAX_OUTPUT_LENGTH
from bilstm_theano.errors import UserError
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.symbols import bigrams_of, normal_form
from bilstm_theano.features.vocabulary import Vocabulary, count_symbols
from bilstm_theano.tasks.defaults import tag_scheme

_RESERVED = {"words": 2, "characters": 2, "bigrams": 2, "tags": 0, "labels": 0, "outputs": 4}
_SCHEMES = ("plain", "BIO", "IOB1", "IOE", "BIOES", "BMES", "BILOU")
_BIGRAM_MIN_COUNT = 2
_MAX_BUCKETS = 2**20
_MAX_NGRAM_WEIGHTS = 2**22
_BUCKETS_PER_TOKEN = 8
# A feature that barely varied in training may stray by thousands of deviations later.
_MAX_DEVIATIONS = 10


@dataclass(frozen=True, eq=False)
class Schema:
    """With the options, this fixes the shape of every weight."""

    vocabularies: dict[str, Vocabulary]
    mean: np.ndarray  # float32 (n,): of each feature or condition number; empty where none
    deviation: np.ndarray  # float32 (n,)
    scheme: str  # how tags mark spans
    buckets: int  # rows of the n-gram table
    longest_output: int

    @classmethod
    def of(cls, options: ModelOptions, train: Corpus) -> "Schema":
        counts = _count(options, train)
        vocabularies = {
            name: Vocabulary.of(
                seen, _BIGRAM_MIN_COUNT if name == "bigrams" else 1, _RESERVED[name]
            )
            for name, seen in counts.items()
        }
        numbers = train.vectors if train.frames is None else train.frames.values
        numbers = np.zeros((1, 0)) if numbers is None else numbers
        mean = numbers.mean(axis=0, dtype=np.float64).astype(np.float32)
        deviation = numbers.std(axis=0, dtype=np.float64).astype(np.float32)
        deviation[deviation == 0] = 1
        buckets = 0
        if options.ngrams and train.tokens is not None and "labels" in vocabularies:
            affordable = _MAX_NGRAM_WEIGHTS // len(vocabularies["labels"])
            buckets = min(_MAX_BUCKETS, affordable, 1 + _BUCKETS_PER_TOKEN * len(train.tokens.ids))
        longest = 0 if train.outputs is None else int(train.outputs.lengths.max())
        return cls(vocabularies, mean, deviation, tag_scheme(train), buckets, longest)

    def __getitem__(self, name: str) -> Vocabulary:
        if name not in self.vocabularies:
            raise UserError(f"the model's options call for a list of {name}, which it lacks")
        return self.vocabularies[name]

    def check_inputs(self, corpus: Corpus) -> None:
        """Refuse inputs of another kind than training's."""

        def kind(width: int, has_text: bool) -> str:
            return f"vectors of {width} numbers" if width else "text" if has_text else "labels"

        numbers = corpus.vectors if corpus.frames is None else corpus.frames.values
        given = kind(0 if numbers is None else numbers.shape[1], corpus.tokens is not None)
        expected = kind(len(self.mean), "words" in self.vocabularies)
        if given != expected:
            raise UserError(f"the model reads {expected}, but was given {given}")

    def check_scale(self, conditions: np.ndarray) -> None:
        """Refuse numbers on another scale than training's, such as 255 for 1."""
        usual, given = (np.abs(self.mean) + self.deviation).max(), np.abs(conditions).max()
        if given > _MAX_DEVIATIONS**2 * usual:
            raise UserError(
                f"a condition holds {given:g}, and those in training were of about {usual:.1g} at "
                "most: give numbers on the same scale"
            )

    def standardize(self, numbers: np.ndarray) -> np.ndarray:
        """Features or conditions (..., n), in deviations from their mean in training."""
        return np.clip((numbers - self.mean) / self.deviation, -_MAX_DEVIATIONS, _MAX_DEVIATIONS)

    def extended(self, new: "Schema") -> "Schema":
        """With room for new data, in which whatever was learnt keeps its place."""
        if missing := sorted(self.vocabularies.keys() - new.vocabularies.keys()):
            raise UserError(f"the model was trained with {missing[0]}, and the new data has none")
        grown = {name: old.extended(new[name].symbols) for name, old in self.vocabularies.items()}
        longest = max(self.longest_output, new.longest_output)
        return replace(self, vocabularies=grown, scheme=new.scheme, longest_output=longest)

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {
            "vocabularies": {name: known.symbols for name, known in self.vocabularies.items()},
            "mean": self.mean.tolist(),
            "deviation": self.deviation.tolist(),
        }

    @classmethod
    def from_json(cls, saved: Any) -> "Schema":
        """Check and rebuild what `as_json` gave."""
        _require(isinstance(saved, dict) and set(saved) == set(cls.__annotations__), "schema")
        lists = saved["vocabularies"]
        _require(isinstance(lists, dict) and set(lists) <= set(_RESERVED), "vocabularies")
        vocabularies = {}
        for name, symbols in lists.items():
            _require(_is_list_of(str, symbols), name)
            vocabularies[name] = known = Vocabulary(symbols, _RESERVED[name])
            _require(len(known) > 0 and len(known.symbols) == len(symbols), name)
        largest = float(np.finfo(np.float32).max)
        for name in ("mean", "deviation"):
            numbers = saved[name]
            _require(_is_list_of(float, numbers) and all(abs(x) <= largest for x in numbers), name)
        mean, deviation = (np.array(saved[name], np.float32) for name in ("mean", "deviation"))
        _require(mean.shape == deviation.shape and bool((deviation > 0).all()), "deviation")
        _require(saved["scheme"] in _SCHEMES, "scheme")
        for name, limit in [("buckets", _MAX_BUCKETS), ("longest_output", MAX_OUTPUT_LENGTH)]:
            _require(type(saved[name]) is int and 0 <= saved[name] <= limit, name)
        return cls(**saved | {"vocabularies": vocabularies, "mean": mean, "deviation": deviation})


def _count(options: ModelOptions, train: Corpus) -> dict[str, Counter[str]]:
    counts = {}
    if train.tokens is not None:
        form = normal_form if options.normalize else str
        counts["words"] = count_symbols(train.tokens, form)
        if options.chars:
            counts["characters"] = Counter("".join(train.tokens.symbols))
        if options.bigrams:
            counts["bigrams"] = count_symbols(bigrams_of(train.tokens), form)
    labels = train.labels if train.tags is None or options.intent else None
    for name, targets in [("tags", train.tags), ("labels", labels), ("outputs", train.outputs)]:
        if targets is not None:
            counts[name] = count_symbols(targets)
    return counts


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= {kind}


def _require(valid: bool, name: str) -> None:
    if not valid:
        raise UserError(f"the model's description has a wrong value for {name}")
