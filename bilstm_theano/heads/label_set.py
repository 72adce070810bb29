"""Any number of labels for a whole input, each with a probability and a threshold of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bilstm_theano.data.corpus import Corpus, Sequences
from bilstm_theano.features.batches import Batch, Part, Random, pad
from bilstm_theano.heads.head import Dev, Question, Record
from bilstm_theano.heads.label import MIX, Labelling
from bilstm_theano.heads.label_choices import best_thresholds, likeliest_mix, sigmoid
from bilstm_theano.metrics.calibration import with_calibration
from bilstm_theano.metrics.labels import score_label_sets
from bilstm_theano.metrics.scores import Scores

_OFFSET, _THRESHOLDS, _FEWEST = "label.offset", "label.thresholds", "label.fewest"


@dataclass
class Labelled(Record):
    """The labels that apply, likeliest first, and the probabilities of the top 100.

    `probability` is that of exactly this set, if labels are independent. A blank input has none.
    """

    labels: list[str]
    probability: float | None
    probabilities: dict[str, float]

    def as_text(self) -> str:
        """The labels, between commas."""
        return ",".join(self.labels)


class LabelSet(Labelling):
    several = True

    def neutral(self) -> dict[str, np.ndarray]:
        halves = np.full(len(self._names), 0.5, np.float32)
        zeros = {name: np.zeros(1, np.float32) for name in (_OFFSET, _FEWEST)}
        return super().neutral() | zeros | {_THRESHOLDS: halves}

    def choose(self, dev: Dev) -> None:
        chosen, (scores, targets) = self.chosen, self._on(dev)
        meant = targets > 0  # (N, K)
        # Each label of each example is a choice between no, which scores zero, and yes.
        yes = np.concatenate([scores, np.ones_like(scores[:1])]).reshape(len(scores) + 1, -1)
        pairs, start = np.stack([0 * yes, yes], axis=2), np.append(chosen[MIX], np.zeros(1))
        *chosen[MIX][:], chosen[_OFFSET][0] = likeliest_mix(pairs, 1 * meant.ravel(), start)
        chosen[_THRESHOLDS][:] = best_thresholds(self._mixed(scores) + chosen[_OFFSET], meant)
        chosen[_FEWEST][0] = meant.any(axis=1).all()

    def decode(self, question: Question) -> list[Labelled]:
        return self._records(question.outputs, question.decoding.top)

    def streamed(self, outputs: Batch) -> Callable[[], Any]:
        return lambda: self._records(outputs, None)[0]

    def _records(self, outputs: Batch, top: int | None) -> list[Labelled]:
        chances = sigmoid(self._mixed(self._scores(outputs)) + self.chosen[_OFFSET])
        given = chances >= self.chosen[_THRESHOLDS]  # (B, K)
        if self.chosen[_FEWEST]:
            (empty,) = np.nonzero(~given.any(axis=1))
            given[empty, chances[empty].argmax(axis=1)] = True
        whole = np.where(given, chances, 1 - chances).prod(axis=1).tolist()
        labels = [
            self._names[ids[np.argsort(-row[ids], kind="stable")]].tolist()
            for row, ids in zip(chances, map(np.flatnonzero, given), strict=True)
        ]
        return list(map(Labelled, labels, whole, self._listed(chances, top)))

    def blank(self) -> Labelled:
        return Labelled([], None, {})

    def as_targets(self, records: Sequence[Any]) -> Sequences:
        return Sequences.of(record.labels for record in records)

    def score(self, corpus: Corpus, records: Sequence[Any]) -> Scores:
        assert corpus.labels is not None
        self.schema.note_unseen("labels", corpus.labels.symbols)
        return score_label_sets(corpus.labels, [record.labels for record in records])

    def review(self, scores: Scores, corpus: Corpus, records: Sequence[Any]) -> Scores:
        """Only the labels given are judged: the many unlikely ones would flatter any model."""
        assert corpus.labels is not None
        answers = (
            (row, record.probabilities[label], label in gold)
            for row, (gold, record) in enumerate(zip(corpus.labels, records, strict=True))
            for label in record.labels
            if label in record.probabilities
        )
        return with_calibration(scores, "given labels", answers)

    def _targets(self, labels: Sequences) -> Part:
        ids = self.schema["labels"].encode(labels.symbols)[labels.ids]  # -1 if training lacks it

        def part(batch: Batch, rows: np.ndarray, rng: Random) -> None:
            padded, mask = pad(ids, labels.offsets, rows)
            row, place = np.nonzero(mask * (padded >= 0))
            batch["labels"] = np.zeros((len(rows), len(self._names)), np.float32)
            batch["labels"][row, padded[row, place]] = 1

        return part
