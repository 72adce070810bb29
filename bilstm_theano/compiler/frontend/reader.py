"""Reading an Aesara graph into the IR, one node at a time."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, singledispatch
from typing import Any, TypeAlias

import numpy as np
from aesara.graph import Apply, Constant, Op, Variable
from aesara.graph.basic import io_toposort
from aesara.scalar import ScalarType
from aesara.tensor import TensorType

from bilstm_theano.compiler.frontend.plain import compiling, thunk_of
from bilstm_theano.compiler.frontend.shapes import Shapes
from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.graph import OPAQUE, Held, Node
from bilstm_theano.compiler.ir.ops import DTYPES, INTEGERS
from bilstm_theano.compiler.ir.sizes import Shape, Size, symbol

# Arithmetic on shapes is done while reading, on NumPy arrays that hold `Size`s.
Reading: TypeAlias = Node | np.ndarray
_MOST_SIZES = 8  # in a constant that may be a shape


class Unsupported(Exception):
    """The message says why, for users."""


@singledispatch
def read(op: Op, reader: "Reader", node: Apply) -> Sequence[Reading] | None:
    """A node's outputs, or None to leave it to Aesara. Register a rule to compile an Op."""
    return None


class Reader:
    def __init__(self, shapes: Shapes):
        self.shapes = shapes
        self.readings: dict[Variable, Reading] = {}
        self.used: set[Variable] = set()
        self.checks: list[Node] = []
        self.late: dict[Any, Node] = {}
        self.is_in_step = False
        self._numbers: dict[Any, int] = defaultdict(lambda: len(self._numbers))

    def read_graph(self, outputs: Sequence[Variable]) -> list[Node]:
        nodes = io_toposort([], outputs)
        self.used.update(outputs, *(node.inputs for node in nodes))
        for node in nodes:
            is_ours = all(
                dtype_of(each) in (*DTYPES, OPAQUE) for each in node.inputs + node.outputs
            )
            readings = read(node.op, self, node) if is_ours else None
            self.readings.update(zip(node.outputs, readings or self.foreign(node), strict=True))
        return self.values(outputs)

    def number_of(self, thing: Any) -> int:
        """The same in every reading of a graph."""
        return self._numbers[thing]

    def value(self, variable: Variable) -> Node:
        reading = self.readings.get(variable)
        if isinstance(reading, Node):
            return reading
        if reading is None:
            if dtype_of(variable) == OPAQUE:
                return Node("constant", [], OPAQUE, (), array=Held(variable.data))
            return build.constant(np.asarray(variable.data, variable.dtype))
        if all(isinstance(size, int) for size in reading.flat):
            return build.constant(reading.astype(variable.dtype))
        sizes = [build.with_rank(build.size_value(size), 1) for size in reading.flat]
        return build.cast(build.reshape(build.concatenate(sizes, 0), reading.shape), variable.dtype)

    def values(self, variables: Iterable[Variable]) -> list[Node]:
        return list(map(self.value, variables))

    def known(self, variable: Variable) -> np.ndarray | None:
        """Its sizes, if they follow from shapes and constants."""
        if isinstance(variable, Constant):
            is_small = dtype_of(variable) in INTEGERS and np.size(variable.data) <= _MOST_SIZES
            return sizes_array(np.asarray(variable.data).tolist()) if is_small else None
        reading = self.readings[variable]
        return None if isinstance(reading, Node) else reading

    def size(self, variable: Variable) -> Size:
        return self.sizes(variable, 1)[0]

    def sizes(self, variable: Variable, count: int) -> list[Size]:
        if (known := self.known(variable)) is not None:
            return list(known.flat)
        vector = self.shapes.fitted(build.with_rank(self.value(variable), 1), (count,))
        return [self.measure(build.part(vector, (i,)), -np.inf) for i in range(count)]

    def measure(self, scalar: Node, least: float = 0) -> Size:
        if self.is_in_step:
            raise Unsupported("a size or an index changes from step to step")
        name = f"{'m' if least == 0 else 'v'}{self.number_of(scalar)}"
        self.late[name] = Node("measure", [build.cast(scalar, "int64")], "int64", (), name=name)
        return symbol(name, least)

    def check(self, holds: Node, error: Held | None = None) -> None:
        """Without an error of its own, a failure is left to Aesara to explain."""
        everywhere = build.reshape(build.reduce("min", holds, range(holds.ndim)), ())
        if self.is_in_step and not build.number(everywhere):
            raise Unsupported("it checks a value")
        self.checks.append(Node("check", [everywhere], "bool", (), error=error))

    def foreign(self, node: Apply, shape: Shape | None = None) -> list[Node]:
        if self.is_in_step:
            raise Unsupported(f"there is no kernel for {node.op}")
        perform, name = Held(_Perform(node)), type(node.op).__name__
        call = Node("foreign", self.values(node.inputs), OPAQUE, (), perform=perform, name=name)
        results = []
        for i, output in enumerate(node.outputs):
            names = [f"n{self.number_of(output)}_{axis}" for axis in range(len(static(output)))]
            sizes = zip(static(output), map(self.shapes.of_result, names), strict=True)
            own = [new if size is None else size for size, new in sizes] if shape is None else shape
            results.append(build.result(call, i, dtype_of(output), own))
            self.late.update(dict.fromkeys(results[-1].symbols & set(names), results[-1]))
        return results


class _Perform:
    """A node's own Python code."""

    def __init__(self, node: Apply):
        self.node, self._lock = node, threading.Lock()

    @cached_property
    def _thunk(self) -> Any:
        with compiling:
            return thunk_of(self.node)

    def __call__(self, *values: Any) -> list[Any]:
        with self._lock:
            pairs = zip(self._thunk.inputs, self.node.inputs, values, strict=True)
            for cell, variable, value in pairs:
                cell[0] = value[()] if isinstance(variable.type, ScalarType) else value
            try:
                self._thunk()
                return [cell[0] for cell in self._thunk.outputs]
            finally:
                for cell in [*self._thunk.inputs, *self._thunk.outputs]:
                    cell[0] = None


def dtype_of(variable: Variable) -> str:
    return variable.dtype if isinstance(variable.type, TensorType | ScalarType) else OPAQUE


def static(variable: Variable) -> tuple[int | None, ...]:
    """The sizes that its type knows."""
    shape = variable.type.shape if isinstance(variable.type, TensorType) else ()
    return tuple(None if size is None else int(size) for size in shape)


def sizes_array(sizes: Any) -> np.ndarray:
    return np.array(sizes, object)
