"""The names that columns usually have, and whether a row gives names or is an example."""

import re
from collections import Counter
from collections.abc import Sequence

from bilstm_theano.data.examples import fault, shorten
from bilstm_theano.data.number_arrays import is_vector
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.wanted import Wanted

# As `plain_name` spells them; an earlier name wins.
_TEXT = "text texta sentence review content comment question utterance message tweet body document"
_TEXT += " 文本 评论 評論 内容 內容 句子"
_LABEL = "label labels class category sentiment intent polarity topic 标签 標籤 类别 類別 分类 情感"
_OUTPUT = "target tgt trg output ref refs reference references translation answer pronunciation"
_OUTPUT += " 译文 输出"
_NAMES = {  # of the input and the target, by `Wanted.sides`
    ("tokens", "tags"): (
        f"tokens token words word form chars char {_TEXT} input",
        "tags tag nertags ner slots upos labels label pos 标签",
    ),
    ("text", "label"): (f"{_TEXT} tokens input name title", f"{_LABEL} target tag y accept cats"),
    ("text", "value"): (
        f"{_TEXT} tokens input name title",
        "value values target targets score rating stars label labels y 评分 分数",
    ),
    ("time", "numbers"): ("date time timestamp 日期 时间", "value y"),
    ("condition", "text"): (f"condition {_LABEL} hex input", f"{_OUTPUT} {_TEXT} caption name"),
    ("source", "target"): ("source src input mr word question prompt 原文 输入", _OUTPUT),
}
_MANY_ROWS = 20


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def usual_names(wanted: Wanted) -> list[list[str]]:
    return [side.split() for side in _NAMES[wanted.sides]]


def has_usual_names(row: Sequence[str], wanted: Wanted) -> bool:
    return all(set(map(plain_name, row)).intersection(side) for side in usual_names(wanted))


def is_header(
    reading: Reading, line: int, row: Sequence[str], later: Sequence[Sequence[str]] = ()
) -> bool:
    """Known names are a header. So are others above numbers or labels; other odd rows are asked."""
    options, names = reading.options, set(map(plain_name, row)) - {""}
    if options.header is not None:
        return options.header
    is_asked_for = names.intersection(map(plain_name, options.column_names()))
    if is_asked_for or has_usual_names(row, reading.wanted):
        return True
    if len(later) < 3 or any(len(cell) > 30 or _is_numeric(cell) for cell in row):
        return False

    below = map(Counter, zip(*later, strict=False))
    columns = [(cell, seen) for cell, seen in zip(row, below, strict=False) if cell]
    if any(any(seen) and all(map(_is_numeric, filter(None, seen))) for _, seen in columns):
        return True
    many = len(later) >= _MANY_ROWS
    known = any(map(names.intersection, usual_names(reading.wanted)))
    new_label = reading.wanted.inputs != "text" and any(
        cell not in seen and len(seen) > 1 and _recur(seen) for cell, seen in columns
    )
    if new_label and (known or (many and all(cell.count(" ") < 2 for cell in row))):
        return True
    spaced = sum(all(" " in value for value in seen) for _, seen in columns)
    foreign = any(_look(cell) not in map(_look, seen) for cell, seen in columns)
    is_odd = foreign or spaced >= (1 if many or new_label else len(row))
    if is_odd and all(re.fullmatch(r"[^\W\d]{2,}\d?", cell) for cell in row):
        cause = f"cannot tell whether {shorten(', '.join(row))!r} names the columns"
        raise fault(reading.name, line, f"{cause} or is an example; give --header or --no-header")
    return False


def _is_numeric(cell: str) -> bool:
    return is_vector(cell) or cell.lstrip("-+").isdigit()


def _recur(seen: Counter[str]) -> bool:
    return list(seen.values()).count(1) <= seen.total() // 20


def _look(cell: str) -> tuple[bool, bool]:
    """Whether it is in a script without case, and whether in capitals."""
    return cell.lower() == cell.upper(), cell.isupper()
