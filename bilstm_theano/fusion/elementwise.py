"""One kernel for a group of elementwise operations and row reductions outside a scan."""

import math
from array import array
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from aesara import scalar
from aesara.graph import Apply, Constant, Op, Variable
from aesara.graph.basic import io_toposort
from aesara.tensor.elemwise import CAReduce, DimShuffle, Elemwise

from bilstm_theano.fusion import compiler, memory, threads
from bilstm_theano.fusion.loops import Place, indented, row_source
from bilstm_theano.fusion.numpy_ops import numpy_function
from bilstm_theano.fusion.scalars import from_node
from bilstm_theano.fusion.values import Builder, Unsupported, Value, Width

_WORTH_A_KERNEL = 4096  # floats; below it NumPy is as quick, and nothing needs compiling
_FLAT_ROW = 2048
_COST = 12  # multiply-adds that take as long as one float of one array


def reduction_name(node: Apply) -> str | None:
    """Whether the node takes a "sum" or a "max" over the last of several axes."""
    if not isinstance(node.op, CAReduce) or node.op.axis is None:
        return None
    ndim = node.inputs[0].ndim
    if ndim < 2 or [axis % ndim for axis in node.op.axis] != [ndim - 1]:
        return None
    return {scalar.Add: "sum", scalar.ScalarMaximum: "max"}.get(type(node.op.scalar_op))


def to_value(builder: Builder, node: Apply, known: dict[Variable, Value]) -> Value:
    args = [
        builder.constant(each.data.item()) if is_number(each) else known[each]
        for each in node.inputs
    ]
    if isinstance(node.op, Elemwise):
        return from_node(builder, node, args)
    name = reduction_name(node)
    if name and node.inputs[0].dtype == node.outputs[0].dtype == "float32":
        return builder.make(name, args[0])
    raise Unsupported(f"there is no kernel for {node.op}")


def is_number(variable: Variable) -> bool:
    return isinstance(variable, Constant) and all(variable.broadcastable)


class ElementwiseKernel:
    """Computes `outputs` from `inputs` in one pass over arrays of up to three axes.

    Denormal numbers are slow on x86, and an optimiser's decaying moments are full of them. So a
    kernel takes them for 0 unless it `is_exact`.
    """

    def __init__(
        self, inputs: Sequence[Variable], outputs: Sequence[Variable], is_exact: bool = False
    ):
        self._is_exact = is_exact
        self._inputs, self._outputs = list(inputs), list(outputs)
        self._nodes = io_toposort(inputs, outputs)
        self._ndim = max(each.ndim for each in inputs)
        self._patterns = [(True,) * (self._ndim - i.ndim) + i.broadcastable for i in inputs]
        self._reduces = [reduction_name(each.owner) is not None for each in outputs]
        read = [each for node in self._nodes for each in node.inputs]
        self._constants = {each: each.data for each in read if isinstance(each, Constant)}
        self._steps = [(numpy_function(n.op, n), n.inputs[:], n.outputs[0]) for n in self._nodes]

    def __call__(
        self, *arrays: np.ndarray, out: Sequence[np.ndarray] | None = None
    ) -> list[np.ndarray]:
        """`out` may name arrays to fill, and they may be among the inputs."""
        if max([values.size for values in arrays]) >= _WORTH_A_KERNEL:
            shape = np.broadcast_shapes(*[values.shape for values in arrays])
            if self._fits(arrays, shape, out):
                return self._by_kernel(arrays, shape, out)
        results = self._by_numpy(arrays)
        for target, result in zip(out or [], results, strict=False):
            target[...] = result
        return list(out or results)

    def _fits(
        self, arrays: Sequence[np.ndarray], shape: tuple[int, ...], out: Sequence[np.ndarray] | None
    ) -> bool:
        """False where an axis is broadcast that the graph says is not."""
        if len(shape) != self._ndim or self._ndim > 3 or 0 in shape:
            return False
        for values, pattern in zip(arrays, self._patterns, strict=True):
            if values.size != math.prod(
                [n for n, is_one in zip(shape, pattern, strict=True) if not is_one]
            ):
                return False
            if any(
                is_one and n != 1
                for n, is_one in zip(values.shape[::-1], pattern[::-1], strict=False)
            ):
                return False
        return out is None or (
            len(out) == len(self._outputs)
            and not any(self._reduces)
            and all(
                each.shape == shape and each.dtype == np.float32 and each.flags.carray
                for each in out
            )
        )

    def _by_numpy(self, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        known = self._constants.copy()
        known.update(zip(self._inputs, arrays, strict=True))
        for function, inputs, output in self._steps:
            assert function is not None
            known[output] = function(*[known[each] for each in inputs])
        return [known[output] for output in self._outputs]

    def _by_kernel(
        self, arrays: Sequence[np.ndarray], shape: tuple[int, ...], out: Sequence[np.ndarray] | None
    ) -> list[np.ndarray]:
        arrays, size = [memory.with_plain_rows(values) for values in arrays], math.prod(shape)
        results = out or [memory.empty(shape[:-1] if each else shape) for each in self._reduces]
        is_flat = not any(self._reduces) and all(
            # The kernel reads one number a row if the last axis is broadcast, or else a whole row.
            values.size == 1 if pattern[-1] else values.size == size and values.flags.c_contiguous
            for values, pattern in zip(arrays, self._patterns, strict=True)
        )
        width = _FLAT_ROW if is_flat else shape[-1]
        n_rows = -(-size // width)
        inner = n_rows if is_flat or len(shape) < 2 else shape[-2]
        share = size * _COST * (len(arrays) + len(results)) > threads.WORTH_SHARING
        n_parts = min(n_rows, threads.thread_count()) if share else 1

        arguments = [size, width, n_rows, inner, n_parts]
        for values in arrays:
            steps = [
                0 if n == 1 else step >> 2
                for n, step in zip(values.shape, values.strides, strict=True)
            ]
            leading = [0, width if values.size > 1 else 0] if is_flat else [0, 0, *steps[:-1]][-2:]
            arguments += [memory.address(values), *leading]
        arguments += map(memory.address, results)
        threads.run([(self._kernel, array("q", arguments), range(n_parts))], share)
        return [
            each.astype(v.dtype, copy=False) for each, v in zip(results, self._outputs, strict=True)
        ]

    @cached_property
    def _kernel(self) -> int:
        builder, width, places = Builder(), Width(), {}
        known: dict[Variable, Value] = {}
        names = ["size", "width", "n_rows", "inner", "n_parts"]
        for i, (variable, pattern) in enumerate(zip(self._inputs, self._patterns, strict=True)):
            known[variable] = builder.make("input", width=None if pattern[-1] else width, data=i)
            places[known[variable]] = Place(f"in{i} + t * in{i}_step + b * in{i}_row")
            names += [f"in{i}", f"in{i}_step", f"in{i}_row"]
        for node in self._nodes:
            if isinstance(node.op, DimShuffle):  # of a scalar input or a constant
                (first,) = node.inputs
                value = known[first] if first in known else builder.constant(first.data)
            else:
                value = to_value(builder, node, known)
            known[node.outputs[0]] = value
        stores = [
            (known[output], Place(f"out{i} + r"))
            if reduces
            else (builder.fit(known[output], width), Place(f"out{i} + r * width"))
            for i, (output, reduces) in enumerate(zip(self._outputs, self._reduces, strict=True))
        ]
        names += [f"out{i}" for i in range(len(stores))]
        row = ["t, b, count = r // inner, r % inner, min(width, size - r * width)"]
        lines = [
            *(["keep_denormals()"] if self._is_exact else []),
            "given = integers(arguments)",
            *(f"{name} = given[{i}]" for i, name in enumerate(names)),
            "for r in range(n_rows * part // n_parts, n_rows * (part + 1) // n_parts):",
            *indented(row + row_source(stores, places.get, "count")),
        ]
        return compiler.kernel("\n".join(["def kernel(arguments, part):", *indented(lines), ""]))


class FusedElementwise(Op):
    """Stands in for `nodes`, which are in topological order, and keeps a copy of them."""

    def __init__(
        self, nodes: Sequence[Apply], inputs: Sequence[Variable], outputs: Sequence[Variable]
    ):
        # Aesara's `clone` can loop for ever where an input is one of several outputs of a node.
        copies = {each: each.type() for each in inputs}
        for node in nodes:
            copy = node.clone_with_new_inputs([copies.get(each, each) for each in node.inputs])
            copies[node.outputs[0]] = copy.outputs[0]
        self.kernel = ElementwiseKernel(
            [copies[i] for i in inputs], [copies[o] for o in outputs], is_exact=True
        )
        self.types = [each.type for each in outputs]
        self.name = " ".join(str(node.op.scalar_op) for node in nodes)

    def make_node(self, *inputs: Variable) -> Apply:
        return Apply(self, list(inputs), [kind() for kind in self.types])

    def perform(self, node: Apply, inputs: list[np.ndarray], outputs: list[list[Any]]) -> None:
        for output, values in zip(outputs, self.kernel(*inputs), strict=True):
            output[0] = values

    def __str__(self) -> str:
        return f"FusedElementwise{{{self.name}}}"
