"""Reading a scan's wiring, and rebuilding it so that it shows more."""

from collections.abc import Sequence
from functools import lru_cache

from aesara import tensor
from aesara.graph import Apply, Variable
from aesara.graph.basic import io_toposort
from aesara.scan.op import Scan
from aesara.tensor import TensorVariable
from aesara.tensor.basic import Join
from aesara.tensor.elemwise import Elemwise
from aesara.tensor.math import Dot
from aesara.tensor.shape import unbroadcast
from aesara.tensor.subtensor import Subtensor, get_idx_list

from bilstm_theano.compiler.frontend.masks import find_mask
from bilstm_theano.compiler.frontend.rebuild import Rebuilt, rebuild, with_step
from bilstm_theano.debug.naming import rank

FORWARD, BACKWARD, UNKNOWN = 1, -1, 0
StatePlace = tuple[Apply, int]  # a scan, and a place among its states


def scans_in(outputs: Sequence[Variable]) -> list[Apply]:
    """The scans behind some variables, in the order they were made. Not those `grad` made."""
    nodes = [node for node in io_toposort([], outputs) if is_scan(node)]
    return sorted(nodes, key=lambda node: rank(node.outputs[0]))


def is_scan(node: Apply | None) -> bool:
    return node is not None and isinstance(node.op, Scan) and node.op.info.n_mit_mot == 0


def count_states(scan: Apply) -> int:
    """States come first among a scan's outputs, and among its step's."""
    return scan.op.info.n_mit_sot + scan.op.info.n_sit_sot


def mask_sequence(scan: Apply) -> TensorVariable | None:
    """A batch's mask, right or faulty, as the scan reads it: (T, B)."""
    mask = find_mask(scan)
    return mask.sequence if mask and mask.sequence.ndim == 2 else None


def scan_order(scan: Apply) -> int:
    """FORWARD or BACKWARD: how the scan goes through the input."""
    orders = map(time_order, scan.op.outer_seqs(scan.inputs))
    return BACKWARD if BACKWARD in orders else FORWARD


@lru_cache(maxsize=1024)  # or each residual connection would double the walk
def time_order(variable: Variable) -> int:
    """How the leading axis runs, where a scan or a `[::-1]` tells. Otherwise UNKNOWN."""
    if is_scan(variable.owner):
        return scan_order(variable.owner)
    if stride := leading_stride(variable):
        order = time_order(variable.owner.inputs[0])
        return order if stride > 0 else -(order or FORWARD)
    return next(filter(None, map(time_order, aligned_inputs(variable))), UNKNOWN)


def leading_stride(variable: Variable) -> int | None:
    """1 for `x[a:b]`, -1 for `x[::-1]`, None if this is no such slice."""
    node = variable.owner
    if node is None or not isinstance(node.op, Subtensor):
        return None
    index = next(iter(get_idx_list(node.inputs, node.op.idx_list)), slice(None))
    if not isinstance(index, slice):
        return None
    stride = 1 if index.step is None else getattr(index.step, "data", None)
    return int(stride) if stride in (1, -1) else None


def aligned_inputs(variable: Variable) -> list[TensorVariable]:
    """The operands whose positions are this variable's: of `a * b`, a join, or `dot(a, W)`."""
    node = variable.owner
    if node is None or not isinstance(node.op, Elemwise | Join | Dot):
        return []
    operands = node.inputs[:1] if isinstance(node.op, Dot) else node.inputs
    return [
        operand
        for operand in operands
        if operand.ndim == variable.ndim > 0 and not operand.broadcastable[0]
    ]


def reveal(scan: Apply, inner: Sequence[TensorVariable]) -> list[TensorVariable]:
    """Variables of the step at every step, from a copy of the scan that also returns them."""
    op = scan.op
    before_outputs = count_states(scan) + op.info.n_nit_sot
    before_inputs = len(scan.inputs) - op.info.n_non_seqs
    outputs = [*op.inner_outputs[:before_outputs], *inner, *op.inner_outputs[before_outputs:]]
    wider = with_step(op, op.inner_inputs, outputs, n_nit_sot=op.info.n_nit_sot + len(inner))
    lengths = [scan.inputs[0]] * len(inner)
    node = wider.make_node(*scan.inputs[:before_inputs], *lengths, *scan.inputs[before_inputs:])
    return node.outputs[before_outputs : before_outputs + len(inner)]


def add_taps(
    loss: TensorVariable, states: Sequence[StatePlace]
) -> tuple[dict[Variable, Variable], dict[StatePlace, TensorVariable]]:
    """Rebuild a loss with a sequence of zeros, a tap, added to each state inside its step.

    The gradient by the tap is the gradient by the state, recurrence included. `grad(loss, h)`
    is not: it counts only what reads `h` after the scan has ended.
    Returns each variable's counterpart, and the taps.
    """
    taps: dict[StatePlace, TensorVariable] = {}

    def tap(node: Apply, new: Rebuilt) -> list[Variable] | None:
        if not (own := [state for state in states if state[0] is node]):
            return None
        copy, new_taps = _tapped(node.op, new.of(node.inputs), [index for _, index in own])
        taps.update(zip(own, new_taps, strict=True))
        return list(copy.outputs)

    return rebuild([loss], tap), taps


def _tapped(
    op: Scan, inputs: list[Variable], state_indices: Sequence[int]
) -> tuple[Apply, list[TensorVariable]]:
    n_steps, n_seqs = inputs[0], op.info.n_seqs
    outputs = list(op.inner_outputs)
    inner_taps, taps = [], []
    for index in state_indices:
        state, buffer = outputs[index], inputs[1 + n_seqs + index]
        inner_taps.append(state.type())
        outputs[index] = state + inner_taps[-1]
        zeros = tensor.zeros([n_steps, *tuple(buffer.shape)[1:]], state.dtype)
        free = [axis for axis, one in enumerate(state.broadcastable, 1) if not one]
        taps.append(unbroadcast(zeros, *free))  # scan wants the same type inside and out
    inner_inputs = [*op.inner_inputs[:n_seqs], *inner_taps, *op.inner_inputs[n_seqs:]]
    wider = with_step(op, inner_inputs, outputs, n_seqs=n_seqs + len(taps))
    return wider.make_node(*inputs[: 1 + n_seqs], *taps, *inputs[1 + n_seqs :]), taps
