"""A graph as one Python function with a line per node.

Its values are local variables, so it is quicker than Aesara's loop over shared storage, and many
threads can be in it at once.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from aesara.graph import Apply, Constant, FunctionGraph, Op, Variable
from aesara.graph.basic import NoParams
from aesara.graph.op import HasInnerGraph
from aesara.link.c.op import COp

from bilstm_theano.fusion.numpy_ops import numpy_function


def straight_function(graph: FunctionGraph) -> Callable[..., list[Any]] | None:
    """From the graph's inputs to its outputs. None if some Op needs Aesara to run it."""
    nodes = graph.toposort()
    if not all(_only_performs(node.op) for node in nodes):
        return None
    names: dict[Variable, str] = defaultdict(lambda: f"v{len(names)}")

    def listed(variables: list[Variable]) -> str:
        return "".join(f"{names[each]}, " for each in variables)

    namespace = {names[each]: each.data for each in graph.variables if isinstance(each, Constant)}
    last_reader = {each: node for node in nodes for each in [*node.outputs, *node.inputs]}
    lines = [f"def run({listed(graph.inputs)}):"]
    for i, node in enumerate(nodes):
        quick = numpy_function(node.op, node)
        namespace[f"op{i}"] = quick or _performer(node)
        targets = names[node.outputs[0]] if quick else listed(node.outputs)
        lines.append(f"{targets} = op{i}({listed(node.inputs)})")
        # Freed at once, so that the next array reuses memory that is still in cache.
        lines += [
            f"del {names[each]}"
            for each in dict.fromkeys([*node.inputs, *node.outputs])
            if each.owner and last_reader[each] is node and each not in graph.outputs
        ]
    exec("\n    ".join([*lines, f"return [{listed(graph.outputs)}]"]), namespace)
    run: Callable[..., list[Any]] = namespace["run"]
    return run


def _only_performs(op: Op) -> bool:
    return type(op).make_thunk in (Op.make_thunk, COp.make_thunk) and not isinstance(
        op, HasInnerGraph
    )


def _performer(node: Apply) -> Callable[..., list[Any]]:
    perform, params = node.op.perform, node.run_params()
    extra = [] if params is NoParams else [node.params_type.filter(params)]

    def run(*inputs: Any) -> list[Any]:
        cells: list[list[Any]] = [[None] for _ in node.outputs]
        perform(node, list(inputs), cells, *extra)
        return [cell[0] for cell in cells]

    return run
