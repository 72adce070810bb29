"""Looking inside a training batch: on request, or because its loss is not finite."""

import numpy as np

from bilstm_theano.data.corpus import Corpus
from bilstm_theano.debug.function import debug_function
from bilstm_theano.debug.nonfinite import first_nonfinite
from bilstm_theano.features.batches import Batch
from bilstm_theano.tasks.task import Task
from bilstm_theano.training.progress import Progress

ADVICE = (
    "Whatever was saved before is intact. "
    "Start a new run with a lower --lr or --clip, or with smaller input values."
)
_LONGEST_QUOTE = 200


def first_batch_table(task: Task, batch: Batch) -> str:
    graph = task.network.graph(training=True)
    function = debug_function(graph.inputs, graph.outputs, loss=graph.loss)
    return function.compute(**batch).table()


def nonfinite_message(
    task: Task, corpus: Corpus, batches: list[tuple[np.ndarray, Batch]], progress: Progress
) -> str:
    """`batches` has each rank's examples and the arrays made from them."""
    return (
        f"the loss or its gradient is not finite in epoch {progress.epoch}, batch "
        f"{progress.position + 1}, so training stopped before changing the weights.\n"
        f"{_origin(task, corpus, batches)}\n{ADVICE}"
    )


def _origin(task: Task, corpus: Corpus, batches: list[tuple[np.ndarray, Batch]]) -> str:
    graph = task.network.graph(training=True)
    for indices, batch in batches:
        if found := first_nonfinite(graph.inputs, graph.loss, task.params, batch):
            step = "" if found.step is None else f", at time step {found.step} (from 0)"
            rows = indices if found.row is None else indices[found.row : found.row + 1]
            return f"It began in the variable {found.variable}{step}, in {_examples(corpus, rows)}"
    # At the edge of float32, the kernels may overflow where the plain graph just does not.
    sizes = {name: np.abs(param.get_value()).max() for name, param in task.params.items()}
    largest = max(sizes, key=sizes.__getitem__)
    return (
        f"The largest weight is {sizes[largest]:.3g}, in {largest}, and the kernels overflowed "
        f"in {_examples(corpus, batches[0][0])}"
    )


def _examples(corpus: Corpus, rows: np.ndarray) -> str:
    symbols = corpus.tokens or corpus.outputs
    quote = f": {' '.join(symbols[rows[0]])[:_LONGEST_QUOTE]}" if symbols else ""
    batch = "the batch that starts with " if len(rows) > 1 else ""
    return f"{batch}training example {rows[0] + 1}{quote}"
