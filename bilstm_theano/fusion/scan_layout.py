"""Which row of a kernel's buffers belongs to which position of the batch."""

from array import array
from itertools import accumulate

import numpy as np

from bilstm_theano.fusion import memory
from bilstm_theano.fusion.compiler import library
from bilstm_theano.fusion.threads import Job


class Layout:
    """Rows 0..B hold the initial states. Live positions follow, by slice and then by time.

    edges     (slices + 1,)    the examples of each slice
    starts    (slices, T + 1)  each step's first row
    holder    (T + 1, B)       the row with each example's state after t steps
    times, examples, previous  (rows,)  each row's position, and the row with the state before it
    """

    def __init__(self, live: np.ndarray | None, n_steps: int, batch: int, n_slices: int):
        """`live` is (T, B, 1), of bools. The tables are filled when `job` runs."""
        self.n_slices = n_slices
        self.n_rows = batch + count_live(live, n_steps, batch)
        sizes = [n_slices + 1, n_slices * (n_steps + 1), (n_steps + 1) * batch, *[self.n_rows] * 3]
        self._tables = array("q", _edges(live, batch, n_slices))
        self._tables.frombytes(bytes(8 * sum(sizes[1:])))
        first = self._tables.buffer_info()[0]
        tables = [first + 8 * offset for offset in accumulate(sizes[:-1], initial=0)]
        self.arguments = [n_steps, batch, self.n_rows, *tables]

        mask = self._mask = None if live is None else live.astype(np.float32)
        where = [0, 0, 0] if mask is None else [memory.address(mask), *memory.strides(mask)[:2]]
        arguments = array("q", [n_steps, batch, n_slices, *where, *tables])
        self.job: Job = (library()["lay_out"], arguments, range(1))


def count_live(live: np.ndarray | None, n_steps: int, batch: int) -> int:
    return n_steps * batch if live is None else int(np.count_nonzero(live))


def _edges(live: np.ndarray | None, batch: int, n_slices: int) -> list[int]:
    """Slices with about as many live positions each."""
    if live is None or n_slices == 1:
        return [batch * s // n_slices for s in range(n_slices + 1)]
    running = np.count_nonzero(live, axis=(0, 2)).cumsum()
    shares = running[-1] * np.arange(1, n_slices) / n_slices
    return [0, *np.searchsorted(running, shares, side="right").tolist(), batch]
