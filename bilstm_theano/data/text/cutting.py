"""Cutting text into symbols, and joining symbols into text again."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from typing import Literal, get_args

from bilstm_theano.data.series.style import NumericStyle

Cut = Literal["words", "whitespace", "characters"]
CUTS = get_args(Cut)
# Han and kana are written without spaces, and so are their full-width punctuation marks.
UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_TIGHT = re.compile(f"[{UNSPACED}\u3001-\u303f\uff01-\uff65]")
# Python's \w leaves out the combining marks of accents and of Semitic, Indic and Thai scripts.
_MARKS = "".join(c for c in map(chr, range(0x300, 0x1E00)) if unicodedata.category(c)[0] == "M")
# With what composes with it: accents, the rest of a Hangul syllable, kana voicing marks.
_COMPOSING = "\u0300-\u036f\u1160-\u11ff\u3099\u309a"
_CHARACTER, _SPACE_OR_COMPOSING = rf"\S[{_COMPOSING}]*", re.compile(rf"[\s{_COMPOSING}]")
_CURRENCIES = "$£€¥"
# A no-break or ideographic space inside a ready-made token does not end it.
_BETWEEN_SPACES = re.compile(r"\S(?:[^ \t\r\n]*\S)?")
_LONG_RUN = re.compile(r"(?:[^\w\0-\x7f]|[\uff9e\uff9f]){64,}")  # that may be combining marks


@dataclass(frozen=True)
class TextStyle:
    """How the training text was cut into symbols, so that any other text is cut alike."""

    inputs: Cut = "words"  # words (punctuation split off), whitespace or characters
    outputs: Cut = "words"
    keep_spaces: bool = False  # among input characters, a space is a symbol too
    segmentation: bool = False  # the tags are B, M, E and S, and mark words
    needs_segmenter: bool = False  # the inputs are words of a script that has no spaces
    unspaced_outputs: bool = False  # the outputs are in such a script
    split_clitics: bool = False  # do n't, John 's
    split_hyphens: bool = False  # well - known
    split_currency: bool = False  # $ 5
    abbreviations: tuple[str, ...] = ()  # lower-case words that keep their full stop
    target_first: bool = False  # the training file's column order, for files too small to tell
    condition_columns: tuple[str, ...] = ()  # of the training file, in the order the model reads
    multi_label: bool = False  # an example has any number of labels
    numeric: NumericStyle | None = None  # if the inputs or the targets are numbers over time

    @property
    def gap(self) -> str:
        """What stands between an input's symbols when they are written out."""
        return "" if self.inputs == "characters" else " "

    def split(self, text: str) -> list[str]:
        """The symbols of an input."""
        # The usual cases, several times faster than by the pattern.
        if self.inputs == "whitespace" and text.isprintable():
            return text.split()
        if self.inputs == "characters" and not _SPACE_OR_COMPOSING.search(text):
            return list(text)
        return self._input_pattern.findall(text)

    def split_output(self, text: str) -> list[str]:
        """A line break is a symbol, and so is every space among characters."""
        return _output_pattern(self.outputs).findall(text)

    def join(self, symbols: Sequence[str]) -> str:
        """Output symbols as natural text: the inverse of `split_output`."""
        if self.outputs == "characters":
            return "".join(symbols)
        join_line = _join_words if self.outputs == "words" else " ".join
        runs = groupby(symbols, lambda symbol: symbol == "\n")
        return "".join("".join(run) if breaks else join_line([*run]) for breaks, run in runs)

    @cached_property
    def _input_pattern(self) -> re.Pattern[str]:
        if self.inputs != "words":
            return _pattern(self.inputs, self.keep_spaces)
        splits = (self.split_clitics, self.split_hyphens, self.split_currency)
        return _word_pattern(*splits, self.abbreviations)


def normalized(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """`unicodedata.normalize`, which alone takes quadratic time to sort a long run of marks."""

    def sort_marks(run: re.Match[str]) -> str:
        apart = "".join(
            unicodedata.normalize("NFD" if form == "NFC" else "NFKD", c) for c in run[0]
        )
        groups = groupby(apart, lambda c: unicodedata.combining(c) > 0)
        return "".join(c for _, group in groups for c in sorted(group, key=unicodedata.combining))

    is_safe = len(text) <= 64 or text.isascii()
    return unicodedata.normalize(form, text if is_safe else _LONG_RUN.sub(sort_marks, text))


def changed(change: Callable[[str], str], symbols: list[str]) -> list[str]:
    """Each after a change of its characters. One call for them all is far faster than one each."""
    joined = "\0".join(symbols)
    if (new := change(joined)) == joined:
        return symbols
    parts = new.split("\0")
    return parts if len(parts) == len(symbols) else list(map(change, symbols))


def token_offsets(text: str, tokens: Sequence[str]) -> list[tuple[int, int]]:
    """Where each token starts and ends in the text that it was cut from."""
    offsets, end = [], 0
    for token in tokens:
        start = text.index(token, end)
        offsets.append((start, end := start + len(token)))
    return offsets


def is_unspaced(text: str) -> bool:
    """Whether much of a text is in a script that puts no spaces between words."""
    return 3 * len(re.findall(f"[{UNSPACED}]", text)) > sum(map(str.isalpha, text))


@cache
def _pattern(cut: str, keep_spaces: bool) -> re.Pattern[str]:
    if cut == "characters":
        return re.compile(_CHARACTER + (r"|(?<=\S)\s(?=\s*\S)" if keep_spaces else ""))
    return _BETWEEN_SPACES if cut == "whitespace" else _word_pattern(False, False, False, ())


@cache
def _output_pattern(cut: str) -> re.Pattern[str]:
    symbol = _pattern(cut, keep_spaces=False)
    return re.compile(symbol.pattern + (r"|\s" if cut == "characters" else r"|\n"), symbol.flags)


def _word_pattern(
    split_clitics: bool, split_hyphens: bool, split_currency: bool, abbreviations: Sequence[str]
) -> re.Pattern[str]:
    letter = rf"(?:[^\W{UNSPACED}]|[{_MARKS}])"
    clitic = r"(?:n['’]t|['’](?:s|m|d|re|ve|ll))\b"
    currency = "" if split_currency else rf"(?:[{_CURRENCIES}](?=\d))?"
    guard = f"(?!{clitic})" if split_clitics else ""
    piece = f"{currency}(?:{guard}{letter})+" if split_clitics else f"{currency}{letter}+"
    link = rf"{guard}['’&/{'' if split_hyphens else '-'}]|(?<=\d)[.,:](?=\d)"
    choices = [
        r"(?:[a-z]+|[,.])(?!\S)",  # most tokens, and so first, for speed
        r"(?:https?://|www\.)[!-~]*[a-z0-9/]",
        r"[a-z0-9][a-z0-9._+-]{0,63}@[a-z0-9-]+(?:\.[a-z0-9-]+)+",
        r"(?:[a-z]\.){2,}|-[lr][rsc]b-",
        *([f"(?:{'|'.join(map(re.escape, abbreviations))})(?!{letter})"] if abbreviations else []),
        *([clitic] if split_clitics else []),
        rf"(?:[#@](?<!\w.))?{piece}(?:(?:{link}){piece})*",
        rf"\.{{2,}}|-{{2,}}|``|''|{_CHARACTER}",
    ]
    return re.compile(rf"(?=\S)(?:{'|'.join(choices)})", re.IGNORECASE)


def _join_words(words: Sequence[str]) -> str:
    pieces: list[str] = []
    open_quotes: set[str] = set()
    glued = True
    for word in words:
        kind = unicodedata.category(word[0]) if len(word) == 1 else ""
        opens = kind in ("Ps", "Pi") or word in ("¿", "¡")
        closes = kind in ("Pe", "Pf") or word in (",", ".", "...", ";", ":", "!", "?", "%")
        if word in ('"', "'"):
            # An apostrophe after an s, with no quotation open, is a possessive.
            closes = word in open_quotes or (word == "'" and "".join(pieces[-1:]).endswith("s"))
            opens = not closes
            open_quotes = open_quotes | {word} if opens else open_quotes - {word}
        tight = _TIGHT.match(word) is not None
        pieces.append(word if glued or closes or tight else " " + word)
        glued = opens or tight
    return "".join(pieces)
