"""The tags of a whole input, from those of the pieces that the network read."""

from collections.abc import Sequence
from itertools import pairwise

from bilstm_theano.data.text.cutting import normalized
from bilstm_theano.features.respelling import INVISIBLE
from bilstm_theano.metrics.spans import role_and_type

_LINKS = set("'’‘`´-‐‑./:&·・_" + INVISIBLE)  # may stand inside a name; other marks end it
_LINKS |= set(map(chr, [*range(0xFE00, 0xFE10), *range(0xE0100, 0xE01F0)]))  # these pick a glyph


class TagJoiner:
    def __init__(self, known: Sequence[str], outside: str | None):
        """`outside` is the tag of a token that the network was not shown."""
        self.outside = outside or ""
        self._by_role = {role_and_type(tag): tag for tag in reversed(known)}

    def __call__(
        self, tokens: list[str], places: list[list[int]], pieces: list[list[str]]
    ) -> list[str]:
        tags, opens_piece = [self.outside] * len(tokens), {own[0] for own in places if own}
        for own, piece in zip(places, pieces, strict=True):
            for place, tag in zip(own, piece, strict=True):
                tags[place] = tag
        if not self.outside:
            return tags
        for left, right in pairwise(place for own in places for place in own):
            if right == left + 1 and right not in opens_piece:
                continue
            (before, kind), (after, next_kind) = map(role_and_type, (tags[left], tags[right]))
            if before not in "BI" or after not in "IE" or kind != next_kind:
                continue
            marks = {x if x in _LINKS else normalized(x, "NFKC") for x in tokens[left + 1 : right]}
            is_linked = right not in opens_piece and marks <= _LINKS
            if is_linked and (inside := self._by_role.get(("I", kind))):
                tags[left + 1 : right] = [inside] * (right - left - 1)
                continue
            tags[left] = self._by_role.get(("S" if before == "B" else "E", kind), tags[left])
            opening = self._by_role.get(("B", kind), f"B-{kind}")
            tags[right] = self._by_role.get(("S", kind), opening) if after == "E" else opening
        return tags
