"""Running the parts of kernels on the cores that this process may use."""

import ctypes
import os
import sys
import threading
from array import array
from collections.abc import Sequence
from functools import cache
from typing import Any

from bilstm_theano.errors import UserError
from bilstm_theano.fusion.compiler import library

# A kernel's address, its arguments, and the parts of it to run.
Job = tuple[int, "array[int]", range]

# Multiply-adds, or their like in time, that repay handing work to another core.
WORTH_SHARING = 400_000

MOST_THREADS = 1024

_chosen_count: int | None = None


class _Caller(threading.local):
    is_alone = False


_caller = _Caller()


def set_threads(count: int | None) -> None:
    """Use this many threads. None follows OMP_NUM_THREADS, or else the cores available."""
    global _chosen_count
    if count is not None and not 1 <= count <= MOST_THREADS:
        raise UserError(f"the number of threads must be 1 to {MOST_THREADS}, not {count}")
    _chosen_count = count


def work_alone() -> None:
    """Keep the calling thread's kernels on that thread."""
    _caller.is_alone = True


def thread_count() -> int:
    if _caller.is_alone:
        return 1
    return _chosen_count or min(_default_count(), MOST_THREADS)


@cache
def _default_count() -> int:
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdigit() and int(asked):
        return int(asked)
    import joblib  # knows of affinity masks and containers' quotas

    return int(joblib.cpu_count())


def run(jobs: Sequence[Job], share: bool = False) -> None:
    """Run every part of every job, in any order, and on several threads if `share`."""
    table, total = array("q"), 0
    for kernel, arguments, parts in jobs:
        table.extend((kernel, arguments.buffer_info()[0], parts.start, len(parts)))
        total += len(parts)
    # Asked for once: threads that come first together may each be given a pool of their own.
    pool = _pool() if share and total > 1 and thread_count() > 1 else None
    # The workers serve one caller at a time; another Python thread works alone meanwhile.
    if pool and pool.busy.acquire(blocking=False):
        try:
            _function("run_jobs", 3)(pool.wake(), table.buffer_info()[0], total)
        finally:
            pool.busy.release()
    else:
        _function("run_jobs", 3)(0, table.buffer_info()[0], total)


class _Pool:
    def __init__(self) -> None:
        self.busy = threading.Lock()
        self.board = array("q", bytes(128 * (1 + MOST_THREADS)))  # see native/pool.py
        self.board[1] = ctypes.cast(_yield_function(), ctypes.c_void_p).value or 0
        self.alarms: list[threading.Event] = []

    def wake(self) -> int:
        """Set the workers looking for parts, and give the board's address."""
        self.board[0] = thread_count()
        n_workers = self.board[0] - 1
        while len(self.alarms) < n_workers:
            self.alarms.append(threading.Event())
            threading.Thread(target=self._serve, args=[len(self.alarms) - 1], daemon=True).start()
        for alarm in self.alarms[:n_workers]:
            if not alarm.is_set():
                alarm.set()
        return self.board.buffer_info()[0]

    def _serve(self, worker: int) -> None:
        while self.alarms[worker].wait():
            _function("work", 2)(self.board.buffer_info()[0], 1 + worker)
            self.alarms[worker].clear()


_pool = cache(_Pool)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of the threads


def _yield_function() -> Any:
    if sys.platform == "win32":
        return ctypes.windll.kernel32.SwitchToThread
    return ctypes.CDLL(None).sched_yield


@cache
def _function(name: str, arity: int) -> Any:
    """A library function to call from Python. ctypes lets go of the GIL meanwhile."""
    kind = ctypes.CFUNCTYPE(
        ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, *[ctypes.c_int64] * arity
    )
    function, unread = kind(library()[name]), ctypes.create_string_buffer(16)
    return lambda *arguments: function(unread, unread, *arguments)  # Numba's result and exception
