"""Reading a `Scan` node's outer wiring, and putting a `FusedScan` in the place of several."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from aesara import tensor
from aesara.graph import Apply, Constant, Variable
from aesara.tensor.basic import AllocEmpty, ScalarFromTensor
from aesara.tensor.elemwise import DimShuffle
from aesara.tensor.shape import SpecifyShape, Unbroadcast
from aesara.tensor.subtensor import IncSubtensor, Subtensor, indices_from_subtensor

from bilstm_theano.compiler.frontend.masks import find_mask
from bilstm_theano.compiler.frontend.stabilise import stabilise
from bilstm_theano.fusion.scan_op import FusedScan, Member
from bilstm_theano.fusion.scan_program import Slot
from bilstm_theano.fusion.step import Step
from bilstm_theano.fusion.translate import result_axes, translate, with_axes
from bilstm_theano.fusion.values import Unsupported


@dataclass(frozen=True)
class Result:
    """One output of a scan, with its own axes."""

    every: Variable
    final: Variable
    initial: Variable | None


def read_step(node: Apply) -> Step:
    op, info = node.op, node.op.info
    for is_so, reason in [
        (info.n_mit_mot, "it is the gradient of a scan; call fuse before grad"),
        (info.n_mit_sot, "it looks back more than one step"),
        (info.as_while, "it stops on a condition"),
        (info.n_shared_outs, "it updates a shared variable; draw random numbers outside it"),
        (op.truncate_gradient != -1, "it truncates its gradient"),
    ]:
        if is_so:
            raise Unsupported(reason)
    sequences = [_whole_sequence(each, node.inputs[0]) for each in op.outer_seqs(node.inputs)]
    initial = [_initial_state(each) for each in op.outer_sitsot(node.inputs)]
    non_sequences = op.outer_non_seqs(node.inputs)
    mask = find_mask(node)
    skipped = op.inner_inputs[mask.index] if mask and mask.can_skip else None
    outputs = stabilise(op.inner_outputs)
    return translate(op.inner_inputs, outputs, sequences, initial, non_sequences, skipped)


def fused_results(scans: Sequence[tuple[Apply, Step]]) -> list[list[Result]]:
    """Run independent scans as one Op, so that they can share the cores."""
    inputs, members, all_axes = _Inputs(), [], []
    for node, step in scans:
        is_batch = any(state.ndim > 2 for state in node.op.outer_sitsot(node.inputs))
        axes = [result_axes(each, is_batch) for each in node.op.inner_outputs]
        types = []
        for own, output in zip(axes, node.outputs, strict=True):
            sizes = dict(zip(own, output.type.shape[1:], strict=True))
            shape = [sizes.get("B", 1), sizes.get("W", 1)]
            types += [tensor.TensorType("float32", each) for each in ([None, *shape], shape)]
        slots = [inputs.add(each.variable, each.is_weight) for each in step.operands]
        members.append(Member(name_of(node), step, inputs.add(node.inputs[0])[0], slots, types))
        all_axes.append(axes)

    outputs = iter(FusedScan(tuple(members)).make_node(*inputs.variables).outputs)
    return [
        [
            Result(
                every=with_axes(next(outputs), "TBW", "T" + own),
                final=with_axes(next(outputs), "BW", own),
                initial=_initial_state(state) if state is not None else None,
            )
            for own, state in zip_longest(axes, node.op.outer_sitsot(node.inputs))
        ]
        for axes, (node, _) in zip(all_axes, scans, strict=True)
    ]


def name_of(node: Apply) -> str:
    return str(node.op.name)


def indices(variable: Variable) -> tuple[object, ...] | None:
    """The index of a `Subtensor`, with its constants as Python numbers."""
    node = variable.owner
    if node is None or not isinstance(node.op, Subtensor):
        return None
    plain = [int(each.data) if isinstance(each, Constant) else each for each in node.inputs[1:]]
    return tuple(indices_from_subtensor(plain, node.op.idx_list))


class _Inputs:
    """The Op's inputs. Parts of one array, such as `W_s[d][k]`, share an input and a gradient."""

    def __init__(self) -> None:
        self.variables: list[Variable] = []
        self._paths: dict[int, list[tuple[int, ...]]] = {}

    def add(self, variable: Variable, is_weight: bool = False) -> Slot:
        path: tuple[int, ...] = ()
        while is_weight and (index := indices(variable)):
            if not all(isinstance(each, int) and each >= 0 for each in index):
                break
            path, variable = (*index, *path), variable.owner.inputs[0]  # type: ignore[arg-type]
        for slot, taken in self._paths.items():
            # Two threads must never write to the same part of a gradient.
            overlaps = any(path[: len(other)] == other[: len(path)] for other in taken)
            if self.variables[slot] is variable and not overlaps:
                taken.append(path)
                return slot, path
        self._paths[len(self.variables)] = [path]
        self.variables.append(variable)
        return len(self.variables) - 1, path


def _whole_sequence(sequence: Variable, n_steps: Variable) -> Variable:
    """Undo scan's `[0:][:n_steps]`, whose gradient would be two more copies."""
    match indices(sequence):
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
