"""Adding into rows of a table: the gradient of an embedding look-up."""

from array import array

import numpy as np

from bilstm_theano.fusion import memory, threads
from bilstm_theano.fusion.compiler import library


def add_rows(target: np.ndarray, ids: np.ndarray, rows: np.ndarray) -> None:
    """`np.add.at(target, ids, rows)`, many times faster on float32 matrices."""
    is_plain = (
        target.dtype == np.float32
        and target.ndim == 2
        and target.flags.carray
        and ids.ndim == 1
        and ids.dtype.kind in "iu"
        and rows.shape == (len(ids), target.shape[1])
        and ids.size
        and 0 <= ids.min() <= ids.max() < len(target)
    )
    if not is_plain:
        np.add.at(target, ids, rows)
        return
    ids, rows = np.require(ids, np.int64, ["C", "A"]), memory.with_plain_rows(rows)
    arguments = [memory.address(target), target.shape[1], memory.byte_address(ids), len(ids)]
    arguments += [memory.address(rows), memory.strides(rows)[0]]
    threads.run([(library()["add_at"], array("q", arguments), range(1))])
