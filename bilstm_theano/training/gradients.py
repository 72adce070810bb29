"""Gradients as an optimiser wants them: sparse for tables, clipped, and known to be finite."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import aesara
import numpy as np
from aesara import tensor
from aesara.compile import SharedVariable
from aesara.graph import Apply, Op
from aesara.graph.basic import io_toposort
from aesara.raise_op import CheckAndRaise
from aesara.tensor import TensorVariable as Tensor
from aesara.tensor.subtensor import AdvancedSubtensor, AdvancedSubtensor1, advanced_inc_subtensor1

from bilstm_theano.compiler.frontend.reader import Reader, read
from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.graph import Node
from bilstm_theano.compiler.ir.meanings import first_places


class Rows(NamedTuple):
    """The gradient of a table of which only some rows were read."""

    ids: Tensor  # (n,)
    values: Tensor  # (n, width)


Gradient: TypeAlias = Tensor | Rows


def gradients_of(loss: Tensor, params: Sequence[SharedVariable]) -> list[Gradient]:
    """A matrix that is read only as `table[ids]` gets `Rows`."""
    readers = defaultdict(list)
    for node in io_toposort([], [loss]):
        for variable in node.inputs:
            readers[variable].append(node)
    tables = {p for p in params if p.ndim == 2 and readers[p] and all(map(_is_lookup, readers[p]))}
    targets = [[node.out for node in readers[p]] if p in tables else [p] for p in params]
    flat = [each for own in targets for each in own]
    found = dict(zip(flat, aesara.grad(loss, flat, disconnected_inputs="ignore"), strict=True))

    def rows(lookups: list[Tensor], table: SharedVariable) -> Rows:
        ids = [each.owner.inputs[1].flatten().astype("int64") for each in lookups]
        values = [found[each].reshape((-1, table.shape[1])) for each in lookups]
        return Rows(tensor.concatenate(ids), tensor.concatenate(values))

    return [
        rows(own, p) if p in tables else found[p] for p, own in zip(params, targets, strict=True)
    ]


def merged(gradient: Gradient, param: SharedVariable) -> Gradient:
    """With each id once, and the sum of its rows."""
    if not isinstance(gradient, Rows):
        return gradient
    ids, values = gradient
    first = _FirstPlaces()(ids, param.shape[0])
    is_first = tensor.eq(first, tensor.arange(ids.shape[0]))
    (kept,) = is_first.nonzero()
    slots = (tensor.cumsum(is_first.astype("int64")) - 1)[first]
    zeros = tensor.zeros((kept.shape[0], values.shape[1]), values.dtype)
    return Rows(ids[kept], advanced_inc_subtensor1(zeros, values, slots))


def clipping_factor(gradients: Sequence[Gradient], clip: float, loss: Tensor | None) -> Tensor:
    """What brings their joint norm down to `clip`. Computing it fails unless all is finite."""
    arrays = [each.values if isinstance(each, Rows) else each for each in gradients]
    norm = tensor.sqrt(
        tensor.add(*(tensor.square(each.astype("float64")).sum() for each in arrays))
    )
    is_finite = abs(norm if loss is None else norm + loss) < np.inf
    factor = clip / tensor.maximum(norm, clip) if clip else tensor.ones(())
    message = "the loss or a gradient is not finite, so no weight was changed"
    return CheckAndRaise(FloatingPointError, message)(factor, is_finite)


def _is_lookup(node: Apply) -> bool:
    is_indexing = isinstance(node.op, AdvancedSubtensor | AdvancedSubtensor1)
    return is_indexing and len(node.inputs) == 2 and "int" in getattr(node.inputs[1], "dtype", "")


class _FirstPlaces(Op):
    """For each id into a table of some length, the first position that names the same row."""

    __props__ = ()

    def make_node(self, ids: Tensor, length: Tensor) -> Apply:
        return Apply(self, [ids, length], [tensor.lvector()])

    def perform(self, node: Apply, inputs: list[np.ndarray], outputs: list[list[Any]]) -> None:
        outputs[0][0] = first_places(None, inputs[0] % inputs[1])


@read.register
def _first_places(op: _FirstPlaces, reader: Reader, node: Apply) -> list[Node]:
    ids, limit = reader.value(node.inputs[0]), reader.size(node.inputs[1])
    ids = build.apply("in_range", ids, build.with_rank(build.size_value(limit), 1))
    return [Node("first_places", [ids], "int64", ids.shape, limit=limit)]
