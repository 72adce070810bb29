"""Planning buffers: each value gets a view, and each node that is no view becomes a task.

A value is written straight to where it is wanted, if that is an output or part of a larger array.
Inside a recurrence, one that no later task reads has room for a single step only.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from bilstm_theano.compiler.cpu import calls
from bilstm_theano.compiler.cpu.driver import COUNT, FIRST, ROW, recurrence_task
from bilstm_theano.compiler.cpu.loops import loop_task
from bilstm_theano.compiler.cpu.tasks import Pause, Plan, Work
from bilstm_theano.compiler.cpu.updates import commit_updates
from bilstm_theano.compiler.cpu.views import COUNTING, Buffer, View, contiguous
from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.graph import OPAQUE, Index, Node, Span
from bilstm_theano.compiler.ir.ops import DTYPES, OPS, is_compiled
from bilstm_theano.compiler.ir.recurrences import has_rows
from bilstm_theano.compiler.ir.sizes import Shape, product, symbols
from bilstm_theano.compiler.passes.loops import Fused, Item, Loop, Steps


def plan_buffers(fused: Fused) -> Plan:
    planner = Planner(fused)
    for item in fused.items:
        planner.visit(item)
    planner.finish()
    return planner.plan


def _is_whole(view: View) -> bool:
    return view.as_rows(0) is not None


class Planner:
    def __init__(self, fused: Fused):
        self.program, self.plan = fused.program, Plan(fused.program)
        self.work: list[Work] = self.plan.work
        self.views: dict[Node, View] = {}
        self.readers, self.names = self.program.readers(), (f"b{i}" for i in count())
        self.steps_of = {
            node: item
            for item in fused.items
            if isinstance(item, Steps)
            for node in item.recurrence.nodes
        }
        self._held: dict[Node, Pause | None] = {}  # what Python has as an object, and who makes it
        self._given_symbols = symbols([node.shape for node in self.program.inputs])
        self._homes: dict[Node, View] = {}
        self._wholes: dict[Node, tuple[Node, Index | None]] = {}
        self._find_homes()
        for node in self.program.inputs:
            self._given(node)

    def _find_homes(self) -> None:
        program, unchanging = self.program, set[Node]()
        for node in self.readers:
            if unchanging.issuperset(node.args) and node.attrs.get("kind", "frozen") == "frozen":
                unchanging.update([] if node.symbols else [node])
        targets = [None] * (len(program.outputs) - len(program.updates)) + list(program.updates)
        for node, target in zip(program.outputs, targets, strict=True):
            if node.dtype not in DTYPES or not symbols(node.shape) <= self._given_symbols:
                self.plan.outputs.append(node)
            elif target and target.shape == node.shape:
                self.plan.outputs.append(None)
            else:
                self.plan.outputs.append(buffer := Buffer(next(self.names), "given"))
                if node not in unchanging:  # which are better kept from call to call
                    self._homes.setdefault(node, contiguous(buffer, node.dtype, node.shape))
        for whole in reversed(self.readers):
            pieces: Iterable[tuple[Node, Index | None]] = []
            if calls.is_tiled(whole):
                pieces = zip(whole.args, build.indices_of(whole), strict=True)
            elif whole.op == "reshape" and (whole in self._wholes or whole in self._homes):
                pieces = [(whole.args[0], None)]
            for piece, index in pieces:
                if self._can_hold(whole, piece) and (
                    whole in unchanging or piece not in unchanging
                ):
                    self._wholes.setdefault(piece, (whole, index))

    def _can_hold(self, whole: Node, piece: Node) -> bool:
        """Whether the whole has its memory by the time of the piece, and for as long."""
        steps = self.steps_of.get(whole)
        if steps and (self.steps_of.get(piece) is not steps or self.escapes(piece)):
            return False
        return symbols(whole.shape) <= self._given_symbols | symbols(piece.shape)

    def escapes(self, node: Node) -> bool:
        """Whether a node of a recurrence is read after it."""
        steps = self.steps_of[node]
        return node in self.program.outputs or any(
            self.steps_of.get(each) is not steps
            or (OPS[each.op].kind == "view" and self.escapes(each))
            for each in self.readers[node]
            if each is not None and each.op != "final"
        )

    def home(self, node: Node) -> View:
        """Where a node would best be written."""
        if node not in self._homes:
            view = None
            if node in self._wholes:
                whole, index = self._wholes[node]
                view = (
                    self.home(whole).part(index) if index else self.home(whole).reshaped(node.shape)
                )
            self._homes[node] = view or self.room_for(node)
        return self._homes[node]

    def room_for(self, node: Node) -> View:
        steps = self.steps_of.get(node)
        if not steps or self.escapes(node):
            return self.scratch(node.dtype, node.shape)
        batch = steps.recurrence.carries[0].args[0].shape[0]
        room = Planner.scratch(self, node.dtype, (batch, *node.shape[1:]))
        # A slice of the batch finds its own rows here, whichever rows of all they are.
        return replace(room, shape=node.shape, offset=(FIRST - ROW) * room.strides[0])

    def scratch(self, dtype: str, shape: Shape) -> View:
        buffer = Buffer(next(self.names), "working", np.dtype(dtype).itemsize * product(shape))
        return contiguous(buffer, dtype, shape)

    def result(self, node: Node, suits: Callable[[View], bool] = _is_whole) -> View:
        view = self.views[node] = self.home(node) if suits(self.home(node)) else self.room_for(node)
        return view

    def add(self, work: Work) -> None:
        self.work.append(work)

    def copy(
        self, source: View, target: View, adds: bool = False, after: View | None = None
    ) -> None:
        x, y = (Node("parameter", [], source.dtype, (), key=key) for key in "xy")
        nodes = [build.apply("add", x, y)] if adds else []
        reads = {x: source, y: replace(target)} if adds else {x: source}
        task = loop_task(target.shape, (), nodes, reads, [([x, *nodes][-1], target)])
        task.reads = [*task.reads, *filter(None, [after])]
        self.add(task)

    def copied(self, view: View) -> View:
        self.copy(view, room := self.scratch(view.dtype, view.shape))
        return room

    def rows(self, view: View, n_axes: int) -> View:
        rows = view.as_rows(n_axes) or self.copied(view).as_rows(n_axes)
        assert rows is not None
        return rows

    def flat(self, view: View) -> View:
        return view if _is_whole(view) else self.copied(view)

    def is_same(self, a: View, b: View) -> bool:
        axes = range(len(a.shape))
        return a.address == b.address and list(map(a.stride, axes)) == list(map(b.stride, axes))

    def view_of_number(self, node: Node, shape: Shape) -> View:
        node = node.args[0] if node.op == "broadcast" else node
        return self._given(node).broadcast(shape)

    def _given(self, node: Node) -> View:
        if node not in self.plan.given:
            is_frozen = node.attrs.get("kind", "frozen") == "frozen"
            self.plan.given[node] = Buffer(next(self.names), "given", is_frozen=is_frozen)
        return contiguous(self.plan.given[node], node.dtype, node.shape)

    def view_of(self, node: Node) -> View:
        return self.views.get(node) or self._given(node)

    def argument(self, node: Node, position: int) -> View:
        return self.view_of(node.args[position])

    def shape_of(self, node: Node | Loop) -> Shape:
        return node.shape

    def visit(self, item: Item) -> None:
        if isinstance(item, Steps):
            _StepPlanner(self, item).plan_steps()
        elif isinstance(item, Loop):
            self._loop(item)
        elif item.op in ("input", "constant", "number"):
            self._held[item] = None
        elif item.op in ("size", "arange"):
            self.views[item] = View(
                COUNTING, "int64", item.shape, (1,) * item.ndim, item.attrs.get("value", 0)
            )
        elif item.op in ("check", "measure"):
            defines = [item["name"]] if item.op == "measure" else []
            self.add(Pause(item, [self.flat(self.argument(item, 0))], defines=defines))
        elif not is_compiled(item):
            self._in_python(item)
        elif OPS[item.op].kind == "view":
            self.views[item] = self._view(item, self.argument(item, 0))
        elif item.op != "final":
            calls.CALLS[item.op](
                self, item, *(self.argument(item, i) for i in range(len(item.args)))
            )

    def _view(self, node: Node, x: View) -> View:
        if node.op == "slice":
            return x.part(node["index"])
        if node.op == "transpose":
            return x.transposed(node["order"])
        if node.op == "broadcast":
            return x.broadcast(self.shape_of(node))
        view = x.reshaped(self.shape_of(node)) or self.copied(x).reshaped(self.shape_of(node))
        assert view is not None
        return view

    def _loop(self, loop: Loop) -> None:
        reads = {
            x: self.argument(node, i)
            for node in loop.nodes
            for i, x in enumerate(node.args)
            if x not in loop.nodes and node.op != "pick"
            if x.op != "number" or "axes" in node.attrs
        }
        picks = {
            node: (self.argument(node, 0), self.flat(self.argument(node, 1)))
            for node in loop.nodes
            if node.op == "pick"
        }
        writes = [(node, self.result(node, lambda view: True)) for node in loop.results]
        self.add(loop_task(self.shape_of(loop), loop.axes, loop.nodes, reads, writes, picks))

    def _in_python(self, node: Node) -> None:
        views = [
            None if x in self._held else self.argument(node, i) for i, x in enumerate(node.args)
        ]
        views = [
            view and (self.copied(view) if view.buffer is COUNTING else view) for view in views
        ]
        defines = sorted(name for name in node.symbols if self.program.late.get(name) is node)
        if node.dtype in DTYPES:
            self.views[node] = contiguous(
                Buffer(next(self.names), "python"), node.dtype, node.shape
            )
        writes = [self.views[node]] if node.dtype in DTYPES else []
        after = list(filter(None, map(self._held.get, node.args)))
        self._held[node] = pause = Pause(node, views, writes, defines, after)
        self.add(pause)

    def finish(self) -> None:
        updates = []
        for i, (node, output) in enumerate(
            zip(self.program.outputs, self.plan.outputs, strict=True)
        ):
            if isinstance(output, Node):
                self.plan.outputs[i] = copy = Node("mark", [node], node.dtype, node.shape, key=i)
                if node.dtype == OPAQUE:
                    self.plan.outputs[i] = node
                else:
                    self._in_python(copy)
                continue
            view = self.view_of(node)
            if output is None:
                may_change = view.buffer.kind in ("given", "python")  # by another update
                target = self._given(self.program.updates[i - len(self.program.outputs)])
                updates.append((self.copied(view) if may_change else view, target))
            elif not self.is_same(view, target := contiguous(output, node.dtype, node.shape)):
                self.copy(view, target)
        commit_updates(self, updates)


class _StepPlanner(Planner):
    """Plans one step. Its views show only the rows of that step, in one slice of the batch."""

    def __init__(self, outer: Planner, steps: Steps):
        vars(self).update(vars(outer))
        self.outer, self.steps, self.views, self.work = outer, steps, {}, []
        self._planned: set[Node | None] = set()
        self._spent: list[Node] = []
        self.batch = steps.recurrence.carries[0].args[0].shape[0]

    def plan_steps(self) -> None:
        outer, recurrence = self.outer, self.steps.recurrence
        first = recurrence.carries[0]
        ranks, examples = (outer.flat(outer.argument(first, i)) for i in (1, 2))
        states = {carry: outer.copied(outer.argument(carry, 0)) for carry in recurrence.carries}
        for item in self.steps.body:
            if isinstance(item, Node) and item in states:
                rows = self.result(item, lambda view: view.as_rows(1) is not None)
                self.add(
                    calls.take_task(self.rows(states[item], 1), _cut(examples), self.rows(rows, 1))
                )
            elif isinstance(item, Loop):
                self._note_read(item.nodes)  # each element is read before any is written
                self.visit(item)
            else:
                self.visit(item)
                self._note_read([item])
        for state, new in zip(states.values(), recurrence.nexts, strict=True):
            rows = self.rows(self.views.get(new) or _cut(outer.view_of(new)), 1)
            self.add(calls.scatter_task(replace(state), _cut(examples), rows, state, adds=False))
        outer.add(recurrence_task(first, self.batch, ranks, self.work))  # type: ignore[arg-type]

        for carry, state in states.items():
            outer.views[Node("final", [carry], carry.dtype, state.shape)] = state
        for node in recurrence.nodes:
            if OPS[node.op].kind == "view" and self.escapes(node):
                outer.visit(node)

    def result(self, node: Node, suits: Callable[[View], bool] = _is_whole) -> View:
        if node not in self._homes and node not in self._wholes and self.escapes(node):
            alike = [x for x in self._spent if (x.dtype, x.shape) == (node.dtype, node.shape)]
            if alike:
                self._spent.remove(alike[-1])
                self._homes[node] = self.outer.views[alike[-1]]
        view = self.views[node] = _cut(self.outer.result(node, suits))
        return view

    def _note_read(self, nodes: Sequence[Node]) -> None:
        """Rows that are not needed again are in the cache, and so are the best place for others."""
        self._planned.update(nodes)
        read = dict.fromkeys(each for node in nodes for each in node.args)
        self._spent += filter(self._is_spent, read)

    def _is_spent(self, x: Node) -> bool:
        view, maker = self.outer.views.get(x), self.steps_of.get(x)
        if not view or view.buffer.kind != "working" or x in self._wholes or maker is self.steps:
            return False
        if not (x.op == "products" or (maker and OPS[x.op].kind == "elementwise")):
            return False
        done = self._planned.union(maker.recurrence.nodes if maker else ())
        return all(each in done and _uses_up(x, each) for each in self.readers[x])

    def scratch(self, dtype: str, shape: Shape) -> View:
        if shape[0] != COUNT:  # the same for every row, yet each slice needs its own
            room = self.outer.scratch(dtype, (self.batch, *shape))
            return room.part((FIRST, *[None] * len(shape)))
        room = self.outer.scratch(dtype, (self.batch, *shape[1:]))
        return room.part(build.along(0, Span(FIRST, COUNT), len(shape)))

    def argument(self, node: Node, position: int) -> View:
        if (x := node.args[position]) in self.views:
            return self.views[x]
        view = self.outer.argument(node, position)
        return _cut(view) if has_rows(node, position) else view

    def shape_of(self, node: Node | Loop) -> Shape:
        return (COUNT, *node.shape[1:])


def _uses_up(x: Node, reader: Node | None) -> bool:
    """Whether a step is done with these rows once this reader has run."""
    if reader is None or OPS[reader.op].kind == "view" or calls.is_tiled(reader):
        return False
    return all(has_rows(reader, i) for i, each in enumerate(reader.args) if each is x)


def _cut(view: View) -> View:
    return view.part(build.along(0, Span(ROW, COUNT), len(view.shape)))
