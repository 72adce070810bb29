"""What every kind of input does. Only `network` needs more than NumPy."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.examples import shorten
from bilstm_theano.data.number_arrays import unpad
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import Batch, Encoded
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.schema import Schema
from bilstm_theano.inputs.dictionary import Dictionary
from bilstm_theano.inputs.pieces import Pieces
from bilstm_theano.inputs.pretrained import channels_of
from bilstm_theano.metrics.spans import Span

if TYPE_CHECKING:
    from bilstm_theano.networks.network import Bottom
    from bilstm_theano.networks.weights import Weights

SAMPLE_LENGTHS = (3, 6, 1)


@dataclass(frozen=True)
class Given:
    """Inputs to answer. A corpus composes accents, so the user's own spelling is kept beside it."""

    corpus: Corpus
    texts: list[str] | None = None
    tokens: list[list[str]] | None = None
    sentences: list[list[int]] | None = None  # their lengths, if any text has several
    listed: list[list[Span]] | None = None  # where the entries of a user's dictionary occur


@dataclass(frozen=True)
class Cutting:
    """How `predict` was told to cut texts into tokens."""

    pretokenized: bool = False
    segmenter: Any = None
    dictionary: Dictionary | None = None
    into_sentences: bool = False


class Input(ABC):
    part: ClassVar[str]  # of a corpus; saved models name their input by it
    lead_in: ClassVar[tuple[Any, ...]] = ()  # what the network reads before each input

    def __init__(self, options: ModelOptions, style: TextStyle, schema: Schema):
        self.options, self.style, self.schema = options, style, schema
        self.pretrained = channels_of(schema.pretrained, style)

    @classmethod
    def is_in(cls, corpus: Corpus) -> bool:
        return getattr(corpus, cls.part) is not None

    @classmethod
    @abstractmethod
    def learn(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        """Its entries in the schema."""

    @abstractmethod
    def network(self, weights: "Weights") -> "Bottom": ...

    @abstractmethod
    def read(self, items: list[Any], cutting: Cutting) -> Given:
        """What a user hands to `predict`, checked."""

    @abstractmethod
    def encode(self, corpus: Corpus) -> Encoded: ...

    @abstractmethod
    def samples(self, rng: np.random.Generator) -> list[Any]:
        """A few random inputs, of unequal lengths where they have any."""

    def positions(self, given: Given, row: int) -> list[str]:
        """What to call each position of an input."""
        return []

    def pieces(self, given: Given, hides_marks: bool) -> Pieces | None:
        """What the network should be shown, unless that is each input whole."""
        return None

    def stream_reader(self, hides_marks: bool) -> Callable[[Any], Batch | None]:
        """For one new sequence: from each next item to a batch of one position, always of the
        same shapes. An item that the network is not shown gives None.
        """
        raise UserError("the model cannot stream, since it does not read position by position")

    def check(self, corpus: Corpus) -> None:
        """Refuse inputs of another kind than training's."""

        def kind(width: int, has_text: bool) -> str:
            return f"vectors of {width} numbers" if width else "text" if has_text else "labels"

        numbers = corpus.vectors if corpus.frames is None else corpus.frames.values
        given = kind(0 if numbers is None else numbers.shape[1], corpus.tokens is not None)
        expected = kind(len(self.schema.mean), "words" in self.schema.vocabularies)
        if given != expected:
            raise UserError(f"the model reads {expected}, but was given {given}")


def as_list(inputs: Any, lengths: Sequence[int] | None = None) -> list[Any]:
    """One item per input. Padded features come as an array, or as the arrays of a .npz file."""
    if lengths is not None:
        inputs = {"x": inputs, "lengths": lengths}
    if isinstance(inputs, Mapping):
        return unpad(inputs, "x", "inputs")
    if hasattr(inputs, "columns"):  # whose names it would otherwise answer
        raise UserError('give a list of inputs: [table] for a series, or table["text"] for texts')
    if isinstance(inputs, str | bytes) or not isinstance(inputs, Iterable):
        raise UserError(f"give a list of inputs, even for one: [{shorten(repr(inputs))}]")
    return list(inputs)


def is_blank(item: Any) -> bool:
    return not item.strip() if isinstance(item, str) else isinstance(item, Sized) and not len(item)
