"""How many threads a call may use."""

import os
import threading
from functools import cache
from importlib.util import find_spec

from bilstm_theano.errors import UserError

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
    if not find_spec("joblib"):  # in an exported folder, where more would only wait for the GIL
        return min(os.cpu_count() or 1, 4)
    import joblib  # knows of affinity masks and containers' quotas

    return int(joblib.cpu_count())
