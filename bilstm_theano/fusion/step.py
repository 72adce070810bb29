"""A scan's step as values."""

from dataclasses import dataclass, field, replace
from typing import Literal

from aesara.graph import Variable

from bilstm_theano.fusion.values import Builder, Value, Width, in_order


@dataclass(frozen=True, eq=False)
class Operand:
    """An array that the kernels read, from outside the scan."""

    kind: Literal["sequence", "context", "vector", "matrix", "initial"]
    variable: Variable  # (T, B, w), (B, w), (w,), (k, w) and (B, w), by kind
    widths: tuple[Width | None, ...]  # of its last axes; None is a size of 1

    @property
    def is_weight(self) -> bool:
        return self.kind in ("vector", "matrix")


@dataclass(eq=False)
class Step:
    builder: Builder = field(default_factory=Builder)
    operands: list[Operand] = field(default_factory=list)  # the initial states come first
    states: list[Value] = field(default_factory=list)  # before the step
    results: list[Value] = field(default_factory=list)  # the new states, then other outputs
    mask: int | None = None  # the operand whose zeros are skipped
    dense: "Step | None" = None  # with a mask: the same step, computing every position

    def skipping(self, mask: Value) -> "Step":
        """This step for the positions where an input is not 0, so that no `switch` tests it."""
        live: dict[Value, Value] = {}
        for value in in_order(self.results):
            args = tuple(live[argument] for argument in value.args)
            if value.op == "switch" and args[0] is mask:
                live[value] = self.builder.fit(args[1], value.width)
            elif args == value.args:
                live[value] = value
            else:  # by the builder, so that a derivative finds the values that it repeats
                live[value] = self.builder.make(value.op, *args, width=value.width, data=value.data)
        results = [live[result] for result in self.results]
        return replace(self, results=results, mask=mask.data, dense=self)
