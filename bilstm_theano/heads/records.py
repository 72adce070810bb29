"""What `predict` returns: one record per input."""

from collections.abc import Callable
from dataclasses import InitVar, dataclass, field
from typing import Any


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
class Tagged:
    """A tag per token. `label` and `probability` are those of a joint intent."""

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
        """The fields of `--jsonl`."""
        fields = {"tokens": self.tokens, "tags": self.tags, "spans": list(map(vars, self.spans))}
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


@dataclass
class Classified:
    """The likeliest label, and the probabilities of the top 100. A blank input has none."""

    label: str | None
    probability: float | None
    probabilities: dict[str, float]

    def as_text(self) -> str:
        """The label, a tab and its probability."""
        return "" if self.label is None else f"{self.label}\t{self.probability:.4f}"

    def as_dict(self) -> dict[str, Any]:
        """The fields of `--jsonl`."""
        return dict(vars(self))


@dataclass
class Generated:
    """An output, as symbols and as text. `truncated`: it reached the length limit."""

    output: list[str]
    text: str
    log_probability: float | None
    truncated: bool = False

    def as_text(self) -> str:
        """The symbols, joined as the training data's were."""
        return self.text

    def as_dict(self) -> dict[str, Any]:
        """The fields of `--jsonl`."""
        return dict(vars(self))


Record = Tagged | Classified | Generated
