"""Inputs for looking inside a trained model, with its own predictions as their targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bilstm_theano.errors import UserError
from bilstm_theano.features.encoding import Batch
from bilstm_theano.heads.records import Generated, Record, Tagged
from bilstm_theano.tasks.base import Task
from bilstm_theano.tasks.inputs import is_blank

START, END = "⟨start⟩", "⟨end⟩"
_LENGTHS = (3, 6, 1)
_COMMON_SYMBOLS = 200


@dataclass(frozen=True)
class Example:
    """One input. Axes: T its own time, U the time of what a decoder writes."""

    batch: Batch
    record: Record
    reads: dict[str, list[str]]  # by time axis: what the network reads at each step
    predicts: dict[str, list[str]]  # and what it answers there, if anything

    @classmethod
    def of(cls, task: Task, given: Any) -> "Example":
        batch, (record,) = example_batch(task, [given])
        reads, predicts = {}, {}
        if "words" in batch:
            reads["T"] = task.style.split(given) if isinstance(given, str) else list(given)
        elif "mask" in batch:
            reads["T"] = [str(t) for t in range(len(given))]
        if isinstance(record, Tagged):
            predicts["T"] = record.tags
        if isinstance(record, Generated):
            reads["U"], predicts["U"] = [START, *record.output], [*record.output, END]
        return cls(batch, record, reads, predicts)


def example_batch(task: Task, inputs: Sequence[Any]) -> tuple[Batch, list[Record]]:
    if not len(inputs) or any(map(is_blank, inputs)):
        raise UserError("an input is blank, so there is nothing to look at")
    return task.example_batch(inputs)


def random_inputs(task: Task) -> list[Any]:
    """A few inputs of the kind that the model reads, of unequal lengths."""
    rng, schema = np.random.default_rng(0), task.schema

    def symbols(kind: str, count: int) -> list[str]:
        common = schema[kind].symbols[:_COMMON_SYMBOLS]
        return [common[index] for index in rng.integers(len(common), size=count)]

    def vectors(count: int) -> np.ndarray:
        return rng.normal(schema.mean, schema.deviation, (count, len(schema.mean)))

    if task.name == "generate":
        return list(
            vectors(len(_LENGTHS)) if len(schema.mean) else symbols("labels", len(_LENGTHS))
        )
    return [vectors(n) if len(schema.mean) else symbols("words", n) for n in _LENGTHS]
