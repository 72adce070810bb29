"""Finding a scan's mask by what it does: where it is 0, the states stay as they were."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from aesara import scalar
from aesara.compile import SharedVariable
from aesara.graph import Apply, Constant, Variable
from aesara.graph.basic import io_toposort, walk
from aesara.tensor import TensorVariable
from aesara.tensor.elemwise import DimShuffle, Elemwise
from aesara.tensor.shape import SpecifyShape, Unbroadcast

Folded: TypeAlias = (
    float | Variable
)  # the number that fills a variable, or a variable that it equals


@dataclass(frozen=True)
class Mask:
    index: int  # among the scan's sequences
    sequence: TensorVariable  # (T, B) in the scan's order of steps, or (T,) for one sentence
    holds: tuple[bool, ...]  # per state: whether it stays as it was where the mask is 0
    can_skip: bool  # such positions change no output, and no weight needs a gradient from them


def find_mask(scan: Apply) -> Mask | None:
    """Of the sequences with one number per row and step, the one that holds the most states.

    It may hold only some, or none: that is how a faulty mask is still found.
    """
    op = scan.op
    n_axes = int(any(getattr(each, "ndim", 0) > 1 for each in op.inner_outputs))  # B, if a batch
    states = list(
        zip(op.inner_sitsot(op.inner_inputs), op.inner_sitsot_outs(op.inner_outputs), strict=True)
    )
    masks = []
    for index, sequence in enumerate(op.outer_seqs(scan.inputs)):
        inner = op.inner_inputs[index]
        if inner.ndim < n_axes or not all(inner.broadcastable[n_axes:]):
            continue
        folded = _at_zero(inner, [new for _, new in states])
        holds = tuple(folded.get(new, new) is old for old, new in states)
        if any(holds) or sequence.dtype not in ("int32", "int64"):  # or else it holds ids
            can_skip = sum(holds) == len(op.inner_outputs) and not _is_learned(sequence)
            if inner.ndim > n_axes:
                sequence = sequence.dimshuffle(*range(1 + n_axes))
            masks.append(Mask(index, sequence, holds, can_skip))
    return max(masks, key=lambda mask: (mask.can_skip, sum(mask.holds)), default=None)


def _at_zero(mask: Variable, outputs: list[Variable]) -> dict[Variable, Folded]:
    """What the step's variables come to, in a row whose mask is 0."""
    known: dict[Variable, Folded] = {mask: 0.0}
    for node in io_toposort([], outputs):
        args = [known.get(each, _number(each)) for each in node.inputs]
        if (result := _fold(node, args)) is not None:
            known[node.outputs[0]] = result
    return known


def _number(variable: Variable) -> Folded:
    is_number = isinstance(variable, Constant) and isinstance(variable, TensorVariable)
    is_real = is_number and variable.data.size == 1 and variable.data.dtype.kind != "c"
    return float(variable.data.item()) if is_real else variable


def _fold(node: Apply, args: list[Folded]) -> Folded | None:
    op = node.op
    if isinstance(op, SpecifyShape | Unbroadcast):
        return args[0]
    if isinstance(op, DimShuffle) and isinstance(args[0], float):
        keeps_rows = all(node.inputs[0].broadcastable) or op.new_order[0] == 0
        return args[0] if keeps_rows else None
    if not isinstance(op, Elemwise) or len(node.outputs) > 1:
        return None
    if all(isinstance(each, float) for each in args):
        values = [np.array(n).astype(i.dtype)[()] for n, i in zip(args, node.inputs, strict=True)]
        with np.errstate(all="ignore"):
            return float(np.real(op.scalar_op.impl(*values)))
    match op.scalar_op, *args:
        case scalar.Mul(), *factors if 0 in factors:
            return 0.0
        case scalar.Switch(), float(condition), yes, no:
            return yes if condition else no
        case scalar.Second(), _, float(filler):
            return filler
        case (scalar.Identity(), x) | (scalar.Sub(), x, 0) | (scalar.TrueDivide(), x, 1):
            return x
        case scalar.Add() | scalar.Mul() as operation, *terms:
            first, *others = [term for term in terms if term != operation.identity]
            return None if others else first
    return None


def _is_learned(sequence: Variable) -> bool:
    """A learned gate can act as a mask does, but it needs its gradient everywhere."""

    def sources(variable: Variable) -> list[Variable]:
        is_float = getattr(variable, "dtype", "").startswith("float")
        return variable.owner.inputs if is_float and variable.owner else []

    return any(
        isinstance(each, SharedVariable) and getattr(each, "dtype", "").startswith("float")
        for each in walk([sequence], sources)
    )
