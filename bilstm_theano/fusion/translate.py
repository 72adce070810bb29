"""From a scan's inner graph to a `Step`.

Variables are read from the outputs down, each with the meaning of its axes: "B" for the batch,
"W" for the width and "1" for an axis that is broadcast. Whatever depends on no sequence and no
state moves outside the scan and comes back as an operand.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from aesara import tensor
from aesara.gradient import DisconnectedGrad, ZeroGrad
from aesara.graph import Apply, Constant, Variable
from aesara.graph.basic import io_toposort
from aesara.scalar import Add, ScalarMaximum
from aesara.tensor.basic import Join
from aesara.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from aesara.tensor.math import Dot, MaxAndArgmax
from aesara.tensor.shape import Shape, SpecifyShape, Unbroadcast, specify_broadcastable
from aesara.tensor.subtensor import Subtensor, indices_from_subtensor

from bilstm_theano.fusion.scalars import from_node
from bilstm_theano.fusion.step import Operand, Step
from bilstm_theano.fusion.values import Unsupported, Value, Width, is_recurrent

# Slices still to be taken of the width, as (start, stop, step). They are handed down to the
# weights and sequences, so `(dot(h_, U) + x)[:, :n]` costs one narrow product.
Columns = tuple[tuple[Any, Any, Any], ...]


def translate(
    inner_inputs: Sequence[Variable],
    inner_outputs: Sequence[Variable],
    sequences: Sequence[Variable],
    initial_states: Sequence[Variable],
    non_sequences: Sequence[Variable],
    mask: Variable | None,  # the inner input whose zeros may be skipped
) -> Step:
    outer = dict(zip(inner_inputs, [*sequences, *initial_states, *non_sequences], strict=True))
    n_varying = len(sequences) + len(initial_states)
    reader = _Reader(outer, inner_inputs[:n_varying], inner_outputs)
    step = reader.read(inner_inputs[len(sequences) : n_varying], inner_outputs)
    return step.skipping(reader.numbers[mask]) if mask in reader.numbers else step


def with_axes(variable: Variable, axes: str, wanted: str) -> Variable:
    """Rearrange named axes, adding the missing ones with a size of 1."""
    order = [axes.index(axis) if axis in axes else "x" for axis in wanted]
    return variable if order == list(range(variable.ndim)) else variable.dimshuffle(*order)


def result_axes(variable: Variable, is_batch: bool) -> str:
    choices = {2: "BW", 1: "B"} if is_batch else {1: "W", 0: ""}
    if variable.ndim not in choices:
        raise Unsupported(f"it has a value with {variable.ndim} axes, not (B, width) or (width,)")
    return choices[variable.ndim]


class _Reader:
    def __init__(
        self,
        outer: dict[Variable, Variable],
        varying: Sequence[Variable],
        outputs: Sequence[Variable],
    ):
        self.step, self.outer, self.varying = Step(), outer, set(varying)
        self.builder = self.step.builder
        self.states: dict[Variable, Value] = {}
        self.numbers: dict[Variable, Value] = {}  # inputs with one number a row
        self.known: dict[tuple[Variable, str, Columns], Value] = {}
        self.uses = Counter(outputs)
        for node in io_toposort([], outputs):
            if not isinstance(node.op, Shape):
                self.uses.update(node.inputs)
                if self.varying.intersection(node.inputs):
                    self.varying.update(node.outputs)

    def read(self, states: Sequence[Variable], outputs: Sequence[Variable]) -> Step:
        if not states:
            raise Unsupported("it has no state, so it is not a recurrence")
        for variable in [*states, *outputs]:
            if variable.dtype != "float32":
                raise Unsupported(f"it computes in {variable.dtype}; kernels are float32")
            if variable not in self.varying:
                raise Unsupported("an output depends on no state and no sequence")
        self.is_batch = any(state.ndim > 1 for state in states)

        for index, state in enumerate(states):
            axes = result_axes(state, self.is_batch)
            width = Width() if "W" in _broadcast(state, axes) else None
            initial = with_axes(self.outer[state], axes, "BW")
            self.step.operands.append(Operand("initial", initial, (width,)))
            self.states[state] = self.builder.make("state", width=width, data=index)
        self.step.states = list(self.states.values())

        self.step.results = [self.value(out, result_axes(out, self.is_batch)) for out in outputs]
        for index, state in enumerate(self.step.states):
            self.step.results[index] = self.builder.fit(self.step.results[index], state.width)
            if state.width is None and self.step.results[index].width is not None:
                raise Unsupported("a state of width 1 becomes wider")
        return self.step

    def value(self, variable: Variable, axes: str, columns: Columns = ()) -> Value:
        axes = _broadcast(variable, axes)
        key = (variable, axes, columns if "W" in axes else ())
        if key not in self.known:
            self.known[key] = self._value(*key)
        return self.known[key]

    def _value(self, variable: Variable, axes: str, columns: Columns) -> Value:
        if variable in self.states:
            if columns or axes != _broadcast(variable, result_axes(variable, self.is_batch)):
                raise Unsupported("it slices or transposes a state")
            return self.states[variable]
        node = variable.owner
        if node is None or not (variable in self.varying or isinstance(node.op, DimShuffle)):
            return self._input(variable, axes, columns)

        op, first = node.op, node.inputs[0]
        if isinstance(op, Dot) or _is_sum(variable):
            return self._sum(variable, axes, columns)
        if isinstance(op, Elemwise):
            args = [self.value(each, axes, columns) for each in node.inputs]
            return from_node(self.builder, node, args)
        if isinstance(op, DimShuffle):
            order = list(op.new_order)
            before = [axes[order.index(i)] if i in order else "1" for i in range(first.ndim)]
            return self.value(first, "".join(before), columns)
        if isinstance(op, SpecifyShape | Unbroadcast):
            return self.value(first, axes, columns)
        if isinstance(op, DisconnectedGrad | ZeroGrad):
            value = self.value(first, axes, columns)
            return self.builder.make("stop", value, width=value.width)
        if _is_one_column(variable) and axes.endswith("W"):
            return self._number(self.value(first, axes, self._column_slices(node, axes)))
        if isinstance(op, Subtensor):
            return self.value(first, axes, (*self._column_slices(node, axes), *columns))
        if (reduction := _reduction(variable)) and "W" not in axes:
            name, axis = reduction
            return self.builder.reduce(name, self.value(first, axes[:axis] + "W" + axes[axis:]))
        raise Unsupported(f"there is no kernel for {op} on a state or a sequence")

    def _input(self, variable: Variable, axes: str, columns: Columns) -> Value:
        if (constant := _constant(variable)) is not None and "W" not in axes:
            return self.builder.constant(constant)
        kind: Any = "context" if "B" in axes else "vector"
        wanted = "BW" if "B" in axes else "W"
        if variable in self.varying:
            if self.is_batch and "B" not in axes:
                raise Unsupported("a sequence has no batch axis")
            if "WB" in axes.replace("1", ""):
                raise Unsupported("it transposes a sequence or reduces it over the batch")
            kind, axes, wanted = "sequence", "T" + axes, "TBW"
        outer = self.outside(variable)
        is_one_column = _is_one_column(outer) and axes.endswith("W")
        # The step may be the first to say that an axis is broadcast.
        if ones := [i for i, axis in enumerate(axes) if axis == "1" and not outer.broadcastable[i]]:
            outer = specify_broadcastable(outer, *ones)
        outer = _sliced(with_axes(outer, axes, wanted), () if is_one_column else columns)
        width = Width() if "W" in axes else None
        if width is None and variable in self.numbers:
            return self.numbers[variable]
        self.step.operands.append(Operand(kind, outer.astype("float32"), (width,)))
        value = self.builder.make("input", width=width, data=len(self.step.operands) - 1)
        if width is None and kind == "sequence":
            self.numbers[variable] = value
        return self._number(value) if is_one_column else value

    def _number(self, column: Value) -> Value:
        """A row of width 1 as one number, which broadcasts."""
        return self.builder.reduce("sum", column)

    def _sum(self, variable: Variable, axes: str, columns: Columns) -> Value:
        """A sum of any length. Its products share one buffer, those of the inputs first."""
        if variable.dtype != "float32":
            raise Unsupported(f"it computes in {variable.dtype}; kernels are float32")
        factors, others = [], []
        for term in self._terms(variable):
            is_own = term is variable or (term in self.varying and self.uses[term] == 1)
            if not (is_own and term.owner and isinstance(term.owner.op, Dot)):
                others.append(self.value(term, axes, columns))
            elif "W" in _broadcast(term, axes):
                factors += self._factors(term.owner, axes, columns)
            else:
                others.append(self._inner_product(term.owner, axes))

        chain: list[Value] = []
        for left, matrix in sorted(factors, key=lambda factor: is_recurrent(factor[0])):
            width = chain[0].width if chain else Width()
            self.step.operands.append(Operand("matrix", matrix, (left.width, width)))
            chain = [Value("dot", (left, *chain), width, (len(self.step.operands) - 1, False))]
        total, *rest = [*chain, *others]
        for term in rest:
            total = self.builder.elementwise("add", total, term)
        return total

    def _terms(self, variable: Variable) -> list[Variable]:
        if not _is_sum(variable) or variable.dtype != "float32":  # for bools, + means "or"
            return [variable]
        return [
            term
            for each in variable.owner.inputs
            for term in (
                self._terms(each) if each in self.varying and self.uses[each] == 1 else [each]
            )
        ]

    def _factors(self, node: Apply, axes: str, columns: Columns) -> list[tuple[Value, Variable]]:
        """A product as (row, matrix) pairs: one, or one for each part of a concatenation."""
        left, right = node.inputs
        if left not in self.varying and (left.ndim, right.ndim) == (2, 1) and not self.is_batch:
            left, matrix = right, self.outside(left).T
        elif right not in self.varying and right.ndim == 2 and axes.endswith("W"):
            matrix = self.outside(right)
        else:
            raise Unsupported("a product's right side must be a matrix that is the same each step")
        matrix = _sliced(matrix, columns).astype("float32")
        join = left.owner if left.owner and isinstance(left.owner.op, Join) else None
        if join is None or _constant(join.inputs[0]) not in (-1, left.ndim - 1):
            return [self._factor(self.value(left, axes), matrix)]
        *rows, last = (self.value(part, axes) for part in join.inputs[1:])
        factors = []
        start: Any = 0
        for row in rows:
            stop = start + self._size(row.width)
            factors.append(self._factor(row, matrix[start:stop]))
            start = stop
        return [*factors, self._factor(last, matrix[start:])]

    def _factor(self, row: Value, matrix: Variable) -> tuple[Value, Variable]:
        if row.width is None:  # or its one number would be spread over a matrix of any height
            matrix = specify_broadcastable(matrix, 0)
        return self.builder.fit(row, Width()), matrix

    def _inner_product(self, node: Apply, axes: str) -> Value:
        """A product with a vector or with a matrix of one column."""
        left, right = node.inputs
        row = self.value(left, axes[: left.ndim - 1] + "W")
        if right.ndim == 2 and not right.broadcastable[1]:
            raise Unsupported("a product mixes the examples of a batch")
        product = self.builder.elementwise("mul", row, self.value(right, "W1"[: right.ndim]))
        return self.builder.reduce("sum", product)

    def _column_slices(self, node: Apply, axes: str) -> Columns:
        slices = []
        indices = indices_from_subtensor(node.inputs[1:], node.op.idx_list)
        for axis, index in zip(axes + "1" * node.inputs[0].ndim, indices, strict=False):
            if not isinstance(index, slice) or (axis != "W" and index != slice(None)):
                raise Unsupported("it indexes a state or a sequence other than by a column range")
            if axis == "W":
                bounds = (index.start, index.stop, index.step)
                slices.append(tuple(None if b is None else self.outside(b, True) for b in bounds))
        return tuple(slices)  # type: ignore[arg-type]

    def outside(self, variable: Variable, must_be_fixed: bool = False) -> Variable:
        """The same value, computed outside the scan."""
        if variable in self.varying and (must_be_fixed or variable.owner):
            raise Unsupported("a slice's bounds change from step to step")
        if variable not in self.outer:
            node = variable.owner
            if node is None:
                return variable
            if isinstance(node.op, Shape) and node.inputs[0] in self.varying:
                return self._shape(node.inputs[0])
            moved = node.clone_with_new_inputs([self.outside(i) for i in node.inputs], strict=False)
            self.outer.update(zip(node.outputs, moved.outputs, strict=True))
        return self.outer[variable]

    def _shape(self, variable: Variable) -> Variable:
        axes = result_axes(variable, self.is_batch)
        batch = self.step.operands[0].variable.shape[0]
        sizes = {"B": batch, "W": self._size(self.value(variable, axes).width), "1": 1}
        shape = [tensor.cast(sizes[axis], "int64") for axis in _broadcast(variable, axes)]
        return tensor.as_tensor(shape, ndim=1, dtype="int64")

    def _size(self, width: Width | None) -> Any:
        for operand in self.step.operands:
            for axis, own in enumerate(operand.widths, -len(operand.widths)):
                if width and own and own.root() is width.root():
                    return operand.variable.shape[axis]
        return 1


def _broadcast(variable: Variable, axes: str) -> str:
    return "".join(
        "1" if is_one else axis for axis, is_one in zip(axes, variable.broadcastable, strict=True)
    )


def _sliced(variable: Variable, columns: Columns) -> Variable:
    for bounds in columns:
        variable = variable[..., slice(*bounds)]
    return variable


def _constant(variable: Variable) -> float | None:
    while variable.owner and isinstance(variable.owner.op, DimShuffle):
        variable = variable.owner.inputs[0]
    return (
        float(variable.data) if isinstance(variable, Constant) and variable.data.size == 1 else None
    )


def _is_one_column(variable: Variable) -> bool:
    """`x[..., :1]` and its like, whose type does not say so."""
    node = variable.owner
    if node is None or not isinstance(node.op, Subtensor):
        return False
    index = indices_from_subtensor(node.inputs[1:], node.op.idx_list)
    if len(index) < node.inputs[0].ndim or not isinstance(last := index[-1], slice):
        return False
    bounds = [each if each is None else _constant(each) for each in (last.start, last.stop)]
    if last.step is not None or (last.start is not None and bounds[0] is None):
        return False
    start = bounds[0] or 0
    return last.stop is None if start == -1 else bounds[1] == start + 1


def _is_sum(variable: Variable) -> bool:
    op = variable.owner.op if variable.owner else None
    return isinstance(op, Elemwise) and isinstance(op.scalar_op, Add)


def _reduction(variable: Variable) -> tuple[str, int] | None:
    """Which reduction this is, if it is over a single axis."""
    op, ndim = variable.owner.op, variable.owner.inputs[0].ndim
    if isinstance(op, MaxAndArgmax) and variable.index == 0:
        name = "max"
    elif isinstance(op, CAReduce) and type(op.scalar_op) in (Add, ScalarMaximum):
        name = "sum" if isinstance(op.scalar_op, Add) else "max"
    else:
        return None
    axes = range(ndim) if op.axis is None else op.axis
    return (name, axes[0] % ndim) if len(axes) == 1 else None
