"""Making the entries of a dictionary come out as listed, with the rest decoded around them."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from bilstm_theano.metrics.spans import Span, continuations, role_and_type, spans

# The letters of a span's first, inner and last tokens, and of a token that is a span alone.
_LETTERS = {
    "BIO": "BIIB",
    "IOB1": "IIII",
    "IOE": "IIEE",
    "BIOES": "BIES",
    "BMES": "BMES",
    "BILOU": "BILU",
}
_BARRED = -1e4  # far beyond a network's scores, and far short of breaking the scheme


class Lister:
    def __init__(self, known: Sequence[str], scheme: str):
        self.scheme, self._ids = scheme, {tag: number for number, tag in enumerate(known)}
        self._by_role = {role_and_type(tag): tag for tag in reversed(known)}
        self._joins = continuations(known, scheme)
        kinds = {kind for role, kind in self._by_role if role != "O"}
        self.types = set(known) if scheme == "plain" else kinds

    def steer(self, emissions: np.ndarray, listed: Sequence[Span]) -> None:
        """Change a sentence's scores (T, K), so that its best tags have these spans."""
        for kind, start, end in self._usable(listed):
            # A tag that training lacks, such as a type's I-, is written in by `impose`.
            ids = [self._ids.get(tag, -1) for tag in self._spelled(kind, end - start)]
            ids = [self._ids.get("O", 0)] * len(ids) if -1 in ids else ids
            emissions[max(start - 1, 0) : start, self._joins[:, ids[0]]] += _BARRED
            emissions[end : end + 1, self._joins[ids[-1]]] += _BARRED
            emissions[start:end] = _BARRED
            emissions[np.arange(start, end), ids] = 0

    def impose(self, tags: list[str], listed: Sequence[Span]) -> list[str]:
        """The tags with these spans in them. A span in their way keeps its other tokens."""
        found, listed = spans(tags, self.scheme), self._usable(listed)
        if set(listed) <= set(found):
            return tags
        owners: list[Span | None] = [None] * len(tags)
        for span in [*found, *listed]:
            owners[span.start : span.end] = [span] * (span.end - span.start)
        written: list[str] = []
        for owner, run in groupby(owners):
            start, size = len(written), len(list(run))
            written += self._spelled(owner.type, size) if owner else tags[start : start + size]
            before = owners[start - 1] if start else None
            if self.scheme == "IOB1" and owner and before and before.type == owner.type:
                written[start] = self._tag("B", owner.type)
        return written

    def _usable(self, listed: Sequence[Span]) -> list[Span]:
        """A segmenter ignores types, and any other model the entries that only cut its words."""
        if self.types == {""}:
            return [Span("", start, end) for _, start, end in listed]
        return [span for span in listed if span.type]

    def _spelled(self, kind: str, size: int) -> list[str]:
        if self.scheme == "plain":
            return [kind] * size
        first, inner, last, alone = list(_LETTERS[self.scheme])
        letters = alone if size == 1 else first + inner * (size - 2) + last
        return [self._tag(letter, kind) for letter in letters]

    def _tag(self, letter: str, kind: str) -> str:
        tag = f"{letter}-{kind}" if kind else letter
        return self._by_role.get(role_and_type(tag), tag)
