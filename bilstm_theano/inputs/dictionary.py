"""A user's list of words or entities, and where they occur in a text."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from os import PathLike

from bilstm_theano.data.examples import shorten
from bilstm_theano.data.text.cutting import UNSPACED, is_unspaced, normalized, token_offsets
from bilstm_theano.data.text.decoding import read_lines
from bilstm_theano.errors import UserError
from bilstm_theano.metrics.spans import Span

Entries = str | PathLike[str] | Mapping[str, str] | Iterable[str]

# Tokenisers and typists differ on spaces, but for those between the letters of spaced scripts.
_LETTER = re.compile(rf"[^\W{UNSPACED}]")
_IDLE_SPACE = re.compile(rf"(?<!{_LETTER.pattern}) | (?!{_LETTER.pattern})")
_ONE_WORD = re.compile("[A-Za-z]{2}|[0-9]{2}")


class Dictionary:
    """From a file, a mapping of texts to their types, or a list of words.

    A line holds a text and its type, parted by a tab or by the last space. A segmenter needs
    no type. A frequency between the two, as in jieba's files, is ignored.
    """

    def __init__(self, entries: Entries):
        self.name = "the dictionary"
        if isinstance(entries, str | PathLike):
            self.name = str(entries)
            pairs = [_entry(line.strip()) for line in read_lines(self.name) if line.strip()]
        elif isinstance(entries, Mapping):
            pairs = list(entries.items())
        else:
            pairs = [(word, "") for word in entries]
        if not all(isinstance(text, str) and isinstance(kind, str) for text, kind in pairs):
            raise UserError(
                "a dictionary is a path, a mapping of texts to types, or a list of words"
            )
        self._examples = {kind: text for text, kind in reversed(pairs)}
        self._types = {_IDLE_SPACE.sub("", " ".join(_plain(t).split())): kind for t, kind in pairs}
        self._sorted = sorted(map(str.casefold, self._types))

    def check_types(self, known: Collection[str], cuts_words: bool) -> None:
        """Entries that only say where words are cut need no type."""
        for kind, text in self._examples.items():
            if kind not in known and known != {""} and (kind or not cuts_words):
                fault = f"the type {shorten(kind)}, which the model lacks" if kind else "no type"
                raise UserError(
                    f"{self.name}: {shorten(text)} has {fault}. Each entry needs a tab and then "
                    f"one of: {', '.join(sorted(known))}"
                )

    def find(self, text: str, tokens: Sequence[str]) -> list[Span]:
        """From the left, the longest entry that is made of whole tokens on one line."""
        places = pairwise([(0, 0), *token_offsets(text, tokens)])
        gaps = [text[end:start] for (_, end), (start, _) in places]
        words, found, first = list(map(_plain, tokens)), [], 0
        while first < len(words):
            span = self._longest(words, gaps, first)
            found += [span] if span else []
            first = span.end if span else first + 1
        return found

    def _longest(self, words: list[str], gaps: list[str], first: int) -> Span | None:
        def splits_word(place: int) -> bool:  # where the tokens are single letters
            pair = words[place - 1][-1:] + words[place][:1] if 0 < place < len(words) else ""
            return bool(_ONE_WORD.match(pair)) and not gaps[place]

        longest, key, at = None, "", 0
        for last in range(first, len(words)):
            word = words[last].strip()
            if key and gaps[last].splitlines() not in ([], [gaps[last]]):
                break
            if key and (gaps[last] or words[last - 1].isspace()):
                key += " " if _LETTER.match(key[-1]) and _LETTER.match(word) else ""
            key += word
            at = bisect_left(self._sorted, folded := key.casefold(), at)
            if not key or at == len(self._sorted) or not self._sorted[at].startswith(folded):
                break
            kind = self._types.get(key, self._types.get(key.lower()))
            if kind is not None and word and not splits_word(first) and not splits_word(last + 1):
                longest = Span(kind, first, last + 1)
        return longest


def _plain(text: str) -> str:
    return text if text.isascii() else normalized(text, "NFKC").replace("’", "'")


def _entry(line: str) -> tuple[str, str]:
    fields = [field.strip() for field in line.split("\t" if "\t" in line else None)]
    has_frequency = len(fields) > 1 and fields[-2 if len(fields) > 2 else -1].isdigit()
    if len(fields) == 1 or (has_frequency and is_unspaced(fields[0])):
        return fields[0], "" if len(fields) < 3 else fields[-1]
    return fields[0] if "\t" in line else " ".join(fields[:-1]), fields[-1]
