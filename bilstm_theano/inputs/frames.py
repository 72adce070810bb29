"""A sequence of feature vectors."""

from collections.abc import Callable
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from bilstm_theano.data.corpus import Corpus, Frames, offsets_of
from bilstm_theano.data.limits import check_frames
from bilstm_theano.data.number_arrays import parse_frames
from bilstm_theano.data.series.style import window_edges
from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import Batch, Encoded, Random, pad
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.scales import USUAL_DEVIATIONS, filled, scales_of, softened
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
        usual = np.divide(scales_of(changes)["deviation"], scales["deviation"])
        flagged = np.flatnonzero(np.isnan(values).any(axis=0))
        return scales | {"usual_change": usual.tolist(), "flagged": flagged.tolist()}

    @property
    def n_features(self) -> int:
        return len(self.schema.mean) + len(self.schema.usual_change) + len(self.schema.flagged)

    def network(self, weights: "Weights") -> "Encoder":
        from bilstm_theano.networks.encoder import Encoder, Features

        options, features = self.options, Features(self.n_features)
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

    def stream_reader(self, hides_marks: bool) -> Callable[[Any], Batch | None]:
        return _FrameReader(self)

    def samples(self, rng: np.random.Generator) -> list[Any]:
        mean, deviation = self.schema.mean, self.schema.deviation
        return [rng.normal(mean, deviation, (n, len(mean))) for n in SAMPLE_LENGTHS]

    def positions(self, given: Given, row: int) -> list[str]:
        assert given.corpus.frames is not None
        return list(map(str, range(len(given.corpus.frames[row]))))


class _FrameReader:
    """`features` for one frame after another. Its arrays are overwritten by the next call."""

    def __init__(self, frames: FrameSequence):
        schema, width = frames.schema, len(frames.schema.mean)
        self._frames, self._last = frames, np.full((1, 1, width), np.nan, np.float32)
        self._features = np.zeros(frames.n_features, np.float32)
        self._batch = {"features": self._features[None, None], "mask": np.ones((1, 1), np.float32)}
        scales = schema.mean, schema.deviation, schema.usual_change
        self._scales = [np.array(each, np.float32) for each in scales]
        self._parts = np.split(self._features, [width, width + len(schema.usual_change)])
        self._parts.append(self._last[0, 0])
        self._is_first = True

    def __call__(self, frame: Any) -> Batch:
        if not self._read_usual(frame):
            if isinstance(frame, str) or frame is None or len(frames := parse_frames([frame])) != 1:
                raise UserError("a stream takes one frame of numbers at a time")
            frames = self._frames.schema.of_width(frames)[None]
            features, last = self._frames.features(frames, None if self._is_first else self._last)
            self._features[...], self._last[...], self._is_first = features, last, False
        return self._batch

    @np.errstate(all="ignore")
    def _read_usual(self, frame: Any) -> bool:
        """A shortcut, ten times as fast, for a frame with no gap or outlier."""
        (mean, deviation, usual), (scaled, change, flags, last) = self._scales, self._parts
        is_plain = type(frame) is np.ndarray and frame.shape == mean.shape
        if self._is_first or not is_plain or frame.dtype.kind != "f":
            return False
        np.subtract(frame, mean, scaled, dtype=np.float32)
        scaled /= deviation
        if len(usual):
            np.subtract(scaled, last, change)
            change /= usual
        if len(flags):
            flags.fill(0)
        x, limit = self._features, USUAL_DEVIATIONS
        if is_usual := x.dot(x) <= limit**2 or np.abs(x).max() <= limit:  # and so not NaN
            last[...] = scaled
        return bool(is_usual)
