"""A program as text, a node a line."""

from collections.abc import Iterable, Iterator
from typing import Any

from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.graph import OPAQUE, Held, Node, Program, Span, Step, in_order
from bilstm_theano.compiler.ir.recurrences import Recurrence, recurrences, schedule


class Printer:
    def __init__(self) -> None:
        self.names: dict[Node, str] = {}

    def text(self, program: Program) -> str:
        lines = list(self.lines(schedule(program, recurrences(program))))
        lines += [f"require {guard} == 0" for guard in program.guards]
        return "\n".join([*lines, f"return {self.names_of(program.outputs)}"])

    def advance(self, loop: Recurrence) -> str:
        return f"{self.names_of(loop.carries)} <- {self.names_of(loop.nexts)}"

    def names_of(self, nodes: Iterable[Node]) -> str:
        return ", ".join(str(build.number(n)) if n.op == "number" else self.names[n] for n in nodes)

    def lines(self, items: Iterable[Node | Recurrence]) -> Iterator[str]:
        for item in items:
            if isinstance(item, Recurrence):
                yield "for each step's rows:"
                yield from (f"    {line}" for line in self.lines(item.nodes))
                yield f"    {self.advance(item)}"
            elif item.op != "number" and item not in self.names:
                yield self._line(item)
                if item.op == "scan":
                    step = item["step"]
                    inner = in_order([*step.parameters, *step.results])
                    yield from (f"    {line}" for line in self.lines(inner))
                    yield f"    yield {self.names_of(step.results)}"

    def _line(self, node: Node) -> str:
        name = self.names[node] = f"%{len(self.names)}"
        kind = "" if node.dtype == OPAQUE else f": {node.dtype}{list(node.shape)}"
        shown = [
            f"{key}={_attribute(value)}"
            for key, value in node.attrs.items()
            if not (isinstance(value, Held | Step) or value is None or value is False)
        ]
        args = ", ".join(filter(None, [self.names_of(node.args), *shown]))
        return f"{name}{kind} = {node.op}({args})"


def _attribute(value: Any) -> str:
    if isinstance(value, Span):
        return f"{value.count} from {value.start}" + f" by {value.step}" * (value.step != 1)
    if isinstance(value, tuple):
        return f"[{', '.join(map(_attribute, value))}]"
    return ":" if value is None else repr(value)
