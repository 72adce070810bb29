"""The source of a step's forward and backward kernels.

Buffers have one row per live position (see `scan_layout`). A kernel's first parts pack one
matrix each, the next ones give one weight's gradient each, and each further part runs the whole
recurrence for one slice of the batch.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from bilstm_theano.fusion.derivative import differentiate
from bilstm_theano.fusion.loops import Place, indented, row_source
from bilstm_theano.fusion.schedule import Loop, Schedule, Stage, Target
from bilstm_theano.fusion.step import Step
from bilstm_theano.fusion.values import Value, Width, in_order, is_recurrent

_LAYOUT = """n_steps batch n_rows live live_step live_row
    edges bases starts holder times_at examples_at previous_at"""
_LAY_OUT = (
    "lay_out(n_steps, batch, live, live_step, live_row, first, last, base, starts, holder, "
    "times_at, examples_at, previous_at)"
)
_EVERY = "holder + 8 * batch, n_steps"  # which rows of `holder` an array of states spans
_FINAL = "holder + 8 * batch * n_steps, 1"
_INITIAL = "holder, 1"
# Steps are taken in chunks of about this many rows: enough for quick products outside the
# recurrence, and few enough to stay in cache from stage to stage.
_CHUNK_ROWS = 96


@dataclass(frozen=True)
class Source:
    """A kernel takes, in order: the layout, the saved and the scratch memory, each width with its
    stride, each weight, each packed matrix, each other operand, every and final array of each
    result (forward: to fill; backward: their gradients), and the wanted gradients. A weight is an
    address; any other array is an address, a stride in time and a stride in the batch.
    """

    text: str
    packs: list[tuple[int, bool]]  # matrix operand, and whether transposed
    n_weight_parts: int
    buffers: list[int]  # the width of each buffer in this kernel's own memory, as an index
    sets: list[int]  # the matrices whose gradients it overwrites


class ScanSource:
    def __init__(self, step: Step, keeps_values: bool):
        self.step = step
        widths = [width.root() for each in step.operands for width in each.widths if width]
        self.widths: list[Width | None] = [None, *dict.fromkeys(widths)]
        self._schedule = Schedule()
        dots = [value for value in in_order(step.results) if value.op == "dot"]
        self._before = self._schedule.stages([(d, None) for d in dots if not is_recurrent(d)])
        self._during = self._schedule.stages(
            [(new, self._place(f"state{i}", new)) for i, new in enumerate(step.results)]
        )
        self._lasting: set[Value] = set()  # what the backward pass reads
        if keeps_values:
            self._gradients = differentiate(step.builder, step.results)
            schedule, _, _ = self._backward_stages(set(range(len(step.operands))) - {step.mask})
            self._lasting = schedule.borrowed | {
                left for left, _ in self._gradients.matrices.values()
            }
        self._saved = {value: f"saved{i}" for i, value in enumerate(self._schedule.buffered)}

    def width_index(self, width: Width | None) -> int:
        return self.widths.index(width and width.root())

    @cached_property
    def forward(self) -> Source:
        body, names = [_LAY_OUT], self._saved
        for i, state in enumerate(self.step.states):
            body.append(f"clear(state{i}, {self._stride(state)}, first, last)")
            body.append(self._move("add_to_states", f"state{i}", state, _INITIAL, f"in{i}"))
        body += ["stop = 0", "while stop < n_steps:", *indented([
            "go = stop",
            f"while stop < n_steps and start[stop] - start[go] < {_CHUNK_ROWS}:",
            "    stop += 1",
            *self._reuse(names, self._lasting),
            *self._over_chunk(self._before, names),
            *self._over_steps("range(go, stop)", self._during, names),
        ])]  # fmt: skip
        for i, result in enumerate(self.step.results):
            body.append(self._move("read_states", f"state{i}", result, _EVERY, f"every{i}"))
            body.append(self._move("read_states", f"state{i}", result, _FINAL, f"final{i}"))
        return self._source(self._before + self._during, [], body, scratch=[], wanted=[])

    def backward(self, wanted: Sequence[int]) -> Source:
        """For the gradients by these operands."""
        schedule, during, after = self._backward_stages(wanted)
        own = {value: f"scratch{i}" for i, value in enumerate(schedule.buffered)}
        names, body, weight_parts = {**self._saved, **own}, ["end = start[n_steps]"], []
        for i, result in enumerate(self.step.results):
            body.append(f"clear(adjoint{i}, {self._stride(result)}, first, last)")
            body.append(f"clear(adjoint{i}, {self._stride(result)}, base, end)")
            body.append(self._move("add_to_states", f"adjoint{i}", result, _EVERY, f"every{i}"))
            body.append(self._move("add_to_states", f"adjoint{i}", result, _FINAL, f"final{i}"))
        lasting = {right for _, right in self._gradients.matrices.values()}
        lasting |= {v for i, v in self._gradients.inputs.items() if self.step.operands[i].is_weight}
        body += ["go = n_steps", "while go > 0:", *indented([
            "stop = go",
            f"while go > 0 and start[stop] - start[go] < {_CHUNK_ROWS}:",
            "    go -= 1",
            *self._reuse(own, lasting),
            *self._over_steps("range(stop - 1, go - 1, -1)", during, names),
            *self._over_chunk(after, names),
        ])]  # fmt: skip

        def live(value: Value) -> str:
            return f"{_buffer(value, names)} + batch * {self._stride(value)}"

        for i in wanted:
            if i < len(self.step.states):
                state = self.step.states[i]
                body.append(self._move("read_states", f"adjoint{i}", state, _INITIAL, f"d{i}"))
            elif i in self._gradients.matrices:
                left, right = self._gradients.matrices[i]
                k, n = self._width(left), self._width(right)
                weight_parts.append(
                    f"multiply({k}, {n}, n_rows - batch, {live(left)}, 1, {self._stride(left)}, "
                    f"{live(right)}, {self._stride(right)}, 1, d{i}, {n})"
                )
            elif i in self._gradients.inputs and self.step.operands[i].is_weight:
                rows = self._gradients.inputs[i]
                weight_parts.append(
                    f"sum_rows({_buffer(rows, names)}, {self._stride(rows)}, {self._width(rows)}, "
                    f"batch, n_rows, d{i})"
                )
        weight_parts.sort()  # the long ones, products, first
        scratch = [(f"adjoint{i}", result) for i, result in enumerate(self.step.results)]
        scratch += [(name, value) for value, name in own.items()]
        return self._source(during + after, weight_parts, body, scratch, wanted)

    def _backward_stages(
        self, wanted: Collection[int]
    ) -> tuple[Schedule, list[Stage], list[Stage]]:
        during: list[Target] = []
        after: list[Target] = []
        for i, value in self._gradients.states.items():
            address = f"adjoint{i} + previous[r] * {self._stride(value)}"
            during.append((value, Place(address, is_padded=True, accumulates=True)))
        for i in wanted:
            if i in self._gradients.matrices:
                during.append((self._gradients.matrices[i][1], None))
            elif i in self._gradients.inputs and self.step.operands[i].is_weight:
                during.append((self._gradients.inputs[i], None))
            elif i in self._gradients.inputs:
                after.append((self._gradients.inputs[i], Place(_row_of(f"d{i}"), accumulates=True)))
        schedule = Schedule(self._schedule)
        return schedule, schedule.stages(during), schedule.stages(after)

    def _source(
        self,
        stages: list[Stage],
        weight_parts: list[str],
        body: list[str],
        scratch: list[tuple[str, Value]],
        wanted: Sequence[int],
    ) -> Source:
        packs = [stage.data for stage in stages if isinstance(stage, Value)]
        saved = [(f"state{i}", result) for i, result in enumerate(self.step.results)]
        saved += [(name, value) for value, name in self._saved.items()]

        def array(name: str, is_weight: bool = False) -> list[str]:
            return [name] if is_weight else [name, f"{name}_step", f"{name}_row"]

        arguments = [*_LAYOUT.split(), "saved", "scratch"]
        arguments += [f"{size}{i}" for i in range(len(self.widths)) for size in ("width", "stride")]
        operands = list(enumerate(self.step.operands))
        arguments += [f"in{i}" for i, each in operands if each.is_weight]
        arguments += [f"packed{i}" for i, _ in packs]
        arguments += [
            name for i, each in operands if not each.is_weight for name in array(f"in{i}")
        ]
        for i in range(len(self.step.results)):
            arguments += array(f"every{i}") + array(f"final{i}")
        for i in wanted:
            arguments += array(f"d{i}", self.step.operands[i].is_weight)

        lines = []
        for memory, buffers in (("saved", saved), ("scratch", scratch)):
            for name, value in buffers:
                lines.append(f"{name} = {memory}")
                memory = f"{name} + n_rows * {self._stride(value)}"
        single_parts = [*(self._pack(*pack) for pack in packs), *weight_parts]
        for part, line in enumerate(single_parts):
            lines += [f"if part == {part}:", f"    return {line}"]
        lines += [
            f"part -= {len(single_parts)}",
            "first, last = integers(edges)[part], integers(edges)[part + 1]",
            "starts += 8 * part * (n_steps + 1)",
            "start, base = integers(starts), integers(bases)[part]",
            *(f"{name} = integers({name}_at)" for name in ("times", "examples", "previous")),
            *body,
        ]
        used, unpacking = set(re.findall(r"\w+", "\n".join(lines))), ["given = integers(arguments)"]
        unpacking += [f"{name} = given[{i}]" for i, name in enumerate(arguments) if name in used]
        text = "\n".join(["def kernel(arguments, part):", *indented(unpacking + lines), ""])
        own = [self.width_index(value.width) for _, value in scratch or saved]
        sets = [i for i in wanted if i in self._gradients.matrices]
        return Source(text, packs, len(weight_parts), own, sets)

    def _pack(self, index: int, transposed: bool) -> str:
        k, n = (f"width{self.width_index(width)}" for width in self.step.operands[index].widths)
        sizes_and_strides = (
            f"{n}, {k}, in{index}, 1, {n}" if transposed else f"{k}, {n}, in{index}, {n}, 1"
        )
        return f"pack({sizes_and_strides}, packed{index})"

    def _reuse(self, names: dict[Value, str], lasting: set[Value]) -> list[str]:
        """Shift each buffer that only this chunk reads, so that all chunks use the same memory."""
        kept = {_owner(value) for value in lasting}
        shifted = [
            f"{name} += (base - start[go]) * {self._stride(value)}"
            for value, name in names.items()
            if value not in kept
        ]
        return [*shifted, "base = start[go]"]

    def _over_steps(self, steps: str, stages: list[Stage], names: dict[Value, str]) -> list[str]:
        lines = ["low, high = start[t], start[t + 1]", *self._stages(stages, names)]
        return [f"for t in {steps}:", *indented(lines)]

    def _over_chunk(self, stages: list[Stage], names: dict[Value, str]) -> list[str]:
        return ["low, high = start[go], start[stop]", *self._stages(stages, names)]

    def _stages(self, stages: list[Stage], names: dict[Value, str]) -> list[str]:
        lines = []
        for stage in stages:
            if isinstance(stage, Loop):
                lines += ["for r in range(low, high):", *indented(self._loop(stage, names))]
                continue
            left, stride = stage.args[0], self._stride(stage)
            lines.append(
                f"multiply_packed(high - low, {self._width(stage)}, {self._width(left)}, "
                f"{_buffer(left, names)} + low * {self._stride(left)}, {self._stride(left)}, 1, "
                f"packed{stage.data[0]}, {_buffer(stage, names)} + low * {stride}, {stride}, "
                f"{len(stage.args) - 1})"
            )
        return lines

    def _loop(self, loop: Loop, names: dict[Value, str]) -> list[str]:
        def place_of(value: Value) -> Place | None:
            if value.op == "input":
                is_weight = self.step.operands[value.data].is_weight
                return Place(f"in{value.data}" if is_weight else _row_of(f"in{value.data}"))
            if value.op == "state":
                return self._place(f"state{value.data}", value, row="previous[r]")
            if value.op == "adjoint":
                return self._place(f"adjoint{value.data}", value)
            return None if value in loop.computes else self._place(_buffer(value, names), value)

        stores = [
            (value, place or self._place(names[value], value)) for value, place in loop.stores
        ]
        return row_source(stores, place_of, f"width{self.width_index(loop.width)}")

    def _move(self, function: str, buffer: str, like: Value, span: str, array: str) -> str:
        return (
            f"{function}({buffer}, {self._stride(like)}, {self._width(like)}, {span}, batch, "
            f"first, last, {array}, {array}_step, {array}_row)"
        )

    def _place(self, buffer: str, like: Value, row: str = "r") -> Place:
        return Place(f"{buffer} + {row} * {self._stride(like)}", is_padded=True)

    def _width(self, value: Value) -> str:
        return f"width{self.width_index(value.width)}"

    def _stride(self, value: Value) -> str:
        return f"stride{self.width_index(value.width)}"


def _owner(value: Value) -> Value:
    """The value whose buffer holds this one: a sum of products lies in that of its first."""
    while value.op == "dot" and len(value.args) == 2:
        value = value.args[1]
    return value


def _buffer(value: Value, names: dict[Value, str]) -> str:
    return names[_owner(value)]


def _row_of(array: str) -> str:
    return f"{array} + times[r] * {array}_step + examples[r] * {array}_row"
