"""The few rewrites that `function` runs. Aesara's own take seconds, and assume a C compiler."""

from collections.abc import Callable

from aesara import scalar, tensor
from aesara.gradient import DisconnectedGrad
from aesara.graph import Apply, Constant, FunctionGraph, Variable
from aesara.graph.rewriting.basic import MergeOptimizer
from aesara.tensor.basic import Alloc, Join, Split
from aesara.tensor.elemwise import DimShuffle, Elemwise
from aesara.tensor.math import Max, MaxAndArgmax, makeKeepDims
from aesara.tensor.shape import Shape, Shape_i
from aesara.tensor.special import LogSoftmax, Softmax, SoftmaxGrad
from aesara.tensor.subtensor import AdvancedIncSubtensor1, IncSubtensor, indices_from_subtensor
from aesara.tensor.type import float_dtypes

from bilstm_theano.compiler.frontend.stabilise import stabilise
from bilstm_theano.fusion.numpy_ops import ReversedView, SplitIntoViews, numpy_function
from bilstm_theano.fusion.scan_op import FusedScan, PrunableOp
from bilstm_theano.fusion.scan_wiring import indices

Rule = Callable[[FunctionGraph, Apply], list[Variable] | None]


def rewrite(graph: FunctionGraph) -> None:
    for i, output in enumerate(stabilise(graph.outputs)):
        graph.change_node_input("output", i, output, reason="stabilise")
    for rule in (
        _spell_out_softmax,
        _drop_argmax,
        _shorten_fill,
        _fold_constants,
        _reverse_by_view,
        _split_by_view,
        _read_one_size,
        _drop_identity,
    ):
        apply_rule(graph, rule)
    MergeOptimizer().rewrite(graph)
    apply_rule(graph, _prune_outputs)
    for node in graph.toposort():
        _join_in_place(graph, node)
    apply_rule(graph, _increment_in_place)


def apply_rule(graph: FunctionGraph, rule: Rule) -> None:
    for node in graph.toposort():
        if node in graph.apply_nodes and (replacements := rule(graph, node)):
            pairs = zip(node.outputs, replacements, strict=False)
            graph.replace_all(
                [pair for pair in pairs if graph.clients[pair[0]]], reason=rule.__name__
            )


def _largest(values: Variable, axis: int) -> Variable:
    return makeKeepDims(values, Max([axis % values.ndim])(values), axis)


def _spell_out_softmax(graph: FunctionGraph, node: Apply) -> list[Variable] | None:
    """So that kernels compute it, and a loss and its gradient share the exponentials."""
    if not isinstance(node.op, Softmax | LogSoftmax | SoftmaxGrad) or node.op.axis is None:
        return None
    if node.inputs[0].dtype not in float_dtypes:
        return None
    axis = node.op.axis
    if isinstance(node.op, SoftmaxGrad):
        gradient, softmax = node.inputs
        return [softmax * (gradient - (gradient * softmax).sum(axis, keepdims=True))]
    shifted = node.inputs[0] - _largest(node.inputs[0], axis)
    total = tensor.exp(shifted).sum(axis, keepdims=True)
    return [
        tensor.exp(shifted) / total if isinstance(node.op, Softmax) else shifted - tensor.log(total)
    ]


def _drop_argmax(graph: FunctionGraph, node: Apply) -> list[Variable] | None:
    if isinstance(node.op, MaxAndArgmax) and not graph.clients[node.outputs[1]]:
        return [Max(list(node.op.axis))(node.inputs[0])]
    return None


def _shorten_fill(graph: FunctionGraph, node: Apply) -> list[Variable] | None:
    """`fill(like, value)` needs only a shape, so a gradient need not wait for its loss."""
    if not (isinstance(node.op, Elemwise) and isinstance(node.op.scalar_op, scalar.Second)):
        return None
    like, value = node.inputs
    if all(like.broadcastable):
        return [value]
    while like.owner and isinstance(like.owner.op, Elemwise):
        arrays = [each for each in like.owner.inputs if not all(each.broadcastable)]
        if len(arrays) > 1:
            break
        (like,) = arrays
    return None if like is node.inputs[0] else [tensor.fill(like, value)]


def _fold_constants(graph: FunctionGraph, node: Apply) -> list[Variable] | None:
    if not isinstance(node.op, DimShuffle | Elemwise):
        return None
    function = numpy_function(node.op, node)
    if function and all(isinstance(each, Constant) for each in node.inputs):
        return [node.outputs[0].type.make_constant(function(*(each.data for each in node.inputs)))]
    return None


def _filler(variable: Variable) -> Variable | None:
    """The value that a newly made array is filled with."""
    op = variable.owner.op if variable.owner else None
    if isinstance(op, Elemwise) and isinstance(op.scalar_op, scalar.Second):
        return variable.owner.inputs[1]
    return variable.owner.inputs[0] if isinstance(op, Alloc) else None


def _reverse_by_view(graph: FunctionGraph, node: Apply) -> list[Variable] | None:
    """The gradient of `x[::-1]` is `g[::-1]`, with no zeros to add it to."""
    if not isinstance(node.op, IncSubtensor):
        return None
    zeros, gradient, *bounds = node.inputs
    filler = _filler(zeros)
    if not isinstance(filler, Constant) or filler.data.any():
        return None
    if not all(isinstance(each, Constant) for each in bounds):
        return None
    index = indices_from_subtensor([int(each.data) for each in bounds], node.op.idx_list)
    is_whole = (gradient.dtype, gradient.broadcastable) == (zeros.dtype, zeros.broadcastable)
    if not is_whole or tuple(index) != (slice(None, None, -1),):
        return None
    like, *sizes = zeros.owner.inputs
    shape = tensor.stack(sizes) if isinstance(zeros.owner.op, Alloc) else like.shape
    return [ReversedView()(gradient, shape)]


def _split_by_view(graph: FunctionGraph, node: Apply) -> list[Variable] | None:
    if type(node.op) is Split:
        return list(SplitIntoViews(node.op.len_splits).make_node(*node.inputs).outputs)
    return None


def _drop_identity(graph: FunctionGraph, node: Apply) -> list[Variable] | None:
    is_copy = isinstance(node.op, Elemwise) and isinstance(node.op.scalar_op, scalar.Identity)
    if is_copy or isinstance(node.op, DisconnectedGrad):
        return node.inputs[:] if node.inputs[0].type == node.outputs[0].type else None
    return None


def _read_one_size(graph: FunctionGraph, node: Apply) -> list[Variable] | None:
    match indices(node.outputs[0]):
        case (int(axis),) if (shape := node.inputs[0].owner) and type(shape.op) is Shape:
            (values,) = shape.inputs
            return [Shape_i(axis % values.ndim)(values)] if abs(axis) < values.ndim else None
    return None


def _join_in_place(graph: FunctionGraph, node: Apply) -> None:
    """Have a layer's directions write side by side, in place of copying them there."""
    if not isinstance(node.op, Join) or not isinstance(axis := node.inputs[0], Constant):
        return
    (joined,), parts = node.outputs, node.inputs[1:]
    turned = [indices(part) == (slice(None, None, -1),) for part in parts]
    sources = [p.owner.inputs[0] if t else p for p, t in zip(parts, turned, strict=True)]
    scan = sources[0].owner
    if not (scan and isinstance(scan.op, FusedScan) and axis.data == joined.ndim - 1):
        return
    if any(each.owner is not scan or each.index >= len(scan.op.types) for each in sources):
        return
    # The parts become views of the whole, which Aesara is not told, so nothing may read them.
    readers = {client for each in [*parts, *sources] for client, _ in graph.clients[each]}
    others = readers - {node, *(part.owner for part in parts)}
    if len(set(sources)) < len(sources) or not all(map(_reads_only_shape, others)):
        return
    op = scan.op.joining(tuple(zip([each.index for each in sources], turned, strict=True)))
    *outputs, whole = op.make_node(*scan.inputs).outputs
    pairs = [(joined, whole), *zip(scan.outputs, outputs, strict=True)]
    graph.replace_all(pairs, reason="join_in_place")


def _reads_only_shape(client: Apply | str) -> bool:
    return isinstance(client, Apply) and isinstance(client.op, Shape | Shape_i)


def _prune_outputs(graph: FunctionGraph, node: Apply) -> list[Variable] | None:
    if not isinstance(node.op, PrunableOp):
        return None
    used = frozenset(i for i, output in enumerate(node.outputs) if graph.clients[output])
    return list(node.op.pruned(used).make_node(*node.inputs).outputs)


def _increment_in_place(graph: FunctionGraph, node: Apply) -> list[Variable] | None:
    """Safe where the target was just made and nothing else reads it."""
    if not isinstance(node.op, IncSubtensor | AdvancedIncSubtensor1):
        return None
    target = node.inputs[0]
    if _filler(target) is None or len(graph.clients[target]) > 1:
        return None
    return [type(node.op)(**{**node.op._props_dict(), "inplace": True})(*node.inputs)]
