"""The record of a tagged input, with its spans located in the text."""

from collections.abc import Iterator
from dataclasses import InitVar, asdict, dataclass, field
from typing import Any

from bilstm_theano import notebook
from bilstm_theano.data.text.cutting import token_offsets
from bilstm_theano.heads.head import Cells, Record
from bilstm_theano.heads.tagger.confidence import Later, Once
from bilstm_theano.metrics.spans import spans


class _Unsettled:
    __slots__ = ("_later",)  # which keeps it out of `vars`
    _later: Later


@dataclass(frozen=True)
class Span(_Unsettled):
    """`text` is `input[start:end]`, and `tokens[token_start:token_end]` are its tokens.

    `probability` is the chance that its type and both its ends are right.
    """

    type: str
    text: str
    start: int
    end: int
    token_start: int
    token_end: int
    probability: float = field(compare=False)

    @classmethod
    def of(cls, fields: dict[str, Any], later: Later) -> "Span":
        """One whose probability is found when first read."""
        span = object.__new__(cls)
        object.__setattr__(span, "__dict__", fields)
        object.__setattr__(span, "_later", later)
        return span

    def __getattr__(self, name: str) -> float:
        if name != "probability":
            raise AttributeError(f"Span has no field {name!r}")
        vars(self)[name] = self._later().spans[self.token_start]
        return self.probability

    def __getstate__(self) -> dict[str, Any]:
        return asdict(self)


@dataclass
class Tagged(Record):
    """A tag per token. `label` and `probability` are those of a joint intent."""

    text: str | None  # None for frames
    tokens: list[str]
    tags: list[str]
    spans: list[Span] = field(init=False)
    tag_probabilities: list[float] = field(init=False, compare=False)
    scheme: InitVar[str]
    find_confidence: InitVar[Later]
    label: str | None = None
    probability: float | None = None
    token_features: list[list[str]] = field(default_factory=list, repr=False)  # by column

    def __post_init__(self, scheme: str, find_confidence: Later) -> None:
        self._scheme, self._confidence = scheme, Once(find_confidence)

    def __getattr__(self, name: str) -> Any:
        # These two cost much beside the network, so they are found when first read.
        if name == "spans":
            self.spans = [Span.of(fields, self._confidence) for fields in self._located()]
        elif name == "tag_probabilities":
            self.tag_probabilities = self._confidence().tags
        else:
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")
        return vars(self)[name]

    def sureness(self) -> float | None:
        intent = 1.0 if self.probability is None else self.probability
        return self._confidence().whole * intent if self.tokens else None

    def as_text(self) -> str:
        """`leave/O Taipei/B-from`, after the intent and a tab if there is one."""
        return self._pairs() if self.label is None else f"{self.label}\t{self._pairs()}"

    def as_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = {} if self.text is None else {"text": self.text}
        confidence, found = self._confidence(), list(self._located())
        for span in found:
            span["probability"] = confidence.spans[span["token_start"]]
        fields |= {"tokens": self.tokens, "tags": self.tags, "spans": found}
        fields["tag_probabilities"] = confidence.tags
        if self.token_features:
            fields["token_features"] = self.token_features
        intent = {"label": self.label, "probability": self.probability}
        return fields if self.label is None else fields | intent

    def as_cells(self) -> Cells:
        intent: Cells = {"label": self.label, "probability": self.probability}
        listed = "; ".join(f"{x.type}: {x.text} ({x.probability:.2f})" for x in self.spans)
        own = {"tags": self._pairs()} if self._scheme == "plain" else {"spans": listed}
        return {**({} if self.label is None else intent), **own}

    def as_html(self) -> notebook.Html:
        parts, text, done = list[str](), self.text or "", 0
        if self._scheme == "plain" or self.text is None:
            for token in zip(self.tokens, self.tags, self.tag_probabilities, strict=True):
                parts += [notebook.highlight(*token), " "]
        else:
            for span in self.spans:
                mark = notebook.highlight(span.text, span.type, span.probability)
                parts += [text[done : span.start], mark]
                done = span.end
            parts.append(text[done:])
        intent = "" if self.label is None else f"→ {self.label} {self.probability:.0%}"
        return notebook.escape(*parts, notebook.aside(intent))

    def _pairs(self) -> str:
        return " ".join(map("/".join, zip(self.tokens, self.tags, strict=True)))

    def _located(self) -> Iterator[dict[str, Any]]:
        """The spans' fields but for the probability. Without a text, offsets count frames."""
        found, text = spans(self.tags, self._scheme), self.text
        places = token_offsets(text, self.tokens) if text and found else []
        for kind, first, stop in found:
            start, end = (places[first][0], places[stop - 1][1]) if text else (first, stop)
            yield {
                "type": kind,
                "text": text[start:end] if text else "",
                "start": start,
                "end": end,
                "token_start": first,
                "token_end": stop,
            }


class Segmented(Tagged):
    """Tagged characters, whose spans are words."""

    @property
    def words(self) -> list[str]:
        """A space in the input always ends a word."""
        return [word for span in self.spans for word in span.text.split()]

    def as_text(self) -> str:
        return " ".join(self.words)

    def as_dict(self) -> dict[str, Any]:
        fields = super().as_dict()
        return fields | {"words": [word for x in fields["spans"] for word in x["text"].split()]}

    def as_cells(self) -> Cells:
        return {"words": self.as_text()}
