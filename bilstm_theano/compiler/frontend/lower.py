"""From an Aesara graph to a program of the graph IR."""

from collections.abc import Sequence
from typing import NamedTuple

from aesara.graph import Variable

from bilstm_theano.compiler.frontend import arrays, elementwise, indexing  # noqa: F401 (rules)
from bilstm_theano.compiler.frontend.reader import Reader, dtype_of, static
from bilstm_theano.compiler.frontend.shapes import Shapes
from bilstm_theano.compiler.ir.graph import Node, Program


class Example(NamedTuple):
    """What is known of the value of an input."""

    shape: Sequence[int | None] | None = None
    fixed: Sequence[bool] = ()  # per axis: whether the program is made for this very size
    kind: str = "argument"  # or "shared", or "frozen" if its values can never change


def lower(
    inputs: Sequence[Variable],
    outputs: Sequence[Variable],
    examples: Sequence[Example] | None = None,
    updated: Sequence[Variable] = (),
) -> Program:
    """`inputs` include the shared variables, and the last outputs replace those `updated`.

    Raises `Failed` if the examples' shapes do not fit the graph.
    """
    shapes = Shapes()
    while True:
        shapes.start_reading()
        reader, pairs = (
            Reader(shapes),
            zip(inputs, examples or [Example()] * len(inputs), strict=True),
        )
        nodes = [_input(shapes, i, *pair) for i, pair in enumerate(pairs)]
        reader.readings.update(zip(inputs, nodes, strict=True))
        results = reader.read_graph(outputs)
        if not shapes.has_learned:
            checks, updates = tuple(reader.checks), tuple(reader.values(updated))
            return Program(
                tuple(nodes), tuple(results), checks, tuple(shapes.guards), reader.late, updates
            )


def _input(shapes: Shapes, index: int, variable: Variable, example: Example) -> Node:
    shape = []
    for axis, size in enumerate(static(variable)):
        seen = None if example.shape is None else example.shape[axis]
        size = seen if example.fixed and example.fixed[axis] else size
        shape.append(shapes.of_input(f"s{index}_{axis}", seen) if size is None else size)
    return Node("input", [], dtype_of(variable), shape, index=index, kind=example.kind)
