"""What a network is shown of typed texts: sentence by sentence, less the marks it never saw."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np

from bilstm_theano.data.corpus import Corpus, offsets_of
from bilstm_theano.metrics.spans import Span


@dataclass(frozen=True)
class Pieces:
    corpus: Corpus  # a row for each piece
    firsts: list[int]  # (N + 1,): each input's first piece
    places: np.ndarray  # of each token of the pieces, within its whole input

    @classmethod
    def of(
        cls, whole: Corpus, sentences: list[list[int]] | None, hidden: np.ndarray | None
    ) -> "Pieces":
        """From the lengths of each input's sentences, and which of all tokens to leave out."""
        tokens = whole.tokens
        assert tokens is not None
        offsets = offsets_of([*chain(*sentences)]) if sentences else tokens.offsets
        firsts = offsets_of([*map(len, sentences)]) if sentences else np.arange(len(tokens) + 1)
        kept = np.arange(len(tokens.ids)) if hidden is None else np.flatnonzero(~hidden)
        shown = replace(tokens, ids=tokens.ids[kept], offsets=kept.searchsorted(offsets))
        places = kept - np.repeat(tokens.offsets[:-1], tokens.lengths)[kept]
        return cls(
            Corpus(tokens=shown, style=whole.style, description=whole.description),
            firsts.tolist(),
            places,
        )

    def places_in(self, row: int) -> list[list[int]]:
        """For each piece of an input, where in the input its tokens are."""
        shown = self.corpus.tokens or self.corpus.frames
        assert shown is not None
        edges = shown.offsets[self.firsts[row] : self.firsts[row + 1] + 1]
        return [self.places[start:stop].tolist() for start, stop in pairwise(edges)]

    def share_out(self, spans: list[list[Span]]) -> list[list[Span]]:
        """For each piece, its part of each input's spans."""
        assert self.corpus.tokens is not None
        edges, places = self.corpus.tokens.offsets.tolist(), self.places.tolist()
        shares: list[list[Span]] = [[] for _ in edges[1:]]
        for own, (first, last) in zip(spans, pairwise(self.firsts), strict=True):
            for kind, *ends in own:
                start, end = (bisect_left(places, x, edges[first], edges[last]) for x in ends)
                while start < end:
                    piece = bisect_right(edges, start) - 1
                    stop = min(end, edges[piece + 1])
                    shares[piece].append(Span(kind, start - edges[piece], stop - edges[piece]))
                    start = stop
        return shares
