"""Showing what the compiler makes of a graph, after any of its passes."""

from collections.abc import Iterator, Sequence
from typing import Any

from aesara.compile import SharedVariable
from aesara.graph import Constant
from aesara.graph.basic import graph_inputs

from bilstm_theano.compiler.cpu.tasks import Pause, Plan, Work
from bilstm_theano.compiler.cpu.waves import Waves
from bilstm_theano.compiler.frontend.fuse import Graph, as_list, fuse
from bilstm_theano.compiler.frontend.lower import Example, lower
from bilstm_theano.compiler.frontend.reader import static
from bilstm_theano.compiler.frontend.stabilise import stabilise
from bilstm_theano.compiler.ir.graph import Program
from bilstm_theano.compiler.ir.printer import Printer
from bilstm_theano.compiler.passes.loops import Fused, Item, Loop, Steps
from bilstm_theano.compiler.pipeline import PASSES, run_passes
from bilstm_theano.errors import UserError


def kernel_source(graph: Graph, after: str = "write kernels") -> str:
    """The Python that is generated for a graph, or else its IR after the pass of this name."""
    if after not in PASSES:
        raise UserError(f"the passes are {list(PASSES)}, not {after!r}")
    stage = run_passes(program_of(graph), after)
    match stage:
        case Program():
            return Printer().text(stage)
        case Fused():
            return "\n".join(_items(Printer(), stage.items))
        case Plan():
            return "\n".join(_work([*stage.work, *stage.commits]))
        case Waves():
            waves = [*(("once", w) for w in stage.once), *(("wave", w) for w in stage.always)]
            return "\n".join(line for name, w in waves for line in _block(name, _work(w)))
    return str(stage)


def program_of(graph: Graph) -> Program:
    """For the weights' present shapes. Its inputs are in the order of `graph_inputs`."""
    outputs = stabilise(fuse(as_list(graph)))
    inputs = [each for each in graph_inputs(outputs) if not isinstance(each, Constant)]
    return lower(inputs, outputs, list(map(example_of, inputs)))


def example_of(variable: Any) -> Example:
    if not isinstance(variable, SharedVariable) or not static(variable):
        return Example()
    return Example(variable.get_value(borrow=True).shape, [True] * variable.ndim, "shared")


def _block(title: str, lines: Iterator[str]) -> list[str]:
    return [f"{title}:", *(f"    {line}" for line in lines)]


def _items(printer: Printer, items: Sequence[Item]) -> Iterator[str]:
    for item in items:
        if isinstance(item, Steps):
            yield from _block("for each step's rows", _items(printer, item.body))
            yield f"    {printer.advance(item.recurrence)}"
        elif isinstance(item, Loop):
            yield from _block(f"loop over {list(item.shape)}", printer.lines(item.nodes))
        else:
            yield from printer.lines([item])


def _work(work: Sequence[Work]) -> Iterator[str]:
    for each in work:
        if isinstance(each, Pause):
            name, body = each.node.op, ()
        else:
            name, body = each.kernel.definition.name, each.body  # type: ignore[assignment]
        if body:
            yield from _block(name, _work(body))
        else:
            reads, writes = (
                ", ".join(dict.fromkeys(map(str, v))) for v in (each.reads, each.writes)
            )
            yield f"{writes} = " * bool(writes) + f"{name}({reads})"
