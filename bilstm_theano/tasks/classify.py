"""N→1: a label for each text or sequence of feature vectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bilstm_theano.data.builtin.demos import REVIEWS
from bilstm_theano.data.corpus import Corpus, Sequences
from bilstm_theano.data.wanted import Wanted
from bilstm_theano.features.encoding import Batch
from bilstm_theano.features.model_options import DecodeOptions
from bilstm_theano.heads.records import Classified, Record
from bilstm_theano.metrics.labels import score_labels
from bilstm_theano.metrics.scores import Scores
from bilstm_theano.networks.classifier import Classifier
from bilstm_theano.networks.weights import Weights
from bilstm_theano.tasks.base import Task
from bilstm_theano.tasks.inputs import Written
from bilstm_theano.tasks.networks import build_encoder, build_label_head

_LABELS_KEPT = 100  # With thousands of labels, every probability would fill the memory.


class ClassifyTask(Task):
    name = "classify"
    wanted = Wanted(name, "sequence", "labels")
    demo = REVIEWS
    targets = "labels"

    def score(self, corpus: Corpus, records: Sequence[Any]) -> Scores:
        assert corpus.labels is not None
        self._notices.unseen("labels", corpus.labels.symbols)
        return score_labels(corpus.labels.flat(), [record.label for record in records])

    def _build(self, weights: Weights) -> Classifier:
        encoder = build_encoder(weights, self.options, self.schema)
        return Classifier(encoder, build_label_head(weights, self.options, self.schema, encoder))

    def _predict(
        self, corpus: Corpus, written: Written | None, decoding: DecodeOptions
    ) -> list[Record]:
        labels = np.array(self.schema["labels"].symbols, object)
        records: list[Any] = [None] * len(corpus)

        def answer(rows: np.ndarray, batch: Batch) -> None:
            chances = self._forward(batch, "label_probabilities")["label_probabilities"]  # (B, K)
            ranked = np.argsort(-chances, axis=1, kind="stable")[:, :_LABELS_KEPT]
            values = np.take_along_axis(chances, ranked, axis=1).tolist()
            for row, names, shares in zip(rows, labels[ranked].tolist(), values, strict=True):
                by_label = dict(zip(names, shares, strict=True))
                records[row] = Classified(names[0], shares[0], by_label)

        self._map_batches(answer, corpus)
        return records

    def _blank(self) -> Classified:
        return Classified(None, None, {})

    def _as_targets(self, records: Sequence[Any]) -> dict[str, Any]:
        return {"labels": Sequences.of([record.label] for record in records)}
