"""Data-parallel training: every rank takes a share of each batch and makes the same update."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from bilstm_theano.errors import UserError
from bilstm_theano.fusion.threads import thread_count
from bilstm_theano.training.gradients import GradientFunction, Gradients

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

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

    def __init__(self, world: "Intracomm", n_on_this_machine: int):
        self.world, self.n_on_this_machine = world, n_on_this_machine
        self.rank, self.size = world.rank, world.size

    def threads(self) -> int:
        return max(1, min(thread_count(), (os.cpu_count() or 1) // self.n_on_this_machine))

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


@contextmanager
def joined_ranks() -> Iterator[Ranks]:
    """MPI is imported only under mpiexec. A rank that fails ends the job when it exits."""
    if all(os.environ.get(name, "1") == "1" for name in _SIZE_VARIABLES):
        yield Ranks()
        return
    try:
        from mpi4py import MPI
        from mpi4py.run import set_abort_status
    except ImportError:
        raise UserError("training under mpiexec needs mpi4py: pip install mpi4py") from None
    try:
        yield MpiRanks(MPI.COMM_WORLD, MPI.COMM_WORLD.Split_type(MPI.COMM_TYPE_SHARED).size)
    except BaseException:
        set_abort_status(1)  # or the others would wait for this rank for ever
        raise
