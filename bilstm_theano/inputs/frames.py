"""A sequence of feature vectors."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bilstm_theano.data.corpus import Corpus, Frames, offsets_of
from bilstm_theano.data.limits import check_length
from bilstm_theano.data.numbers import parse_frames
from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import Batch, Encoded, Random, pad
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.schema import scales_of
from bilstm_theano.inputs.input import SAMPLE_LENGTHS, Cutting, Given, Input

if TYPE_CHECKING:
    from bilstm_theano.networks.encoder import Encoder
    from bilstm_theano.networks.weights import Weights


class FrameSequence(Input):
    part = "frames"

    @classmethod
    def learn(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        assert train.frames is not None
        return scales_of(train.frames.values)

    def network(self, weights: "Weights") -> "Encoder":
        from bilstm_theano.networks.encoder import Encoder, Features

        options, features = self.options, Features(len(self.schema.mean))
        return Encoder(weights, [features], options.hidden, options.layers, options.bidirectional)

    def read(self, items: list[Any], cutting: Cutting) -> Given:
        if any(isinstance(item, str) for item in items):
            width = len(self.schema.mean)
            raise UserError(f"the model reads arrays of shape (T, {width}), not text")
        rows = [self.schema.of_width(parse_frames(item)) for item in items]
        check_length(max(map(len, rows)))
        frames = Frames(np.concatenate(rows), offsets_of(list(map(len, rows))))
        return Given(Corpus(frames=frames, style=self.style))

    def encode(self, corpus: Corpus) -> Encoded:
        frames = corpus.frames
        assert frames is not None

        def part(batch: Batch, rows: np.ndarray, rng: Random) -> None:
            values, batch["mask"] = pad(frames.values, frames.offsets, rows)  # (B, T, n_in)
            batch["features"] = self.schema.standardize(values) * batch["mask"][:, :, None]

        return Encoded(frames.lengths, [part])

    def samples(self, rng: np.random.Generator) -> list[Any]:
        mean, deviation = self.schema.mean, self.schema.deviation
        return [rng.normal(mean, deviation, (n, len(mean))) for n in SAMPLE_LENGTHS]

    def positions(self, given: Given, row: int) -> list[str]:
        assert given.corpus.frames is not None
        return list(map(str, range(len(given.corpus.frames[row]))))
