"""Threads take parts of the current jobs without the GIL.

Each thread starts on a share of its own, so that one kernel after another finds its data in the
same core's cache, and then helps with the others'. The caller works too and waits only for parts
that were begun, so a worker that is asleep, or has lost its core, delays nothing.
"""

from numba import njit

from bilstm_theano.fusion.native.machine import (
    FLUSH_DENORMALS,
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
_THREADS, _YIELD, _UNFINISHED, _JOBS, _TOTAL = range(5)
_LINE = 16  # each further cache line holds how many parts of one thread's share are unclaimed
_PATIENT_TURNS = 100_000  # about half a millisecond
_IDLE_TURNS = 4000  # a millisecond or two: longer than Python takes between two kernels


@njit
def _run_part(jobs: int, index: int) -> None:
    """A job is four integers: kernel, arguments, first part, number of parts."""
    while index >= integers(jobs)[3]:
        index -= integers(jobs)[3]
        jobs += 4 * 8
    job, mode = integers(jobs), float_mode()
    set_float_mode(mode | FLUSH_DENORMALS)
    call_kernel(job[0], job[1], job[2] + index)
    set_float_mode(mode)


@njit
def _take_part(board_address: int, thread: int) -> bool:
    board = integers(board_address)
    n_threads = atomic_read(board, _THREADS)
    for turn in range(n_threads):
        share = (thread + turn) % n_threads
        left = atomic_read(board, _LINE * (1 + share))
        if left and atomic_replace(board, _LINE * (1 + share), left, left - 1):
            # The board cannot change until this part is finished.
            _run_part(board[_JOBS], _share_start(board[_TOTAL], share + 1, board[_THREADS]) - left)
            atomic_add(board, _UNFINISHED, -1)
            return True
    return False


@njit
def _share_start(total: int, share: int, n_threads: int) -> int:
    return (total * share + n_threads - 1) // n_threads


@exported
def run_jobs(board_address: int, jobs: int, total: int) -> None:
    """Run every part: with the workers of a board, or alone where there is none."""
    if not board_address:
        for index in range(total):
            _run_part(jobs, index)
        return
    board = integers(board_address)
    board[_JOBS], board[_TOTAL], board[_UNFINISHED] = jobs, total, total
    n_threads = board[_THREADS]
    for share in range(n_threads):
        size = _share_start(total, share + 1, n_threads) - _share_start(total, share, n_threads)
        atomic_add(board, _LINE * (1 + share), size)
    turns = 0
    while atomic_read(board, _UNFINISHED):
        turns += not _take_part(board_address, 0)
        # On a busy machine yielding costs a whole time slice, so first wait without it.
        if turns > _PATIENT_TURNS:
            call_c(board[_YIELD])


@exported
def work(board_address: int, thread: int) -> None:
    """Take parts until none has come for a while."""
    board, idle = integers(board_address), 0
    while idle < _IDLE_TURNS and thread < atomic_read(board, _THREADS):
        if _take_part(board_address, thread):
            idle = 0
        else:
            idle += 1
            call_c(board[_YIELD])
