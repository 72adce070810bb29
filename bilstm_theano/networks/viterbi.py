"""The best tag sequence under a CRF."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from aesara import tensor
from aesara.graph import Apply, Op

from bilstm_theano.compiler.frontend.reader import Reader, read
from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.graph import Node
from bilstm_theano.compiler.ir.meanings import STATES_PER_PEAK, best_path
from bilstm_theano.compiler.ir.sizes import quotient


class Viterbi(Op):
    """The highest-scoring tags of each sentence: int64 (T, B), and 0 on padding.

    It takes emissions (T, B, K), a mask (T, B) with the padding on the right, transitions
    (K, K) as [previous, next], and the scores (K,) for starting and for ending with each tag.
    """

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, list(map(tensor.as_tensor, inputs)), [tensor.lmatrix()])

    def perform(self, node: Apply, inputs: list[np.ndarray], outputs: list[list[Any]]) -> None:
        emissions, mask, *scores = inputs
        lengths = np.count_nonzero(mask, axis=0)
        outputs[0][0] = best_path(SimpleNamespace(shape=mask.shape), emissions, lengths, *scores)


@read.register
def _viterbi(op: Viterbi, reader: Reader, node: Apply) -> list[Node]:
    given = [build.cast(each, "float32") for each in reader.values(node.inputs)]
    n_steps, batch, n_tags = given[0].shape
    shapes = [given[0].shape, (n_steps, batch), (n_tags, n_tags), (n_tags,), (n_tags,)]
    emissions, mask, moves, start, end = map(reader.shapes.fitted, given, shapes)
    reader.shapes.require_at_least(n_tags, 1)
    live = build.cast(build.apply("ne", mask, 0), "int64")
    lengths = build.reshape(build.reduce("sum", live, [0]), [batch])
    n_groups = quotient(n_tags + STATES_PER_PEAK - 1, STATES_PER_PEAK)
    filler = build.full((n_groups * STATES_PER_PEAK - n_tags, n_tags), -np.inf, "float32")
    groups = build.reshape(
        build.concatenate([moves, filler], 0), (n_groups, STATES_PER_PEAK, n_tags)
    )
    args = [emissions, lengths, moves, start, end, build.reduce("max", groups, [1])]
    return [Node("best_path", args, "int64", mask.shape)]
