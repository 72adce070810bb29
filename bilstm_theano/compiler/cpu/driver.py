"""Writing the kernels that call others: a recurrence's loop, and the one that runs a program."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bilstm_theano.compiler.cpu import language, values
from bilstm_theano.compiler.cpu.jit import symbol_for
from bilstm_theano.compiler.cpu.language import LIBRARY, Kernel
from bilstm_theano.compiler.cpu.library import calling, pool, rows
from bilstm_theano.compiler.cpu.tasks import Pause, Task, Work
from bilstm_theano.compiler.cpu.views import Buffer, View
from bilstm_theano.compiler.cpu.waves import Waves
from bilstm_theano.compiler.ir.graph import Node
from bilstm_theano.compiler.ir.sizes import Size, evaluate_some, symbol, symbols

# In a step: the first example of this slice of the batch, and its first row and number of rows.
FIRST, ROW, COUNT = map(symbol, ("first", "row", "count"))
_NAMES = vars(values) | vars(language) | vars(calling) | {"first_example": rows.first_example}


def _kernel(lines: Sequence[str], tasks: Iterable[Task], is_task: bool) -> Kernel:
    source = "\n    ".join(lines)
    callees = {task.kernel.symbol: task.kernel for task in tasks}
    name = f"{re.split('[ (]', source)[1]}_{symbol_for(source)}"
    return Kernel(source, _NAMES | callees, name, is_task)


def _listed(sizes: Iterable[object]) -> str:
    return ", ".join(map(str, sizes))


def recurrence_task(carry: Node, batch: Size, ranks: View, body: Sequence[Task]) -> Task:
    """Each part takes a slice of the batch through all steps."""
    calls = [f"{task.kernel.symbol}(0, 1, {_listed(task.words)})" for task in body]
    # Numbered afresh, so that both directions, and other programs, have the same source.
    outer = frozenset().union(*(task.symbols for task in body)) - symbols([FIRST, ROW, COUNT])
    words = re.findall(r"\w+", " ".join(calls))
    names = {name: f"a{i}" for i, name in enumerate(dict.fromkeys(w for w in words if w in outer))}
    calls = [re.sub(r"\w+", lambda word: names.get(word[0], word[0]), call) for call in calls]
    lines = [
        f"def steps(part, parts, n_steps, batch, reverse, ranks: Ints, {_listed(names.values())}):",
        "first = first_example(n_steps, batch, ranks, part, parts)",
        "last = first_example(n_steps, batch, ranks, part + 1, parts)",
        "for turn in range(n_steps):",
        "    t = where(reverse != 0, n_steps - 1 - turn, turn)",
        "    row = ranks[t * batch + first]",
        "    count = ranks[t * batch + last] - row",
        "    if count:",
        *(f"        {call}" for call in calls),
    ]
    n_steps, cost = carry["n_steps"], sum(task.cost for task in body)
    per_step = evaluate_some(cost, {"count": 0})
    cost = n_steps * per_step + carry.shape[0] * (evaluate_some(cost, {"count": 1}) - per_step)
    args = [n_steps, batch, int(carry["reverse"]), ranks, *map(symbol, names)]
    reads, writes = (
        [v for task in body for v in getattr(task, each)] for each in ("reads", "writes")
    )
    return Task(
        _kernel(lines, body, True), args, writes, cost, flushes=True, body=body, reads=reads
    )


@dataclass(frozen=True)
class Driver:
    """`main` and `prepare` take a frame: `calling.HEAD` cells, then these sizes, then the
    addresses of the inputs, the constants and the outputs."""

    waves: Waves
    sizes: list[str]
    buffers: list[Buffer]
    pauses: list[Pause]  # by the numbers under which they call back, or fail
    prepare: Kernel | None
    main: Kernel

    @cached_property
    def callees(self) -> list[Kernel]:
        waves = [*self.waves.once, *self.waves.always]
        tasks = [work for wave in waves for work in wave if isinstance(work, Task)]
        kernels = {t.kernel.symbol: t.kernel for task in tasks for t in [*task.body, task]}
        return [kernel for kernel in kernels.values() if kernel not in LIBRARY]

    def __str__(self) -> str:
        kernels = [*self.callees, *filter(None, [self.prepare]), self.main]
        return "\n\n".join(f"# {kernel.symbol}\n{kernel.source}" for kernel in kernels)


def write_kernels(waves: Waves) -> Driver:
    plan = waves.plan
    sizes = sorted(symbols([node.shape for node in plan.program.inputs]))
    buffers = [plan.given[node] for node in plan.program.inputs]
    buffers += [buffer for node, buffer in plan.given.items() if node.op != "input"]
    buffers += [each for each in plan.outputs if isinstance(each, Buffer)]
    pauses = [work for wave in waves.always for work in wave if isinstance(work, Pause)]
    given = [*sizes, *(buffer.name for buffer in buffers)]

    def kernel(name: str, own: list[list[Work]]) -> Kernel:
        writer = _Writer(waves, pauses, given, is_main=name == "main")
        body = [line for wave in own for line in writer.wave(wave)]
        tasks = [work for wave in own for work in wave if isinstance(work, Task)]
        return _kernel([f"def {name}(frame: Ints):", *writer.head(), *body], tasks, False)

    prepare = kernel("prepare", waves.once) if waves.once else None
    return Driver(waves, sizes, buffers, pauses, prepare, kernel("main", waves.always))


class _Writer:
    def __init__(self, waves: Waves, pauses: list[Pause], given: list[str], is_main: bool):
        self.waves, self.pauses, self.given, self.is_main = waves, pauses, given, is_main
        self.known = set(given)
        guards = waves.plan.program.guards if is_main else ()
        self.guards = [guard for guard in guards if not symbols(guard) <= self.known]
        self.longest = 1

    def head(self) -> Iterator[str]:
        yield from (f"{name} = frame[{calling.HEAD + i}]" for i, name in enumerate(self.given))
        yield from (f"{new.name} = {old.name}" for new, old in self.waves.plan.aliases.items())
        yield f"jobs, failed = stack('int64', {self.longest}), frame[FAILED]"

    def wave(self, wave: list[Work]) -> Iterator[str]:
        for buffer in {view.buffer: None for work in wave for view in [*work.reads, *work.writes]}:
            if buffer in self.waves.slots and buffer.name not in self.known:
                self.known.add(buffer.name)
                slot = self.waves.slots[buffer]
                is_ready = self.is_main and buffer.kind == "kept"
                found = (
                    f"kept(frame, {slot})"
                    if is_ready
                    else f"reserve(frame, {slot}, {buffer.n_bytes})"
                )
                yield f"{buffer.name} = {found}"
        tasks, length = [work for work in wave if isinstance(work, Task)], 0
        for task in tasks:
            details = _listed([task.cost, task.team, int(task.flushes), *task.words])
            yield f"add_job(jobs + {length}, {task.kernel.symbol}, {details})"
            length += pool.TABLE + len(task.args)
        self.longest = max(self.longest, length)
        if tasks:
            yield f"if run_jobs(frame, jobs, {len(tasks)}): return FAILURE"
        for work in wave:
            if isinstance(work, Pause):
                yield from self._pause(work)

    def _pause(self, pause: Pause) -> Iterator[str]:
        number = self.pauses.index(pause)
        if pause.node.op in ("check", "measure"):
            value = f"pointer({pause.reads[0].dtype!r}, {pause.reads[0].address})[0]"
            if pause.node.op == "check":
                yield f"if {value} == 0: return {calling.CHECKS + number}"
            else:
                yield f"{pause.node['name']} = {value}"
        else:
            told = sorted(pause.symbols)
            made = [*(view.buffer.name for view in pause.writes), *pause.defines]
            self.longest = max(self.longest, len(told), len(made))
            yield from (f"jobs[{i}] = {name}" for i, name in enumerate(told))
            yield f"if call_python(frame, {number}, jobs) == 0: return FAILURE"
            yield from (f"{name} = jobs[{i}]" for i, name in enumerate(made))
        self.known.update(pause.defines)
        for guard in [guard for guard in self.guards if symbols(guard) <= self.known]:
            self.guards.remove(guard)
            yield f"if {guard} != 0: return FAILURE"
