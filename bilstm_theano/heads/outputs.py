"""A sequence of symbols, which a decoder writes one by one."""

from collections.abc import Sequence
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
from bilstm_theano.heads.decode_options import DecodeOptions
from bilstm_theano.heads.head import Head, Question, Record, Run
from bilstm_theano.heads.search import sampler, search
from bilstm_theano.metrics.scores import Scores

if TYPE_CHECKING:
    from bilstm_theano.networks.decoder import Decoder
    from bilstm_theano.networks.weights import Weights

_HYPOTHESES_PER_BATCH = 640
_SPARE_SYMBOLS = 10  # beyond the longest output in training, where the input has no length
_MEMORY = ("keys", "values", "mask")  # what the network gives once for an input's hypotheses


@dataclass
class Generated(Record):
    """An output, as symbols and as text. `truncated`: it reached the length limit.

    `top` holds the n best, where they were asked for, starting with this one.
    """

    output: list[str]
    text: str
    log_probability: float | None
    truncated: bool = False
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


class Outputs(Head):
    part = "outputs"
    decodes_with = ("top", "beam", "temperature", "max_length")

    @classmethod
    def learn(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        assert train.outputs is not None
        symbols = commonest_first(count_symbols(train.outputs))
        return {"outputs": symbols, "longest_output": int(train.outputs.lengths.max())}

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
        records = []
        for row, limit, symbols, lengths, scores in zip(rows, limits, *found, strict=True):
            best: list[Generated] = []
            for ids, length, log_p in zip(symbols, lengths, scores.tolist(), strict=True):
                if log_p > -np.inf or not best:
                    output = spelled(ids[:length].tolist(), known, tokens, row)
                    text = self.style.join(output)
                    best.append(Generated(output, text, log_p, bool(length == limit)))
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

    def _step(
        self, run: Run, previous: np.ndarray, states: Batch, memory: Batch
    ) -> tuple[np.ndarray, Batch]:
        read = {"previous": previous}
        if self.options.copy:
            read = as_read(previous, memory["sources"], self.schema["outputs"])
        results = run("step", read | states | memory)
        log_p = results.pop("log_p")
        if self.options.copy:
            log_p = with_copies(log_p, results.pop("pointer"), memory["sources"])
        return log_p, states | results
