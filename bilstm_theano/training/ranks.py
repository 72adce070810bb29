"""Data-parallel training: every rank takes a share of each batch and makes the same update."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import TYPE_CHECKING

import joblib
import numpy as np

from bilstm_theano.compiler.runtime.threads import thread_count
from bilstm_theano.errors import UserError

if TYPE_CHECKING:
    from mpi4py.MPI import Comm

_SIZE_VARIABLES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE")  # set by MPICH's and Open MPI's mpiexec


class Ranks:
    """One process on its own."""

    rank, size = 0, 1

    def threads(self) -> int:
        return thread_count()

    def total(self, number: float) -> float:
        return number

    def total_gradients(self, own: list[np.ndarray], are_rows: Sequence[bool]) -> list[np.ndarray]:
        """Each array summed over the ranks or, if it holds a table's ids or rows, joined."""
        return own

    def wait(self) -> None:
        """Until every rank has come this far."""
        self.total(0)


class MpiRanks(Ranks):
    """The processes that mpiexec started. All of them must make the same calls."""

    def __init__(self, world: "Comm", machine: "Comm"):
        self.world, self.rank, self.size = world, world.rank, world.size
        self.cores_each = _usable_cores(machine) // machine.size

    def threads(self) -> int:
        return max(1, min(thread_count(), self.cores_each))

    def total(self, number: float) -> float:
        return float(self._sum(np.array([number], np.float64))[0])

    def total_gradients(self, own: list[np.ndarray], are_rows: Sequence[bool]) -> list[np.ndarray]:
        # One exchange of each kind, however many weights there are.
        dense = [array for array, is_rows in zip(own, are_rows, strict=True) if not is_rows]
        flat = self._sum(np.concatenate([array.reshape(-1) for array in dense]))
        sums = iter(np.split(flat, np.cumsum([array.size for array in dense])))
        rows = map(
            np.concatenate, zip(*self.world.allgather(list(compress(own, are_rows))), strict=True)
        )
        pairs = zip(own, are_rows, strict=True)
        return [next(rows) if is_rows else next(sums).reshape(a.shape) for a, is_rows in pairs]

    def _sum(self, array: np.ndarray) -> np.ndarray:
        total = np.empty_like(array)
        self.world.Allreduce(array, total)
        return total


def _usable_cores(machine: "Comm") -> int:
    """Of one machine's ranks together: all the cores they are bound to, within any quota."""
    if not hasattr(os, "sched_getaffinity"):
        return int(joblib.cpu_count())
    own = os.sched_getaffinity(0)
    os.sched_setaffinity(0, set().union(*machine.allgather(own)))
    try:
        return int(joblib.cpu_count())
    finally:
        os.sched_setaffinity(0, own)


@contextmanager
def joined_ranks() -> Iterator[Ranks]:
    """MPI is imported only under mpiexec. A rank that fails ends the job when it exits."""
    if all(os.environ.get(name, "1") == "1" for name in _SIZE_VARIABLES):
        yield Ranks()
        return
    try:
        from mpi4py import MPI
        from mpi4py.run import set_abort_status
    except (ImportError, RuntimeError) as error:  # the second is mpi4py's for no MPI library
        raise UserError(
            "training under mpiexec needs mpi4py and an MPI library: load your cluster's and "
            f"pip install mpi4py, or pip install mpi4py mpich ({str(error).splitlines()[0]})"
        ) from None
    try:
        yield MpiRanks(MPI.COMM_WORLD, MPI.COMM_WORLD.Split_type(MPI.COMM_TYPE_SHARED))
    except BaseException:
        set_abort_status(1)  # or the others would wait for this rank for ever
        raise
