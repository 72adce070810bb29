"""Updating shared variables in place: all of them at the very end, or none if anything fails."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from bilstm_theano.compiler.cpu.library import rows
from bilstm_theano.compiler.cpu.tasks import Task
from bilstm_theano.compiler.cpu.views import Buffer, View

if TYPE_CHECKING:
    from bilstm_theano.compiler.cpu.planner import Planner


def commit_updates(planner: "Planner", updates: Sequence[tuple[View, View]]) -> None:
    """Each new value is copied to its variable, unless its own task can be put off until then."""
    plan = planner.plan
    sources = [new.buffer for new, _ in updates]
    read = {view.buffer for work in plan.work for view in work.reads}
    targets: dict[Buffer, View] = {
        new.buffer: old
        for new, old in updates
        if new.buffer.kind == "working"
        and new.buffer not in read
        and sources.count(new.buffer) == 1
        if planner.is_same(replace(new, buffer=old.buffer), old)
    }

    def can_wait(task: Task) -> bool:
        is_loop = task.kernel.symbol.startswith("loop") and "failed" not in task.symbols
        if not (is_loop or task.kernel is rows.scatter):
            return False
        if not all(
            view.buffer in targets and view.size == targets[view.buffer].size
            for view in task.writes
        ):
            return False
        # It may read what it overwrites only element for element.
        own = {
            targets[view.buffer].buffer: replace(view, buffer=targets[view.buffer].buffer)
            for view in task.writes
        }
        clashes = [view for view in task.reads if view.buffer in own]
        if not is_loop and any(view is not task.args[-2] for view in clashes):
            return False
        return all(
            v.shape == own[v.buffer].shape and planner.is_same(v, own[v.buffer]) for v in clashes
        )

    writers = [view.buffer for work in plan.work for view in work.writes]
    waiting = [
        task
        for task in plan.work
        if isinstance(task, Task)
        and can_wait(task)
        and all(writers.count(v.buffer) == 1 for v in task.writes)
    ]
    # Nor may it read what another of the last tasks writes.
    overwritten = {old.buffer for _, old in updates}
    for task in waiting:
        own = {view.buffer: targets[view.buffer].buffer for view in task.writes}
        if (overwritten - set(own.values())).isdisjoint(view.buffer for view in task.reads):
            plan.work.remove(task)
            plan.commits.append(task)
            plan.aliases |= own
    planner.work = plan.commits  # type: ignore[assignment]
    for new, old in updates:
        if new.buffer not in plan.aliases:
            planner.copy(new, old)
