"""The record of a tagged input, with its spans located in the text."""

from collections.abc import Iterator
from dataclasses import InitVar, dataclass, field
from functools import cached_property
from typing import Any

from bilstm_theano import notebook
from bilstm_theano.heads.head import Cells, Record
from bilstm_theano.heads.tag_confidence import Confidence, Later
from bilstm_theano.metrics.spans import spans


@dataclass(frozen=True)
class Span:
    """`text` is `input[start:end]`, and `tokens[token_start:token_end]` are its tokens.

    `probability` is the chance that its type and both its ends are right.
    """

    type: str
    text: str
    start: int
    end: int
    token_start: int
    token_end: int
    probability: float = field(default=1.0, compare=False)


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

    def __post_init__(self, scheme: str, find_confidence: Later) -> None:
        self._scheme, self._find_confidence = scheme, find_confidence

    def __getattr__(self, name: str) -> Any:
        # These two cost much beside the network, so they are found when first read.
        if name == "spans":
            self.spans = [Span(*at, self._confidence.spans[at[-2]]) for at in self._located()]
        elif name == "tag_probabilities":
            self.tag_probabilities = self._confidence.tags
        else:
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")
        return vars(self)[name]

    def __getstate__(self) -> dict[str, Any]:
        """Without the rest of its batch."""
        return {"_confidence": self._confidence, **vars(self), "_find_confidence": None}

    def sureness(self) -> float | None:
        intent = 1.0 if self.probability is None else self.probability
        return self._confidence.whole * intent if self.tokens else None

    def as_text(self) -> str:
        """`leave/O Taipei/B-from`, after the intent and a tab if there is one."""
        return self._pairs() if self.label is None else f"{self.label}\t{self._pairs()}"

    def as_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = {} if self.text is None else {"text": self.text}
        fields |= {"tokens": self.tokens, "tags": self.tags, "spans": list(map(vars, self.spans))}
        fields["tag_probabilities"] = self.tag_probabilities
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

    @cached_property
    def _confidence(self) -> Confidence:
        return self._find_confidence()

    def _pairs(self) -> str:
        return " ".join(map("/".join, zip(self.tokens, self.tags, strict=True)))

    def _located(self) -> Iterator[tuple[str, str, int, int, int, int]]:
        """The spans but for their probability. Without a text, offsets count frames."""
        found, text = spans(self.tags, self._scheme), self.text
        if text is None or not found:
            yield from ((kind, "", first, stop, first, stop) for kind, first, stop in found)
            return
        ends = [0]
        for token in self.tokens:
            ends.append(text.index(token, ends[-1]) + len(token))
        for kind, first, stop in found:
            start, end = ends[first + 1] - len(self.tokens[first]), ends[stop]
            yield kind, text[start:end], start, end, first, stop


class Segmented(Tagged):
    """Tagged characters, whose spans are words."""

    @property
    def words(self) -> list[str]:
        """A space in the input always ends a word."""
        if "spans" in vars(self):
            return [word for span in self.spans for word in span.text.split()]
        return [word for _, text, *_ in self._located() for word in text.split()]

    def as_text(self) -> str:
        return " ".join(self.words)

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"words": self.words}

    def as_cells(self) -> Cells:
        return {"words": self.as_text()}
