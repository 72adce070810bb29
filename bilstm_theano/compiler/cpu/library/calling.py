"""What a program's own kernel needs: its frame, memory, threads and the way back to Python."""

from typing import Any

from bilstm_theano.compiler.cpu.language import Int, Ints, Kernel, native
from bilstm_theano.compiler.cpu.library import pool
from bilstm_theano.compiler.cpu.library.system import call_at
from bilstm_theano.compiler.cpu.values import pointer

# The first cells of a frame. `SLOTS` and `KEPT` are tables of addresses and capacities, `FAILED`
# is a flag that kernels raise, and `PYTHON` is a function of a request and two words.
PYTHON, FAILED, SLOTS, KEPT, BOARD, THREADS, HEAD = range(7)
GROW = -1  # the request for a larger slot; any other is the number of a pause
SUCCESS, FAILURE, CHECKS = range(3)  # what a program returns; the last, plus a pause's number


@native
def reserve(frame: Ints, slot: Int, n_bytes: Int) -> Int:
    cells = pointer("int64", frame[SLOTS]) + 2 * slot
    if (n_bytes > cells[1]) | (cells[0] == 0):  # noqa: SIM102
        if call_at(frame[PYTHON], GROW, slot, n_bytes) != 1:
            pointer("int64", frame[FAILED])[0] = 1
    return cells[0]


def kept(frame: Ints, slot: int) -> Int:
    return pointer("int64", frame[KEPT])[2 * slot]


def add_job(job: Ints, kernel: Kernel, cost: Int, team: int, flushes: int, *table: Any) -> None:
    job[pool.KERNEL], job[pool.LENGTH] = kernel.address, pool.TABLE + len(table)
    job[pool.COST], job[pool.TEAM], job[pool.FLUSHES] = cost, team, flushes
    for i, word in enumerate(table):
        job[pool.TABLE + i] = word


@native
def run_jobs(frame: Ints, jobs: Ints, n_jobs: Int) -> Int:
    """Gives 1 if anything has failed."""
    failed = pointer("int64", frame[FAILED])
    if failed[0] == 0:
        pool.run_wave(frame[BOARD], frame[THREADS], jobs, n_jobs)
    return failed[0]


def call_python(frame: Ints, number: int, words: Ints) -> Int:
    return call_at(frame[PYTHON], number, words, 0) == 1
