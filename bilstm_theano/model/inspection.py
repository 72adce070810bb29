"""Looking inside a trained model, with its own predictions as the targets."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bilstm_theano.debug.function import debug_function
from bilstm_theano.debug.values import Values
from bilstm_theano.features.batches import Batch
from bilstm_theano.heads.decode_options import DecodeOptions
from bilstm_theano.inputs.input import Cutting, Given, as_list
from bilstm_theano.tasks.task import Task


def as_read(task: Task, inputs: Any) -> Given:
    """Each input in one piece, less any marks that the network is not shown."""
    given = task.input.read(as_list(inputs), Cutting())
    pieces = task.input.pieces(given, task.head.skips_marks)
    return given if pieces is None else Given(pieces.corpus)


def answered_batch(task: Task, inputs: Any) -> tuple[Batch, list[Any]]:
    """A batch of these inputs whose targets are the model's own predictions, and those."""
    given = as_read(task, inputs)
    records = task.answer(given, DecodeOptions())
    answered = replace(given.corpus, **{head.part: head.as_targets(records) for head in task.heads})
    return task.encode(answered).batch(np.arange(len(records))), records


class ModelDebugFunction:
    """Takes what `predict` takes. The loss is that of the model's own predictions."""

    def __init__(
        self, task: Task, names: str | Sequence[str] | None, values: bool, gradients: bool
    ):
        graph = task.network.graph(training=False)
        self.task = task
        self.of_arrays = debug_function(
            graph.inputs,
            graph.outputs,
            loss=graph.loss,
            gradients=task.params if gradients else None,
            names=names,
            values=values,
        )

    def __call__(self, inputs: Any) -> Values:
        """Print the table, and return the arrays by name."""
        return self.of_arrays(**answered_batch(self.task, inputs)[0])

    def compute(self, inputs: Any) -> Values:
        """The arrays by name, with nothing printed."""
        return self.of_arrays.compute(**answered_batch(self.task, inputs)[0])
