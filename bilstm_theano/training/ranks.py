"""Data-parallel training: every rank takes a share of each batch and makes the same update."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import joblib
import numpy as np

from bilstm_theano.errors import UserError
from bilstm_theano.fusion.threads import thread_count
from bilstm_theano.training.gradients import GradientFunction, Gradients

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

    def total_gradients(self, own: Gradients, function: GradientFunction) -> Gradients:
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

    def total_gradients(self, own: Gradients, function: GradientFunction) -> Gradients:
        dense = self._sum(own.dense)
        losses, tables = zip(*self.world.allgather((own.loss, own.sparse)), strict=True)
        sparse = {
            name: function.merge_rows(name, [of_rank[name] for of_rank in tables])
            for name in own.sparse
        }
        return Gradients(sum(losses), dense, sparse)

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
