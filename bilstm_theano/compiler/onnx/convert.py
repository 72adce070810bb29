"""`to_onnx`: an Aesara graph as an ONNX model."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from aesara.compile import SharedVariable
from aesara.graph import Constant, Variable
from aesara.graph.basic import graph_inputs, io_toposort

from bilstm_theano import __version__
from bilstm_theano.compiler.frontend.fuse import Graph, as_list, fuse
from bilstm_theano.compiler.frontend.lower import lower
from bilstm_theano.compiler.frontend.plain import compiling
from bilstm_theano.compiler.frontend.rebuild import rebuild
from bilstm_theano.compiler.frontend.stabilise import stabilise
from bilstm_theano.compiler.ir.graph import Node
from bilstm_theano.compiler.ir.meanings import Failed
from bilstm_theano.compiler.ir.sizes import Size
from bilstm_theano.compiler.stages import example_of
from bilstm_theano.errors import UserError, needing_extra

if TYPE_CHECKING:
    from onnx import ModelProto

OPSET, _IR_VERSION = 18, 8


def to_onnx(inputs: Graph | None, outputs: Graph | Mapping[str, Variable]) -> "ModelProto":
    """The graph, with the present values of its shared variables. Its inputs' sizes stay dynamic.

    Inputs and outputs keep their variables' names, and a dict of outputs gives its keys. With
    None for `inputs`, they are all that the outputs depend on, by name.
    """
    with needing_extra("export", "Writing ONNX"):
        from onnx import helper

    from bilstm_theano.compiler.onnx.spellings import SPELLINGS
    from bilstm_theano.compiler.onnx.writer import Writer, element_type

    wanted = list(outputs.values()) if isinstance(outputs, Mapping) else as_list(outputs)
    free = (x for x in graph_inputs(wanted) if not isinstance(x, Constant | SharedVariable))
    inputs, taken = sorted(free, key=str) if inputs is None else as_list(inputs), set[str]()
    given = _names((each.name for each in inputs), "input", taken)
    keys = outputs if isinstance(outputs, Mapping) else (each.name for each in wanted)
    left = _names(keys, "output", taken)

    with compiling:
        leaves = {each: each.type() for each in inputs}  # an input may be an intermediate
        cut = rebuild(wanted, lambda *_: None, leaves, io_toposort(inputs, wanted))
        results = stabilise(fuse(cut.of(wanted)))
        weights = _weights(results, leaves.values())
        variables, writer = [*leaves.values(), *weights], Writer(SPELLINGS)
        held = [writer.constant(x.get_value(borrow=True), x.dtype, str(x.name)) for x in weights]
        try:
            program = lower(variables, results, list(map(example_of, variables)))
        except Failed as failure:
            raise UserError(f"the graph's shapes do not fit together: {failure}") from None
        values = writer.program(program, given + held)

    axes = _axis_names(inputs, given, program.inputs)
    declared = [
        helper.make_tensor_value_info(
            name, element_type(x.dtype), [n if isinstance(n, int) else axes.get(n) for n in x.shape]
        )
        for name, x in zip(
            given + left, program.inputs[: len(given)] + program.outputs, strict=True
        )
    ]
    ends = list(zip(values, declared[len(given) :], strict=True))
    graph = writer.graph("graph", declared[: len(given)], ends)
    graph.initializer.extend(writer.arrays.values())
    return helper.make_model(
        graph,
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="bilstm-theano",
        producer_version=__version__,
    )


def _weights(results: Sequence[Variable], inputs: Iterable[Variable]) -> list[SharedVariable]:
    known, weights = set(inputs), []
    for each in graph_inputs(results):
        if each not in known and not isinstance(each, Constant):
            if not isinstance(each, SharedVariable):
                raise UserError(f"the outputs depend on {each}, which is not among the inputs")
            if not hasattr(each, "dtype"):
                raise UserError("the graph cannot be written as ONNX: it draws random numbers")
            weights.append(each)
    return weights


def _names(wishes: Iterable[str | None], kind: str, taken: set[str]) -> list[str]:
    """ONNX has one space of names, so a state that comes in as "h" leaves as "next_h"."""
    names = []
    for i, wish in enumerate(wishes):
        name = wish or f"{kind}{i}"
        while name in taken:
            name = f"next_{name}"
        taken.add(name)
        names.append(name)
    return names


def _axis_names(
    variables: Sequence[Variable], names: Sequence[str], nodes: Sequence[Node]
) -> dict[Size, str]:
    """As `named` called them, where it did. To a runtime, equal names promise equal sizes."""
    axes: dict[Size, str] = {}
    for variable, name, node in zip(variables, names, nodes, strict=False):
        for axis, own in enumerate(getattr(variable.tag, "axes", [None] * node.ndim)):
            is_free = own and own not in axes.values()
            axes.setdefault(node.shape[axis], own if is_free else f"{name}_{axis}")
    return axes
