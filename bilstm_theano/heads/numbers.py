"""One or several numbers, for a whole input or for each of its positions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from bilstm_theano.data.corpus import Corpus, Frames, offsets_of
from bilstm_theano.data.series.style import NumericStyle
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import Batch, Encoded, Random, pad
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.scales import moments
from bilstm_theano.features.schema import Schema
from bilstm_theano.heads.head import Cells, Head, Question, Record
from bilstm_theano.inputs.input import Given
from bilstm_theano.inputs.pieces import Pieces
from bilstm_theano.metrics.regression import score_numbers
from bilstm_theano.metrics.scores import Scores

if TYPE_CHECKING:
    from bilstm_theano.networks.encoder import Encoder
    from bilstm_theano.networks.numbers import Regressor
    from bilstm_theano.networks.weights import Weights


@dataclass(eq=False)
class Estimated(Record):
    """`values` is (K,), or (T, K) for each position, in the units of the training data."""

    values: np.ndarray
    names: tuple[str, ...] = field(repr=False)  # of the K

    @property
    def value(self) -> Any:
        """Without the last axis, if K is 1: a float, or (T,). A blank input has None."""
        if not self.values.size:
            return None
        return self.values.T[0] if len(self.names) == 1 else self.values

    def as_text(self) -> str:
        """Tabs part the K numbers, and spaces the positions."""
        return "\t".join(map(str, self.as_cells().values())) if self.values.size else ""

    def as_dict(self) -> dict[str, Any]:
        return {"value": np.asarray(self.value).tolist()}

    def as_cells(self) -> Cells:
        columns = self.values.reshape(-1, len(self.names)).T
        return {k: " ".join(map(written, x)) for k, x in zip(self.names, columns, strict=True)}


def written(number: float) -> str:
    """To seven digits, or to the unit."""
    return np.format_float_positional(number, 7, fractional=bool(abs(number) >= 1e7), trim="-")


class Numbers(Head):
    part = "numbers"
    streams = shows_rounding = True

    def __init__(self, options: ModelOptions, style: TextStyle, schema: Schema):
        super().__init__(options, style, schema)
        numeric, count = style.numeric or NumericStyle(), len(schema.target_mean)
        self.each_position = self.reads_sentences = numeric.each_position
        self.mean, self.deviation = np.array([schema.target_mean, schema.target_deviation])
        numbered = ("value",) if count == 1 else tuple(f"value{k + 1}" for k in range(count))
        self.names = numeric.targets if len(numeric.targets) == count else numbered

    @classmethod
    def learn(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        assert train.numbers is not None
        mean, deviation = moments(train.numbers.values)
        return {"target_mean": mean, "target_deviation": deviation}

    @property
    def skips_marks(self) -> bool:
        return not self.each_position

    def network(self, weights: "Weights", bottom: "Encoder") -> "Regressor":
        from bilstm_theano.networks.numbers import Regressor

        pooling = None if self.each_position else self.options.pooling
        return Regressor(weights, bottom.n_out, len(self.names), pooling)

    def encode(self, corpus: Corpus) -> Encoded:
        if (numbers := corpus.numbers) is None:
            return Encoded()
        if (count := numbers.values.shape[1]) != len(self.names):
            raise UserError(f"the model gives {len(self.names)} numbers, and the data has {count}")

        def part(batch: Batch, rows: np.ndarray, rng: Random) -> None:
            values, mask = pad(numbers.values, numbers.offsets, rows)  # (B, T, K)
            known = ~np.isnan(values) & (mask[:, :, None] > 0)
            scaled = np.where(known, (values - self.mean) / self.deviation, 0)
            for name, array in [("numbers", scaled), ("known", known)]:
                batch[name] = (array if self.each_position else array[:, 0]).astype(np.float32)

        return Encoded(parts=[part])

    def decode(self, question: Question) -> list[Estimated]:
        values = self.mean + self.deviation * question.outputs["estimates"]
        if not self.each_position:
            return [Estimated(row, self.names) for row in values]
        inputs = question.given.corpus.frames or question.given.corpus.tokens
        assert inputs is not None
        lengths = inputs.offsets[question.rows + 1] - inputs.offsets[question.rows]
        return [Estimated(values[:n, i].copy(), self.names) for i, n in enumerate(lengths)]

    def streamed(self, outputs: Batch) -> Callable[[], Any]:
        estimates = outputs["estimates"].reshape(-1)  # (K,)
        return lambda: Estimated(self.mean + self.deviation * estimates, self.names)

    def join(self, records: list[Any], pieces: Pieces | None, given: Given) -> list[Any]:
        if pieces is None:
            return records
        parts = ([each.values for each in records[a:b]] for a, b in pairwise(pieces.firsts))
        return [Estimated(np.concatenate(own), self.names) for own in parts]

    def blank(self) -> Estimated:
        return Estimated(np.empty((0, len(self.names)) if self.each_position else 0), self.names)

    def as_targets(self, records: Sequence[Any]) -> Frames:
        """A deviation above the mean: its own answers would leave no gradient to look at."""
        offsets = offsets_of([len(np.atleast_2d(record.values)) for record in records])
        return Frames(np.tile(self.mean + self.deviation, (offsets[-1], 1)), offsets)

    def score(self, corpus: Corpus, records: Sequence[Any]) -> Scores:
        assert corpus.numbers is not None
        gold, predicted = corpus.numbers, np.vstack([record.values for record in records])
        return score_numbers(gold.values, predicted, gold.offsets, self.names, self.deviation)
