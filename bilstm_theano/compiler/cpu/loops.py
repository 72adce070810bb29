"""Writing the kernel of a fused loop. Sizes and strides are arguments, so programs share it."""

import keyword
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from bilstm_theano.compiler.cpu import formulas, language, values
from bilstm_theano.compiler.cpu.jit import symbol_for
from bilstm_theano.compiler.cpu.language import Kernel
from bilstm_theano.compiler.cpu.tasks import MOVING, Task
from bilstm_theano.compiler.cpu.views import COUNTING, View
from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.graph import Node, Span
from bilstm_theano.compiler.ir.ops import OPS
from bilstm_theano.compiler.ir.sizes import Shape, Size, product, symbol

_BLOCK = 512  # elements of a long row that are worked on together
_COMBINE = {"sum": "add", "max": "maximum", "min": "minimum"}
_NAMES = vars(values) | vars(language) | formulas.FORMULAS
_NAMES |= {"across_lanes": formulas.across_lanes, "inf": math.inf, "nan": math.nan}


def loop_task(
    shape: Shape,
    axes: Sequence[int],
    nodes: Sequence[Node],
    reads: Mapping[Node, View],
    writes: Sequence[tuple[Node, View]],
    picks: Mapping[Node, tuple[View, View]] = {},
) -> Task:
    """Of `nodes`, those in `picks` are rows of a matrix, chosen by a vector of ids."""
    reads, chosen = dict(reads), dict[int, Size]()
    for node, (matrix, ids) in picks.items():
        column = replace(ids, shape=(*ids.shape, 1), strides=(*ids.strides, 0))
        reads[Node("mark", [node], "int64", column.shape)], reads[node] = (
            column,
            matrix.part((Span(0, 1), None)),
        )
        chosen[len(reads) - 1] = matrix.strides[0]
    nodes = [node for node in nodes if node not in picks]
    views = [*reads.values(), *(view for _, view in writes)]
    writer = _Writer(_merged_axes(shape, axes, views), views, chosen)
    body = writer.body(nodes, list(reads), [node for node, _ in writes])
    source = "\n    ".join([f"def loop(part, parts, {', '.join(writer.parameters)}):", *body])
    slow = sum(OPS[node.op].dtypes == ["float32"] or node.op == "noise" for node in nodes)
    cost = product(shape) * (MOVING * len(views) + 2 * len(nodes) + 30 * slow)
    return Task(_kernel(source), list(writer.parameters.values()), views[len(reads) :], cost)


@cache
def _kernel(source: str) -> Kernel:
    return Kernel(source, _NAMES, f"loop_{symbol_for(source)}", is_task=True)


class _Axis:
    def __init__(self, size: Size, is_reduced: bool, strides: list[Size]):
        self.size, self.is_reduced, self.strides = size, is_reduced, strides


def _merged_axes(shape: Shape, reduced: Sequence[int], views: Sequence[View]) -> list[_Axis]:
    """Neighbouring axes are one if every operand steps through them evenly."""
    axes: list[_Axis] = []
    for i, size in enumerate(shape):
        if size != 1:
            axis = _Axis(size, i in reduced, [view.stride(i) for view in views])
            if axes and (axes[-1].is_reduced, axes[-1].strides) == (
                axis.is_reduced,
                [stride * size for stride in axis.strides],
            ):
                axis.size *= axes.pop().size
            axes.append(axis)
    return axes or [_Axis(1, False, [1] * len(views))]


class _Writer:
    """Loops nest as: the kept axes, which threads share; the reduced axes; vectors along the last.

    Sums along the last axis stay in registers. Those down columns lie in a block on the stack.
    """

    def __init__(self, axes: list[_Axis], views: list[View], chosen: dict[int, Size]):
        """`chosen`: the row strides of the views whose row is named by the view before them."""
        *self.outer, self.last = axes
        self.views, self.chosen = views, chosen
        self.parameters: dict[str, Any] = {f"n{i}": each.size for i, each in enumerate(self.outer)}
        self.parameters["n"] = self.last.size
        for i, view in enumerate(views):
            self.parameters[f"a{i}" + f": {view.dtype!r}" * (view.buffer is not COUNTING)] = view

    def body(self, nodes: Sequence[Node], read: list[Node], written: list[Node]) -> list[str]:
        names = {node: f"v{i}" for i, node in enumerate([*read, *nodes])}
        per_row = [self._row_start(i) for i in range(len(self.views))]
        per_vector, starts, finishes = list[str](), list[str](), list[str]()
        for i, node in enumerate(read):
            lines = per_row if self.last.strides[i] == 0 else per_vector
            lines.append(f"{names[node]} = {self._loaded(i)}")
        per_vector += [
            f"{names[n]} = {self._computed(n, names)}" for n in nodes if "axes" not in n.attrs
        ]
        for i, node in enumerate(written, len(read)):
            if "axes" in node.attrs:
                start, update, finish = self._reduction(i, node, names[node.args[0]])
                starts += start
                per_vector.append(update)
                finishes += finish
            else:
                per_vector.append(f"store(p{i} + {self._along(i, names[node])})")

        kept = [i for i, axis in enumerate(self.outer) if not axis.is_reduced]
        has_blocks = not self.last.is_reduced and (not kept or len(kept) < len(self.outer))
        vectors = f"for j in range({'low, high' if has_blocks else '0, n'}, LANES):"
        lines = [*per_row, vectors, *_indented(per_vector)]
        for i in reversed(range(len(self.outer))):
            lines = lines if i in kept else [f"for i{i} in range(n{i}):", *_indented(lines)]

        counts = {f"i{i}": f"n{i}" for i in kept} | (
            {"block": f"ceiling(n, {_BLOCK})"} if has_blocks else {}
        )
        head, unit = [], "unit"
        for position, (index, count) in reversed(list(enumerate(counts.items()))):
            head.append(f"{index} = {unit}" + f" % {count}" * (position > 0))
            unit += f" // {count}"
        head += [f"low, high = block * {_BLOCK}, min(n, (block + 1) * {_BLOCK})"] * has_blocks
        total = " * ".join(counts.values()) or "1"
        return [
            f"for unit in share({total}, part, parts):",
            *_indented([*head, *starts, *lines, *finishes]),
        ]

    def _row_start(self, i: int) -> str:
        terms = [f"a{i}"]
        for number, axis in enumerate(self.outer):
            if axis.strides[i] != 0:
                self.parameters[f"a{i}_{number}"] = axis.strides[i]
                terms.append(f"i{number} * a{i}_{number}")
        if i in self.chosen:
            self.parameters[f"a{i}_row"] = self.chosen[i]
            terms.append(f"p{i - 1}[0] * a{i}_row")
        return f"p{i} = {' + '.join(terms)}"

    def _step(self, i: int) -> str | None:
        """The name of an operand's stride along the last axis, unless that is 1."""
        if self.last.strides[i] == 1:
            return None
        self.parameters[f"step{i}"] = self.last.strides[i]
        return f"step{i}"

    def _along(self, i: int, *value: str) -> str:
        step = self._step(i)
        return ", ".join([f"j * {step}", *value, "n - j", step] if step else ["j", *value, "n - j"])

    def _loaded(self, i: int) -> str:
        if self.views[i].buffer is not COUNTING:
            return f"p{i}[0]" if self.last.strides[i] == 0 else f"load(p{i} + {self._along(i)})"
        return f"p{i}" + f" + (lane_numbers() + j) * {self._step(i) or 1}" * (
            self.last.strides[i] != 0
        )

    def _computed(self, node: Node, names: dict[Node, str]) -> str:
        args = [
            f"spread({names[each]})" if each in names else _literal(build.number(each), each.dtype)
            for each in node.args
        ]
        if node.op == "cast":
            return f"{args[0]}.astype({node.dtype!r})"
        if node.op == "in_range":
            self.parameters["failed: 'int64'"] = symbol("failed")
            args = [f"where(first_lanes(n - j), {args[0]}, 0)", args[1], "failed"]
        return f"{node.op + '_' * keyword.iskeyword(node.op)}({', '.join(args)})"

    def _reduction(self, i: int, node: Node, x: str) -> tuple[list[str], str, list[str]]:
        dtype, combine = "float64" if node["wide"] else node.dtype, _COMBINE[node.op]
        start, x = _literal(_neutral(node.op, dtype), dtype), f"spread({x}).astype({dtype!r})"
        if self.last.is_reduced:
            update = f"total{i} = {combine}(total{i}, where(first_lanes(n - j), {x}, {start}))"
            return (
                [f"total{i} = {start}"],
                update,
                [self._row_start(i), f"p{i}[0] = across_lanes({combine}, total{i})"],
            )
        vectors, cell = "for j in range(low, high, LANES):", f"totals{i} + (j - low)"
        room = f"totals{i} = stack({dtype!r}, {_BLOCK})"
        return (
            [room, vectors, f"    store({cell}, {start})"],
            f"store({cell}, {combine}(load({cell}), {x}))",
            [self._row_start(i), vectors, f"    store(p{i} + {self._along(i, f'load({cell})')})"],
        )


def _neutral(op: str, dtype: str) -> Any:
    if op == "sum" or dtype == "bool":
        return op == "min"
    limits = (
        (-math.inf, math.inf) if dtype[0] == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    )
    return limits[op == "min"]


def _literal(number: Any, dtype: str) -> str:
    return f"constant({np.array(number, dtype).item()!r}, {dtype!r}, LANES)"


def _indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]
