"""Independent pieces of work on Python threads, so that one's Python overlaps another's kernels."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from bilstm_theano.fusion import threads

Item = TypeVar("Item")
Result = TypeVar("Result")
_WAITING_PER_THREAD = 2


def map_together(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, reading only a few items ahead. Each call runs its kernels on its own thread alone.

    With too few items to keep every thread busy, the kernels share the threads as usual.
    """
    n_threads, items = threads.thread_count(), iter(items)
    most_waiting = _WAITING_PER_THREAD * n_threads
    first = list(islice(items, most_waiting if n_threads > 1 else 0))
    if len(first) < most_waiting:
        yield from map(function, chain(first, items))
        return
    pool = ThreadPoolExecutor(n_threads, initializer=threads.work_alone)
    try:
        waiting: deque[Future[Result]] = deque(pool.submit(function, item) for item in first)
        while waiting:
            result = waiting.popleft().result()
            waiting.extend(pool.submit(function, item) for item in islice(items, 1))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)
