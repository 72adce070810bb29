"""The record of a tagged input, with its spans located in the text."""

from collections.abc import Callable
from dataclasses import InitVar, dataclass, field
from typing import Any

from bilstm_theano.heads.head import Record
from bilstm_theano.metrics.spans import spans


@dataclass(frozen=True)
class Span:
    """`text` is `input[start:end]`, and `tokens[token_start:token_end]` are its tokens."""

    type: str
    text: str
    start: int
    end: int
    token_start: int
    token_end: int


@dataclass
class Tagged(Record):
    """A tag per token. `label` and `probability` are those of a joint intent."""

    text: str | None  # None for frames
    tokens: list[str]
    tags: list[str]
    spans: list[Span] = field(init=False)
    find_spans: InitVar[Callable[["Tagged"], list[Span]]]
    label: str | None = None
    probability: float | None = None

    def __post_init__(self, find_spans: Callable[["Tagged"], list[Span]]) -> None:
        self._find_spans = find_spans

    def __getattr__(self, name: str) -> list[Span]:
        # Spans cost as much as the network does, so they are found when first read.
        if name != "spans":
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")
        self.spans = self._find_spans(self)
        return self.spans

    def as_text(self) -> str:
        """`leave/O Taipei/B-from`, after the intent and a tab if there is one."""
        pairs = " ".join(map("/".join, zip(self.tokens, self.tags, strict=True)))
        return pairs if self.label is None else f"{self.label}\t{pairs}"

    def as_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "tokens": self.tokens,
            "tags": self.tags,
            "spans": list(map(vars, self.spans)),
        }
        fields = fields if self.text is None else {"text": self.text} | fields
        intent = {"label": self.label, "probability": self.probability}
        return fields if self.label is None else fields | intent


class Segmented(Tagged):
    """Tagged characters, whose spans are words."""

    @property
    def words(self) -> list[str]:
        """A space in the input always ends a word."""
        return [word for span in self.spans for word in span.text.split()]

    def as_text(self) -> str:
        return " ".join(self.words)

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"words": self.words}


def find_spans(scheme: str, record: Tagged) -> list[Span]:
    """Without a text, offsets count frames."""
    found, text = spans(record.tags, scheme), record.text
    if text is None:
        return [Span(kind, "", first, stop, first, stop) for kind, first, stop in found]
    ends = [0]
    for token in record.tokens:
        ends.append(text.index(token, ends[-1]) + len(token))
    located = []
    for kind, first, stop in found:
        start, end = ends[first + 1] - len(record.tokens[first]), ends[stop]
        located.append(Span(kind, text[start:end], start, end, first, stop))
    return located
