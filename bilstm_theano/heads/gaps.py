"""Kinds of incomplete past. Each is tried on dev, and so has intervals of its own."""

from dataclasses import replace
from itertools import product

import numpy as np

from bilstm_theano.data.corpus import Corpus, Windows

_WHOLE = 0.9  # A past that has this share of its rows, and the last, counts as having no gaps.


class PastKinds:
    """First each halving of the window; then, with gaps, by the last number's age and their count.

    A past is given the mildest kind that is no better than itself.
    """

    def __init__(self, window: int, with_gaps: bool):
        self.window, powers = window, range(window.bit_length() + 1)
        self.lengths = sorted({max(window >> k, 2) for k in powers})
        self.ages = sorted({0, *(min(3**k, window) for k in powers)}) if with_gaps else []
        self.counts = sorted({0, 1, int(_WHOLE * window), *(window >> k for k in powers[1::2])})
        self.whole = len(self.lengths) - 1

    def __len__(self) -> int:
        return len(self.lengths) + len(self.ages) * len(self.counts)

    def examples(self) -> np.ndarray:
        """(kinds, L): which rows are known."""
        known, rng = np.zeros((len(self), self.window), bool), np.random.default_rng(0)
        for row, length in zip(known, self.lengths, strict=False):
            row[-length:] = True
        cells = product(self.ages, self.counts)
        for row, (age, count) in zip(known[len(self.lengths) :], cells, strict=True):
            if count:
                last = max(self.window - age, count) - 1
                row[last] = row[rng.permutation(last)[: count - 1]] = True
        return known

    def of(self, known: np.ndarray) -> np.ndarray:
        """The kind of each window (..., L)."""
        count, age = known.sum(axis=-1), known[..., ::-1].argmax(axis=-1)
        span = self.window - known.argmax(axis=-1)
        is_whole = known[..., -1] & (count >= np.maximum(_WHOLE * span, 2))
        short = np.searchsorted(self.lengths[1:], np.where(is_whole, span, count), "right")
        place = np.searchsorted(self.counts, count, "right") - 1
        gappy = len(self.lengths) + np.searchsorted(self.ages, age) * len(self.counts) + place
        return np.where(is_whole | (not self.ages), short, gappy)

    def widen_with_age(self, widths: np.ndarray) -> None:
        """In place, (kinds, ...). An age that was tried may happen to be a whole season."""
        by_age = widths[len(self.lengths) :].reshape(-1, len(self.counts), *widths.shape[1:])
        np.maximum.accumulate(by_age, out=by_age)


def with_only(corpus: Corpus, known: np.ndarray) -> Corpus:
    """The corpus, with all but these rows (L,) of each past missing."""
    assert corpus.past is not None
    values, offsets = corpus.past.last(len(known)), np.arange(len(corpus) + 1) * len(known)
    values[:, ~known] = np.nan
    starts = offsets[1:] - corpus.past.lengths
    return replace(corpus, past=Windows(np.concatenate(values), offsets, starts, offsets[1:]))
