"""Splitting among threads: tasks that need nothing of each other form a wave, and run together.

Buffers that are never needed in the same wave share a slot of the workspace.
"""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from bilstm_theano.compiler.cpu.tasks import Plan, Task, Work
from bilstm_theano.compiler.cpu.views import Buffer
from bilstm_theano.compiler.ir.sizes import evaluate, symbols

_TYPICAL_SIZE = 30  # of any axis whose size is not known yet


@dataclass(frozen=True)
class Waves:
    plan: Plan
    once: list[list[Work]]  # what depends on frozen weights alone
    always: list[list[Work]]
    slots: dict[Buffer, int]  # working and kept buffers, each kind in a workspace of its own


def split_among_threads(plan: Plan) -> Waves:
    once = _of_frozen_weights(plan)
    always: list[Any] = [
        *_waves([work for work in plan.work if work not in once]),
        list(plan.commits),
    ]
    _keep_sides(always)
    for wave in always:
        recurrences = [work for work in wave if isinstance(work, Task) and work.body]
        for task in recurrences:
            task.team = len(recurrences)
    kept = {view.buffer: None for work in once for view in work.writes}
    slots = {buffer: i for i, buffer in enumerate(kept)} | _slots(always, plan)
    return Waves(plan, _waves(once), list(filter(None, always)), slots)


def _keep_sides(waves: list[list[Work]]) -> None:
    """Threads start on a wave's tasks in order. So the tasks that feed one direction, or take from
    it, go where that direction does, and find its rows in their own core's cache."""
    sides: dict[Buffer, list[float]] = defaultdict(list)
    for wave in waves:
        recurrences = [work for work in wave if isinstance(work, Task) and work.body]
        for i, task in enumerate(recurrences):
            for view in [*task.reads, *task.writes]:
                sides[view.buffer].append((i + 0.5) / len(recurrences))

    def side(work: Work) -> float:
        found = [each for view in [*work.reads, *work.writes] for each in sides[view.buffer]]
        return fmean(found or [0.5])

    for wave in waves:
        wave.sort(key=side)


def _of_frozen_weights(plan: Plan) -> list[Work]:
    """Whole buffers only: one that any other task also writes must be written on every call."""
    once: list[Work] = [work for work in plan.work if isinstance(work, Task) and not work.body]
    while True:
        others = {*plan.work, *plan.commits}.difference(once)
        changing = {view.buffer for work in others for view in work.writes}
        kept = {
            v.buffer for work in once for v in work.writes if v.buffer.kind == "working"
        } - changing
        steady = [
            work
            for work in once
            if all(view.buffer in kept for view in work.writes)
            and all(view.buffer.is_frozen or view.buffer in kept for view in work.reads)
            and work.symbols <= {view.buffer.name for view in [*work.reads, *work.writes]}
        ]
        if len(steady) == len(once):
            for buffer in kept:
                buffer.kind = "kept"
            return once
        once = steady


def _waves(work: list[Work]) -> list[list[Work]]:
    """Each as early as it can run."""
    ready: dict[Any, int] = defaultdict(int)  # by buffer, symbol or pause
    waves: dict[int, list[Work]] = defaultdict(list)
    for each in work:
        needed = [*(view.buffer for view in each.reads), *each.symbols, *getattr(each, "after", ())]
        number = max(map(ready.__getitem__, needed), default=0)
        waves[number].append(each)
        # A pause comes after its wave's tasks.
        for made in [*(view.buffer for view in each.writes), *getattr(each, "defines", ()), each]:
            ready[made] = max(ready[made], number + 1)
    return [waves[number] for number in sorted(waves)]


def _slots(waves: list[list[Work]], plan: Plan) -> dict[Buffer, int]:
    def buffers(wave: list[Work]) -> list[Buffer]:
        found = {view.buffer: None for work in wave for view in [*work.writes, *work.reads]}
        return [each for each in found if each.kind == "working" and each not in plan.aliases]

    def typical(buffer: Buffer) -> int:
        sizes = {
            name: _TYPICAL_SIZE ** (1 + name.startswith("rows")) for name in symbols(buffer.n_bytes)
        }
        return max(1, int(evaluate(buffer.n_bytes, sizes)))

    last = {buffer: i for i, wave in enumerate(waves) for buffer in buffers(wave)}
    slots: dict[Buffer, int] = {}
    sizes: list[int] = []
    free: list[int] = []  # the latest first, as it is the likeliest to be in a cache
    for i, wave in enumerate(waves):
        for buffer in sorted(
            (b for b in buffers(wave) if b not in slots), key=typical, reverse=True
        ):
            size = typical(buffer)
            fitting = [slot for slot in free if size / 2 <= sizes[slot] <= size * 4]
            if fitting:
                slots[buffer] = slot = min(fitting, key=lambda slot: abs(sizes[slot] - size))
                sizes[slot] = max(sizes[slot], size)
                free.remove(slot)
            else:
                slots[buffer] = len(sizes)
                sizes.append(size)
        free[:0] = [slots[buffer] for buffer in buffers(wave) if last[buffer] == i]
    return slots
