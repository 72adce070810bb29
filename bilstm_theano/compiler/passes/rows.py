"""Packing rows: a scan becomes ordinary nodes with one row per live position.

Positions that the mask skips get no row. The others are numbered by time and then by example, and
`ranks[t·B + b]` counts those before position (t, b), so a step's rows lie side by side.

Every value of the step becomes an array over all rows. What is left of the recurrence is one cycle:

    carry    each row's state before its step. `late` holds the state after it.
    final    each example's last state
    holders  for each position (T, B), the row that holds its state: its own, the latest live one,
             or N + b before the first

So nothing has to be hoisted. What is not on the cycle, such as the products of the inputs and
later the gradients of the weights, is outside the loop already.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.build import apply, reshape
from bilstm_theano.compiler.ir.graph import OPAQUE, Node, Program, Step, in_order
from bilstm_theano.compiler.ir.ops import OPS
from bilstm_theano.compiler.ir.sizes import Size


class _MixesExamples(Exception):
    pass


def pack_rows(program: Program) -> Program:
    program = replace(program, late=dict(program.late))
    packed: dict[Node, tuple[list[Node], list[Node]]] = {}

    def marks_and_results(scan: Node) -> tuple[list[Node], list[Node]]:
        if scan not in packed:
            try:
                packed[scan] = _Packer(scan, len(packed), program, by_example=True).packed()
            except _MixesExamples:
                packed[scan] = _Packer(scan, len(packed), program, by_example=False).packed()
        return packed[scan]

    def rule(node: Node) -> Node:
        if node.op == "result" and node.args[0].op == "scan":
            return marks_and_results(node.args[0])[1][node["index"]]
        if node.op == "scan_gradient":
            attrs = dict(node.attrs)
            given = attrs.pop("given")
            args, gradients = node.args[: -len(given)], node.args[-len(given) :]
            marks, results = marks_and_results(Node("scan", args, OPAQUE, (), **attrs))
            values = [results[i] for i in given]
            return Node("gradient", [*values, *gradients, *marks], OPAQUE, (), n_marks=len(marks))
        return node

    return program.rewritten(rule)


class _Packer:
    """With `by_example`, the first axis of the step's values is the batch, and becomes the rows.
    Without, the whole step counts as one example, and its values gain an axis."""

    def __init__(self, scan: Node, number: int, program: Program, by_example: bool):
        self.scan, self.number, self.program = scan, number, program
        self.step: Step = scan["step"]
        self.n_steps, self.dropped = scan["n_steps"], int(by_example)
        n_varying = self.step.n_sequences + self.step.n_states
        self.varying = set(self.step.parameters[:n_varying])
        self.batch: Size = 1
        if by_example:
            values = [*self.varying, *self.step.results]
            states = self.step.results[: self.step.n_states]
            if len({each.shape[:1] for each in values}) > 1 or max(s.ndim for s in states) < 2:
                raise _MixesExamples
            self.batch = states[0].shape[0]
        self.n_positions = self.n_steps * self.batch
        self.mask = None
        if scan["mask"] is not None and not build.number(scan.args[scan["mask"]]):
            mask = self.step.parameters[scan["mask"]]
            self.mask = mask if mask.size == self.batch else None
        self.new: dict[Node, Node] = {}
        self._lay_out()

    def _lay_out(self) -> None:
        self.positions, self.ranks = None, build.arange(self.n_positions + 1)
        self.n_rows = self.n_positions
        rows = reshape(build.arange(self.batch), (1, self.batch))
        self.examples = reshape(build.broadcast(rows, (self.n_steps, self.batch)), [self.n_rows])
        if self.mask:
            mask = self.scan.args[self.scan["mask"]]
            live = reshape(apply("ne", mask, 0), [self.n_positions])
            self.ranks = build.counts_before(live)
            # Scans under one mask share their rows.
            self.n_rows = self.program.measured(build.part(self.ranks, (self.n_positions,)), "rows")
            self.positions = Node("nonzero", [live], "int64", [self.n_rows])
            self.examples = build.take(self.examples, self.positions)

    def packed(self) -> tuple[list[Node], list[Node]]:
        """A mark on each of the scan's arguments, and its results."""
        step, marks, carries = self.step, [], []
        for i, (parameter, arg) in enumerate(zip(step.parameters, self.scan.args, strict=True)):
            marks.append(x := Node("mark", [arg], arg.dtype, arg.shape, key=(self.number, i)))
            own = parameter.shape[self.dropped :]
            if i < step.n_sequences:
                x = reshape(x, (self.n_positions, *own))
                x = build.take(x, self.positions) if self.positions else x
            elif parameter in self.varying and self.n_steps == 1 and not self.mask:
                x = reshape(x, (self.batch, *own))  # one step is no loop
            elif parameter in self.varying:
                args = [reshape(x, (self.batch, *own)), self.ranks, self.examples]
                where = {"n_steps": self.n_steps, "reverse": self.scan["reverse"]}
                x = Node("carry", args, x.dtype, (self.n_rows, *own), key=(self.number, i), **where)
                carries.append(x)
            self.new[parameter] = x
        for node in in_order(step.results, known=self.new):
            if self.varying.intersection(node.args):
                self.varying.add(node)
                self.new[node] = self._over_rows(node)
            else:
                self.new[node] = node.on(*(self.new[each] for each in node.args))

        every, finals = [], []
        for i, result in enumerate(step.results):
            own = result.shape[self.dropped :]
            rows = build.broadcast(self._rows_of(result), (self.n_rows, *own))
            if i < step.n_states and not carries:
                finals.append(reshape(rows, result.shape))
            elif i < step.n_states:
                self.program.late[carries[i]["key"]] = rows
                final = Node("final", [carries[i]], rows.dtype, (self.batch, *own))
                finals.append(reshape(final, result.shape))
            if self.mask:
                rows = build.take(build.concatenate([rows, carries[i].args[0]], 0), self._holders)
            every.append(reshape(rows, (self.n_steps, *result.shape)))
        return marks, [*every, *finals]

    @cached_property
    def _holders(self) -> Node:
        shape = (self.n_steps, self.batch)
        holders = Node("holders", [self.ranks], "int64", shape, reverse=self.scan["reverse"])
        return reshape(holders, [self.n_positions])

    def _rows_of(self, x: Node) -> Node:
        """A value of the step with a row per position, or with one row for them all."""
        if x in self.varying:
            return self.new[x]
        if not self.dropped:
            return reshape(self.new[x], (1, *x.shape))
        return self.new[x] if x.shape[0] == 1 else build.take(self.new[x], self.examples)

    def _full_rows_of(self, x: Node) -> Node:
        rows = self._rows_of(x)
        return build.broadcast(rows, (self.n_rows, *rows.shape[1:]))

    def _over_rows(self, node: Node) -> Node:
        if self.dropped and (node.shape[:1] != (self.batch,) or _works_across_rows(node)):
            raise _MixesExamples
        shape = (self.n_rows, *node.shape[self.dropped :])
        if node.op == "ne" and self._is_mask(node.args[0]) and build.number(node.args[1]) == 0:
            return build.full(shape, True, "bool")
        if node.op == "take":
            return build.take(*(self.new[each] for each in node.args))
        if node.op == "matmul":
            return self._product(node)
        is_elementwise = OPS[node.op].kind == "elementwise"
        args = map(self._rows_of if is_elementwise else self._full_rows_of, node.args)
        attrs = node.attrs if self.dropped else _shifted(node.attrs)
        return Node(node.op, args, node.dtype, shape, **attrs)

    def _is_mask(self, x: Node) -> bool:
        while x.op == "reshape":
            x = x.args[0]
        return x is self.mask

    def _product(self, node: Node) -> Node:
        a, b = node.args
        if b.ndim == 2 and b not in self.varying:
            return (build.matmul if self.dropped else _by_matrix)(self.new[a], self.new[b])
        if self.dropped and b.ndim == 2:
            raise _MixesExamples
        if a.ndim == 2 and a not in self.varying:  # a·b = (bᵀ·aᵀ)ᵀ, with the weights on the right
            return build.turned(_by_matrix(build.turned(self.new[b]), build.turned(self.new[a])))
        a, b = self._full_rows_of(a), self._full_rows_of(b)
        if a.ndim == 3:
            return build.matmul(a, b)
        # A stack of stacks: (N, S, m, k, 1) · (N, S, 1, k, n), summed over k.
        a, b = reshape(a, (*a.shape, 1)), reshape(b, (*b.shape[:2], 1, *b.shape[2:]))
        return reshape(build.reduce("sum", apply("mul", a, b), [3]), (self.n_rows, *node.shape))


def _by_matrix(stack: Node, matrix: Node) -> Node:
    """(N, m, k) · (k, n). One sentence's vectors make one matrix."""
    n_rows, m, k = stack.shape
    if m != 1:
        return build.matmul(stack, matrix)
    return reshape(build.matmul(reshape(stack, (n_rows, k)), matrix), (n_rows, 1, matrix.shape[1]))


def _works_across_rows(node: Node) -> bool:
    attrs = node.attrs
    indices = attrs.get("indices", [attrs.get("index", [None])])
    touches_axis = 0 in attrs.get("axes", [attrs.get("axis")]) or attrs.get("order", [0])[0] != 0
    return touches_axis or any(index[0] is not None for index in indices)


def _shifted(attrs: dict[str, Any]) -> dict[str, Any]:
    """For the same operation behind a new first axis."""
    shift = {
        "axis": lambda axis: axis + 1,
        "axes": lambda axes: tuple(axis + 1 for axis in axes),
        "order": lambda order: (0, *(axis + 1 for axis in order)),
        "index": lambda index: (None, *index),
        "indices": lambda indices: tuple((None, *index) for index in indices),
    }
    return {name: shift[name](value) if name in shift else value for name, value in attrs.items()}
