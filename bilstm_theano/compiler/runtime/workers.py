"""The threads that help the calling one."""

import ctypes
import os
import sys
import threading
from functools import cache
from typing import Any

from bilstm_theano.compiler.cpu import jit
from bilstm_theano.compiler.cpu.library import pool
from bilstm_theano.compiler.runtime.threads import MOST_THREADS, thread_count


class _Workers:
    """They stay in machine code for good, and sleep on locks that need no GIL."""

    def __init__(self) -> None:
        # Never freed: a worker may still read it while Python exits.
        allocate = _python_function("PyMem_RawCalloc", ctypes.c_size_t, ctypes.c_size_t)
        self.address = allocate(pool.LINE * (1 + MOST_THREADS), 8)
        self.board = ctypes.cast(self.address, ctypes.POINTER(ctypes.c_int64))
        for cell, function in [
            (pool.YIELD, _yield_function()),
            (pool.ACQUIRE, ctypes.pythonapi.PyThread_acquire_lock),
            (pool.RELEASE, ctypes.pythonapi.PyThread_release_lock),
        ]:
            self.board[cell] = ctypes.cast(function, ctypes.c_void_p).value
        self.count, self._growing = 1, threading.Lock()

    def grow(self, count: int) -> None:
        work = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)(jit.address(pool.work))
        with self._growing:
            while self.count < count:
                lock = _python_function("PyThread_allocate_lock")()
                _python_function("PyThread_acquire_lock", ctypes.c_void_p, ctypes.c_int)(lock, 1)
                self.board[self.count * pool.LINE + pool.LOCK] = lock
                threading.Thread(target=work, args=[self.address, self.count], daemon=True).start()
                self.count += 1


_workers = cache(_Workers)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_workers.cache_clear)  # a child has none of the threads


def board_and_count() -> tuple[int, int]:
    """What a program needs in order to share its waves."""
    if (count := thread_count()) == 1:
        return 0, 1
    workers = _workers()
    if workers.count < count:
        workers.grow(count)
    return workers.address, count


def _python_function(name: str, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(ctypes.c_void_p, *parameters)((name, ctypes.pythonapi))


def _yield_function() -> Any:
    if sys.platform == "win32":
        return ctypes.windll.kernel32.SwitchToThread
    return ctypes.CDLL(None).sched_yield
