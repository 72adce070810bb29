"""Channels of a text that give each token a fixed vector from a pretrained model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from bilstm_theano.data.corpus import Sequences
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import Batch, Part, Random, pad
from bilstm_theano.features.pretrained.source import Source
from bilstm_theano.features.pretrained.states import States
from bilstm_theano.features.pretrained.subwords import Splitter

_SAMPLE_TOKENS = 20_000
# Learnt embeddings start at length 1. Pretrained ones do better when they outweigh those.
_VECTOR_LENGTH, _STATE_DEVIATION = 4.0, 0.5


class Pretrained(ABC):
    name: str  # of its array in a batch, (B, T, size)
    counted: dict[str, np.ndarray]  # saved beside the weights, but not trained

    def __init__(self, source: Source):
        self.source = source

    @abstractmethod
    def fill(self, tokens: Sequences, table: np.ndarray | None) -> None:
        """Set `counted` in a new model, from the training texts and the table of subwords."""

    @abstractmethod
    def part(self, tokens: Sequences, is_read_again: bool) -> Part: ...


class SubwordVectors(Pretrained):
    """The mean of a token's pieces in a table that the model keeps, so any word has a vector."""

    name = "subword_vectors"

    def __init__(self, source: Source):
        super().__init__(source)
        self.table = np.zeros((source.rows, source.size), np.int8)
        self.steps = np.zeros(source.size, np.float32)  # what 1 stands for in each column
        self.counted = {"subwords.table": self.table, "subwords.steps": self.steps}

    def fill(self, tokens: Sequences, table: np.ndarray | None) -> None:
        assert table is not None
        steps = np.maximum(abs(table).max(axis=0), 1e-6) / 127
        self.table[...] = np.rint(table / steps)
        self.steps[...] = steps * _VECTOR_LENGTH / np.linalg.norm(table, axis=1).mean()

    def part(self, tokens: Sequences, is_read_again: bool) -> Part:
        subwords = self._splitter(tokens.symbols or [""], " ")
        vectors = subwords.average(self.table[subwords.ids]) * self.steps  # (W, size)

        def part(batch: Batch, rows: np.ndarray, rng: Random) -> None:
            batch[self.name] = vectors[pad(tokens.ids, tokens.offsets, rows)[0]]

        return part

    @cached_property
    def _splitter(self) -> Splitter:
        splitter = Splitter(self.source.tokenizer)
        if splitter.tokenizer.get_vocab_size() > len(self.table):
            raise UserError("the model's tokenizer does not match its table of subwords")
        return splitter


class EncoderStates(Pretrained):
    """A frozen transformer's state for each token, scaled as the training data's were."""

    name = "encoder_states"

    def __init__(self, source: Source, style: TextStyle):
        super().__init__(source)
        self.states = States(source, "" if style.inputs == "characters" else " ", _threads)
        self.mean, self.gain = np.zeros((2, source.size), np.float32)
        self.counted = {"states.mean": self.mean, "states.gain": self.gain}

    def fill(self, tokens: Sequences, table: np.ndarray | None) -> None:
        """A few of a transformer's units are many times larger than the others."""
        self.states.store.trim()  # only now, so that a run never loses texts of its own
        self.states.keep(tokens)
        rows = range(0, len(tokens), len(tokens.ids) // _SAMPLE_TOKENS + 1)
        sample = np.concatenate(self.states([tokens[row] for row in rows]), dtype=np.float32)
        deviation = sample.std(axis=0)
        self.mean[...] = sample.mean(axis=0)
        self.gain[...] = _STATE_DEVIATION / np.maximum(deviation, np.median(deviation) or 1)

    def part(self, tokens: Sequences, is_read_again: bool) -> Part:
        if is_read_again:
            self.states.keep(tokens)

        def part(batch: Batch, rows: np.ndarray, rng: Random) -> None:
            padded = np.zeros((*batch["mask"].shape, self.source.size), np.float32)
            for row, states in zip(padded, self.states([tokens[i] for i in rows]), strict=True):
                np.multiply(states - self.mean, self.gain, out=row[: len(states)])
            batch[self.name] = padded

        return part


def channels_of(sources: Mapping[str, Source], style: TextStyle) -> list[Pretrained]:
    """`sources` are under the names of their options."""
    return [
        EncoderStates(source, style) if option == "encoder" else SubwordVectors(source)
        for option, source in sources.items()
    ]


def _threads() -> int:
    from bilstm_theano.compiler.runtime.threads import thread_count

    return thread_count()
