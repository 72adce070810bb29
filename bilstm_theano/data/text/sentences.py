"""Where a text's sentences are."""

import re
from collections.abc import Iterator

_LINE = re.compile("[^\n\r\v\f\x85\u2028\u2029]+")
_WINDOW = 2_000  # characters; sentencex takes quadratic time on a long Chinese line
# It reads on where a digit or a small letter follows a stop, as in 3.5, even if the stop is 。
_AFTER_WIDE_STOP = re.compile("(?<=[。！？])[0-9a-z]")


def sentence_offsets(text: str) -> list[tuple[int, int]]:
    """Each sentence's start and end, without the space around it. A line break always ends one."""
    offsets = []
    for line in _LINE.finditer(text):
        start = line.start()
        for end in _sentence_ends(text, start, line.end()):
            if sentence := text[start:end].lstrip():
                first = end - len(sentence)
                offsets.append((first, first + len(sentence.rstrip())))
            start = end
    return offsets


def _sentence_ends(text: str, start: int, end: int) -> Iterator[int]:
    from sentencex import get_sentence_boundaries

    while start < end:
        # Half an emoji cannot be handed over, so "?" stands in for it.
        window = text[start : min(start + _WINDOW, end)].encode(errors="replace").decode()
        window = _AFTER_WIDE_STOP.sub("A", window)
        # The English rules know every script's full stops.
        ends = [start + found["end_index"] for found in get_sentence_boundaries("en", window)]
        yield from ends[:-1]  # The window may have cut the last one short.
        if start + _WINDOW >= end:
            break
        start = ends[-2] if len(ends) > 1 else start + _WINDOW // 2
    yield end
