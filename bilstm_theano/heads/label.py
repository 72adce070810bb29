"""One label for a whole input: a class, or the intent beside a tagger's slots."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bilstm_theano.data.corpus import Corpus, Sequences
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.features.batches import Encoded, labels_part
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.ngrams import RELEVANCE, NgramBags, count_buckets
from bilstm_theano.features.schema import Schema
from bilstm_theano.features.vocabulary import commonest_first, count_symbols
from bilstm_theano.heads.head import Head, Question, Record, SecondHead
from bilstm_theano.metrics.labels import score_labels
from bilstm_theano.metrics.scores import Scores
from bilstm_theano.metrics.tags import with_intents

if TYPE_CHECKING:
    from bilstm_theano.networks.encoder import Encoder
    from bilstm_theano.networks.label import LabelScorer
    from bilstm_theano.networks.weights import Weights

_LABELS_KEPT = 100  # With thousands of labels, every probability would fill the memory.
_MOST_NGRAM_LABELS = 200  # Every n-gram of a batch holds a score for every label.
# The intent's share in choosing the best epoch. It has fewer examples, so its score is noisier.
_INTENT_SHARE = 0.25


@dataclass
class Classified(Record):
    """The likeliest label, and the probabilities of the top 100. A blank input has none."""

    label: str | None
    probability: float | None
    probabilities: dict[str, float]

    def as_text(self) -> str:
        """The label, a tab and its probability."""
        return "" if self.label is None else f"{self.label}\t{self.probability:.4f}"


class Label(Head):
    part = "labels"
    loss_weight: ClassVar[int] = 1

    def __init__(self, options: ModelOptions, style: TextStyle, schema: Schema):
        super().__init__(options, style, schema)
        if schema.buckets:
            self.counted[RELEVANCE] = np.zeros((schema.buckets, 1), np.float32)

    @classmethod
    def choices(cls, train: Corpus) -> dict[str, Any]:
        """The options that it can use on this data, with their defaults."""
        assert train.labels is not None
        ngrams = {"ngrams": len(train.labels.symbols) <= _MOST_NGRAM_LABELS}
        return {"label_smoothing": 0.1, **({} if train.tokens is None else ngrams)}

    @classmethod
    def learn(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        assert train.labels is not None
        labels = commonest_first(count_symbols(train.labels))
        buckets = count_buckets(train.tokens, len(labels)) if options.ngrams and train.tokens else 0
        return {"labels": labels, "buckets": buckets}

    def count(self, train: Corpus) -> None:
        """Find the relevance of each n-gram that has none yet."""
        if (bags := self._bags(train)) and train.labels is not None:
            relevance = self.counted[RELEVANCE][:, 0]
            np.copyto(relevance, bags.relevance_to(train.labels), where=relevance == 0)

    @property
    def skips_marks(self) -> bool:
        return True

    def network(self, weights: "Weights", bottom: "Encoder") -> "LabelScorer":
        from bilstm_theano.networks.label import LabelScorer

        sizes = bottom.n_out, len(self.schema["labels"]), self.schema.buckets
        return LabelScorer(weights, *sizes, self.options.pooling, self.loss_weight)

    def encode(self, corpus: Corpus) -> Encoded:
        parts = [] if corpus.labels is None else [labels_part(corpus.labels, self.schema["labels"])]
        return Encoded(parts=[*parts, bags] if (bags := self._bags(corpus)) else parts)

    def decode(self, question: Question) -> list[Classified]:
        chances = question.outputs["label_probabilities"]  # (B, K)
        ranked = _likeliest(chances, _LABELS_KEPT)
        values = np.take_along_axis(chances, ranked, axis=1).tolist()
        return [
            Classified(names[0], shares[0], dict(zip(names, shares, strict=True)))
            for names, shares in zip(self._names[ranked].tolist(), values, strict=True)
        ]

    def blank(self) -> Classified:
        return Classified(None, None, {})

    def as_targets(self, records: Sequence[Any]) -> Sequences:
        return Sequences.of([record.label] for record in records)

    def score(self, corpus: Corpus, records: Sequence[Any]) -> Scores:
        assert corpus.labels is not None
        self.schema.note_unseen("labels", corpus.labels.symbols)
        return score_labels(corpus.labels.flat(), [record.label for record in records])

    def _bags(self, corpus: Corpus) -> NgramBags | None:
        if corpus.tokens is None or RELEVANCE not in self.counted:
            return None
        relevance = self.counted[RELEVANCE][:, 0]
        return NgramBags(
            self.schema.respelled(corpus.tokens), relevance, self.style.inputs == "characters"
        )

    @cached_property
    def _names(self) -> np.ndarray:
        return np.array(self.schema["labels"].symbols, object)


class Intent(Label, SecondHead):
    # A sentence has one intent and many tags, which would otherwise have the encoder to themselves.
    loss_weight = 3

    def add_to_records(self, records: Sequence[Any], question: Question) -> None:
        chances = question.outputs["label_probabilities"]  # (B, K)
        labels, shares = self._names[chances.argmax(axis=1)], chances.max(axis=1).tolist()
        for record, label, share in zip(records, labels, shares, strict=True):
            record.label, record.probability = label, share

    def add_to_scores(self, scores: Scores, corpus: Corpus, records: Sequence[Any]) -> Scores:
        if corpus.labels is None:
            return scores
        self.schema.note_unseen("labels", corpus.labels.symbols)
        predicted = [record.label for record in records]
        return with_intents(scores, corpus.labels.flat(), predicted, _INTENT_SHARE)


def _likeliest(chances: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's `count` largest chances, in order. Only those are sorted."""
    if chances.shape[1] <= count:
        return np.argsort(-chances, axis=1, kind="stable")
    columns = np.sort(np.argpartition(chances, -count, axis=1)[:, -count:], axis=1)
    order = _likeliest(np.take_along_axis(chances, columns, axis=1), count)
    return np.take_along_axis(columns, order, axis=1)
