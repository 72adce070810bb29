"""The best tag sequence under a CRF."""

from array import array
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from aesara import tensor
from aesara.graph import Apply, Op

from bilstm_theano.fusion import compiler, memory, threads
from bilstm_theano.fusion.target import LANES


class Viterbi(Op):
    """`viterbi` in a graph, with a mask (T, B) in place of the lengths."""

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, list(map(tensor.as_tensor, inputs)), [tensor.lmatrix()])

    def perform(self, node: Apply, inputs: list[np.ndarray], outputs: list[list[Any]]) -> None:
        emissions, mask, *scores = inputs
        outputs[0][0] = viterbi(emissions, mask.sum(axis=0), *scores)


def viterbi(
    emissions: np.ndarray,  # (T, B, K)
    lengths: np.ndarray,  # (B,): the padding is on the right
    transitions: np.ndarray,  # (K, K): [previous, next]
    start: np.ndarray,  # (K,)
    end: np.ndarray,  # (K,)
) -> np.ndarray:
    """The highest-scoring tags of each sentence: int64 (T, B), and 0 on padding."""
    n_steps, n_rows, n_tags = emissions.shape
    lengths = np.array(lengths, np.int64).reshape(n_rows).clip(0, n_steps)
    # Tags that can never win fill the last vector, so the kernel needs no partial ones.
    stride = -(-n_tags // LANES) * LANES
    moves = np.full((2 * n_tags + 2, stride), -np.inf, np.float32)
    moves[:, :n_tags] = np.vstack([transitions, transitions.T, start, end])
    emissions = np.ascontiguousarray(emissions, np.float32)
    best, tags = memory.empty((n_rows, n_steps, stride)), np.zeros((n_steps, n_rows), np.int64)

    arguments = [n_steps, n_rows, n_tags, stride, *map(memory.address, (emissions, moves, best))]
    arguments += map(memory.byte_address, (lengths, tags))
    share = n_rows > 1 and emissions.size * n_tags > threads.WORTH_SHARING
    threads.run([(_kernel(), array("q", arguments), range(n_rows))], share)
    return tags


@cache
def _kernel() -> int:
    source = Path(__file__).with_name("viterbi_kernel.py").read_text(encoding="utf-8")
    return compiler.kernel(source)
