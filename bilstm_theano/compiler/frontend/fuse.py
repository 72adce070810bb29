"""`fuse`: the same graph, with its scans replaced by Ops that the compiler sees into."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from aesara import tensor
from aesara.graph import Apply, Constant, Variable
from aesara.graph.basic import ancestors
from aesara.scan.op import Scan
from aesara.tensor import TensorType
from aesara.tensor.basic import AllocEmpty, ScalarFromTensor
from aesara.tensor.elemwise import DimShuffle
from aesara.tensor.shape import SpecifyShape, Unbroadcast
from aesara.tensor.subtensor import IncSubtensor, Subtensor, indices_from_subtensor

from bilstm_theano.compiler.frontend.fused_scan import Body, FusedScan
from bilstm_theano.compiler.frontend.lower import lower
from bilstm_theano.compiler.frontend.masks import find_mask
from bilstm_theano.compiler.frontend.reader import Unsupported, dtype_of
from bilstm_theano.compiler.frontend.rebuild import Rebuilt, rebuild
from bilstm_theano.compiler.frontend.stabilise import stabilise
from bilstm_theano.compiler.ir.meanings import Failed
from bilstm_theano.compiler.ir.ops import DTYPES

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
    rebuilt = _Fuser(as_list(graph)).outputs
    return rebuilt[0] if isinstance(graph, Variable) else rebuilt


def unfused(graph: Graph) -> list[Unfused]:
    """The scans that `fuse` leaves alone, and why. The graph may be fused already."""
    return _Fuser(as_list(graph)).left_alone


def as_list(graph: Graph) -> list[Variable]:
    return [graph] if isinstance(graph, Variable) else list(graph)


class _State(NamedTuple):
    every: Variable
    final: Variable


class _Fuser:
    def __init__(self, outputs: list[Variable]):
        self.left_alone: list[Unfused] = []
        self._buffers: dict[Variable, _State] = {}  # as scan returns them, with the initial row
        self._sequences: dict[Variable, _State] = {}  # without it
        self.outputs = rebuild(outputs, self._rule).of(outputs)

    def _rule(self, node: Apply, new: Rebuilt) -> list[Variable] | None:
        index, old = _indices(node.outputs[0]), node.outputs[0]
        if index == (slice(1, None),) and node.inputs[0] in self._buffers:
            self._sequences[old] = self._buffers[node.inputs[0]]
            return [_named_as(old, self._sequences[old].every)]
        if index == (-1,) and node.inputs[0] in self._sequences:
            return [_named_as(old, self._sequences[node.inputs[0]].final)]
        if isinstance(node.op, Scan):
            try:
                return self._in_place_of(node, _fused(new.node(node)))
            except Unsupported as reason:
                self.left_alone.append(Unfused(str(node.op.name), str(reason)))
        return None

    def _in_place_of(self, scan: Apply, fused: Apply) -> list[Variable]:
        body, outputs = fused.op.body, []
        for i, old in enumerate(scan.outputs):
            if i < body.n_states:
                self._buffers[old] = _State(fused.outputs[i], fused.outputs[len(body.outputs) + i])
                initial = fused.inputs[1 + body.n_sequences + i]
                outputs.append(tensor.concatenate([initial[None], fused.outputs[i]]))
            else:
                outputs.append(_named_as(old, fused.outputs[i]))
        return outputs


def _fused(scan: Apply) -> Apply:
    op, info = scan.op, scan.op.info
    dtypes = {dtype_of(each) for each in op.inner_outputs} - {"float32"}
    dtypes |= {dtype_of(each) for each in op.inner_inputs} - set(DTYPES)
    for is_so, reason in [
        (info.n_mit_mot, "it is the gradient of a scan; call fuse before grad"),
        (info.n_mit_sot, "it looks back more than one step"),
        (info.as_while, "it stops on a condition"),
        (info.n_shared_outs, "it updates a shared variable; draw random numbers outside it"),
        (op.truncate_gradient != -1, "it truncates its gradient"),
        (not info.n_sit_sot, "it has no state, so it is not a recurrence"),
        (dtypes, f"it computes in {' and '.join(sorted(dtypes))}; kernels are float32"),
    ]:
        if is_so:
            raise Unsupported(reason)
    n_steps, n_varying = scan.inputs[0], info.n_seqs + info.n_sit_sot
    operands = [_whole_sequence(each, n_steps) for each in op.outer_seqs(scan.inputs)]
    operands += map(_initial_state, op.outer_sitsot(scan.inputs))
    outer = dict(zip(op.inner_inputs[n_varying:], op.outer_non_seqs(scan.inputs), strict=True))
    varying = op.inner_inputs[:n_varying]
    outputs, fixed = _hoisted(stabilise(op.inner_outputs), varying, outer)
    mask = find_mask(scan)
    skipped = mask.index if mask and mask.can_skip else None
    body = Body(str(op.name), [*varying, *fixed], outputs, info.n_seqs, info.n_sit_sot, skipped)
    inputs = [n_steps, *operands, *fixed.values()]

    trial = FusedScan(body).make_node(*(each.type() for each in inputs))
    with suppress(Failed):  # shapes that cannot fit are reported when the function runs
        lower(trial.inputs, trial.outputs)
    return FusedScan(body).make_node(*inputs)


def _hoisted(
    outputs: list[Variable], varying: Sequence[Variable], outer: dict[Variable, Variable]
) -> tuple[list[Variable], dict[Variable, Variable]]:
    """The step without what it computes from weights alone, and the outer value of each of its
    fixed inputs. Outside, any Op may appear and has Aesara's own gradient."""
    changing, fixed = set(varying), dict(outer)

    def rule(node: Apply, new: Rebuilt) -> list[Variable] | None:
        if changing.intersection(node.inputs):
            changing.update(node.outputs)
            return None
        is_tensor = all(isinstance(each.type, TensorType) for each in node.outputs)
        if isinstance(node.op, Subtensor | DimShuffle) or not is_tensor:
            return None
        moved = rebuild(node.outputs, lambda *_: None, outer).of(node.outputs)
        inner = [each.type() for each in node.outputs]
        fixed.update(zip(inner, moved, strict=True))
        return inner

    outputs = rebuild(outputs, rule).of(outputs)
    read = set(ancestors(outputs))
    return outputs, {inner: value for inner, value in fixed.items() if inner in read}


def _named_as(old: Variable, new: Variable) -> Variable:
    new.name = old.name
    new.tag.__update__(old.tag)
    return new


def _indices(variable: Variable) -> tuple[object, ...] | None:
    """The index of a `Subtensor`, with its constants as Python numbers."""
    if not _is_made_by(variable, Subtensor):
        return None
    bounds = [int(b.data) if isinstance(b, Constant) else b for b in variable.owner.inputs[1:]]
    return tuple(indices_from_subtensor(bounds, variable.owner.op.idx_list))


def _whole_sequence(sequence: Variable, n_steps: Variable) -> Variable:
    """Undo scan's `[0:][:n_steps]`, which would only lengthen the gradient's graph."""
    match _indices(sequence):
        case (slice(start=0, stop=None, step=None),):
            return _whole_sequence(sequence.owner.inputs[0], n_steps)
        case (
            slice(start=None, stop=Variable(owner=Apply(op=ScalarFromTensor())) as stop, step=None),
        ):
            if stop.owner.inputs[0] is n_steps:
                return _whole_sequence(sequence.owner.inputs[0], n_steps)
    return sequence


def _initial_state(buffer: Variable) -> Variable:
    """Scan keeps it in the first row of an otherwise empty buffer."""
    node = (buffer.owner.inputs[0] if _is_made_by(buffer, SpecifyShape) else buffer).owner
    if not (node and isinstance(node.op, IncSubtensor) and _is_made_by(node.inputs[0], AllocEmpty)):
        raise Unsupported("it has been rewritten; call fuse on the graph as it was built")
    row = node.inputs[1]  # (1, B, width)
    row = row.owner.inputs[0] if _is_made_by(row, Unbroadcast) else row
    if _is_made_by(row, DimShuffle) and row.owner.op.new_order == ("x", *range(row.ndim - 1)):
        return row.owner.inputs[0]
    return row[0]


def _is_made_by(variable: Variable, kind: type) -> bool:
    return variable.owner is not None and isinstance(variable.owner.op, kind)
