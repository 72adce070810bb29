"""Where a text's sentences are.

The rules stand here because an export must cut alike with NumPy alone, on any Python and machine.
The libraries that are as quick are compiled, or know no Chinese.
"""

import re
from collections.abc import Iterator

from bilstm_theano.data.text.cutting import is_unspaced

_LINE = re.compile("[^\n\r\v\f\x85\u2028\u2029]+")
_WIDE, _NARROW = "。！？｡", ".?!…।॥؟۔։።"
_TITLE = (
    f"[《〈“「][^《〈“「》〉”」]{{0,60}}(?:[》〉]|(?<![{_WIDE}{_NARROW}])[”」])"  # may hold stops
)
_STOPS = re.compile(rf"{_TITLE}|([{_WIDE}{_NARROW}]+)[\"'”’»)\]）」』】]*(\s*)")

# Shortened words, by what follows them within a sentence. One letter is an initial, or ends U.S.
_SHORTENED = {
    ".": "[a-zß-ӿ] mr mrs ms mme dr prof rev sr st mt ft gen col lt sgt capt gov sen rep vs cf",
    "[0-9]": "no vol fig eq pp ch tel ext approx jan feb mar apr jun jul aug sept? oct nov dec",
    "[a-z(]": "etc inc corp co ltd bros jr dept ave blvd rd al",
}
_RULES = [
    (re.compile(after), re.compile(rf"(?<![\w'’])({words.replace(' ', '|')})$", re.IGNORECASE))
    for after, words in _SHORTENED.items()
]
_LONGEST_SHORTENED = 6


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
    for found in _STOPS.finditer(text, start, end):
        if found[1] and found.end() < end and _ends_sentence(found):
            yield found.end()
    yield end


def _ends_sentence(found: re.Match[str]) -> bool:
    (stops, gap), text, place = found.groups(), found.string, found.start()
    after = text[found.end()]
    if after in ",;:，；：、" or not (gap or stops[-1] in _WIDE or is_unspaced(after)):
        return False
    if stops == ".":
        near = max(place - _LONGEST_SHORTENED, 0), place
        return not any(then.match(after) and word.search(text, *near) for then, word in _RULES)
    is_ellipsis = stops[-1] in ".…"
    return not is_ellipsis or (bool(gap) and not after.islower())
