"""One vector: looked up by a label, or given as numbers."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bilstm_theano.data.corpus import Corpus, Sequences
from bilstm_theano.data.examples import first_few, shorten
from bilstm_theano.data.number_arrays import parse_vector
from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import Batch, Encoded, Random, labels_part
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.scales import scales_of
from bilstm_theano.features.vocabulary import commonest_first, count_symbols
from bilstm_theano.inputs.input import SAMPLE_LENGTHS, Cutting, Given, Input

if TYPE_CHECKING:
    from bilstm_theano.networks.condition import LabelEncoder, VectorEncoder
    from bilstm_theano.networks.weights import Weights

_LABELS_LISTED = 30
_MOST_TIMES_USUAL = 100  # a number past this is on another scale, such as 255 for 1


class LabelCondition(Input):
    part = "labels"

    @classmethod
    def learn(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        assert train.labels is not None
        return {"labels": commonest_first(count_symbols(train.labels))}

    def network(self, weights: "Weights") -> "LabelEncoder":
        from bilstm_theano.networks.condition import LabelEncoder

        return LabelEncoder(weights, len(self.schema["labels"]), self.options.embedding)

    def read(self, items: list[Any], cutting: Cutting) -> Given:
        labels, known = Sequences.of([str(item).strip()] for item in items), self.schema["labels"]
        for label in labels.symbols:
            if label not in known:
                listed = first_few(sorted(known.symbols), _LABELS_LISTED)
                raise UserError(f"the model has no condition {shorten(label)}; it has {listed}")
        return Given(Corpus(labels=labels, style=self.style))

    def encode(self, corpus: Corpus) -> Encoded:
        assert corpus.labels is not None
        self.schema.note_unseen("labels", corpus.labels.symbols, "are read as the commonest one")
        part = labels_part(corpus.labels, self.schema["labels"])
        return Encoded(np.zeros(len(corpus), np.int64), [part])

    def samples(self, rng: np.random.Generator) -> list[Any]:
        known = self.schema["labels"].symbols
        return [known[i] for i in rng.integers(len(known), size=len(SAMPLE_LENGTHS))]


class VectorCondition(Input):
    part = "vectors"

    @classmethod
    def learn(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        assert train.vectors is not None
        return scales_of(train.vectors)

    def network(self, weights: "Weights") -> "VectorEncoder":
        from bilstm_theano.networks.condition import VectorEncoder

        return VectorEncoder(weights, len(self.schema.mean), self.options.embedding)

    def read(self, items: list[Any], cutting: Cutting) -> Given:
        vectors = np.stack([self.schema.of_width(parse_vector(item)) for item in items])
        usual = (np.abs(self.schema.mean) + self.schema.deviation).max()
        if (largest := np.abs(vectors).max()) > _MOST_TIMES_USUAL * usual:
            raise UserError(
                f"a condition holds {largest:g}, and those in training were of about {usual:.1g} "
                "at most: give numbers on the same scale"
            )
        return Given(Corpus(vectors=vectors, style=self.style))

    def encode(self, corpus: Corpus) -> Encoded:
        vectors = corpus.vectors
        assert vectors is not None

        def part(batch: Batch, rows: np.ndarray, rng: Random) -> None:
            batch["vectors"] = self.schema.standardize(vectors[rows])

        return Encoded(np.zeros(len(corpus), np.int64), [part])

    def samples(self, rng: np.random.Generator) -> list[Any]:
        return [rng.normal(self.schema.mean, self.schema.deviation) for _ in SAMPLE_LENGTHS]
