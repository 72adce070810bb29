"""The next rows of a series, with an interval around each number."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bilstm_theano.data.corpus import Corpus, Windows
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.features.batches import Batch, Encoded, Random
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.scales import filled, softened
from bilstm_theano.features.schema import Schema
from bilstm_theano.heads.gaps import PastKinds, with_only
from bilstm_theano.heads.head import Dev, Head, Question, Record
from bilstm_theano.heads.numbers import written
from bilstm_theano.heads.ridge import best_share, fit_ridge
from bilstm_theano.inputs.past import Past
from bilstm_theano.metrics import forecasts
from bilstm_theano.metrics.scores import Scores

if TYPE_CHECKING:
    from bilstm_theano.networks.forecast import Forecaster, SegmentEncoder
    from bilstm_theano.networks.weights import Weights

WIDTHS, COVERAGE = "forecast.widths", "forecast.coverage"
RIDGE, SHARES = "forecast.ridge", "forecast.shares"
_RIDGE_READS, _RIDGE_WINDOWS, _FOLDS = 1024, 20_000, 4  # at most: the last rows of so many windows
_ROUNDING = 1e-6  # deviations
_NUMBERS_TRIED, _FEWEST_TRIED = 500_000, 32  # of dev, for each kind of past; the second in moments


@dataclass(eq=False)
class Forecasted(Record):
    """Each array is (horizon, columns). `coverage` is how often such intervals held on dev."""

    forecast: np.ndarray
    low: np.ndarray
    high: np.ndarray
    coverage: float

    def as_text(self) -> str:
        """Tabs part the columns, and spaces the steps."""
        return "\t".join(" ".join(map(written, column)) for column in self.forecast.T)

    def as_dict(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}


class Future(Head):
    part = "future"
    shows_rounding = True

    def __init__(self, options: ModelOptions, style: TextStyle, schema: Schema):
        assert style.numeric is not None
        self.numeric, self.columns = style.numeric, list(style.numeric.forecast)
        self.shape = self.numeric.horizon, len(self.columns)
        self.mean, self.deviation = np.array([schema.mean, schema.deviation])[:, self.columns]
        inputs = self.numeric.inputs
        self.names = [inputs[i] if inputs else str(i + 1) for i in self.columns]
        self.kinds = PastKinds(max(self.numeric.window, 2), self.numeric.blended)
        super().__init__(options, style, schema)
        if self.numeric.blended:
            n_in = min(self.numeric.window, _RIDGE_READS) + 1
            self.counted[RIDGE] = np.zeros((n_in, self.numeric.horizon), np.float32)

    @classmethod
    def learn(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        return {}

    def count(self, train: Corpus) -> None:
        """The ridge regression, on the longest pasts. Each fold is a stretch of time."""
        if RIDGE not in self.counted:
            return
        assert train.past is not None
        rows = np.flatnonzero(train.past.lengths >= np.median(train.past.lengths))
        rows = _sample(rows, max(_RIDGE_WINDOWS // len(self.columns), _FEWEST_TRIED))
        encoded = Past(self.options, self.style, self.schema).encode(train) + self.encode(train)

        def fold(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
            change = (batch["future"] - batch["level"][:, None]) / batch["scale"][:, None]
            change[batch["future_weights"] == 0] = np.nan
            return self._recent(batch), softened(np.nan_to_num(filled(change.T).T))

        parts = np.array_split(rows, min(_FOLDS, len(rows)))
        self.counted[RIDGE][...] = fit_ridge([fold(encoded.batch(part)) for part in parts])

    def neutral(self) -> dict[str, np.ndarray]:
        """For each kind of past. An interval's half width is in its window's `_units`."""
        shapes = {WIDTHS: self.shape, COVERAGE: (), SHARES: ()}
        return {k: np.zeros((len(self.kinds), *shape), np.float32) for k, shape in shapes.items()}

    def choose(self, dev: Dev) -> None:
        past, whole = dev.corpus.past, self.kinds.whole
        assert past is not None and past.ticks is not None
        in_time = past.ticks[past.stops].argsort(kind="stable")
        size = max(_NUMBERS_TRIED // (self.kinds.window * past.values.shape[1]), _FEWEST_TRIED)
        some = dev.corpus.take(_sample(in_time, size))
        if not dev.is_final:
            self.chosen[SHARES][:] = self._try(dev, some, whole)[0]
            return
        for kind, known in enumerate(self.kinds.examples()):
            corpus = dev.corpus.take(in_time) if kind == whole else with_only(some, known)
            self.chosen[SHARES][kind], errors = self._try(dev, corpus, kind)
            self.chosen[WIDTHS][kind], self.chosen[COVERAGE][kind] = forecasts.fit_intervals(errors)
        self.kinds.widen_with_age(self.chosen[WIDTHS])

    def _try(self, dev: Dev, corpus: Corpus, kind: int) -> tuple[float, np.ndarray]:
        """The ridge regression's best share, and the errors (N, H, K) that it leaves."""
        assert corpus.future is not None
        errors = (corpus.future.last(self.shape[0]) - self.mean) / self.deviation
        gains, units = np.empty_like(errors), np.empty_like(errors[:, :1])
        for rows, arrays in dev.run("predict", corpus):
            forecast, gains[rows] = self._forecasts(arrays)
            errors[rows] -= forecast
            units[rows] = self._units(arrays, kind)
        share = best_share(errors, gains, corpus.future.covered().sum() / self.shape[0])
        return share, (errors - share * gains) / units

    def network(self, weights: "Weights", bottom: "SegmentEncoder") -> "Forecaster":
        from bilstm_theano.networks.forecast import Forecaster

        return Forecaster(weights, bottom, self.numeric.horizon)

    def encode(self, corpus: Corpus) -> Encoded:
        if (future := corpus.future) is None:
            return Encoded()
        values = ((future.values - self.mean) / self.deviation).astype(np.float32)
        steps = np.arange(self.numeric.horizon)

        def part(batch: Batch, rows: np.ndarray, rng: Random) -> None:
            times = future.starts[rows, None, None] + steps
            truth = values[times, batch["columns"][:, :, None]].reshape(-1, len(steps))  # (R, H)
            known = ~np.isnan(truth)
            batch["future"] = np.where(known, truth, np.float32(0))
            batch["future_weights"] = known * np.float32(len(rows) / truth.size)

        return Encoded(parts=[part])

    def rows_at_once(self, decoding: Any) -> int:
        return max(512 // len(self.columns), 1)

    def decode(self, question: Question) -> list[Forecasted]:
        arrays = question.batch | question.outputs
        kinds = self._by_example(self.kinds.of(~arrays["missing"]))  # (B, 1, K)
        forecast, gain = self._forecasts(arrays)
        forecast = self.mean + self.deviation * (forecast + self.chosen[SHARES][kinds] * gain)
        steps, columns = np.indices(self.shape, sparse=True)
        widths = self.chosen[WIDTHS][kinds, steps, columns] * self._units(arrays, kinds)
        low, high = forecast - self.deviation * widths, forecast + self.deviation * widths
        coverages = self.chosen[COVERAGE][kinds].min(axis=(1, 2)).astype(float).round(4).tolist()
        return list(map(Forecasted, forecast, low, high, coverages))

    def _forecasts(self, arrays: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The network's (B, H, K) in deviations, and how far the ridge regression's is from it."""
        network = ridge = arrays["forecast"]  # (R, H)
        if RIDGE in self.counted:
            shape = self._recent(arrays) @ self.counted[RIDGE][:-1] + self.counted[RIDGE][-1]
            ridge = arrays["level"][:, None] + arrays["scale"][:, None] * shape
        varies = arrays["window"].any(axis=1, keepdims=True)  # or else it goes on as it is
        network = np.where(varies, network, arrays["level"][:, None])
        return self._by_example(network), self._by_example((ridge - network) * varies)

    def _recent(self, batch: Batch) -> np.ndarray:
        return batch["window"][:, -_RIDGE_READS:]

    def _units(self, batch: Batch, kinds: np.ndarray | int) -> np.ndarray:
        """Errors follow how much a window varies, unless too little of it is there."""
        sizes, scales = self._by_example(batch["size"]), self._by_example(batch["scale"])
        return np.where((kinds == self.kinds.whole) | (not self.numeric.blended), sizes, scales)

    def _by_example(self, rows: np.ndarray) -> np.ndarray:
        """From (R, H) to (B, H, K), and from (R,) to (B, 1, K)."""
        return rows.reshape(-1, len(self.columns), rows[0].size).swapaxes(1, 2)

    def blank(self) -> Forecasted:
        nothing = np.empty((0, len(self.columns)))
        return Forecasted(nothing, nothing, nothing, 0.0)

    def as_targets(self, records: Sequence[Any]) -> Windows:
        """A deviation above the mean: its own answers would leave no gradient to look at."""
        offsets = np.arange(len(records) + 1) * self.numeric.horizon
        values = np.tile(self.mean + self.deviation, (int(offsets[-1]), 1))
        return Windows(values, offsets, offsets[:-1], offsets[1:])

    def score(self, corpus: Corpus, records: Sequence[Any]) -> Scores:
        assert corpus.future is not None
        truth, horizon = corpus.future.last(self.shape[0]), self.shape[0]
        errors = {"model": np.array([record.forecast for record in records]) - truth}
        for name, season in [("last_value", 1), ("seasonal_naive", self.numeric.season)]:
            errors[name] = self.naive(corpus, season) - truth
        held = None
        if self.chosen[WIDTHS].any():
            widths = np.array([record.high - record.forecast for record in records])
            held = np.abs(errors["model"]) <= widths + _ROUNDING * self.deviation
        blocks = corpus.future.starts // horizon
        return forecasts.score_forecasts(errors, self.deviation, blocks, self.names, held)

    def naive(self, corpus: Corpus, season: int) -> np.ndarray:
        """The last `season` rows again and again: (N, H, K)."""
        assert corpus.past is not None
        series = np.split(corpus.past.values[:, self.columns], corpus.past.offsets[1:-1])
        known = np.concatenate(list(map(filled, series)))
        last = replace(corpus.past, values=known).last(season)
        return np.where(np.isnan(last), self.mean, last)[:, np.arange(self.shape[0]) % season]


def _sample(rows: np.ndarray, most: int) -> np.ndarray:
    """In their order. Even spacing could meet only one time of day."""
    return rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:most])]
