"""A record's share of its batch's probabilities, which are computed when first wanted."""

from collections.abc import Callable, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from bilstm_theano.heads.calibrating import calibrated
from bilstm_theano.heads.tagger.posterior import Lattice
from bilstm_theano.metrics.spans import Span

_DECIMALS = 4  # more would mean nothing, and take longer to write than to compute


class Confidence(NamedTuple):
    tags: list[float]  # for each token
    spans: list[float]  # for each token, of the span that covers it
    whole: float


Later = Callable[[], Confidence]


class Once:
    """A `Later` that keeps its answer, and is pickled without the rest of its batch."""

    def __init__(self, answer: Later | Confidence):
        self._answer = answer

    def __call__(self) -> Confidence:
        if not isinstance(answer := self._answer, Confidence):
            answer = self._answer = answer()
        return answer

    def __reduce__(self) -> tuple[type["Once"], tuple[Confidence]]:
        return Once, (self(),)


class BatchConfidence:
    def __init__(self, lattice: Lattice, curves: np.ndarray, in_span: np.ndarray):
        self._pending: tuple[Lattice, np.ndarray, np.ndarray] | None = lattice, curves, in_span

    def settle(self) -> None:
        """Compute them, and let go of the scores, which take far more memory."""
        if (pending := self._pending) is None:
            return
        lattice, curves, in_span = pending
        chances = lattice.chances()
        by_token = calibrated(curves[:2].T[:, :, None, None], np.array(chances[:2]))  # (2, T, B)
        # Each has its own curve, but a tag is right whenever its span is.
        np.maximum(by_token[0], by_token[1], out=by_token[0], where=in_span[lattice.tags])
        self._by_token, self._lengths = by_token.round(_DECIMALS), lattice.lengths
        self._whole, self._pending = calibrated(curves[2], chances.whole).tolist(), None

    def of(self, row: int) -> Confidence:
        self.settle()
        tags, spans = self._by_token[:, : self._lengths[row], row].tolist()
        return Confidence(tags, spans, self._whole[row] if tags else 1.0)


def of_pieces(size: int, places: list[list[int]], pieces: Sequence[Later]) -> Confidence:
    """A token that the network was not shown has its tag by rule, and so for certain."""
    tags, spans, parts = [1.0] * size, [1.0] * size, [piece() for piece in pieces]
    for own, part in zip(places, parts, strict=True):
        for place, tag, span in zip(own, part.tags, part.spans, strict=True):
            tags[place], spans[place] = tag, span
    return Confidence(tags, spans, prod(part.whole for part in parts))


def with_certain(listed: Sequence[Span], others: Later) -> Confidence:
    confidence = others()
    for _, start, end in listed:
        confidence.tags[start:end] = confidence.spans[start:end] = [1.0] * (end - start)
    return confidence
