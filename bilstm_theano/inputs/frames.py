"""A sequence of feature vectors."""

from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from bilstm_theano.data.corpus import Corpus, Frames, offsets_of
from bilstm_theano.data.limits import check_frames
from bilstm_theano.data.numbers import parse_frames
from bilstm_theano.data.series.style import window_edges
from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import Batch, Encoded, Random, pad
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.scales import filled, scales_of, softened
from bilstm_theano.inputs.input import SAMPLE_LENGTHS, Cutting, Given, Input
from bilstm_theano.inputs.pieces import Pieces

if TYPE_CHECKING:
    from bilstm_theano.networks.encoder import Encoder
    from bilstm_theano.networks.weights import Weights


class FrameSequence(Input):
    part = "frames"

    @classmethod
    def learn(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        assert train.frames is not None
        values = train.frames.values
        scales = scales_of(values)
        changes = np.delete(np.diff(values, axis=0), train.frames.offsets[1:-1] - 1, axis=0)
        return scales | {
            "usual_change": np.divide(
                scales_of(changes)["deviation"], scales["deviation"]
            ).tolist(),
            "flagged": np.flatnonzero(np.isnan(values).any(axis=0)).tolist(),
        }

    def network(self, weights: "Weights") -> "Encoder":
        from bilstm_theano.networks.encoder import Encoder, Features

        options, schema = self.options, self.schema
        features = Features(len(schema.mean) + len(schema.usual_change) + len(schema.flagged))
        return Encoder(weights, [features], options.hidden, options.layers, options.bidirectional)

    def read(self, items: list[Any], cutting: Cutting) -> Given:
        if any(isinstance(item, str) for item in items):
            width = len(self.schema.mean)
            raise UserError(f"the model reads arrays of shape (T, {width}), not text")
        rows = [self.schema.of_width(parse_frames(item)) for item in items]
        window = self.style.numeric.window if self.style.numeric and cutting.into_sentences else 0
        windows = [np.diff(window_edges(len(x), window)).tolist() for x in rows] if window else None
        check_frames(window or max(map(len, rows)))
        frames = Frames(np.concatenate(rows), offsets_of(list(map(len, rows))))
        return Given(Corpus(frames=frames, style=self.style), sentences=windows)

    def pieces(self, given: Given, hides_marks: bool) -> Pieces | None:
        """A long recording is read in windows, as it was in training."""
        if given.sentences is None:
            return None
        whole = given.corpus.frames
        assert whole is not None
        frames = Frames(whole.values, offsets_of([*chain(*given.sentences)]))
        places = np.arange(len(whole.values)) - whole.offsets[:-1].repeat(whole.lengths)
        firsts = offsets_of([*map(len, given.sentences)]).tolist()
        return Pieces(Corpus(frames=frames, style=self.style), firsts, places)

    def features(
        self, frames: np.ndarray, last: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """What the network reads of frames (B, T, n), and the `last` for frames that follow them.

        That is each number, how it has changed, and whether it is missing and so repeats the last.
        """
        scaled = self.schema.standardize(frames)
        scaled = filled(np.concatenate([scaled[:, :1] if last is None else last, scaled], axis=1))
        parts = [scaled[:, 1:]]
        if self.schema.usual_change:
            usual = np.array(self.schema.usual_change, np.float32)
            parts.append(softened(np.diff(scaled, axis=1) / usual))
        parts.append(np.isnan(frames[:, :, self.schema.flagged]))
        features = np.concatenate(parts, axis=2, dtype=np.float32)
        features[np.isnan(features)] = 0  # before the first number that is known
        return features, scaled[:, -1:]

    def encode(self, corpus: Corpus) -> Encoded:
        frames = corpus.frames
        assert frames is not None

        def part(batch: Batch, rows: np.ndarray, rng: Random) -> None:
            values, batch["mask"] = pad(frames.values, frames.offsets, rows)  # (B, T, n_in)
            batch["features"] = self.features(values)[0] * batch["mask"][:, :, None]

        return Encoded(frames.lengths, [part])

    def samples(self, rng: np.random.Generator) -> list[Any]:
        mean, deviation = self.schema.mean, self.schema.deviation
        return [rng.normal(mean, deviation, (n, len(mean))) for n in SAMPLE_LENGTHS]

    def positions(self, given: Given, row: int) -> list[str]:
        assert given.corpus.frames is not None
        return list(map(str, range(len(given.corpus.frames[row]))))
