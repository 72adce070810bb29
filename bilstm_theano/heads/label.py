"""One label for a whole input: a class, or the intent beside a tagger's slots."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bilstm_theano.data.corpus import Corpus, Sequences
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.features.batches import Batch, Encoded, Part, labels_part
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.ngrams import MAX_BUCKETS, RELEVANCE, NgramBags, count_buckets
from bilstm_theano.features.schema import Schema
from bilstm_theano.features.vocabulary import commonest_first, count_symbols
from bilstm_theano.heads.head import Cells, Dev, Head, Question, Record, SecondHead
from bilstm_theano.heads.label_choices import fairest_bias, likeliest_mix, softmax
from bilstm_theano.heads.streamed import LabelChoice
from bilstm_theano.metrics.calibration import with_calibration
from bilstm_theano.metrics.labels import score_labels
from bilstm_theano.metrics.scores import Scores
from bilstm_theano.metrics.tags import with_intents

if TYPE_CHECKING:
    from bilstm_theano.networks.encoder import Encoder
    from bilstm_theano.networks.label import LabelScorer
    from bilstm_theano.networks.weights import Weights

MIX, _BIAS = "label.mix", "label.bias"

_LABELS_KEPT = 100  # With thousands of labels, every probability would fill the memory.
_MOST_NGRAM_LABELS = 200  # Every n-gram of a batch holds a score for every label.
_MOST_DEV_SCORES = 2**19  # More would slow an epoch, and hardly change a choice.
_DOMINANT = 0.8  # From this share of one label, accuracy says little about the others.
# The intent's share in choosing the best epoch. It has fewer examples, so its score is noisier.
_INTENT_SHARE = 0.25


@dataclass
class Classified(Record):
    """The label, and the probabilities of the likeliest. A blank input has none."""

    label: str | None
    probability: float | None
    probabilities: dict[str, float]

    def as_text(self) -> str:
        """The label, a tab and its probability."""
        return "" if self.label is None else f"{self.label}\t{self.probability:.4f}"


class Ranked(Classified):
    """The answer when the top k are asked for."""

    def as_text(self) -> str:
        return "\t".join(f"{label}\t{share:.4f}" for label, share in self.probabilities.items())

    def as_cells(self) -> Cells:
        top = "; ".join(f"{label} ({share:.2f})" for label, share in self.probabilities.items())
        return super().as_cells() | {"top": top}


class Labelling(Head):
    """Scores for each label from the network and from a bag of n-grams, mixed as suits dev."""

    part = "labels"
    decodes_with = ("top",)
    streams = True
    several: ClassVar[bool] = False
    loss_weight: ClassVar[int] = 1
    most_buckets: ClassVar[int] = MAX_BUCKETS

    def __init__(self, options: ModelOptions, style: TextStyle, schema: Schema):
        super().__init__(options, style, schema)
        if schema.buckets:
            self.counted[RELEVANCE] = np.zeros((schema.buckets, 1), np.float32)

    @classmethod
    def choices(cls, train: Corpus) -> dict[str, Any]:
        """The options that it can use on this data, with their defaults."""
        assert train.labels is not None
        ngrams = {"ngrams": len(train.labels.symbols) <= _MOST_NGRAM_LABELS}
        smoothing = 0.0 if train.multi_label else 0.1
        return {"label_smoothing": smoothing, **({} if train.tokens is None else ngrams)}

    @classmethod
    def learn(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        assert train.labels is not None
        labels, counts = commonest_first(count_symbols(train.labels)), train.labels.counts()
        buckets = count_buckets(train.tokens, len(labels)) if options.ngrams and train.tokens else 0
        is_unequal = not train.multi_label and _DOMINANT <= counts.max() / len(train) < 1
        return {
            "labels": labels,
            "buckets": min(buckets, cls.most_buckets),
            "unequal_labels": bool(is_unequal),
        }

    def count(self, train: Corpus) -> None:
        """Find the relevance of each n-gram that has none yet."""
        if (bags := self._bags(train)) and train.labels is not None:
            relevance = self.counted[RELEVANCE][:, 0]
            np.copyto(relevance, bags.relevance_to(train.labels), where=relevance == 0)

    @property
    def skips_marks(self) -> bool:
        return True

    def neutral(self) -> dict[str, np.ndarray]:
        return {MIX: np.array([0.5, 0.5] if self.schema.buckets else [1], np.float32)}

    def network(self, weights: "Weights", bottom: "Encoder") -> "LabelScorer":
        from bilstm_theano.networks.label import LabelScorer, LabelSetScorer

        kind = LabelSetScorer if self.several else LabelScorer
        sizes = bottom.n_out, len(self._names), self.schema.buckets
        return kind(weights, *sizes, self.options.pooling, self.loss_weight)

    def encode(self, corpus: Corpus) -> Encoded:
        parts = [] if corpus.labels is None else [self._targets(corpus.labels)]
        return Encoded(parts=[*parts, bags] if (bags := self._bags(corpus)) else parts)

    def _targets(self, labels: Sequences) -> Part:
        return labels_part(labels, self.schema["labels"])

    def _bags(self, corpus: Corpus) -> NgramBags | None:
        if corpus.tokens is None or RELEVANCE not in self.counted:
            return None
        tokens, relevance = self.schema.respelled(corpus.tokens), self.counted[RELEVANCE][:, 0]
        return NgramBags(tokens, relevance, self.style.inputs == "characters")

    def _scores(self, outputs: Batch) -> np.ndarray:
        """(S, B, K): the network's, and the bag's if there is one."""
        return np.array([outputs[n] for n in ("network_logits", "ngram_logits") if n in outputs])

    def _mixed(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray((self.chosen[MIX][:, None, None] * scores).sum(axis=0))  # (B, K)

    def _on(self, dev: Dev) -> tuple[np.ndarray, np.ndarray]:
        """The scores and targets of those dev examples whose labels training has."""
        assert dev.corpus.labels is not None
        labels, batches = dev.corpus.labels, dev.run("predict")
        scores = np.concatenate([self._scores(batch) for _, batch in batches], axis=1)
        targets = np.concatenate([batch["labels"] for _, batch in batches])
        rows = np.concatenate([rows for rows, _ in batches])
        kept = np.arange(0, len(rows), 1 + scores[0].size // _MOST_DEV_SCORES)
        if not self.several:
            is_known: np.ndarray = self.schema["labels"].encode(labels.symbols) >= 0
            own: np.ndarray = labels.ids[rows]
            is_known = is_known[own]
            kept = kept[is_known[kept]]
        return scores[:, kept], targets[kept]

    def _listed(self, chances: np.ndarray, top: int | None) -> list[dict[str, float]]:
        ranked = _likeliest(chances, top or _LABELS_KEPT)
        values = np.take_along_axis(chances, ranked, axis=1).tolist()
        return list(map(dict, map(zip, self._names[ranked].tolist(), values)))

    @cached_property
    def _names(self) -> np.ndarray:
        return np.array(self.schema["labels"].symbols, object)


class Label(Labelling):
    def neutral(self) -> dict[str, np.ndarray]:
        return super().neutral() | {_BIAS: np.zeros(len(self._names), np.float32)}

    def choose(self, dev: Dev) -> None:
        if dev.corpus.labels is None:
            return
        scores, gold = self._on(dev)
        self.chosen[MIX][:] = likeliest_mix(scores, gold, self.chosen[MIX])
        if self.schema.unequal_labels and len(set(gold.tolist())) > 1:
            self.chosen[_BIAS][:] = fairest_bias(self._mixed(scores), gold)

    def decode(self, question: Question) -> list[Classified]:
        labels, shares, chances = self._decided(question)
        top = question.decoding.top
        return list(map(Ranked if top else Classified, labels, shares, self._listed(chances, top)))

    def streamed(self, outputs: Batch) -> Callable[[], Any]:
        (mix,), names = self.chosen[MIX], self.schema["labels"].symbols
        logits, bias = outputs["network_logits"][0], self.chosen[_BIAS] / mix
        return LabelChoice.of(names, logits, bias, lambda scores: softmax(mix * scores))

    def blank(self) -> Classified:
        return Classified(None, None, {})

    def as_targets(self, records: Sequence[Any]) -> Sequences:
        return Sequences.of([record.label] for record in records)

    def score(self, corpus: Corpus, records: Sequence[Any]) -> Scores:
        gold = self._gold(corpus)
        scores = score_labels(gold, [record.label for record in records])
        if self.schema.unequal_labels:
            return replace(scores, main=scores.values["macro_f1"])
        return scores

    def review(self, scores: Scores, corpus: Corpus, records: Sequence[Any]) -> Scores:
        return with_calibration(scores, "labels", _judged(self._gold(corpus), records))

    def _gold(self, corpus: Corpus) -> list[str]:
        assert corpus.labels is not None
        self.schema.note_unseen("labels", corpus.labels.symbols)
        return corpus.labels.flat()

    def _decided(self, question: Question) -> tuple[list[str], list[float], np.ndarray]:
        """Each row's label and its probability, and all the probabilities (B, K)."""
        logits = self._mixed(self._scores(question.outputs))
        best, chances = (logits + self.chosen[_BIAS]).argmax(axis=1), softmax(logits)
        return self._names[best].tolist(), chances[np.arange(len(best)), best].tolist(), chances


class Intent(Label, SecondHead):
    # A sentence has one intent and many tags, which would otherwise have the encoder to themselves.
    loss_weight = 3
    most_buckets = 2**15  # Requests are short and alike, and the table would outweigh the tagger.

    def add_to_records(self, records: Sequence[Any], question: Question) -> None:
        labels, shares, _ = self._decided(question)
        for record, label, share in zip(records, labels, shares, strict=True):
            record.label, record.probability = label, share

    def add_to_streamed(self, answer: Callable[[], Any], outputs: Batch) -> Callable[[], Any]:
        intent = self.streamed(outputs)

        def with_intent() -> Any:
            choice = answer()
            choice.intent = intent()
            return choice

        return with_intent

    def add_to_scores(self, scores: Scores, corpus: Corpus, records: Sequence[Any]) -> Scores:
        if corpus.labels is None:
            return scores
        gold = self._gold(corpus)
        return with_intents(scores, gold, [record.label for record in records], _INTENT_SHARE)

    def review(self, scores: Scores, corpus: Corpus, records: Sequence[Any]) -> Scores:
        if corpus.labels is None:
            return scores
        answers = _judged(self._gold(corpus), records)
        return with_calibration(scores, "intents", answers, "intent_calibration_error")


def _judged(gold: list[str], records: Sequence[Any]) -> list[tuple[int, float, bool]]:
    return [(row, each.probability, each.label == gold[row]) for row, each in enumerate(records)]


def _likeliest(chances: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's `count` largest chances, in order. Only those are sorted."""
    if chances.shape[1] <= count:
        return np.argsort(-chances, axis=1, kind="stable")
    columns = np.sort(np.argpartition(chances, -count, axis=1)[:, -count:], axis=1)
    order = _likeliest(np.take_along_axis(chances, columns, axis=1), count)
    return np.take_along_axis(columns, order, axis=1)
