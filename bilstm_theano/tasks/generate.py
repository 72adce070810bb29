"""1→N: a text from a label or a vector."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bilstm_theano.data.builtin.demos import NAMES
from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.wanted import Wanted
from bilstm_theano.features.batches import Batch
from bilstm_theano.heads.outputs import Outputs
from bilstm_theano.inputs.conditions import LabelCondition, VectorCondition
from bilstm_theano.metrics.perplexity import score_perplexity
from bilstm_theano.metrics.scores import Scores
from bilstm_theano.tasks.defaults import Sizes
from bilstm_theano.tasks.task import Task


class Generate(Task):
    wanted = Wanted("generate", "condition", "outputs")
    input_kinds = (VectorCondition, LabelCondition)
    head_kind = Outputs
    demo, demo_epochs = NAMES, 8

    @classmethod
    def sizes(cls, train: Corpus) -> Sizes:
        return Sizes(
            hidden=256, embedding=64, layers=1, dropout=0.2, word_dropout=0.0, label_smoothing=0.0,
            lr=0.004, batch_size=64, epochs=30, patience=4, symbols=8_000_000,
        )  # fmt: skip

    def evaluate(
        self, corpus: Corpus, records: Sequence[Any] | None = None, strict: bool = False
    ) -> Scores:
        return self.score(corpus, records, strict)

    def score(
        self, corpus: Corpus, records: Sequence[Any] | None = None, strict: bool = False
    ) -> Scores:
        """A condition has many right outputs, so the model is scored and not its choices."""
        if strict:
            return self.head.score_strictly(corpus, [])
        self.require_targets(corpus)
        assert corpus.outputs is not None
        losses = np.zeros(len(corpus))

        def add_up(rows: np.ndarray, batch: Batch) -> None:
            losses[rows] = self.run("losses", batch)["losses"].sum(axis=0, dtype=np.float64)

        self.map_batches(add_up, corpus)
        return score_perplexity(losses, corpus.outputs.lengths + 1)
