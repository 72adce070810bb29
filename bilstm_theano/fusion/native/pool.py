"""Threads take parts of the current jobs from one counter, without the GIL.

The caller works too and waits only for parts that were begun, so a worker that is asleep, or
has lost its core to another program, delays nothing.
"""

from numba import njit

from bilstm_theano.fusion.native.machine import (
    atomic_add,
    atomic_read,
    atomic_replace,
    call_c,
    call_kernel,
    exported,
    float_mode,
    integers,
    set_float_mode,
)

# Cells of the board that the threads share. `threads.py` fills the first two.
_WORKERS, _YIELD, _UNCLAIMED, _UNFINISHED, _JOBS, _TOTAL = range(6)
_FLUSH_DENORMALS = 0x8040
_PATIENT_TURNS = 1_000_000  # about half a millisecond
_IDLE_TURNS = 4000  # a millisecond or two: longer than Python takes between two kernels


@njit
def _run_part(jobs: int, index: int) -> None:
    """A job is four integers: kernel, arguments, first part, number of parts."""
    while index >= integers(jobs)[3]:
        index -= integers(jobs)[3]
        jobs += 4 * 8
    job, mode = integers(jobs), float_mode()
    set_float_mode(mode | _FLUSH_DENORMALS)
    call_kernel(job[0], job[1], job[2] + index)
    set_float_mode(mode)


@njit
def _take_part(board_address: int) -> bool:
    board = integers(board_address)
    unclaimed = atomic_read(board, _UNCLAIMED)
    if unclaimed and atomic_replace(board, _UNCLAIMED, unclaimed, unclaimed - 1):
        # The jobs cannot change until this part is finished.
        _run_part(board[_JOBS], board[_TOTAL] - unclaimed)
        atomic_add(board, _UNFINISHED, -1)
    return unclaimed > 0


@exported
def run_jobs(board_address: int, jobs: int, total: int) -> None:
    """Run every part: with the workers of a board, or alone where there is none."""
    if not board_address:
        for index in range(total):
            _run_part(jobs, index)
        return
    board = integers(board_address)
    board[_JOBS], board[_TOTAL], board[_UNFINISHED] = jobs, total, total
    atomic_add(board, _UNCLAIMED, total)
    turns = 0
    while atomic_read(board, _UNFINISHED):
        turns += not _take_part(board_address)
        # On a busy machine yielding costs a whole time slice, so first wait without it.
        if turns > _PATIENT_TURNS:
            call_c(board[_YIELD])


@exported
def work(board_address: int, worker: int) -> None:
    """Take parts until none has come for a while."""
    board, idle = integers(board_address), 0
    while idle < _IDLE_TURNS and worker < atomic_read(board, _WORKERS):
        if _take_part(board_address):
            idle = 0
        else:
            idle += 1
            call_c(board[_YIELD])
