"""Finding the groups of nodes that one elementwise kernel can compute."""

from collections import defaultdict

from aesara import scalar
from aesara.graph import Apply, FunctionGraph
from aesara.tensor.elemwise import Elemwise

from bilstm_theano.fusion.elementwise import FusedElementwise, is_number, reduction_name, to_value
from bilstm_theano.fusion.numpy_ops import numpy_function
from bilstm_theano.fusion.values import Builder, Unsupported, Width

_QUICK_ALONE = (scalar.Second, scalar.Cast, scalar.Identity, scalar.LogicalComparison)


def fuse_elementwise(graph: FunctionGraph) -> None:
    for group in _groups(graph):
        if len(group) == 1 and isinstance(group[0].op.scalar_op, _QUICK_ALONE):
            continue
        made = [node.outputs[0] for node in group]
        read = dict.fromkeys(each for node in group for each in node.inputs)
        inputs = [each for each in read if each not in made and not is_number(each)]
        outputs = [
            each for each in made if any(client not in group for client, _ in graph.clients[each])
        ]
        fused = FusedElementwise(group, inputs, outputs).make_node(*inputs).outputs
        graph.replace_all(list(zip(outputs, fused, strict=True)), reason="fuse_elementwise")


def _groups(graph: FunctionGraph) -> list[list[Apply]]:
    """Connected nodes of one height: the most kernel boundaries on any path to an output.

    A path that leaves a group comes back at a lower height, so no group waits for itself.
    """
    nodes = graph.toposort()
    fusable = set(filter(_is_fusable, nodes))
    height: dict[Apply, int] = {}
    leader = {node: node for node in nodes}

    def find(node: Apply) -> Apply:
        return node if leader[node] is node else find(leader[node])

    for node in reversed(nodes):
        clients = [c for out in node.outputs for c, _ in graph.clients[out] if c != "output"]
        joinable = [
            client
            for client in clients
            if {node, client} <= fusable
            and isinstance(node.op, Elemwise)
            and _pattern(node) == _pattern(client)
        ]
        height[node] = max((height[c] + (c not in joinable) for c in clients), default=0)
        for client in joinable:
            if height[client] == height[node]:
                leader[find(node)] = find(client)

    groups = defaultdict(list)
    for node in nodes:
        if node in fusable:
            groups[find(node)].append(node)
    return list(groups.values())


def _pattern(node: Apply) -> tuple[bool, ...]:
    """Which axes of the node's loop are broadcast."""
    return tuple((node.inputs if reduction_name(node) else node.outputs)[0].broadcastable)


def _is_fusable(node: Apply) -> bool:
    if not (isinstance(node.op, Elemwise) or reduction_name(node)) or len(node.outputs) > 1:
        return False
    if not 1 <= len(_pattern(node)) <= 3 or _pattern(node)[-1] or not numpy_function(node.op, node):
        return False
    builder = Builder()
    known = {each: builder.make("input", width=Width()) for each in node.inputs}
    try:
        to_value(builder, node, known)
    except Unsupported:
        return False
    return True
