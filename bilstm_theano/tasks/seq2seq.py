"""N→M: one sequence from another."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bilstm_theano.data.builtin.demos import NUMBERS
from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.limits import MAX_OUTPUT_LENGTH
from bilstm_theano.data.wanted import Wanted
from bilstm_theano.metrics.scores import Scores
from bilstm_theano.metrics.sequences import score_outputs
from bilstm_theano.networks.decoder import Decoder
from bilstm_theano.networks.seq2seq import Seq2Seq
from bilstm_theano.networks.weights import Weights
from bilstm_theano.tasks.networks import build_encoder
from bilstm_theano.tasks.writing import WritingTask


class Seq2SeqTask(WritingTask):
    name = "seq2seq"
    wanted = Wanted(name, "text", "outputs")
    demo = NUMBERS
    length_penalty = 1.0  # Unchecked, search favours short outputs.
    longest_input = MAX_OUTPUT_LENGTH  # Attention pairs each input symbol with each output one.

    def score(self, corpus: Corpus, records: Sequence[Any]) -> Scores:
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

    def _build(self, weights: Weights) -> Seq2Seq:
        size, n_layers = self.options.embedding, self.options.layers
        assert size and n_layers
        encoder = build_encoder(weights, self.options, self.schema)
        n_symbols = len(self.schema["outputs"])
        decoder = Decoder(
            weights,
            n_symbols,
            size,
            encoder.n_out,
            n_layers,
            attends=True,
            copies=bool(self.options.copy),
        )
        return Seq2Seq(weights, encoder, decoder)

    def _length_limits(self, corpus: Corpus) -> np.ndarray:
        assert corpus.tokens is not None
        return np.minimum(self.schema.longest_output + corpus.tokens.lengths, MAX_OUTPUT_LENGTH)
