"""The past of a series, as SegRNN (Lin et al. 2023) reads it.

Each column to forecast is a row of the batch, so all share the weights. A step is a segment of
time, and a window loses its last value. Among several series, which may differ widely in size,
it loses its size too. Axes: R rows, L the window, T its segments.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bilstm_theano.data.corpus import Corpus, Windows, offsets_of
from bilstm_theano.data.number_arrays import parse_series
from bilstm_theano.data.series.seasons import segment_length
from bilstm_theano.data.series.style import NumericStyle
from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import Batch, Encoded, Random
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.scales import filled, scales_of, softened
from bilstm_theano.inputs.input import Cutting, Given, Input
from bilstm_theano.terminal import note

if TYPE_CHECKING:
    from bilstm_theano.networks.forecast import SegmentEncoder
    from bilstm_theano.networks.weights import Weights

COLUMNS_A_STEP = 8  # Of a wider table, a moment is learnt from this many, drawn at random.
_SHORTENED = 0.1  # of the windows in training, so that a short past is nothing new
_LEAST_SIZE = 0.01  # of a window, in deviations of its column
_LEAST_AMONG_SEVERAL = 1e-6  # where the largest series sets the deviation
_WILD = 50  # deviations, from both the mean and the row before


class Past(Input):
    part = "past"

    @classmethod
    def learn(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        assert train.past is not None and train.future is not None
        return scales_of(train.past.values[train.past.covered() | train.future.covered()])

    @cached_property
    def numeric(self) -> NumericStyle:
        assert self.style.numeric is not None
        return self.style.numeric

    @cached_property
    def _others(self) -> list[int]:
        """The columns that are read beside each one to forecast."""
        return [i for i in range(len(self.schema.mean)) if i not in self.numeric.forecast]

    @cached_property
    def _segment(self) -> int:
        return segment_length(self.numeric.window, self.numeric.season)

    def network(self, weights: "Weights") -> "SegmentEncoder":
        from bilstm_theano.networks.forecast import SegmentEncoder

        n_in = self._segment * (1 + len(self._others)) + 1
        return SegmentEncoder(weights, n_in, self.numeric.window, self.options)

    def read(self, items: list[Any], cutting: Cutting) -> Given:
        """Nothing before a window is kept, so it makes no difference how much more is given."""
        series = [self._window(item) for item in items]
        offsets = offsets_of(list(map(len, series)))
        past = Windows(np.concatenate(series), offsets, offsets[:-1], offsets[1:])
        if len(wild := past.values[self._glitches(past)]):
            note(f"Wild values in the past, such as {wild[-1]:g}, are taken for missing ones.")
        return Given(Corpus(past=past, style=self.style))

    def _glitches(self, past: Windows) -> np.ndarray:
        """(total, n). No later row has a say, so a true jump is believed from its second row on."""
        before, limit = np.roll(past.values, 1, axis=0), _WILD * np.array(self.schema.deviation)
        before[past.offsets[:-1]] = np.nan
        is_far: np.ndarray = np.abs(past.values - self.schema.mean) > limit
        return is_far & ~(np.abs(past.values - before) <= limit)

    def _window(self, item: Any) -> np.ndarray:
        names = list(self.numeric.inputs)
        if names and set(names) <= set(getattr(item, "columns", ())):  # a pandas frame
            item = item[names]
        window = parse_series(item, self.numeric.window)
        if window.shape == (1, len(self.schema.mean)):
            raise UserError("a forecast needs two rows or more of the past, and this has one")
        if len(window) < 2 or window.shape[1] != len(self.schema.mean):
            raise UserError(
                f"the model reads a list of arrays of shape (T, {len(self.schema.mean)}), each "
                f"with two rows or more, not {window.shape}"
            )
        if np.isnan(window[:, self.numeric.forecast]).all():
            raise UserError(f"the last {len(window):,} rows hold no number to forecast from")
        return window

    def encode(self, corpus: Corpus) -> Encoded:
        past, forecast, window = corpus.past, np.array(self.numeric.forecast), self.numeric.window
        assert past is not None
        # (n, L + total): a window is one stretch of memory
        columns = np.zeros((past.values.shape[1], window + len(past.values)), np.float32)
        scaled = (past.values - self.schema.mean) / self.schema.deviation
        columns[:, window:] = np.where(self._glitches(past), np.nan, scaled.clip(-1e15, 1e15)).T
        ending_at, has_gaps = sliding_window_view(columns, window, 1), np.isnan(columns).any()
        others, all_lengths = np.array(self._others, int), past.lengths

        def part(batch: Batch, rows: np.ndarray, rng: Random) -> None:
            chosen, lengths = np.tile(np.arange(len(forecast)), (len(rows), 1)), all_lengths[rows]
            if rng is not None:
                chosen = rng.permuted(chosen, axis=1)[:, :COLUMNS_A_STEP]
                shorter = np.minimum(lengths, rng.integers(2, window + 2, len(rows)))
                lengths = np.where(rng.random(len(rows)) < _SHORTENED, shorter, lengths)
            read = np.hstack([forecast[chosen], np.tile(others, (len(rows), 1))])
            windows = ending_at[read, past.stops[rows, None]]  # (B, n, L)
            missing = unknown = np.arange(window) < window - lengths[:, None, None]  # (B, 1, L)
            if has_gaps:
                missing = missing | np.isnan(windows)
                windows = filled(np.where(missing, np.nan, windows)[..., None])[..., 0]
                unknown = np.isnan(windows)
            batch |= self._arrays(windows, missing, unknown, chosen.shape[1]) | {"columns": chosen}

        return Encoded(np.ones(len(past), np.int64), [part])

    def _arrays(
        self, windows: np.ndarray, missing: np.ndarray, unknown: np.ndarray, n_rows: int
    ) -> Batch:
        """From each example's windows (B, n, L), of which the first `n_rows` are to forecast.

        A `missing` number repeats the one before it, and is `unknown` if there is none.
        """
        level = np.nan_to_num(windows[:, :, -1:])
        centred = np.subtract(windows, level, out=windows)
        late = unknown[:, :, 0].any(axis=1)
        centred[late] = np.where(unknown[late], 0, centred[late])
        count = (windows.shape[2] - unknown.argmin(axis=2)[..., None]).astype(np.float32)
        mean = np.einsum("bnl->bn", centred)[..., None] / count
        variance = np.vecdot(centred, centred)[..., None] / count - mean**2
        is_own = self.numeric.several & (variance > _LEAST_AMONG_SEVERAL**2)
        size = np.sqrt(np.maximum(variance, 0) + np.where(is_own, 0, np.float32(_LEAST_SIZE**2)))
        scale = size if self.numeric.several else np.ones_like(size)
        centred = softened(centred / scale if self.numeric.several else centred)

        def in_segments(x: np.ndarray) -> np.ndarray:
            if spare := -x.shape[-1] % self._segment:
                x = np.pad(x, [(0, 0), (0, 0), (spare, 0)])
            return x.reshape(*x.shape[:2], -1, self._segment)  # (B, n, T, S)

        def for_each_row(x: np.ndarray) -> np.ndarray:
            return np.broadcast_to(x[:, :n_rows], (len(x), n_rows, *x.shape[2:]))

        segments = in_segments(centred)
        steps, share = segments.shape[2], np.full((self._segment, 1), 1 / self._segment, np.float32)
        gaps = in_segments(missing[:, :n_rows]).astype(np.float32) @ share
        others = segments[:, n_rows:].swapaxes(1, 2).reshape(len(windows), 1, steps, -1)
        mask = self._segment * np.arange(steps)[::-1] < count.max(axis=1, keepdims=True)
        arrays = {
            "segments": np.concatenate([*map(for_each_row, (segments, gaps, others))], axis=3),
            "mask": mask.astype(np.float32),
            "window": centred,
            "missing": missing,
            "level": level[..., 0],
            "size": size[..., 0],
            "scale": scale[..., 0],
        }
        return {name: for_each_row(x).reshape(-1, *x.shape[2:]) for name, x in arrays.items()}

    def samples(self, rng: np.random.Generator) -> list[Any]:
        mean, deviation, longest = self.schema.mean, self.schema.deviation, self.numeric.window
        return [rng.normal(mean, deviation, (max(longest // n, 2), len(mean))) for n in (1, 2, 5)]

    def positions(self, given: Given, row: int) -> list[str]:
        """How many rows back each segment begins."""
        steps = -(-self.numeric.window // self._segment)
        return [f"-{self._segment * step}" for step in range(steps, 0, -1)]

    def check(self, corpus: Corpus) -> None:
        assert corpus.past is not None
        if (width := corpus.past.values.shape[1]) != len(self.schema.mean):
            raise UserError(f"the model reads {len(self.schema.mean)} columns, not {width}")
