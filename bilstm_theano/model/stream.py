"""Answering one frame or symbol at a time, in constant memory. It needs NumPy alone."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import Batch
from bilstm_theano.options import flag
from bilstm_theano.tasks.task import Task

# Gives a call of a network's function that rereads these arrays, and the outputs that it rewrites.
Bind = Callable[[str, Batch], tuple[Callable[[], None], Batch]]
# With these, an answer depends on what comes later, or on the whole text at once.
_OBSTACLES = ("bidirectional", "crf", "bigrams", "ngrams")


class Stream:
    """One sequence that is still arriving. A model can serve any number of them."""

    def __init__(self, task: Task, bind: Bind):
        if cause := refusal(task):
            raise UserError(cause)
        self._task, self._starts = task, task.run("start", {})
        sample = task.input.samples(np.random.default_rng(0))[0][0]
        given = task.input.stream_reader(hides_marks=False)(sample) or {}
        self._arrays = {name: each.copy() for name, each in (given | self._starts).items()}
        self._run, outputs = bind("stream", self._arrays)
        # Memory is copied in a third of the time that an array's assignment takes.
        self._states = [(_bytes(self._arrays[k]), _bytes(outputs[k])) for k in self._starts]
        self._shown = self._arrays | outputs
        self.reset()

    def reset(self) -> None:
        """Begin a new sequence."""
        for name, start in self._starts.items():
            self._arrays[name][...] = start
        self._read = self._task.input.stream_reader(self._task.head.skips_marks)
        self._answer = self._task.head.streamed(self._shown)
        for head in self._task.second_heads:
            self._answer = head.add_to_streamed(self._answer, self._shown)
        self._last: Any = None
        for item in self._task.input.lead_in:
            self.step(item)

    def step(self, item: Any) -> Any:
        """Read the next frame or symbol, and answer. An item that is refused changes nothing."""
        if (given := self._read(item)) is None:
            return self._task.head.streamed_mark(self._last)
        for name, array in given.items():
            self._arrays[name][...] = array
        self._run()
        for state, reached in self._states:
            state[:] = reached
        self._last = answer = self._answer()
        return answer


def _bytes(array: np.ndarray) -> memoryview:
    return array.data.cast("B")


def refusal(task: Task) -> str | None:
    """Why the model cannot stream, if it cannot."""
    if not task.head.streams:
        return (
            f"a model for --task {task.name} cannot stream: it answers only once it has its "
            "whole input. Use predict"
        )
    flags = [flag(f"no_{name}") for name in _OBSTACLES if getattr(task.options, name)]
    changes = [f"with {' '.join(flags)}"] if flags else []
    changes += ["without --encoder"] if task.options.encoder else []
    if not changes:
        return None
    return (
        "this model cannot stream, because its answers depend on what comes later or on the "
        f"whole text. Train one {' and '.join(changes)}"
    )
