"""What a step's graph tells of its cell: each weight's use, whether sizes agree, and a digest."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from aesara.compile import SharedVariable
from aesara.graph import Constant, Op, Variable
from aesara.graph.basic import graph_inputs, io_toposort
from aesara.graph.op import HasInnerGraph
from aesara.tensor import mul
from aesara.tensor.elemwise import DimShuffle
from aesara.tensor.math import Dot
from aesara.tensor.shape import Shape
from aesara.tensor.subtensor import Subtensor

from bilstm_theano.errors import UserError
from bilstm_theano.recurrent.declarations import Draw, Size, constant, glorot, orthogonal, uniform
from bilstm_theano.recurrent.declarations import Shape as Sizes

# What an Op's text owes to the process or to NumPy's version: addresses, and `np.int64(1)`.
_INCIDENTAL = re.compile(r"0x[0-9a-fA-F]+|np\.\w+|[()\s]")


def suitable_draw(sizes: Sequence[Size], weight: Variable, outputs: Sequence[Variable]) -> Draw:
    """Starting values for a weight that declares none."""
    uses = _uses(weight, outputs)
    is_multiplied = any(isinstance(op, Dot) for op in uses)
    if len(sizes) > 1 and (is_multiplied or all(isinstance(size, str) for size in sizes[-2:])):
        return orthogonal if sizes[-2] == "n_h" and "n_h" in str(sizes[-1]) else glorot
    is_gain = bool(uses) and all(op == mul for op in uses)  # near 0, it would let nothing through
    return partial(constant, 1) if is_gain else uniform


def shapes_of(outputs: Sequence[Variable], given: Mapping[Variable, Sizes]) -> list[Sizes] | None:
    """Run the operations one by one, to name the one whose sizes do not agree.

    None where made-up values cannot tell: the step reads outside inputs, or a matrix is unsuited.
    """
    rng = np.random.default_rng(0)
    held = {v: [rng.random(shape, np.float32)] for v, shape in given.items()}
    for variable in set(graph_inputs(outputs)) - set(given):
        if not isinstance(variable, Constant | SharedVariable):
            return None
        held[variable] = [variable.data if isinstance(variable, Constant) else variable.get_value()]
    for node in io_toposort([], outputs):
        held |= {output: [None] for output in node.outputs}
        try:
            with np.errstate(all="ignore"):
                node.op.make_thunk(node, held, {v: [True] for v in held}, [], impl="py")()
        except np.linalg.LinAlgError:
            return None
        except (ValueError, IndexError, AssertionError) as error:
            operands = ", ".join(f"{_operand(v)}{np.shape(held[v][0])}" for v in node.inputs)
            op, cause = getattr(node.op, "scalar_op", node.op), str(error).partition("\n")[0]
            raise UserError(f"{op} of {operands} fails: {cause}") from None
    return [np.shape(held[output][0]) for output in outputs]


def _operand(variable: Variable) -> str:
    """Its name, or that of what it is a part or a view of."""
    if variable.name or not variable.owner:
        return f"{variable.name} " if variable.name else ""
    is_view = isinstance(variable.owner.op, Subtensor | DimShuffle)
    inner = _operand(variable.owner.inputs[0]) if is_view else ""
    return inner and f"{inner.split()[0]} as "


def digest(inputs: Sequence[Variable], outputs: Sequence[Variable], more: str = "") -> str:
    """A hash of the operations from `inputs` to `outputs`. Saved models hold it: never alter it."""
    known = {variable: f"input {i}" for i, variable in enumerate(inputs)}

    def of(variable: Variable) -> str:
        if isinstance(variable, Constant):
            data = variable.data
            return repr(data.tolist() if hasattr(data, "tolist") else data)
        return known.get(variable, "outside")

    for node in io_toposort(inputs, outputs):
        text = f"{_op_text(node.op)} {[of(variable) for variable in node.inputs]}"
        known.update({output: _hash(f"{text} {i}") for i, output in enumerate(node.outputs)})
    return _hash(f"{[of(output) for output in outputs]} {more}")


def _uses(weight: Variable, outputs: Sequence[Variable]) -> list[Op]:
    """The operations that read a weight or a part of it."""
    parts, uses = {weight}, []
    for node in io_toposort([], outputs):
        if isinstance(node.op, Subtensor | DimShuffle) and node.inputs[0] in parts:
            parts.update(node.outputs)
        elif parts.intersection(node.inputs) and not isinstance(node.op, Shape):
            uses.append(node.op)
    return uses


def _op_text(op: Op) -> str:
    if isinstance(op, HasInnerGraph):
        return digest(op.inner_inputs, op.inner_outputs, type(op).__name__)
    return _INCIDENTAL.sub("", f"{type(op).__name__} {op}")


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
