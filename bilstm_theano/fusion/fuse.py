"""`fuse`: the same graph, with its scans replaced by generated kernels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from aesara import tensor
from aesara.compile import SharedVariable
from aesara.graph import Apply, Constant, Variable
from aesara.graph.basic import graph_inputs, io_toposort
from aesara.scan.op import Scan

from bilstm_theano.compiler.frontend.rebuild import Rebuilt, rebuild
from bilstm_theano.fusion.scan_op import FusedScan
from bilstm_theano.fusion.scan_wiring import Result, fused_results, indices, name_of, read_step
from bilstm_theano.fusion.step import Step
from bilstm_theano.fusion.values import Unsupported

Graph: TypeAlias = Variable | Sequence[Variable]


@dataclass(frozen=True)
class Unfused:
    """A scan that stays a scan."""

    name: str
    reason: str

    def __str__(self) -> str:
        return f"{self.name} stays a scan: {self.reason}"


def fuse(graph: Graph) -> Any:
    """A variable, or a list of them, with the same values. Call it before `grad`.

    What depends on no scan is kept as it is, so gradients by it still work.
    """
    rebuilt = _Fuser(_as_list(graph)).outputs
    return rebuilt[0] if isinstance(graph, Variable) else rebuilt


def unfused(graph: Graph) -> list[Unfused]:
    """The scans that `fuse` leaves alone, and why. The graph may be fused already."""
    return _Fuser(_as_list(graph)).left_alone


def kernel_source(graph: Graph) -> str:
    """The Python that is generated for each scan that can be fused."""
    sections = []
    for node in io_toposort([], fuse(_as_list(graph))):
        for program in node.op.programs if isinstance(node.op, FusedScan) else []:
            wanted = [i for i in range(len(program.slots)) if i != program.step.mask]
            sections.append(f"# {program.name!r}: forward pass\n{program.source.forward.text}")
            sections.append(f"# {program.name!r}: gradient\n{program.source.backward(wanted).text}")
    return "\n\n".join(sections)


def _as_list(graph: Graph) -> list[Variable]:
    return [graph] if isinstance(graph, Variable) else list(graph)


class _Fuser:
    def __init__(self, outputs: list[Variable]):
        self.left_alone: list[Unfused] = []
        self._states: dict[Variable, Result] = {}  # by the buffer that scan returns
        self._sequences: dict[Variable, Result] = {}  # by that buffer less its initial row
        self._fused: dict[Apply, list[Variable]] = {}
        self._beside: dict[Apply, list[Apply]] = {}  # by the first scan of each depth
        order = []
        for nodes in _by_depth(outputs):
            scans = [node for node in nodes if isinstance(node.op, Scan)]
            order += [node for node in nodes if node not in scans] + scans
            self._beside |= dict.fromkeys(scans[:1], scans)
        self.outputs = rebuild(outputs, self._rule, order=order).of(outputs)

    def _rule(self, node: Apply, new: Rebuilt) -> list[Variable] | None:
        index, old = indices(node.outputs[0]), node.outputs[0]
        if index == (slice(1, None),) and node.inputs[0] in self._states:
            self._sequences[old] = self._states[node.inputs[0]]
            return [_named_as(old, self._sequences[old].every)]
        if index == (-1,) and node.inputs[0] in self._sequences:
            return [_named_as(old, self._sequences[node.inputs[0]].final)]
        if node in self._beside:
            self._fuse(self._beside[node], new)
        return self._fused.get(node)

    def _fuse(self, scans: list[Apply], new: Rebuilt) -> None:
        # Grouping scans with different inputs would make a function of one need those of all.
        groups: dict[frozenset[Variable], list[tuple[Apply, Apply, Step]]] = defaultdict(list)
        for old in scans:
            node = new.node(old)
            try:
                step = read_step(node)
            except Unsupported as reason:
                self.left_alone.append(Unfused(name_of(node), str(reason)))
            else:
                groups[_free_inputs(node)].append((old, node, step))

        for group in groups.values():
            fused = fused_results([(node, step) for _, node, step in group])
            for (old, _, _), results in zip(group, fused, strict=True):
                self._fused[old] = list(map(self._in_place_of, old.outputs, results))

    def _in_place_of(self, output: Variable, result: Result) -> Variable:
        if result.initial is None:
            self._sequences[output] = result
            return _named_as(output, result.every)
        self._states[output] = result
        return tensor.concatenate([result.initial[None], result.every])


def _named_as(old: Variable, new: Variable) -> Variable:
    new.name = old.name
    new.tag.__update__(old.tag)
    return new


def _by_depth(outputs: list[Variable]) -> list[list[Apply]]:
    """Nodes by the most scans on any path to them. No scan needs another of the same depth."""
    depth: dict[Variable, int] = defaultdict(int)
    nodes: dict[int, list[Apply]] = defaultdict(list)
    for node in io_toposort([], outputs):
        own = max((depth[each] for each in node.inputs), default=0)
        nodes[own].append(node)
        depth.update(dict.fromkeys(node.outputs, own + isinstance(node.op, Scan)))
    return [nodes[own] for own in sorted(nodes)]


def _free_inputs(node: Apply) -> frozenset[Variable]:
    inputs = graph_inputs(node.inputs)
    return frozenset(each for each in inputs if not isinstance(each, Constant | SharedVariable))
