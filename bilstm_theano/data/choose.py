"""Which row of a table names the columns, and which columns are the input and the target."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from bilstm_theano.data.examples import mostly, shorten
from bilstm_theano.data.numbers import is_number, is_vector
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.data.text.cutting import UNSPACED
from bilstm_theano.errors import UserError
from bilstm_theano.metrics.spans import detect_scheme

# The usual names of columns, as `plain_name` spells them; an earlier name wins.
_TEXT = "text texta sentence review content comment question utterance message tweet body document"
_TEXT += " 文本 评论 評論 内容 內容 句子"
_LABEL = "label labels class category sentiment intent polarity topic 标签 標籤 类别 類別 分类 情感"
_SOURCE = "source src input mr word question prompt 原文 输入"
_OUTPUT = "target tgt trg output ref refs reference references translation answer pronunciation"
_OUTPUT += " 译文 输出"
_WORD = "tokens token words word form chars char"
_TAG = "tags tag nertags ner slots upos labels label pos 标签"
_NAMES = {
    "tag": (f"{_WORD} {_TEXT}".split(), _TAG.split()),
    "classify": (f"{_TEXT} tokens input name title".split(), f"{_LABEL} target tag y".split()),
    "generate": (
        f"condition {_LABEL} hex input".split(),
        f"{_OUTPUT} {_TEXT} caption name".split(),
    ),
    "seq2seq": (_SOURCE.split(), _OUTPUT.split()),
}
_ROW_NUMBER_NAMES = {"", "id", "idx", "index", "no", "qid", "guid", "unnamed0", "编号", "序号"}
_MANY_ROWS = 20
_ADVICE = "give --input-column and --target-column"


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def is_header(
    row: Sequence[str], later: Sequence[Sequence[str]], task: str, options: ReadOptions
) -> bool | None:
    """Whether a row names the columns of the later ones. None if it may or may not."""
    if options.header is not None:
        return options.header
    names = set(map(plain_name, row)) - {""}
    asked = f"{options.input_column or ''},{options.target_column or ''}".split(",")
    if any(plain_name(name) in names for name in asked if not re.fullmatch(r"[\d -]*", name)):
        return True
    inputs, targets = (names.intersection(known) for known in _NAMES[task])
    if inputs and targets:
        return True
    if len(later) < 3 or any(len(cell) > 30 or is_number(cell) for cell in row):
        return False
    # Unknown names: a header's cell is unlike a column of numbers or of recurring labels.
    may_be_names = len(later) >= _MANY_ROWS and all(len(cell.split()) <= 2 for cell in row)
    above_sentences = not any(" " in cell for cell in row) and mostly(
        any(" " in cell or len(cell) > 30 for cell in cells) for cells in later
    )
    for cell, column in zip(row, zip(*later, strict=False), strict=False):
        counts = Counter(column)
        numeric = all(is_number(value) or is_vector(value) for value in counts)
        if cell and numeric and not is_vector(cell):
            return True
        # A rare label may start the file too, but hardly beside a text of one word.
        allowed_once = len(column) // 20 if above_sentences else 0
        seen_once = list(counts.values()).count(1)
        recurring = seen_once <= allowed_once and (inputs or targets or may_be_names)
        if task != "seq2seq" and recurring and cell not in counts:
            return len(counts) > 1 or bool(inputs or targets)
    return None if _stands_out(row, later, task) else False


def _stands_out(row: Sequence[str], later: Sequence[Sequence[str]], task: str) -> bool:
    """Whether a row of single words has one that is unlike everything below it."""
    if not all(re.fullmatch(rf"[^\W\d]{{3,}}\d?|[{UNSPACED}]{{2,4}}", cell) for cell in row):
        return False
    columns = list(zip(row, zip(*later, strict=False), strict=False))
    spaced = [all(" " in value for value in column) for _, column in columns]
    if task != "seq2seq":
        counts = [(cell, Counter(column)) for cell, column in columns]
        recur = [cell not in seen and min(len(seen), *seen.values()) > 1 for cell, seen in counts]
        return any(spaced) and any(recur)
    foreign = [
        not _letter_kinds(cell[1:]) & _letter_kinds("".join(column)) for cell, column in columns
    ]
    return any(foreign) or all(spaced) or (any(spaced) and len(later) >= _MANY_ROWS)


def _letter_kinds(text: str) -> set[tuple[str, bool]]:
    """Each script that occurs, and in which case."""
    letters = filter(str.isalpha, set(text))
    return {(unicodedata.name(each, "").partition(" ")[0], each.isupper()) for each in letters}


def pick_column(name: str, choice: str | int, names: Sequence[str], width: int, flag: str) -> int:
    """The position of a column that the user gave by name, or by number from 1."""
    wanted = str(choice).strip()
    if re.fullmatch("[0-9]{1,9}", wanted) and 1 <= int(wanted) <= width:
        return int(wanted) - 1
    for spell in (str.strip, plain_name):
        if spell(wanted) and spell(wanted) in (spelled := list(map(spell, names[:width]))):
            return spelled.index(spell(wanted))
    known = f"{shorten(', '.join(names), 200)}, or " if names else ""
    raise UserError(f"{name}: {flag} {wanted} is no column of it; there are {known}1 to {width}")


def _pick_columns(name: str, choice: str, names: Sequence[str], width: int, flag: str) -> list[int]:
    if choice in names:
        return [pick_column(name, choice, names, width, flag)]
    picked: list[int] = []
    for part in choice.split(","):
        ends = part.split("-") if re.fullmatch(r"\d+-\d+", part) else [part]
        positions = [pick_column(name, end, names, width, flag) for end in ends]
        picked += range(min(positions), max(positions) + 1)
    return picked


def looks_like_tags(values: Sequence[str]) -> bool:
    """Whether values are span tags, or in capitals as parts of speech are."""
    distinct = set(values)
    capitals = " ".join(distinct).isupper() and all(map(str.isascii, distinct))
    return capitals or detect_scheme(distinct) != "plain"


def starts_with_prose(lines: Iterable[str]) -> bool:
    """Whether first words are not labels: many start only one line, and occur inside others."""
    rows = [words for line in lines if (words := line.lower().split())]
    starts = Counter(words[0] for words in rows)
    inside = {word for words in rows for word in words[1:]}
    rare = sum(n == 1 and word.isalpha() and word in inside for word, n in starts.items())
    return rare >= max(5, len(starts) / 5)


def tag_comes_first(
    name: str, first: Sequence[str], last: Sequence[str], hint: bool | None
) -> bool:
    """Of two columns of tokens and tags, whether the tags are the first."""
    first_count, last_count = len(set(first)), len(set(last))
    first_spans, last_spans = (detect_scheme(set(column)) != "plain" for column in (first, last))
    if first_spans != last_spans:
        return first_spans
    if min(first_count, last_count) > max(len(first) // 5, 300):
        raise UserError(
            f"{name}: neither its first nor its last column looks like tags; {_ADVICE}, or --task"
        )
    if max(first_count, last_count) >= 2 * min(first_count, last_count) + 5:
        return first_count < last_count
    if looks_like_tags(first) != looks_like_tags(last):
        return looks_like_tags(first)
    if hint is None and first_count < last_count:
        raise UserError(f"{name}: cannot tell the tokens from the tags; {_ADVICE}")
    return bool(hint)


def choose_columns(
    name: str,
    names: Sequence[str],
    rows: Sequence[Sequence[Any]],
    task: str,
    options: ReadOptions,
    target_first: bool | None,
) -> tuple[list[int], list[int]]:
    """The input's and the target's columns: as asked, else by their names, else by content."""
    columns = [[str(cell) for cell in column] for column in zip(*rows, strict=True)]
    plain = list(map(plain_name, names))
    inputs, targets = (
        [] if choice is None else _pick_columns(name, str(choice), names, len(columns), flag)
        for flag, choice in [
            ("--input-column", options.input_column),
            ("--target-column", options.target_column),
        ]
    )
    if set(inputs) & set(targets):
        raise UserError(f"{name}: --input-column and --target-column name the same column")

    def free() -> list[int]:
        return [i for i in range(len(columns)) if i not in inputs + targets]

    for chosen, known in zip((inputs, targets), _NAMES[task], strict=True):
        usual = [i for word in known for i in free() if plain and plain[i] == word]
        chosen += [] if chosen else usual[:1]
    left = [i for i in free() if any(columns[i]) and not (plain and plain[i] in _ROW_NUMBER_NAMES)]
    needed = (not inputs) + (not targets)
    if len(left) > needed:
        numbering = [i for i in left if _counts_rows(columns[i])]
        left = [i for i in left if i not in numbering[: len(left) - needed]]
    numeric = [i for i in left if mostly(map(is_number, columns[i]))]
    if task == "generate" and not inputs and len(numeric) > 1:
        inputs, left = numeric, [i for i in left if i not in numeric]
    if not inputs and not targets and len(left) == 2:
        swap = task != "seq2seq" and _target_is_first(name, columns, left, task, target_first)
        return ([left[1]], [left[0]]) if swap else ([left[0]], [left[1]])
    if bool(inputs) != bool(targets) and len(left) == 1:
        return inputs or left, targets or left
    if inputs and targets:
        return inputs, targets
    listing = "; ".join(
        f"{i + 1}: {shorten(names[i] if names else column[0], 24)}"
        for i, column in enumerate(columns[:12])
    )
    raise UserError(f"{name}: cannot tell which columns to use ({listing}); {_ADVICE}")


def _counts_rows(column: list[str]) -> bool:
    counting = len(column) > 2 and all(re.fullmatch("[0-9]{1,18}", cell) for cell in column)
    return counting and all(int(a) + 1 == int(b) for a, b in pairwise(column))


def _target_is_first(
    name: str, columns: list[list[str]], pair: list[int], task: str, hint: bool | None
) -> bool:
    first, last = (columns[i] for i in pair)
    if task == "tag":
        return tag_comes_first(name, " ".join(first).split(), " ".join(last).split(), hint)
    label_is_first = _label_is_first(first, last, task)
    if label_is_first is None and hint is None:
        raise UserError(f"{name}: cannot tell the labels from the texts; {_ADVICE}")
    return bool(hint) if label_is_first is None else label_is_first == (task == "classify")


def _label_is_first(first: list[str], last: list[str], task: str) -> bool | None:
    """Labels and conditions are numbers, or recur, or at least are much shorter than texts."""
    test = is_vector if task == "generate" else is_number
    if mostly(map(test, first)) != mostly(map(test, last)):
        return mostly(map(test, first))
    for size in (lambda column: len(set(column)), lambda column: sum(map(len, column))):
        if max(size(first), size(last)) >= 1.5 * min(size(first), size(last)):
            return size(first) < size(last)
    return None
