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
from bilstm_theano.heads.decode_options import DecodeOptions
from bilstm_theano.heads.head import Dev, Head, Question, Record
from bilstm_theano.heads.repeats import N_KINDS, Repeats, best_shares
from bilstm_theano.heads.search import sampler, search
from bilstm_theano.heads.streamed import SymbolChoice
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
_SHARES = "symbol.copied"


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

    def neutral(self) -> dict[str, np.ndarray]:
        return {_SHARES: np.zeros(N_KINDS, np.float32)} if self.options.copy else {}

    def choose(self, dev: Dev) -> None:
        if self.options.copy:
            places, kinds, parts = self._matches(dev.corpus)
            p = np.exp(-np.asarray(dev.answer(), float)[places])
            self.chosen[_SHARES][:] = best_shares(kinds, parts, p)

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
        prompts = zip(question.batch["words"], question.batch["mask"] > 0, strict=True)
        texts = [self._repeats(self._as_outputs[words[real]].tolist()) for words, real in prompts]
        first = self._mixed(first, texts)

        def step(
            previous: np.ndarray, parents: np.ndarray, states: Batch, memory: Batch
        ) -> tuple[np.ndarray, Batch]:
            """The text has no end: it stops at its length, and that costs nothing."""
            nonlocal written, texts
            log_p, states = first.copy(), {name: x[parents] for name, x in states.items()}
            if written:
                words = self._as_inputs[previous, None]  # (N, 1)
                read = {"words": words, "mask": np.ones(words.shape, np.float32)}
                states = question.run("stream", read | states)
                texts = [texts[i].branch() if decoding.width > 1 else texts[i] for i in parents]
                for text, symbol in zip(texts, previous.tolist(), strict=True):
                    text.read(symbol)
                log_p = self._mixed(states.pop("log_p"), texts)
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
        symbols, log_p = self.schema["outputs"].symbols, outputs["log_p"][0]
        if not self.options.copy:
            return SymbolChoice.of(symbols, log_p[_FIRST:], None, np.exp)
        text, word, shares = self._repeats(), outputs["words"], self.chosen[_SHARES].tolist()
        as_outputs = self._as_outputs.tolist()

        def answer() -> SymbolChoice:
            text.read(as_outputs[word.item()])
            p = text.mix(np.exp(log_p), shares)[_FIRST:]
            return SymbolChoice(symbols, int(p.argmax()), p, np.asarray)

        return answer

    def blank(self) -> Continued:
        return Continued([], [], "", "", None, {})

    def as_targets(self, records: Sequence[Continued]) -> Sequences:
        return Sequences.of([*each.prompt, next(iter(each.next_probabilities))] for each in records)

    def score(self, corpus: Corpus, records: Sequence[float]) -> Scores:
        """From the network's loss at each symbol."""
        assert corpus.outputs is not None
        n_unknown = int(np.count_nonzero(self._ids(corpus.outputs) == UNKNOWN))
        if not self.options.copy:
            return score_running_text(records, n_unknown)
        (places, kinds, parts), losses = self._matches(corpus), np.array(records, float)
        alone, shares = losses.mean(), self.chosen[_SHARES][kinds]
        with np.errstate(divide="ignore"):
            own, copied = np.log1p(-shares) - losses[places], np.log(shares * parts)
        losses[places] = -np.logaddexp(own, copied)
        scores = score_running_text(losses, n_unknown)
        note = f"\nThe network alone, copying nothing from the text so far, has {alone:.4f}."
        return replace(scores, summary=scores.summary + note)

    def _matches(self, corpus: Corpus) -> tuple[np.ndarray, ...]:
        assert corpus.tokens is not None and corpus.outputs is not None
        symbols = self._ids(self.schema.respelled(corpus.tokens))
        return self._repeats().matches(symbols, self._ids(corpus.outputs))

    def _repeats(self, symbols: Sequence[int] = ()) -> Repeats:
        return Repeats(len(self.schema["outputs"]), symbols)

    def _mixed(self, log_p: np.ndarray, texts: list[Repeats]) -> np.ndarray:
        """The network's `log_p` (N, V), with what each row's text repeats."""
        if not self.options.copy:
            return log_p
        p, shares = np.exp(np.maximum(log_p, -700), dtype=float), self.chosen[_SHARES].tolist()
        for row, text in zip(p, texts, strict=True):
            text.mix(row, shares)
        return np.log(p)

    def _ids(self, outputs: Sequences) -> np.ndarray:
        return self.schema["outputs"].encode(outputs.symbols)[outputs.ids]

    def _likeliest(self, log_p: np.ndarray) -> dict[str, float]:
        ids = _FIRST + np.argsort(-log_p[_FIRST:], kind="stable")[:_NEXT_KEPT]
        return dict(
            zip(self.schema["outputs"].decode(ids), np.exp(log_p[ids]).tolist(), strict=True)
        )

    @cached_property
    def _as_outputs(self) -> np.ndarray:
        """The output that each input is."""
        words = self.schema["words"]
        ids = np.full(len(words), UNKNOWN)
        ids[words.encode(words.symbols)] = self.schema["outputs"].encode(words.symbols)
        return ids

    @cached_property
    def _as_inputs(self) -> np.ndarray:
        """The id that each output is read back as."""
        return np.pad(self.schema["words"].encode(self.schema["outputs"].symbols), (_FIRST, 0))
