"""The memory that a running program works in, and its way back to Python."""

import ctypes
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from bilstm_theano.compiler.cpu.driver import Driver
from bilstm_theano.compiler.cpu.library import calling
from bilstm_theano.compiler.cpu.tasks import Pause
from bilstm_theano.compiler.cpu.views import View
from bilstm_theano.compiler.ir.graph import OPAQUE, Node
from bilstm_theano.compiler.ir.interpret import compute
from bilstm_theano.compiler.ir.sizes import evaluate
from bilstm_theano.compiler.runtime import memory

_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 3)


class Workspace:
    """Its slots grow to the largest that any call has needed, so later calls allocate nothing."""

    def __init__(self, driver: Driver):
        n_slots = max(driver.waves.slots.values(), default=0) + 1
        self._pauses, self._blocks = driver.pauses, [np.empty(0, np.uint8)] * n_slots
        self._slots, self._failed = np.zeros((n_slots, 2), np.int64), ctypes.c_int64()
        this = weakref.proxy(self)  # a cycle would keep the blocks until the next collection
        self._callback = _CALLBACK(lambda *words: this._answer(*words))
        callback = ctypes.cast(self._callback, ctypes.c_void_p).value
        self.head = callback, ctypes.addressof(self._failed), self._slots.ctypes.data
        self.n_bytes = 0
        self.forget_call()

    def forget_call(self) -> None:
        self.inputs: Sequence[Any] = ()
        self.error: BaseException | None = None
        self._values: dict[Node, Any] = {}
        self._failed.value = 0

    def value_of(self, node: Node) -> Any:
        if node.op == "input":
            return self.inputs[node["index"]]
        return self._values[node] if node in self._values else compute(node, [], {})

    def _answer(self, request: int, first: int, second: int) -> int:
        try:
            if request == calling.GROW:
                self._grow(first, second)
            else:
                self._compute(
                    self._pauses[request], ctypes.cast(first, ctypes.POINTER(ctypes.c_int64))
                )
        except BaseException as error:  # it cannot pass through machine code
            self.error = error
            return 0
        return 1

    def _grow(self, slot: int, n_bytes: int) -> None:
        block = memory.block(n_bytes)
        self.n_bytes += len(block) - len(self._blocks[slot])
        self._slots[slot], self._blocks[slot] = (block.ctypes.data, len(block)), block

    def _compute(self, pause: Pause, words: Any) -> None:
        node, known = pause.node, {name: words[i] for i, name in enumerate(sorted(pause.symbols))}
        pairs = zip(node.args, pause.views, strict=True)
        args = [_copied(view, known) if view else self.value_of(each) for each, view in pairs]
        with np.errstate(all="ignore"):  # as in C, overflow shows in the values
            value = compute(node, args, known)
        if node.dtype != OPAQUE:
            # An output is never the caller's own array, or a weight.
            value = (
                np.array(value, order="C")
                if node.op == "mark"
                else np.require(value, None, ["C", "A"])
            )
        self._values[node] = value
        made = [
            *(value.ctypes.data for _ in pause.writes),
            *(known[name] for name in pause.defines),
        ]
        for i, word in enumerate(made):
            words[i] = word


def _copied(view: View, known: dict[str, int]) -> np.ndarray:
    address, shape, strides = evaluate((view.address, view.shape, view.strides), known)
    if 0 in shape:
        return np.empty(shape, view.dtype)
    first = np.frombuffer((ctypes.c_char * view.itemsize).from_address(address), view.dtype)
    steps = [view.itemsize * stride for stride in strides]
    return np.lib.stride_tricks.as_strided(first, shape, steps).copy()
