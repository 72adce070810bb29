"""The one representation that every pass works on: a graph of per-row values.

A value is what one row (one position of one example) holds: a vector of some `Width`, or a single
number if its width is None. All are float32; comparisons give 0 and 1.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from aesara import scalar


class Unsupported(Exception):
    """No kernel can be generated. The message says why, for users."""


# By name: Aesara's operation, which knows the derivative, and its spelling in a kernel.
ELEMENTWISE: dict[str, tuple[Any, str]] = {
    "add": (scalar.add, "{} + {}"),
    "sub": (scalar.sub, "{} - {}"),
    "mul": (scalar.mul, "{} * {}"),
    "div": (scalar.true_divide, "{} / {}"),
    "neg": (scalar.neg, "-{}"),
    "abs": (scalar.abs, "absolute({})"),
    "sgn": (scalar.sgn, "sign({})"),
    "maximum": (scalar.scalar_maximum, "maximum({}, {})"),
    "minimum": (scalar.scalar_minimum, "minimum({}, {})"),
    "clip": (scalar.clip, "clip({}, {}, {})"),
    "switch": (scalar.switch, "switch({}, {}, {})"),
    **{
        name: (getattr(scalar, name), name + "({})")
        for name in ("exp", "log", "log1p", "sqrt", "tanh", "sigmoid", "softplus")
    },
    **{
        name: (getattr(scalar, name), name + "({}, {})")
        for name in ("lt", "le", "gt", "ge", "eq", "neq")
    },
}
REDUCTIONS = ("sum", "max")


class Width:
    """A size known only at run time. Widths that must be equal are merged."""

    def __init__(self) -> None:
        self._merged_into: Width | None = None

    def root(self) -> "Width":
        return self if self._merged_into is None else self._merged_into.root()

    def merge(self, other: "Width") -> "Width":
        if other.root() is not self.root():
            other.root()._merged_into = self.root()
        return self


@dataclass(frozen=True, eq=False)
class Value:
    """`op` is elementwise, a reduction, or one of these.

    input      read from an array; `data` is its index
    state      the state `data` before this step
    adjoint    the loss's gradient by the state `data` after this step
    constant   `data` is the number
    spread     a number, repeated over a width
    stop       its argument, passing no gradient
    dot        args[0] · matrix, added in place to an earlier dot args[1], if there is one;
               `data` is the matrix's index and whether it is transposed
    """

    op: str
    args: tuple["Value", ...] = ()
    width: Width | None = None
    data: Any = None


def in_order(
    roots: Iterable[Value], is_known: Callable[[Value], bool] = lambda value: False
) -> list[Value]:
    """What `roots` need, arguments first, leaving out whatever is known already."""
    ordered: dict[Value, None] = {}

    def visit(value: Value) -> None:
        if value not in ordered and not is_known(value):
            for argument in value.args:
                visit(argument)
            ordered[value] = None

    for root in roots:
        visit(root)
    return list(ordered)


def is_recurrent(value: Value) -> bool:
    return any(each.op == "state" for each in in_order([value]))


def number(value: Value) -> float | None:
    """What a constant holds; None for any other value."""
    value = _unspread(value)
    return value.data if value.op == "constant" else None


def _unspread(value: Value) -> Value:
    return value.args[0] if value.op == "spread" else value


class Builder:
    """Makes values, folding constants and sharing equal ones."""

    def __init__(self) -> None:
        self._made: dict[tuple[Any, ...], Value] = {}

    def make(self, op: str, *args: Value, width: Width | None = None, data: Any = None) -> Value:
        key = (op, args, data, None if args and op != "spread" else width)
        return self._made.setdefault(key, Value(op, args, width, data))

    def constant(self, value: float) -> Value:
        return self.make("constant", data=float(np.float32(value)))

    def fit(self, value: Value, width: Width | None) -> Value:
        """`value` at this width."""
        if width is None:
            return value
        if value.width is None:
            return self.make("spread", value, width=width)
        width.merge(value.width)
        return value

    def elementwise(self, op: str, *args: Value) -> Value:
        width = _common_width(args)
        args = tuple(map(_unspread, args))
        value = self._folded(op, args) or self.make(op, *args, width=_common_width(args))
        return self.fit(value, width)

    def reduce(self, op: str, value: Value) -> Value:
        return value if value.width is None or number(value) == 0 else self.make(op, value)

    def _folded(self, op: str, args: tuple[Value, ...]) -> Value | None:
        numbers = [number(argument) for argument in args]
        if None not in numbers:
            with np.errstate(all="ignore"):
                return self.constant(ELEMENTWISE[op][0].impl(*np.float32(numbers)))  # type: ignore
        neutral = {"add": 0, "mul": 1, "sub": 0, "div": 1}.get(op, np.nan)
        if numbers[-1] == neutral:
            return args[0]
        if numbers[0] == neutral and op in ("add", "mul"):
            return args[1]
        if op == "switch" and numbers[0] is not None:
            return args[1] if numbers[0] else args[2]
        return None


def _common_width(args: Iterable[Value]) -> Width | None:
    widths = [argument.width for argument in args if argument.width]
    for other in widths[1:]:
        widths[0].merge(other)
    return widths[0] if widths else None
