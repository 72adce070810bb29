"""`dot` and `batched_dot` on our own threads, so that BLAS's never compete with them."""

from array import array

import numpy as np

from bilstm_theano.fusion import memory, threads
from bilstm_theano.fusion.compiler import library
from bilstm_theano.fusion.target import PANEL, TILE_ROWS

_BLOCK_ROWS = 48 * TILE_ROWS  # enough to repay packing, and few enough to stay in cache


def matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(m, k) · (k, n), or (batch, m, k) · (batch, k, n), in float32."""
    *batch, m, k = a.shape
    n = b.shape[-1]
    if b.shape != (*batch, k, n):
        raise ValueError(f"shapes {a.shape} and {b.shape} cannot be multiplied")
    if a.size == 0 or b.size == 0:
        return np.zeros((*batch, m, n), np.float32)
    a, b, c = memory.readable(a), memory.readable(b), memory.empty((*batch, m, n))

    n_items, share = batch[0] if batch else 1, c.size * k > threads.WORTH_SHARING
    down = -(-m // _BLOCK_ROWS)
    across = -(-4 * threads.thread_count() // (n_items * down)) if share else 1
    block_rows, block_columns = -(-m // down), -(-n // (across * PANEL)) * PANEL
    n_parts = n_items * -(-m // block_rows) * -(-n // block_columns)

    arguments = array("q", [m, n, k, block_rows, block_columns])
    for operand in (a, b):
        arguments.extend(
            [memory.address(operand), *([] if batch else [0]), *memory.strides(operand)]
        )
    arguments.append(memory.address(c))
    threads.run([(library()["multiply_block"], arguments, range(n_parts))], share)
    return c
