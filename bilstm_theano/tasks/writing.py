"""What generate and seq2seq share: turning a decoder's steps into outputs."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from aesara import tensor
from aesara.tensor import TensorVariable as Tensor

from bilstm_theano.data.corpus import Corpus, Sequences
from bilstm_theano.errors import UserError
from bilstm_theano.features.copying import as_read, source_ids, spelled, with_copies
from bilstm_theano.features.model_options import DecodeOptions
from bilstm_theano.heads.records import Generated, Record
from bilstm_theano.heads.search import Arrays, sampler, search
from bilstm_theano.networks.attention import Memory
from bilstm_theano.networks.decoder import Start
from bilstm_theano.networks.feed import Feed
from bilstm_theano.networks.generator import Generator
from bilstm_theano.networks.seq2seq import Seq2Seq
from bilstm_theano.tasks.base import Task
from bilstm_theano.tasks.inputs import Written

BEAM = 5
_HYPOTHESES_PER_BATCH = 640


class WritingTask(Task):
    """A task whose network ends in a decoder."""

    targets = "outputs"
    length_penalty: ClassVar[float]
    network: Generator | Seq2Seq

    def predict_corpus(self, corpus: Corpus) -> list[Record]:
        """One record per row. An input with several references is decoded once."""
        groups = corpus.input_groups()
        inputs = replace(corpus, outputs=None, references=None)
        distinct = super().predict_corpus(inputs.take([rows[0] for rows in groups]))
        by_row = {
            row: record for rows, record in zip(groups, distinct, strict=True) for row in rows
        }
        return [by_row[row] for row in range(len(corpus))]

    @abstractmethod
    def _length_limits(self, corpus: Corpus) -> np.ndarray:
        """The most symbols that each input's output may have, unless the user says."""

    def _predict(
        self, corpus: Corpus, written: Written | None, decoding: DecodeOptions
    ) -> list[Record]:
        beam, temperature = decoding.beam or BEAM, decoding.temperature
        if temperature is not None:
            if decoding.beam not in (None, 1):
                raise UserError("--temperature samples and --beam searches: give one of them")
            beam = 1
        limits = self._length_limits(corpus)
        if decoding.max_length is not None:
            limits[:] = decoding.max_length

        known = self.schema["outputs"]
        records: list[Any] = [None] * len(corpus)

        def answer(rows: np.ndarray, batch: Arrays) -> None:
            # A generator per batch, since batches may run in any order.
            rng = np.random.default_rng([decoding.seed, rows.min()])
            perturb = None if temperature is None else sampler(temperature, rng)
            states = self._function("start", self._start_graph)(batch)
            memory = {name: states.pop(name) for name in Memory._fields if name in states}
            if self.options.copy and corpus.tokens is not None:
                memory["sources"] = source_ids(corpus.tokens, rows, known)
            found = search(
                self._step, states, memory, limits[rows], beam, self.length_penalty, perturb
            )
            for row, ids, length, log_p in zip(rows, *found, strict=True):
                output = spelled(ids[:length].tolist(), known, corpus.tokens, row)
                truncated = bool(length == limits[row])
                records[row] = Generated(output, self.style.join(output), float(log_p), truncated)

        self._map_batches(answer, corpus, 1 + _HYPOTHESES_PER_BATCH // beam)
        return records

    def _step(self, previous: np.ndarray, states: Arrays, memory: Arrays) -> tuple[Any, Arrays]:
        step = self._function("step", lambda: self._step_graph(states | memory))
        read = {"previous": previous}
        if self.options.copy:
            read = as_read(previous, memory["sources"], self.schema["outputs"])
        results = step(read | states | memory)
        log_p = results.pop("log_p")
        if self.options.copy:
            log_p = with_copies(log_p, results.pop("pointer"), memory["sources"])
        return log_p, states | results

    def _start_graph(self) -> dict[str, Tensor]:
        start = self.network.start(Feed())
        memory = {} if start.memory is None else start.memory._asdict()
        return self.network.decoder.first_states(start) | memory

    def _step_graph(self, arrays: Arrays) -> dict[str, Tensor]:
        given = {
            name: tensor.TensorType("float32", [None] * array.ndim)(name)
            for name, array in arrays.items()
        }
        parts = [given.pop(name) for name in Memory._fields if name in given]
        start = Start(given, Memory(*parts) if parts else None)
        return self.network.decoder.step(start)

    def _blank(self) -> Generated:
        return Generated([], "", None)

    def _as_targets(self, records: Sequence[Any]) -> dict[str, Any]:
        return {"outputs": Sequences.of(record.output for record in records)}
