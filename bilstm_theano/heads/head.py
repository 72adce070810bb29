"""What every head does. Only `network` needs more than NumPy."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bilstm_theano import notebook
from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import Batch, Encoded
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.schema import Schema
from bilstm_theano.heads.decode_options import DecodeOptions
from bilstm_theano.inputs.input import Given, Input
from bilstm_theano.inputs.pieces import Pieces
from bilstm_theano.metrics.scores import Scores

if TYPE_CHECKING:
    from bilstm_theano.networks.network import Top
    from bilstm_theano.networks.weights import Weights

Run = Callable[[str, Batch], Batch]  # one of the network's functions, by name
Cells = dict[str, str | float | None]

_RECORDS_SHOWN = 30


class Record(ABC):
    """The answer to one input."""

    has_lines: ClassVar[bool] = False  # its text's line breaks are part of the answer

    @abstractmethod
    def as_text(self) -> str:
        """The line that `predict` prints."""

    def as_dict(self) -> dict[str, Any]:
        """The fields of `--jsonl`."""
        return dict(vars(self))

    def as_cells(self) -> Cells:
        """The columns that it adds to a table: the same ones for every answer of a model."""
        fields = {name: x for name, x in self.as_dict().items() if not isinstance(x, dict)}
        return {k: ",".join(map(str, x)) if isinstance(x, list) else x for k, x in fields.items()}

    def sureness(self) -> float | None:
        """The chance that the whole answer is right. A blank input has none."""
        return getattr(self, "probability", None)

    def as_html(self) -> notebook.Html:
        return notebook.escape(self.as_text().replace("\t", " · "))

    def _repr_html_(self) -> str:
        return notebook.block(self.as_html())


class Records(list[Any]):
    """A list of records, which a notebook shows as a table beside their inputs."""

    _inputs: Sequence[tuple[Record, Any]] = ()  # in pairs, since a user may sort the list

    def of(self, inputs: Sequence[Any]) -> "Records":
        self._inputs = list(zip(self[:_RECORDS_SHOWN], inputs, strict=False))
        return self

    def _repr_html_(self) -> str:
        texts = {
            id(record): text
            for record, text in self._inputs
            if isinstance(text, str) and not hasattr(record, "tokens")  # these show their own
        }
        rows = [
            [texts.get(id(each), number), each.as_html()]
            for number, each in enumerate(self[:_RECORDS_SHOWN])
        ]
        more = f"and {len(self) - len(rows):,} more" if len(self) > len(rows) else ""
        return notebook.block(notebook.table(["input", "answer"], rows, left_columns=2), more)


@dataclass(frozen=True)
class Question:
    """A batch of inputs to answer."""

    input: Input
    given: Given
    rows: np.ndarray  # (B,): the batch's examples in `given`
    batch: Batch
    outputs: Batch  # of the network's function `predict`
    run: Run
    decoding: DecodeOptions


@dataclass(frozen=True)
class Dev:
    """The dev set, for a head to choose on. Each call of `run`, `score` or `answer` is a pass."""

    corpus: Corpus
    is_final: bool  # the weights are the ones to keep, so this is the time for costly choices
    # A function's name, and a corpus if not dev, to each batch's rows, arrays and outputs.
    run: Callable[..., list[tuple[np.ndarray, Batch]]]
    score: Callable[[], Scores]  # with `chosen` as it stands
    answer: Callable[[], list[Any]]  # a record for each row, likewise
    network: Run  # on any batch


class Head(ABC):
    part: ClassVar[str]  # of a corpus: what it predicts
    decodes_with: ClassVar[tuple[str, ...]] = ()  # the DecodeOptions that it can use
    reads_sentences = False  # or windows, one at a time, and then it needs `join`
    shows_rounding: ClassVar[bool] = False  # its answers are numbers, so it answers in float32
    streams: ClassVar[bool] = False  # it can answer while its input is still arriving

    def __init__(self, options: ModelOptions, style: TextStyle, schema: Schema):
        self.options, self.style, self.schema = options, style, schema
        self.counted: dict[str, np.ndarray] = {}  # saved beside the weights, but not trained
        self.chosen = self.neutral()

    @classmethod
    @abstractmethod
    def learn(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        """Its entries in the schema."""

    def count(self, train: Corpus) -> None:  # noqa: B027
        """Fill `counted`."""

    def neutral(self) -> dict[str, np.ndarray]:
        """What it chooses on dev, as float32 arrays whose values change no answer."""
        return {}

    def choose(self, dev: Dev) -> None:  # noqa: B027
        """Change `chosen`, which is neutral now, and is saved beside the weights.

        Called before each epoch is scored, and once more for the weights that are kept. It must
        depend on the weights and dev alone, so that a resumed run chooses the same.
        """

    @abstractmethod
    def network(self, weights: "Weights", bottom: Any) -> "Top": ...

    @abstractmethod
    def encode(self, corpus: Corpus) -> Encoded:
        """The arrays that it adds to a batch. The targets may be absent."""

    @property
    def skips_marks(self) -> bool:
        """Whether it can answer without the punctuation and emoji that training never showed."""
        return False

    @property
    def listable(self) -> set[str]:
        """The types that the entries of a user's dictionary may have."""
        raise UserError("--dictionary is for --task tag")

    def rows_at_once(self, decoding: DecodeOptions) -> int:
        return 256

    @abstractmethod
    def decode(self, question: Question) -> list[Any]:
        """A record for each row, or what `join` makes one of."""

    def join(self, records: list[Any], pieces: Pieces | None, given: Given) -> list[Any]:
        """A record for each of `given`, from those of its pieces if it was not read whole."""
        return records

    def streamed(self, outputs: Batch) -> Callable[[], Any]:
        """A function that answers by what the arrays of "stream" then hold, for one sequence."""
        raise NotImplementedError

    def streamed_mark(self, last: Any) -> Any:
        """A stream's answer to a mark that it skips. `last` is the one before, if any."""
        return last or self.blank()

    @abstractmethod
    def blank(self) -> Record:
        """The answer to an empty input."""

    @abstractmethod
    def as_targets(self, records: Sequence[Any]) -> Any:
        """Predictions as its part of a corpus."""

    @abstractmethod
    def score(self, corpus: Corpus, records: Sequence[Any]) -> Scores:
        """How well the records match the corpus's targets."""

    def score_strictly(self, corpus: Corpus, records: Sequence[Any]) -> Scores:
        raise UserError("--strict is for --task tag")

    def review(self, scores: Scores, corpus: Corpus, records: Sequence[Any]) -> Scores:
        """Add what `evaluate` reports and an epoch has no use for, such as calibration."""
        return scores


class SecondHead(Head):
    """One that adds to another head's records and scores."""

    @abstractmethod
    def add_to_records(self, records: Sequence[Any], question: Question) -> None: ...

    @abstractmethod
    def add_to_streamed(self, answer: Callable[[], Any], outputs: Batch) -> Callable[[], Any]: ...

    @abstractmethod
    def add_to_scores(self, scores: Scores, corpus: Corpus, records: Sequence[Any]) -> Scores: ...
