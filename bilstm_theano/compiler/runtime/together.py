"""Independent pieces of work on Python threads, so that one's Python overlaps another's kernels."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from itertools import chain, islice
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from bilstm_theano.compiler.runtime import threads

Item = TypeVar("Item")
Result = TypeVar("Result")
Work = tuple[Future[Any], Callable[[], Any]]
_WAITING_PER_THREAD = 2


def map_together(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, reading only a few items ahead. Each call runs its kernels on its own thread alone.

    With too few items to keep every thread busy, the kernels share the threads as usual.
    """
    n_threads, calls = threads.thread_count(), _calls(function, items)
    most_waiting = _WAITING_PER_THREAD * n_threads
    first = list(islice(calls, most_waiting if n_threads > 1 else 0))
    if len(first) < most_waiting:
        yield from (call() for call in chain(first, calls))
        return
    # An executor would make Ctrl-C wait for its threads, and refuses work once the main one ends.
    queue: SimpleQueue[Work | None] = SimpleQueue()
    waiting: deque[Future[Result]] = deque()
    try:
        for _ in range(n_threads):
            Thread(target=_serve, args=[queue], daemon=True).start()
        for call in chain(first, calls):
            waiting.append(Future())
            queue.put((waiting[-1], call))
            if len(waiting) > most_waiting:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()
        for _ in range(n_threads):
            queue.put(None)


def _calls(
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Callable[[], Result]]:
    """An error in reading the items takes its turn, after the results that come before it."""
    try:
        yield from (partial(function, item) for item in items)
    except Exception as error:
        failed: Future[Result] = Future()
        failed.set_exception(error)
        yield failed.result


def _serve(queue: "SimpleQueue[Work | None]") -> None:
    threads.work_alone()
    for future, call in iter(queue.get, None):
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)
