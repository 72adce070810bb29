"""Finding every named variable of a graph, those inside its scans included."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import aesara
from aesara.compile import SharedVariable
from aesara.graph import Apply, Constant, Variable
from aesara.graph.basic import ancestors
from aesara.tensor import TensorVariable

from bilstm_theano.compiler.frontend.fuse import fuse
from bilstm_theano.debug import scans
from bilstm_theano.debug.layout import Layout, Layouts
from bilstm_theano.debug.naming import rank

# Names that Aesara gives of itself: slices for scan, transposes, gradients and some reductions.
_AUTOMATIC_NAME = re.compile(r".*\[.*\]|.*\.T|\(d.*\)|max|argmax|mean|var|std")


@dataclass(frozen=True, eq=False)
class Probe:
    """A variable to show. One from inside a scan is in the time order of the input."""

    name: str
    variable: TensorVariable
    layout: Layout
    scan: Apply | None = None
    state: scans.StatePlace | None = None

    @property
    def is_float(self) -> bool:
        return self.variable.dtype.startswith("float")

    @property
    def order(self) -> int:
        return scans.FORWARD if self.scan is None else scans.scan_order(self.scan)

    def in_input_order(self, sequence: TensorVariable) -> TensorVariable:
        return sequence if self.order == scans.FORWARD else sequence[::-1]


def find_probes(outputs: Sequence[tuple[str, Variable]]) -> list[Probe]:
    """The named variables behind `outputs` in the order of the code, then the other outputs."""
    roots = [variable for _, variable in outputs]
    nodes = scans.scans_in(roots)
    layouts = Layouts(nodes)
    by_rank = {rank(node.outputs[0]): list(_inside(node, layouts)) for node in nodes}
    for variable in filter(_is_named, ancestors(roots)):
        by_rank[rank(variable)] = [Probe(variable.name, variable, layouts.of(variable))]
    probes: list[Probe] = []
    for probe in (probe for key in sorted(by_rank) for probe in by_rank[key]):
        if probes and probes[-1].state and probes[-1].name == probe.name and not probe.scan:
            probes[-1] = replace(probes[-1], layout=probe.layout)  # a state, named again outside
        else:
            probes.append(probe)
    for name, variable in outputs:
        if not any(probe.variable is variable for probe in probes):
            probes.append(Probe(name, variable, layouts.of(variable)))
    return list(_distinct(probes))


def gradient_probes(
    loss: TensorVariable, probes: Sequence[Probe], weights: Sequence[tuple[str, Variable]] = ()
) -> list[Probe]:
    """dLoss/dx as "grad.x", for the scans' states and the sequences among `probes`, and weights."""
    floats = [probe for probe in probes if probe.is_float]
    rebuilt, taps = scans.add_taps(loss, [probe.state for probe in floats if probe.state])
    wanted = [probe for probe in floats if probe.state in taps or _is_sequence(probe)]
    wanted += _distinct([Probe(name, weight, Layout()) for name, weight in weights])
    variables = [taps[p.state] if p.state else rebuilt.get(p.variable, p.variable) for p in wanted]
    fused, *variables = fuse([rebuilt.get(loss, loss), *variables])
    gradients = aesara.grad(fused, variables, disconnected_inputs="ignore")
    return [
        replace(probe, name=f"grad.{probe.name}", variable=probe.in_input_order(gradient))
        for probe, gradient in zip(wanted, gradients, strict=True)
    ]


def _is_sequence(probe: Probe) -> bool:
    """Outside a scan, a vector at each position. So not a mask."""
    return probe.scan is None and probe.variable.broadcastable[2:] == (False,)


def _is_named(variable: Variable) -> bool:
    if not isinstance(variable, TensorVariable) or isinstance(variable, SharedVariable | Constant):
        return False
    marked = hasattr(variable.tag, "rank")
    return bool(variable.name) and (marked or not _AUTOMATIC_NAME.fullmatch(variable.name))


def _inside(scan: Apply, layouts: Layouts) -> Iterator[Probe]:
    op, order = scan.op, scans.scan_order(scan)
    n_states = scans.count_states(scan)
    returned = op.inner_outputs[: n_states + op.info.n_nit_sot]
    watched = [variable for variable in ancestors(returned) if _is_named(variable)]
    inner = sorted(dict.fromkeys([*returned, *watched]), key=rank)
    unnamed = op.name == "scan_fn"
    prefix = ("forward" if order == scans.FORWARD else "backward") if unnamed else op.name
    layout = layouts.of_scan(scan).strided(order)
    for variable, sequence in zip(inner, scans.reveal(scan, inner), strict=True):
        index = returned.index(variable) if variable in returned else len(returned)
        is_state = index < n_states
        name = variable.name
        if variable not in watched:
            name = getattr(variable.tag, "state", f"{'state' if is_state else 'out'}{index}")
            name = f"new_{name}" if any(name == other.name for other in watched) else name
        axes = layout.axes
        if hasattr(variable.tag, "axes"):
            axes = (axes[0], *variable.tag.axes)
        elif sequence.broadcastable[len(axes) :] == (False,):
            axes = (*axes, "n_h")
        yield Probe(
            f"{prefix}.{name}",
            sequence[::order],
            replace(layout, axes=axes),
            scan,
            (scan, index) if is_state else None,
        )


def _distinct(probes: Sequence[Probe]) -> Iterator[Probe]:
    """When a name comes again a second "lstm" has begun, and all of it is called "lstm_2"."""
    generation: Counter[str] = Counter()
    taken = set()

    def numbered(name: str) -> str:
        head, dot, rest = name.partition(".")
        return f"{head}_{generation[head] + 1}{dot}{rest}" if generation[head] else name

    for probe in probes:
        while numbered(probe.name) in taken:
            generation[probe.name.partition(".")[0]] += 1
        taken.add(numbered(probe.name))
        yield replace(probe, name=numbered(probe.name))
