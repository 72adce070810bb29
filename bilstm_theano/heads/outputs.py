"""A sequence of symbols, which a decoder writes one by one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bilstm_theano.data.corpus import Corpus, Sequences, offsets_of
from bilstm_theano.data.limits import MAX_OUTPUT_LENGTH, check_length
from bilstm_theano.features.batches import Batch, Encoded, Random, pad
from bilstm_theano.features.copying import as_read, copies_part, source_ids, spelled, with_copies
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.vocabulary import END, START, commonest_first, count_symbols
from bilstm_theano.heads.calibrating import calibrated, fit, unchanged
from bilstm_theano.heads.decode_options import DecodeOptions
from bilstm_theano.heads.head import Cells, Dev, Head, Question, Record, Run
from bilstm_theano.heads.search import Found, sampler, search
from bilstm_theano.metrics.calibration import with_calibration
from bilstm_theano.metrics.scores import Scores

if TYPE_CHECKING:
    from bilstm_theano.networks.decoder import Decoder
    from bilstm_theano.networks.weights import Weights

_CURVE = "outputs.curve"
_HYPOTHESES_PER_BATCH = 640
_SPARE_SYMBOLS = 10  # beyond the longest output in training, where the input has no length
_MEMORY = ("keys", "values", "mask")  # what the network gives once for an input's hypotheses


@dataclass
class Generated(Record):
    """An output, as symbols and as text. `truncated`: it reached the length limit.

    `probability` is calibrated on dev, where an input has right and wrong outputs.
    `top` holds the n best, where they were asked for, starting with this one.
    """

    has_lines = True

    output: list[str]
    text: str
    log_probability: float | None
    truncated: bool = False
    probability: float | None = None
    top: list["Generated"] | None = None

    def as_text(self) -> str:
        """The symbols, joined as the training data's were. Tabs part the n best."""
        if self.top is None:
            return self.text
        return "\t".join(each.text.replace("\t", " ") for each in self.top)

    def as_dict(self) -> dict[str, Any]:
        fields = dict(vars(self))
        top = fields.pop("top")
        return fields if top is None else fields | {"top": [each.as_dict() for each in top]}

    def as_cells(self) -> Cells:
        cells: Cells = {"output": self.text, "probability": self.probability}
        top = "; ".join(f"{each.text} ({each.probability:.2f})" for each in self.top or [])
        return cells | {"top": top} if top else cells


class Outputs(Head):
    part = "outputs"
    decodes_with = ("top", "beam", "temperature", "max_length")

    @classmethod
    def learn(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        assert train.outputs is not None
        symbols = commonest_first(count_symbols(train.outputs))
        return {"outputs": symbols, "longest_output": int(train.outputs.lengths.max())}

    def neutral(self) -> dict[str, np.ndarray]:
        return {_CURVE: unchanged(n_clues=1)}

    def choose(self, dev: Dev) -> None:
        """The clue is the length, since label smoothing takes its toll of every symbol."""
        if dev.is_final and dev.corpus.tokens is not None:
            answers, are_right = zip(*_judged(dev.corpus, dev.answer()), strict=True)
            chances = np.exp([each.log_probability for each in answers])
            lengths = np.array([len(each.output) for each in answers])
            self.chosen[_CURVE][...] = fit(np.array(are_right), chances, lengths)

    def network(self, weights: "Weights", bottom: Any) -> "Decoder":
        from bilstm_theano.networks.decoder import Decoder

        return Decoder(weights, bottom, len(self.schema["outputs"]), self.options)

    def encode(self, corpus: Corpus) -> Encoded:
        """The decoder reads START and the symbols, and should write the symbols and END."""
        tokens, outputs = corpus.tokens, corpus.outputs
        if tokens is not None:  # attention pairs each input symbol with each output one
            check_length(tokens.lengths.max(initial=0), MAX_OUTPUT_LENGTH)
        if outputs is None:
            return Encoded()
        ids = self.schema["outputs"].encode(outputs.symbols)[outputs.ids]
        targets, offsets = np.insert(ids, outputs.offsets[1:], END), offsets_of(outputs.lengths + 1)

        def part(batch: Batch, rows: np.ndarray, rng: Random) -> None:
            batch["targets"], batch["target_mask"] = pad(targets, offsets, rows)  # (B, U)
            batch["previous"] = np.roll(batch["targets"], 1, axis=1)
            batch["previous"][:, 0] = START

        if self.options.copy and tokens is not None:
            copies = copies_part(tokens, outputs, hides=bool(self.options.word_dropout))
            return Encoded(outputs.lengths + 1, [part, copies])
        return Encoded(outputs.lengths + 1, [part])

    def rows_at_once(self, decoding: DecodeOptions) -> int:
        return 1 + _HYPOTHESES_PER_BATCH // decoding.width

    def decode(self, question: Question) -> list[Generated]:
        tokens, rows, decoding = question.given.corpus.tokens, question.rows, question.decoding
        known, states = self.schema["outputs"], dict(question.outputs)
        memory = {name: states.pop(name) for name in _MEMORY if name in states}
        if self.options.copy and tokens is not None:
            memory["sources"] = source_ids(tokens, rows, known)
        spare = np.full(len(rows), _SPARE_SYMBOLS) if tokens is None else tokens.lengths[rows]
        limits = np.minimum(self.schema.longest_output + spare, MAX_OUTPUT_LENGTH)
        if decoding.max_length is not None:
            limits[:] = decoding.max_length
        # A generator per batch, since batches may run in any order.
        rng = np.random.default_rng([decoding.seed, rows.min()])
        perturb = None if decoding.temperature is None else sampler(decoding.temperature, rng)
        length_penalty = float(tokens is not None)  # unchecked, search leaves out part of an input
        step = partial(self._step, question.run)
        how = decoding.width, length_penalty, perturb, decoding.top or 1
        found = search(step, states, memory, limits, *how)
        chances = self._chances(found)
        records = []
        for row, limit, *outputs in zip(rows, limits, *found, chances.tolist(), strict=True):
            best: list[Generated] = []
            for ids, length, log_p, chance in zip(*outputs, strict=True):
                if log_p > -np.inf or not best:
                    output = spelled(ids[:length].tolist(), known, tokens, row)
                    text = self.style.join(output)
                    best.append(
                        Generated(output, text, float(log_p), bool(length == limit), chance)
                    )
            records.append(replace(best[0], top=best) if decoding.top else best[0])
        return records

    def blank(self) -> Generated:
        return Generated([], "", None)

    def as_targets(self, records: Sequence[Generated]) -> Sequences:
        return Sequences.of(record.output for record in records)

    def score(self, corpus: Corpus, records: Sequence[Generated]) -> Scores:
        from bilstm_theano.metrics.sequences import score_outputs

        outputs, written = corpus.outputs, corpus.references
        assert outputs is not None
        groups = corpus.input_groups()
        texts = list(map(self.style.join, outputs)) if written is None else written.flat()
        answers = [records[rows[0]] for rows in groups]
        return score_outputs(
            [[outputs[row] for row in rows] for rows in groups],
            [answer.output for answer in answers],
            [[texts[row] for row in rows] for rows in groups],
            [answer.text for answer in answers],
            self.style.unspaced_outputs,
        )

    def review(self, scores: Scores, corpus: Corpus, records: Sequence[Generated]) -> Scores:
        judged = enumerate(_judged(corpus, records))
        answers = ((row, each.probability or 0.0, is_right) for row, (each, is_right) in judged)
        return with_calibration(scores, "outputs", answers)

    def _chances(self, found: Found) -> np.ndarray:
        """(B, n). The others keep their odds against the first, as far as that leaves them room."""
        log_p = found.log_probabilities
        first = calibrated(self.chosen[_CURVE], np.exp(log_p[:, :1]), found.lengths[:, :1])
        log_odds: np.ndarray = (log_p[:, 1:] - log_p[:, :1]).clip(max=0)
        others: np.ndarray = np.exp(log_p[:, 1:])
        # All other outputs share that room, listed or not. Rounding must not make it too small.
        rest: np.ndarray = np.maximum(-np.expm1(log_p[:, :1]), others.cumsum(axis=1)).clip(1e-300)
        return np.hstack([first, np.minimum(first * np.exp(log_odds), (1 - first) * others / rest)])

    def _step(
        self, run: Run, previous: np.ndarray, parents: np.ndarray, states: Batch, memory: Batch
    ) -> tuple[np.ndarray, Batch]:
        read = {"previous": previous}
        if self.options.copy:
            read = as_read(previous, memory["sources"], self.schema["outputs"])
        results = run("step", read | {"parents": parents} | states | memory)
        log_p = results.pop("log_p")
        if self.options.copy:
            log_p = with_copies(log_p, results.pop("pointer"), memory["sources"])
        return log_p, results


def _judged(corpus: Corpus, records: Sequence[Generated]) -> Iterator[tuple[Generated, bool]]:
    """Each distinct input's record, and whether it matches any reference."""
    assert corpus.outputs is not None
    for rows in corpus.input_groups():
        yield records[rows[0]], any(records[row].output == corpus.outputs[row] for row in rows)
