"""What the self-check needs to know of a cell, a layer, a user's function or a trained model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from aesara import tensor
from aesara.compile import SharedVariable
from aesara.graph.basic import graph_inputs
from aesara.tensor import TensorVariable

from bilstm_theano.analysis.probed_input import example_batch, random_inputs
from bilstm_theano.debug.naming import named
from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import Batch
from bilstm_theano.recurrent.cell import Cell
from bilstm_theano.recurrent.layer import Recurrent
from bilstm_theano.tasks.task import Task

# A row a sentence: padded on the right, whole, one word, padded on the left, and with holes.
_MASK = [[1, 1, 1, 0, 0], [1, 1, 1, 1, 1], [1, 0, 0, 0, 0], [0, 0, 1, 1, 1], [1, 0, 1, 0, 1]]


@dataclass(frozen=True)
class Subject:
    inputs: dict[str, TensorVariable]
    outputs: dict[str, TensorVariable]
    loss: TensorVariable  # a sum over the sentences
    params: list[tuple[str, SharedVariable]]
    batch: Batch  # with padding
    singles: list[Batch]  # each row of the batch alone, with none


def subject_of(network: Any, n_in: int | None, inputs: Sequence[Any] | None) -> Subject:
    if isinstance(task := getattr(network, "task", None), Task):
        return _of_task(task, random_inputs(task) if inputs is None else inputs)
    if isinstance(network, Cell):
        # Equal sizes suit every cell, even one that adds its input to its state.
        network.check_sizes(n_in or 8, 8)
        limit = None if any(weight.draw for weight in network.weights.values()) else 0.5
        network = Recurrent(network, n_in or 8, 8, bidirectional=True, initialize_range=limit)
    n_in = getattr(network, "n_in", n_in)
    if not callable(network) or n_in is None:
        raise UserError("check takes a cell, a layer, a model, or f(seq_x, mask) with its n_in=")
    return _of_function(network, n_in, getattr(network, "dtype", "float32"))


def _of_task(task: Task, inputs: Sequence[Any]) -> Subject:
    graph = task.network.graph(training=False)
    batch, _ = example_batch(task, inputs)
    singles = [example_batch(task, [one])[0] for one in inputs]
    return Subject(graph.inputs, graph.outputs, graph.loss, [*task.params.items()], batch, singles)


def _of_function(network: Callable[..., TensorVariable], n_in: int, dtype: str) -> Subject:
    mask = named(tensor.matrix(dtype=dtype), "mask", "T B")
    seq_x = named(tensor.tensor3(dtype=dtype), "seq_x", "T B n_in", mask)
    output = network(seq_x, mask)
    if getattr(output, "ndim", None) == 3:
        real = mask[:, :, None] * named(output, output.name or "output", "T B n_out", mask)
    elif getattr(output, "ndim", None) == 2:
        real = named(output, output.name or "output", "B n_out")
    else:
        raise UserError("the function to check must return (T, B, n_out) or (B, n_out)")
    loss = (real * (real + 1)).sum()  # any would do, if its slope differs from unit to unit
    shared = [leaf for leaf in graph_inputs([loss]) if isinstance(leaf, SharedVariable)]
    weights = [leaf for leaf in shared if getattr(leaf, "dtype", "").startswith("float")]

    masks = np.array(_MASK, dtype).T  # (T, B)
    x = np.random.default_rng(0).normal(size=(*masks.shape, n_in)).astype(dtype) * masks[..., None]
    sentences = [x[masks[:, row] == 1, row, None] for row in range(len(_MASK))]
    return Subject(
        inputs={"seq_x": seq_x, "mask": mask},
        outputs={"output": output},
        loss=loss,
        params=[(weight.name or "weight", weight) for weight in weights],
        batch={"seq_x": x, "mask": masks},
        singles=[{"seq_x": words, "mask": np.ones((len(words), 1), dtype)} for words in sentences],
    )
