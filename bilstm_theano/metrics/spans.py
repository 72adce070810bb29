"""Tag schemes, the spans that tags mark, and scores that agree with conlleval."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from bilstm_theano.metrics.classes import Tally
from bilstm_theano.metrics.labels import score_labels
from bilstm_theano.metrics.scores import Scores, percent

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
def _parse(tag: str) -> tuple[str, str]:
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
    marked = {tag for tag in distinct if _parse(tag)[0] != "O"}
    typed = {tag for tag in marked if _parse(tag)[1]}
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
    """The spans of a sentence. As in conlleval, a tag that cannot go on a span opens one."""
    if scheme == "plain":
        return []
    found = []
    start, open_type = 0, None
    for position, (role, type_) in enumerate(map(_parse, tags)):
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


def allowed_transitions(tags: Sequence[str], scheme: str) -> Transitions:
    """Which of these tags may start a sentence, follow each other, and end a sentence."""
    parsed = [*map(_parse, tags), ("O", "")]  # A sentence's edges behave as O does.
    roles, types = (np.array(column) for column in zip(*parsed, strict=True))
    is_open = np.isin(roles, ["B", "I"])[:, None]  # (K + 1, 1): the previous tag
    goes_on = np.isin(roles, ["I", "E"])[None, :]  # (1, K + 1): the next tag
    same_span = is_open & (types[:, None] == types[None, :])
    if scheme == "BIO":
        allowed = same_span | ~goes_on
    elif scheme == "IOB1":
        allowed = same_span | (roles != "B")[None, :]
    elif scheme in ("BIOES", "BMES", "BILOU"):
        allowed = np.where(goes_on, same_span, ~is_open)
    else:
        allowed = np.ones_like(same_span)
    return Transitions(allowed[-1, :-1], allowed[:-1, :-1], allowed[:-1, -1])


def score_tags(
    gold: Iterable[Sequence[str]], predicted: Iterable[Sequence[str]], scheme: str | None = None
) -> Scores:
    """Span precision, recall and F1 with token accuracy; only accuracy for plain tags."""
    gold, predicted = list(gold), list(predicted)
    if list(map(len, gold)) != list(map(len, predicted)):
        raise ValueError("gold and predicted sentences differ in number or length")
    # Gold tags that are all O say nothing about the scheme.
    scheme = scheme or detect_scheme(gold if any(set(row) - {"O"} for row in gold) else predicted)
    gold_tags, predicted_tags = list(chain(*gold)), list(chain(*predicted))
    if scheme == "plain":
        scores = score_labels(gold_tags, predicted_tags, heading="tag")
        rule = "These tags mark no spans, so each token is scored alone."
        return Scores({"accuracy": scores.main}, scores.main, f"{scores.report}\n{rule}")

    tally = Tally(Counter(), Counter(), Counter())
    for meant_tags, given_tags in zip(gold, predicted, strict=True):
        meant, given = set(spans(meant_tags, scheme)), set(spans(given_tags, scheme))
        for counts, found in zip(tally, (meant, given, meant & given), strict=True):
            counts.update([span.type for span in found])
    precision, recall, f1 = tally.rates(tally.classes())
    accuracy = sum(map(str.__eq__, gold_tags, predicted_tags)) / max(len(gold_tags), 1)
    report = (
        f"{tally.table('span')}\n\n"
        f"F1 {percent(f1)}, precision {percent(precision)}, recall {percent(recall)}, "
        f"token accuracy {percent(accuracy)}\n"
        f"{scheme} tags, scored as conlleval does: a span needs the right type and both ends."
    )
    values = {"accuracy": accuracy, "precision": precision, "recall": recall, "f1": f1}
    return Scores(values, f1, report)
