"""Making a changed copy of a graph. The graph that is given stays as it was."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from aesara.graph import Apply, Variable
from aesara.graph.basic import io_toposort
from aesara.scan.op import Scan


class Rebuilt(dict[Variable, Variable]):
    """Each variable's counterpart. One that did not have to change is its own."""

    def __missing__(self, variable: Variable) -> Variable:
        return variable

    def of(self, variables: Iterable[Variable]) -> list[Variable]:
        return [self[variable] for variable in variables]

    def node(self, old: Apply) -> Apply:
        """A node on the counterparts of its inputs, which must have the same types."""
        inputs = self.of(old.inputs)
        if inputs == old.inputs:
            return old
        outputs = [output.clone() for output in old.outputs]
        for i, each in enumerate(inputs):
            # A random generator's update would keep the old graph running. Its clone has the same
            # state, and an update of its own.
            if getattr(each, "default_update", None) in old.outputs:
                inputs[i] = each.clone()
                inputs[i].default_update = outputs[each.default_update.index]
        return Apply(old.op, inputs, outputs)


# From a node of the given graph to what replaces its outputs. None keeps its Op.
Rule = Callable[[Apply, Rebuilt], Sequence[Variable] | None]


def rebuild(
    outputs: Sequence[Variable],
    rule: Rule,
    leaves: Mapping[Variable, Variable] | None = None,
    order: Iterable[Apply] | None = None,
) -> Rebuilt:
    """Apply a rule to every node behind `outputs`, inputs first.

    leaves: counterparts for the graph's inputs, weights and constants.
    order: the nodes, if the rule needs one topological order in particular.
    """
    new = Rebuilt(leaves or {})
    for node in io_toposort([], outputs) if order is None else order:
        new.update(zip(node.outputs, rule(node, new) or new.node(node).outputs, strict=True))
    return new


def in_pickling_order(holder: Any) -> list[Apply]:
    """The nodes behind the variables in some lists and dicts, inputs first.

    Pickle these before the holder, or it follows a graph by recursion, and a deep one is too much.
    """
    return list(io_toposort([], list(_variables_in(holder))))


def _variables_in(holder: Any) -> Iterable[Variable]:
    if isinstance(holder, Variable):
        yield holder
    elif isinstance(holder, list | tuple | dict):
        for each in holder.items() if isinstance(holder, dict) else holder:
            yield from _variables_in(each)


def with_step(
    scan: Scan, inputs: Sequence[Variable], outputs: Sequence[Variable], **counts: int
) -> Scan:
    """The same scan around another step. `counts` are the fields of its `info` that change."""
    return Scan(
        list(inputs),
        list(outputs),
        replace(scan.info, **counts),
        mode=scan.mode,
        truncate_gradient=scan.truncate_gradient,
        name=scan.name,
    )
