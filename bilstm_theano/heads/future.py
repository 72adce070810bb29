"""The next rows of a series, with an interval around each number."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bilstm_theano.data.corpus import Corpus, Windows
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.features.batches import Batch, Encoded, Random
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.scales import filled
from bilstm_theano.features.schema import Schema
from bilstm_theano.heads.head import Dev, Head, Question, Record
from bilstm_theano.heads.numbers import written
from bilstm_theano.metrics import forecasts
from bilstm_theano.metrics.scores import Scores

if TYPE_CHECKING:
    from bilstm_theano.networks.forecast import Forecaster, SegmentEncoder
    from bilstm_theano.networks.weights import Weights

WIDTHS, COVERAGE = "forecast.widths", "forecast.coverage"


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
        self.names = [
            self.numeric.inputs[i] if self.numeric.inputs else str(i + 1) for i in self.columns
        ]
        # A shorter past gives larger errors, so each halving of the window has its own intervals.
        window = max(self.numeric.window, 2)
        self.pasts = sorted({max(window >> halvings, 2) for halvings in range(window.bit_length())})
        super().__init__(options, style, schema)

    @classmethod
    def learn(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        return {}

    def neutral(self) -> dict[str, np.ndarray]:
        """For each of `pasts`. An interval's half width is in sizes of its window."""
        widths = np.zeros((len(self.pasts), *self.shape), np.float32)
        return {WIDTHS: widths, COVERAGE: np.zeros(len(self.pasts), np.float32)}

    def choose(self, dev: Dev) -> None:
        if not dev.is_final:
            return
        past, future = dev.corpus.past, dev.corpus.future
        assert past is not None and past.ticks is not None and future is not None
        truth = (future.last(self.shape[0]) - self.mean) / self.deviation  # (N, H, K)
        errors, in_time = np.empty_like(truth), past.ticks[future.starts].argsort()
        for place, length in enumerate(self.pasts):
            shorter = replace(past, starts=np.maximum(past.starts, past.stops - length))
            for rows, arrays in dev.run("predict", replace(dev.corpus, past=shorter)):
                forecast, sizes = self._by_example(arrays)
                errors[rows] = (truth[rows] - forecast) / sizes
            fitted = forecasts.fit_intervals(errors[in_time])
            self.chosen[WIDTHS][place], self.chosen[COVERAGE][place] = fitted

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
        forecast, sizes = self._by_example(question.outputs)
        forecast = self.mean + self.deviation * forecast
        past = question.given.corpus.past
        assert past is not None
        lengths = past.stops[question.rows] - past.starts[question.rows]
        places = np.searchsorted(self.pasts[1:], lengths, "right")  # the longest that it has
        widths = self.deviation * sizes * self.chosen[WIDTHS][places]
        coverages = self.chosen[COVERAGE][places].astype(float).round(4).tolist()
        return list(map(Forecasted, forecast, forecast - widths, forecast + widths, coverages))

    def _by_example(self, outputs: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The forecasts (B, H, K) and the sizes of their windows (B, 1, K)."""
        horizon, count = self.shape
        forecast = outputs["forecast"].reshape(-1, count, horizon).swapaxes(1, 2)
        return forecast, outputs["sizes"].reshape(-1, 1, count)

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
        errors |= {name: self.naive(corpus, n) - truth for name, n in self.baselines().items()}
        held = None
        if self.chosen[WIDTHS].any():
            held = np.abs(errors["model"]) <= [record.high - record.forecast for record in records]
        blocks = corpus.future.starts // horizon
        return forecasts.score_forecasts(errors, self.deviation, blocks, self.names, held)

    def baselines(self) -> dict[str, int]:
        """How many of the last rows each repeats."""
        return {"last_value": 1, "seasonal_naive": self.numeric.season}

    def naive(self, corpus: Corpus, season: int) -> np.ndarray:
        """The last `season` rows again and again: (N, H, K)."""
        assert corpus.past is not None
        series = np.split(corpus.past.values[:, self.columns], corpus.past.offsets[1:-1])
        known = np.concatenate(list(map(filled, series)))
        last = replace(corpus.past, values=known).last(season)
        return np.where(np.isnan(last), self.mean, last)[:, np.arange(self.shape[0]) % season]
