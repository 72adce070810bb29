"""What a step's graph tells of its cell: how each weight is used, and a digest of the whole."""

import hashlib
import re
from collections.abc import Sequence
from functools import partial

from aesara.graph import Constant, Op, Variable
from aesara.graph.basic import io_toposort
from aesara.graph.op import HasInnerGraph
from aesara.tensor import mul
from aesara.tensor.elemwise import DimShuffle
from aesara.tensor.math import Dot
from aesara.tensor.shape import Shape
from aesara.tensor.subtensor import Subtensor

from bilstm_theano.recurrent.declarations import Draw, Size, constant, glorot, orthogonal, uniform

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
