"""1→N: a text from a label or a vector."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bilstm_theano.data.builtin.demos import NAMES
from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.wanted import Wanted
from bilstm_theano.metrics.scores import Scores
from bilstm_theano.networks.decoder import Decoder
from bilstm_theano.networks.generator import Generator
from bilstm_theano.networks.weights import Weights
from bilstm_theano.tasks.inputs import Written, read_conditions, read_labels
from bilstm_theano.tasks.writing import WritingTask

_SPARE_SYMBOLS = 10
# Past this, the exponential no longer fits a float.
_LARGEST_LOSS = 700


class GenerateTask(WritingTask):
    name = "generate"
    wanted = Wanted(name, "condition", "outputs")
    demo = NAMES
    length_penalty = 0.0

    def perplexity(self, corpus: Corpus) -> float:
        """Per output symbol, counting the end of each output as one."""
        self._require_targets(corpus)
        assert corpus.outputs is not None
        losses = self._map_batches(lambda _, batch: self._forward(batch, "losses"), corpus)
        total = sum(float(each["losses"].sum(dtype=np.float64)) for each in losses)
        return float(np.exp(min(total / (len(corpus.outputs.ids) + len(corpus)), _LARGEST_LOSS)))

    def score(self, corpus: Corpus, records: Sequence[Any]) -> Scores:
        """A condition has many right outputs, so the model is scored and not its choices."""
        if corpus.labels is not None:
            self._notices.unseen("labels", corpus.labels.symbols, "are read as the commonest one")
        perplexity = self.perplexity(corpus)
        report = (
            f"perplexity {perplexity:.3f}\n"
            f"Per symbol of {len(corpus):,} outputs, counting the end of each as one."
        )
        return Scores({"perplexity": perplexity}, -perplexity, report)

    def scores(self, corpus: Corpus) -> Scores:
        return self.score(corpus, [])

    def _build(self, weights: Weights) -> Generator:
        size, hidden, n_layers = self.options.embedding, self.options.hidden, self.options.layers
        assert size and hidden and n_layers
        decoder = Decoder(weights, len(self.schema["outputs"]), size, hidden, n_layers, size)
        n_in = len(self.schema.mean)
        return Generator(weights, decoder, 0 if n_in else len(self.schema["labels"]), n_in, size)

    def _read(
        self, items: list[Any], pretokenized: bool, segmenter: Any
    ) -> tuple[Corpus, Written | None]:
        if width := len(self.schema.mean):
            vectors = read_conditions(items, width)
            self.schema.check_scale(vectors)
            return Corpus(vectors=vectors, style=self.style), None
        return Corpus(labels=read_labels(items, self.schema["labels"]), style=self.style), None

    def _length_limits(self, corpus: Corpus) -> np.ndarray:
        return np.full(len(corpus), self.schema.longest_output + _SPARE_SYMBOLS)
