"""A scan's step as values, and finding its mask."""

from dataclasses import dataclass, field
from typing import Literal

from aesara.graph import Variable

from bilstm_theano.fusion.values import ELEMENTWISE, Builder, Value, Width, in_order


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

    def is_mask(self, index: int) -> bool:
        """Whether every result stays as it was wherever this sequence is 0."""
        if len(self.results) > len(self.states):
            return False  # other outputs have values of their own on padding
        at_zero: dict[Value, Value] = {}
        for value in in_order(self.results):
            args = [at_zero[argument] for argument in value.args]
            if value.op == "input" and value.data == index:
                at_zero[value] = self.builder.constant(0)
            elif value.op in ELEMENTWISE:
                at_zero[value] = self.builder.elementwise(value.op, *args)
            else:
                at_zero[value] = args[0] if value.op == "spread" else value
        return [at_zero[result] for result in self.results] == self.states
