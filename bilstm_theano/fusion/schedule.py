"""Cutting values into stages: elementwise loops, with products and reductions between them.

A value is computed by the first loop that needs it, and gets a buffer only if a later stage
needs it too. That same rule saves for the backward pass just what it reads.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from bilstm_theano.fusion.loops import Place
from bilstm_theano.fusion.values import REDUCTIONS, Value, Width, in_order

_LEAVES = ("input", "state", "adjoint")


@dataclass(eq=False)
class Loop:
    width: Width | None
    stores: list[tuple[Value, Place | None]] = field(default_factory=list)  # None: to its buffer
    computes: set[Value] = field(default_factory=set)  # all else that it needs, it reads


Stage = Loop | Value  # the value is a dot
Target = tuple[Value, Place | None]


class Schedule:
    def __init__(self, earlier: "Schedule | None" = None):
        self.loop_of: dict[Value, Loop] = dict(earlier.loop_of) if earlier else {}
        self.dots: set[Value] = set(earlier.dots) if earlier else set()
        self.buffered: list[Value] = []  # by this schedule's own stages
        self.borrowed: set[Value] = set()  # values of the earlier schedule that this one reads
        self._earlier, self._loops = earlier, set[Loop]()

    def stages(self, targets: Sequence[Target]) -> list[Stage]:
        """The stages that bring each value to its place, after all that was scheduled before."""
        level: dict[Value, int] = defaultdict(int)  # how many products or reductions come first
        wanted = [(value, place) for value, place in targets if place or value.op != "dot"]
        dots: dict[int, list[Value]] = defaultdict(list)
        for value in in_order([value for value, _ in targets], self._is_done):
            level[value] = max([level[argument] for argument in value.args], default=0)
            if value.op == "dot":
                level[value] = max(level[value], level[value.args[0]] + 1)
                dots[level[value] - 1].append(value)
                wanted.append((value.args[0], None))
            elif value.op in REDUCTIONS:
                level[value] += 1
                wanted.append((value, None))

        stages: list[Stage] = []
        for now in range(max(level.values(), default=0) + 1):
            loops: dict[Width | None, Loop] = {}
            for value, place in wanted:
                reduces = value.op in REDUCTIONS and place is None and value not in self.loop_of
                if level[value] - reduces == now:
                    width = value.args[0].width if reduces else value.width
                    width = width and width.root()
                    self._store(loops.setdefault(width, Loop(width)), value, place)
            # Single numbers first: the loops along rows may read them.
            stages += [loops[w] for w in sorted(loops, key=bool) if loops[w].stores]
            for dot in dots[now]:
                stages.append(dot)
                self.dots.add(dot)
                if len(dot.args) == 1:
                    self.buffered.append(dot)
        return stages

    def _is_done(self, value: Value) -> bool:
        return value in self.dots or value in self.loop_of

    def _store(self, loop: Loop, value: Value, place: Place | None) -> None:
        self._loops.add(loop)
        if place is not None:
            loop.stores.append((value, place))
            self._claim(loop, value)
        elif value.op != "dot":
            if value not in self.loop_of:
                self._claim(loop, value)
                self.loop_of[value] = loop
            self._keep(value)

    def _claim(self, loop: Loop, value: Value) -> None:
        """Have `loop` compute a value, or else have the stage that does keep it."""
        if self._earlier and self._earlier._is_done(value):
            self.borrowed.add(value)
        if value.op in _LEAVES or value.op == "dot" or value in loop.computes:
            return
        if value in self.loop_of:
            self._keep(value)
            return
        loop.computes.add(value)
        if value.width is not None and value.op != "spread":  # numbers are cheaper to recompute
            self.loop_of[value] = loop
        for argument in value.args:
            self._claim(loop, argument)

    def _keep(self, value: Value) -> None:
        loop = self.loop_of[value]
        if loop not in self._loops:
            assert self._earlier is not None
            self._earlier._keep(value)
        elif value not in self.buffered:
            self.buffered.append(value)
            loop.stores.append((value, None))
