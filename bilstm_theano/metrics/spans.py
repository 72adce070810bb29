"""Tag schemes and the spans that tags mark. It needs NumPy alone, so that exports can copy it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

# Each scheme's letters, in terms of begin, inside, end and single.
_ROLES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S", "W": "S"}


class Span(NamedTuple):
    type: str
    start: int
    end: int  # one past the last token


class Transitions(NamedTuple):
    start: np.ndarray  # bool (K,): a sentence may begin with this tag
    follows: np.ndarray  # bool (K, K): [previous, next]
    end: np.ndarray  # bool (K,)


@lru_cache(maxsize=8192)
def role_and_type(tag: str) -> tuple[str, str]:
    """A tag's role (B, I, E, S, or O for none) and its type."""
    if tag[:1] in _ROLES and tag[1:2] in ("", "-", "_"):
        return _ROLES[tag[0]], tag[2:]
    return "O", ""


def detect_scheme(tags: Iterable[str] | Iterable[Sequence[str]]) -> str:
    """BIO, IOB1, IOE, BIOES, BMES, BILOU, or "plain" for tags that mark no spans.

    Give sentences of tags where you have them: the tag set alone cannot tell BIO from an IOB1
    that has a few B- tags.
    """
    sentences = tags if isinstance(tags, Sequence) else list(tags)
    only_tag_set = bool(sentences) and isinstance(sentences[0], str)
    distinct = set(map(str, sentences) if only_tag_set else chain.from_iterable(sentences))
    marked = {tag for tag in distinct if role_and_type(tag)[0] != "O"}
    typed = {tag for tag in marked if role_and_type(tag)[1]}
    others = distinct - marked - {"O"}
    letters = {tag[0] for tag in marked}
    # One-letter tags are parts of speech unless they are the whole tag set and look like a scheme.
    bare = not others and ("B" in letters or letters == {"S"} or distinct == {"I", "O"})
    if len(typed) <= len(others) and not bare:
        return "plain"
    if letters & {"L", "U"}:
        return "BILOU"
    if letters & {"M", "S", "W"} or letters >= {"B", "E"}:
        return "BIOES" if "I" in letters else "BMES"
    if "B" not in letters:
        return "IOE" if "E" in letters else "IOB1"
    if only_tag_set:
        return "BIO"
    openers = Counter(row[span.start][0] for row in sentences for span in spans(row, "BIO"))
    return "IOB1" if openers["I"] > openers["B"] else "BIO"


def spans(tags: Sequence[str], scheme: str) -> list[Span]:
    """The spans of a sentence. A tag that cannot continue a span starts one."""
    if scheme == "plain":
        return []
    found = []
    start, open_type = 0, None
    for position, (role, type_) in enumerate(map(role_and_type, tags)):
        if open_type is not None and (role not in "IE" or type_ != open_type):
            found.append(Span(open_type, start, position))
            open_type = None
        if open_type is None and role != "O":
            start, open_type = position, type_
        if role in "ES":
            found.append(Span(type_, start, position + 1))
            open_type = None
    if open_type is not None:
        found.append(Span(open_type, start, len(tags)))
    return found


def bio_tags(found: Iterable[tuple[str, int, int]], length: int) -> list[str]:
    """A sentence's tags from its spans: the inverse of `spans`."""
    tags = ["O"] * length
    for kind, start, end in found:
        ending = f"-{kind}" if kind else ""
        tags[start:end] = [("I" if i > start else "B") + ending for i in range(start, end)]
    return tags


def well_formed_spans(tags: Sequence[str], scheme: str) -> list[Span]:
    """Only those that are written as the scheme demands: seqeval's strict mode. IOE is IOE2."""
    found: list[Span] = []
    for kind, start, end in spans(tags, scheme):
        first, last = role_and_type(tags[start])[0], role_and_type(tags[end - 1])[0]
        if scheme == "IOB1":  # a B stands only between two spans of one type
            near = [
                role_and_type(tags[i]) if 0 <= i < len(tags) else "OO" for i in (start - 1, end)
            ]
            start += first == "B" and near[0][1] != kind
            is_whole = start < end and not (last == near[1][0] == "B" and near[1][1] != kind)
        else:
            is_whole = (scheme == "IOE" or first in "BS") and (scheme == "BIO" or last in "ES")
        found += [Span(kind, start, end)] if is_whole else []
    return found


def continuations(tags: Sequence[str], scheme: str) -> np.ndarray:
    """bool (K, K): whether the second tag continues the span of the first."""
    roles, types = (np.array(column) for column in zip(*map(role_and_type, tags), strict=True))
    follows = np.isin(roles, ["B", "I"])[:, None] & np.isin(roles, ["I", "E"])
    return follows & (types[:, None] == types) & (scheme != "plain")


def allowed_transitions(tags: Sequence[str], scheme: str) -> Transitions:
    """Which of these tags may start a sentence, follow each other, and end a sentence."""
    tags = [*tags, "O"]  # A sentence's edges behave as O does.
    roles = np.array([role_and_type(tag)[0] for tag in tags])
    is_open = np.isin(roles, ["B", "I"])[:, None]  # (K + 1, 1): the previous tag
    goes_on = np.isin(roles, ["I", "E"])[None, :]  # (1, K + 1): the next tag
    same_span = continuations(tags, scheme)
    if scheme == "BIO":
        allowed = same_span | ~goes_on
    elif scheme == "IOB1":
        types = np.array([role_and_type(tag)[1] for tag in tags])
        allowed = (is_open & (types[:, None] == types)) | (roles != "B")[None, :]
    elif scheme in ("BIOES", "BMES", "BILOU"):
        allowed = np.where(goes_on, same_span, ~is_open)
    else:
        allowed = np.ones_like(same_span)
    return Transitions(allowed[-1, :-1], allowed[:-1, :-1], allowed[:-1, -1])
