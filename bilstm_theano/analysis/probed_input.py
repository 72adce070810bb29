"""Inputs for looking inside a trained model, with its own predictions as their targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import Batch
from bilstm_theano.heads.head import Record
from bilstm_theano.heads.next_symbol import Continued
from bilstm_theano.heads.outputs import Generated
from bilstm_theano.heads.tagger.records import Tagged
from bilstm_theano.inputs.input import is_blank
from bilstm_theano.model.inspection import answered_batch, as_read
from bilstm_theano.tasks.task import Task

START, END = "⟨start⟩", "⟨end⟩"
_SHOWN = {"\n": "↵", "\t": "⇥", " ": "␣"}


@dataclass(frozen=True)
class ProbedInput:
    """One input. Axes: T its own time, U the time of what a decoder writes."""

    batch: Batch
    record: Record
    reads: dict[str, list[str]]  # by time axis: what the network reads at each step
    predicts: dict[str, list[str]]  # and what it answers there, if anything

    @classmethod
    def of(cls, task: Task, given: Any) -> "ProbedInput":
        batch, (record,) = example_batch(task, [given])
        positions = task.input.positions(as_read(task, [given]), 0)
        reads, predicts = {"T": positions} if positions else {}, {}
        if isinstance(record, Tagged):
            predicts["T"] = record.tags
        if isinstance(record, Generated):
            reads["U"], predicts["U"] = [START, *record.output], [*record.output, END]
        if isinstance(record, Continued):
            predicts["T"] = task.head.as_targets([record])[0]
        for symbols in (reads, predicts):
            symbols |= {axis: [_SHOWN.get(s, s) for s in row] for axis, row in symbols.items()}
        return cls(batch, record, reads, predicts)


def example_batch(task: Task, inputs: Sequence[Any]) -> tuple[Batch, list[Record]]:
    if not len(inputs) or any(map(is_blank, inputs)):
        raise UserError("an input is blank, so there is nothing to look at")
    return answered_batch(task, inputs)


def random_inputs(task: Task) -> list[Any]:
    return task.input.samples(np.random.default_rng(0))
