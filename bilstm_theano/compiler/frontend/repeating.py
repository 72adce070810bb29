"""A look-up that only repeats rows, which tells the compiler to multiply them first."""

from typing import Any

import numpy as np
from aesara.graph import Apply, Op
from aesara.tensor import TensorType, TensorVariable

from bilstm_theano.compiler.frontend.reader import Reader, read
from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.graph import Node


class RepeatRows(Op):
    """`x[ids]`, where `ids` names every row of x once or more."""

    __props__ = ()

    def make_node(self, x: TensorVariable, ids: TensorVariable) -> Apply:
        return Apply(self, [x, ids], [TensorType(x.dtype, (None, *x.type.shape[1:]))()])

    def perform(self, node: Apply, inputs: list[np.ndarray], outputs: list[list[Any]]) -> None:
        outputs[0][0] = inputs[0][inputs[1]]


@read.register
def _repeat_rows(op: RepeatRows, reader: Reader, node: Apply) -> list[Node]:
    x, ids = reader.values(node.inputs)
    limit = build.with_rank(build.size_value(x.shape[0]), 1)
    ids = build.apply("in_range", build.cast(ids, "int64"), limit)
    return [Node("take", [x, ids], x.dtype, build.take(x, ids).shape, repeats=True)]
