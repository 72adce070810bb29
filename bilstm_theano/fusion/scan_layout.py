"""Which row of a kernel's buffers belongs to which position of the batch."""

from array import array
from itertools import accumulate

import numpy as np

from bilstm_theano.fusion import memory


class Layout:
    """Rows 0..B hold the initial states. Live positions follow, by slice and then by time.

    edges     (slices + 1,)    the examples of each slice
    bases     (slices,)        the first row of each
    starts    (slices, T + 1)  each step's first row
    holder    (T + 1, B)       the row with each example's state after t steps
    times, examples, previous  (rows,)  each row's position, and the row with the state before it

    The forward kernel fills all but the first two, each slice its own part.
    """

    def __init__(self, live: np.ndarray | None, n_steps: int, batch: int):
        """`live` is (T, B, 1), of bools."""
        self._live = np.ones((n_steps, batch, 1), bool) if live is None else live
        self.n_live = int(np.count_nonzero(self._live))
        self.n_rows = batch + self.n_live

    def cut(self, n_slices: int) -> None:
        """Into slices with about as many live positions each."""
        n_steps, batch, _ = self._live.shape
        edges, bases = [0, batch], [batch]
        if n_slices > 1:
            running = self._live.sum(axis=(0, 2)).cumsum()
            inner = running.searchsorted(self.n_live * np.arange(1, n_slices) // n_slices, "right")
            edges[1:1] = inner.tolist()
            bases += [batch + int(running[edge - 1]) if edge else batch for edge in edges[1:-1]]
        sizes = [n_slices + 1, n_slices, n_slices * (n_steps + 1), (n_steps + 1) * batch]
        offsets = list(accumulate([*sizes, *[self.n_rows] * 3], initial=0))
        self._tables = array("q", edges + bases)
        self._tables.frombytes(bytes(8 * (offsets.pop() - offsets[2])))
        first, self.n_slices = self._tables.buffer_info()[0], n_slices
        mask = [memory.byte_address(self._live), *self._live.strides[:2]]
        self.arguments = [n_steps, batch, self.n_rows, *mask, *[first + 8 * n for n in offsets]]
