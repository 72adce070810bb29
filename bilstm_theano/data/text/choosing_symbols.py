"""Choosing symbols from the data: characters, ready-made tokens or words."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from bilstm_theano.data.text.cutting import Cut, TextStyle, is_unspaced

_MOST_ABBREVIATIONS = 200
_COMMON_WORDS = 5_000


def style_of_tokens(counts: Counter[str]) -> TextStyle:
    """The style that cuts raw text most like these ready-made tokens."""
    common = dict(counts.most_common(_COMMON_WORDS))
    total = sum(common.values())
    if sum(n for token, n in common.items() if len(token) == 1) >= 0.95 * total:
        return TextStyle("characters", keep_spaces=" " in counts)
    if is_unspaced(" ".join(common)):
        return TextStyle("whitespace", needs_segmenter=True)
    style = _word_style(counts)
    broken = sum(n for token, n in common.items() if len(style.split(token)) > 1)
    return style if broken <= 0.1 * total else TextStyle("whitespace")


def style_of_texts(texts: Sequence[str], cut: Any) -> TextStyle:
    """The style for inputs such as these, or for the cut that the user chose."""
    if is_unspaced(" ".join(texts)):
        # Without spaces, segmented and unsegmented text give the same characters.
        return TextStyle(cut or "characters", needs_segmenter=cut == "whitespace")
    cut = cut or _cut_by_size(texts)
    if cut == "words":
        return _word_style(Counter(chain.from_iterable(map(str.split, texts))))
    return TextStyle(cut, keep_spaces=cut == "characters")


def with_outputs(style: TextStyle, outputs: Sequence[str | Sequence[str]], cut: Any) -> TextStyle:
    """Add the cut for outputs such as these, chosen so that joining gives text of their kind."""
    texts = [output if isinstance(output, str) else " ".join(output) for output in outputs]
    whole = "\n".join(texts)
    unspaced = is_unspaced(whole)
    if cut is not None:
        chosen = cut
    elif not isinstance(outputs[0], str):
        spelled = unspaced or any(" " in output for output in outputs)
        single = all(len(symbol) == 1 for output in outputs for symbol in output)
        chosen = "characters" if spelled and single else "whitespace"
    elif unspaced:
        chosen = "whitespace" if whole.count(" ") * 5 > len(whole) else "characters"
    else:
        chosen = _cut_by_size(texts)
        stops_apart = len(re.findall(r" [.,!?](?!\S)", whole))
        if chosen == "words" and stops_apart > len(re.findall(r"\w[.,!?](?!\S)", whole)):
            chosen = "whitespace"  # already tokenised
    return replace(style, outputs=chosen, unspaced_outputs=unspaced)


def _cut_by_size(texts: Sequence[str]) -> Cut:
    chunks = [chunk for text in texts for chunk in text.split()]
    chunks_per_text = len(chunks) / max(len(texts), 1)
    if chunks_per_text > 1.5 and sum(map(len, chunks)) <= 2.2 * len(chunks):
        return "whitespace"  # phones, or letters set apart
    return "characters" if chunks_per_text < 2.5 else "words"


def _word_style(counts: Counter[str]) -> TextStyle:
    lower: Counter[str] = Counter()
    for token, n in counts.items():
        lower[token.lower()] += n

    def occurrences(pattern: str) -> int:
        return sum(lower[token] for token in filter(re.compile(pattern).fullmatch, lower))

    clitic = "(n['’]t|['’]s)"
    abbreviations = []
    if lower["."] >= occurrences(r"[a-z]+\.") or not occurrences(r"[a-z]{6,}\."):
        dotted = filter(re.compile(r"[a-z]{1,6}\.").fullmatch, dict(lower.most_common()))
        abbreviations = [word for word in dotted if lower[word] > max(lower[word[:-1]], 1)]
    return TextStyle(
        split_clitics=occurrences(clitic) > occurrences(rf"\w+{clitic}"),
        split_hyphens=lower["-"] > occurrences(r"\w+(-\w+)+"),
        split_currency=occurrences("[$£€¥]") > occurrences(r"[$£€¥]\d.*"),
        abbreviations=tuple(sorted(abbreviations[:_MOST_ABBREVIATIONS])),
    )
