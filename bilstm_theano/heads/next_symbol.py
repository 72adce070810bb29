"""The next symbol at each position of running text, and so a prompt's continuation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bilstm_theano.data.corpus import Corpus, Sequences
from bilstm_theano.features.batches import Batch, Encoded, Random, pad
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.vocabulary import END, UNKNOWN, commonest_first, count_symbols
from bilstm_theano.heads.choice import SymbolChoice
from bilstm_theano.heads.decode_options import DecodeOptions
from bilstm_theano.heads.head import Head, Question, Record
from bilstm_theano.heads.search import sampler, search
from bilstm_theano.metrics.perplexity import score_running_text
from bilstm_theano.metrics.scores import Scores

if TYPE_CHECKING:
    from bilstm_theano.networks.encoder import Encoder
    from bilstm_theano.networks.next_symbol import NextScorer
    from bilstm_theano.networks.weights import Weights

_MOST_SYMBOLS = 10_000  # Each position scores them all.
_LENGTH, _TEMPERATURE = 200, 0.8  # The likeliest text repeats itself, so the default is to sample.
_NEXT_KEPT = 10
_FIRST = END + 1  # the first id that is a symbol


@dataclass
class Continued(Record):
    """What follows a prompt, as symbols and as text, and the likeliest symbols to come first."""

    has_lines = True

    prompt: list[str]
    output: list[str]
    text: str
    whole: str  # the prompt and the text
    log_probability: float | None
    next_probabilities: dict[str, float]

    def as_text(self) -> str:
        return self.whole

    def sureness(self) -> float | None:
        return None if self.log_probability is None else float(np.exp(self.log_probability))


class NextSymbol(Head):
    part = "outputs"
    decodes_with = ("beam", "temperature", "max_length")
    streams = True

    @classmethod
    def learn(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        """Words that occur once are left unknown, which teaches the chance of a new word."""
        assert train.outputs is not None
        least = 1 if train.style.outputs == "characters" else 2
        common = commonest_first(count_symbols(train.outputs), least)[:_MOST_SYMBOLS]
        return {"outputs": common or ["\n"]}

    def network(self, weights: "Weights", bottom: "Encoder") -> "NextScorer":
        from bilstm_theano.networks.next_symbol import NextScorer

        return NextScorer(weights, bottom.n_out, len(self.schema["outputs"]))

    def encode(self, corpus: Corpus) -> Encoded:
        if corpus.outputs is None:
            return Encoded()
        ids, offsets = self._ids(corpus.outputs), corpus.outputs.offsets

        def part(batch: Batch, rows: np.ndarray, rng: Random) -> None:
            batch["targets"], _ = pad(ids, offsets, rows)  # (B, T)

        return Encoded(parts=[part])

    def rows_at_once(self, decoding: DecodeOptions) -> int:
        return 1 + 256 // (decoding.beam or 1)

    def decode(self, question: Question) -> list[Continued]:
        decoding, rows, states = question.decoding, question.rows, dict(question.outputs)
        first, length, written = states.pop("log_p"), decoding.max_length or _LENGTH, 0

        def step(
            previous: np.ndarray, parents: np.ndarray, states: Batch, memory: Batch
        ) -> tuple[np.ndarray, Batch]:
            """The text has no end: it stops at its length, and that costs nothing."""
            nonlocal written
            log_p, states = first.copy(), {name: x[parents] for name, x in states.items()}
            if written:
                words = self._as_inputs[previous, None]  # (N, 1)
                read = {"words": words, "mask": np.ones(words.shape, np.float32)}
                states = question.run("stream", read | states)
                log_p = states.pop("log_p")
            log_p[:, END] = 0 if written == length else -np.inf
            written += 1
            return log_p, states

        if decoding.beam is None:
            decoding = replace(decoding, temperature=decoding.temperature or _TEMPERATURE)
        # A generator per batch, since batches may run in any order.
        rng = np.random.default_rng([decoding.seed, rows.min()])
        perturb = None if decoding.temperature is None else sampler(decoding.temperature, rng)
        found = search(step, states, {}, np.full(len(rows), length), decoding.width, 0.0, perturb)
        records = []
        for i, row in enumerate(rows.tolist()):
            prompt = question.input.positions(question.given, row)[1:]  # less the line break
            output = self.schema["outputs"].decode(found.symbols[i, 0].tolist())
            text, whole = map(self.style.join, [output, prompt + output])
            log_p = float(found.log_probabilities[i, 0])
            records.append(Continued(prompt, output, text, whole, log_p, self._likeliest(first[i])))
        return records

    def streamed(self, outputs: Batch) -> Callable[[], Any]:
        symbols = self.schema["outputs"].symbols
        return SymbolChoice.of(symbols, outputs["log_p"][0, _FIRST:], None, np.exp)

    def blank(self) -> Continued:
        return Continued([], [], "", "", None, {})

    def as_targets(self, records: Sequence[Continued]) -> Sequences:
        return Sequences.of([*each.prompt, next(iter(each.next_probabilities))] for each in records)

    def score(self, corpus: Corpus, records: Sequence[float]) -> Scores:
        """From each symbol's loss."""
        assert corpus.outputs is not None
        n_unknown = np.count_nonzero(self._ids(corpus.outputs) == UNKNOWN)
        return score_running_text(records, int(n_unknown))

    def _ids(self, outputs: Sequences) -> np.ndarray:
        return self.schema["outputs"].encode(outputs.symbols)[outputs.ids]

    def _likeliest(self, log_p: np.ndarray) -> dict[str, float]:
        ids = _FIRST + np.argsort(-log_p[_FIRST:], kind="stable")[:_NEXT_KEPT]
        return dict(
            zip(self.schema["outputs"].decode(ids), np.exp(log_p[ids]).tolist(), strict=True)
        )

    @cached_property
    def _as_inputs(self) -> np.ndarray:
        """The id that each output is read back as."""
        return np.pad(self.schema["words"].encode(self.schema["outputs"].symbols), (_FIRST, 0))
