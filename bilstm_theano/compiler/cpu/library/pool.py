"""Running a wave of independent jobs on threads that never take the GIL.

Each thread starts on a share of its own, so that one wave after another finds its data in the same
core's cache, and then helps with the others'. The caller works too and waits only for parts that
were begun, so a worker that is asleep, or has lost its core, delays nothing.
"""

from bilstm_theano.compiler.cpu.language import Int, Ints, ceiling, native
from bilstm_theano.compiler.cpu.library.system import (
    FLUSH_DENORMALS,
    atomic_add,
    atomic_read,
    atomic_replace,
    call_at,
    float_mode,
    set_float_mode,
)
from bilstm_theano.compiler.cpu.values import pointer, where

# A job: these cells, then its kernel's table. With a `TEAM` of n, it gets one part for each n
# threads; with none, as many as its cost asks for.
KERNEL, LENGTH, COST, TEAM, FLUSHES, PARTS, TABLE = range(7)
# The board that threads share. `runtime/threads.py` fills in the functions and the locks.
YIELD, ACQUIRE, RELEASE, BUSY, THREADS, JOBS, TOTAL, UNFINISHED = range(8)
LINE = 16  # cells that keep two threads out of one cache line
UNCLAIMED, ASLEEP, LOCK = range(LINE, LINE + 3)  # in each thread's line

WORTH_SHARING = 600_000  # multiply-adds, or their like in time
_PARTS_PER_THREAD = 8
_PATIENT_TURNS = 100_000  # about half a millisecond
_IDLE_TURNS = 4000  # a millisecond or two: longer than Python takes between two calls


@native
def run_part(job: Ints, index: Int) -> None:
    while index >= job[PARTS]:
        index -= job[PARTS]
        job += job[LENGTH]
    mode = float_mode()
    if job[FLUSHES]:
        set_float_mode(mode | FLUSH_DENORMALS)
    call_at(job[KERNEL], index, job[PARTS], job + TABLE)
    if job[FLUSHES]:
        set_float_mode(mode)


@native
def take_part(board: Ints, thread: Int) -> Int:
    n_threads = atomic_read(board + THREADS)
    for turn in range(n_threads):
        owner = (thread + turn) % n_threads
        left = atomic_read(board + owner * LINE + UNCLAIMED)
        if left:  # noqa: SIM102
            if atomic_replace(board + owner * LINE + UNCLAIMED, left, left - 1):
                # The board cannot change until this part is finished.
                run_part(board[JOBS], ceiling(board[TOTAL] * (owner + 1), board[THREADS]) - left)
                atomic_add(board + UNFINISHED, -1)
                return 1
    return 0


@native
def cut_jobs(jobs: Ints, n_jobs: Int, n_threads: Int, cost: Int) -> Int:
    """Settle how many parts each job has, and give their total."""
    total, grain = 0, max(cost // (n_threads * _PARTS_PER_THREAD), WORTH_SHARING // 2)
    for _ in range(n_jobs):
        wanted = max(ceiling(jobs[COST], grain), 1)
        by_team = min(ceiling(n_threads, max(jobs[TEAM], 1)), wanted)
        jobs[PARTS] = where(jobs[TEAM] > 0, by_team, where(n_threads > 1, wanted, 1))
        total += jobs[PARTS]
        jobs += jobs[LENGTH]
    return total


@native
def run_wave(board: Ints, n_threads: Int, jobs: Ints, n_jobs: Int) -> None:
    cost, job = 0, jobs
    for _ in range(n_jobs):
        cost += job[COST]
        job += job[LENGTH]
    # The workers serve one caller at a time. Another works alone meanwhile.
    is_shared = (n_threads > 1) & (cost > WORTH_SHARING)
    if is_shared:
        is_shared = atomic_replace(board + BUSY, 0, 1)
    total = cut_jobs(jobs, n_jobs, where(is_shared, n_threads, 1), cost)
    if is_shared == 0:
        for _ in range(n_jobs):
            run_part(jobs, 0)
            jobs += jobs[LENGTH]
        return
    board[THREADS], board[JOBS], board[TOTAL], board[UNFINISHED] = n_threads, jobs, total, total
    for thread in range(n_threads):
        line = board + thread * LINE
        size = ceiling(total * (thread + 1), n_threads) - ceiling(total * thread, n_threads)
        atomic_add(line + UNCLAIMED, size)
        if atomic_replace(line + ASLEEP, 1, 0):
            call_at(board[RELEASE], line[LOCK])
    turns = 0
    while atomic_read(board + UNFINISHED):
        turns += take_part(board, 0) == 0
        # On a busy machine yielding costs a whole time slice, so first wait without it.
        if turns > _PATIENT_TURNS:
            call_at(board[YIELD])
    atomic_add(board + BUSY, -1)


@native
def work(board: Ints, thread: Int) -> None:
    """Take parts for ever, and sleep whenever none has come for a while."""
    line = pointer("int64", board + thread * LINE)
    while True:
        idle = 0
        while (idle < _IDLE_TURNS) & (thread < atomic_read(board + THREADS)):
            if take_part(board, thread):
                idle = 0
            else:
                idle += 1
                call_at(board[YIELD])
        atomic_add(line + ASLEEP, 1)
        call_at(board[ACQUIRE], line[LOCK], 1)
