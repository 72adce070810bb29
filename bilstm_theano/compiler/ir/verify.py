"""Checking that a program's types agree, so that a faulty pass never reaches a kernel."""

from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.graph import Node, Program, in_order
from bilstm_theano.compiler.ir.ops import OPS
from bilstm_theano.compiler.ir.sizes import symbols


def verify(program: Program) -> None:
    """Raises an AssertionError that names the first node at fault."""
    known = symbols([node.shape for node in program.inputs]) | set(program.late)
    for node in program.nodes():
        inner = in_order(node["step"].results) if node.op == "scan" else []
        for each in [node, *inner]:
            assert each.symbols <= known, f"nothing measures the sizes of {each}"
            assert _is_well_typed(each), f"{each} does not follow from {each.args}"
        if node.op == "carry":
            new = program.late[node["key"]]
            assert (new.dtype, new.shape) == (node.dtype, node.shape), f"{node} becomes {new}"


def _is_well_typed(node: Node) -> bool:
    args, shape = node.args, node.shape
    shapes = [each.shape for each in args]
    if OPS[node.op].kind == "elementwise":
        dtypes = {each.dtype for each in args[node.op == "where" :]}
        return len(dtypes) == 1 and all(_broadcasts(each, node) for each in args)
    if OPS[node.op].kind == "reduction":
        return shape == tuple(1 if i in node["axes"] else n for i, n in enumerate(shapes[0]))
    match node.op:
        case "broadcast":
            return _broadcasts(args[0], node)
        case "transpose":
            return shape == tuple(shapes[0][axis] for axis in node["order"])
        case "slice":
            return shape == build.part_shape(shapes[0], node["index"])
        case "concatenate" | "place":
            parts = [build.part_shape(shape, index) for index in build.indices_of(node)]
            return shapes == parts and {each.dtype for each in args} == {node.dtype}
        case "overwrite":
            return shapes == [shape, build.part_shape(shape, node["index"])]
        case "matmul":
            return _multiplies(args[0], args[1], node)
        case "products":
            pairs = zip(args[1::2], args[2::2], strict=True)
            return _broadcasts(args[0], node) and all(_multiplies(*pair, node) for pair in pairs)
        case "take" | "pick":
            return args[1].dtype == "int64" and shape == (*shapes[1], *shapes[0][1:])
        case "scatter_add" | "scatter_set":
            return shapes[::2] == [shape, (*shapes[1], *shape[1:])] and args[2].dtype == node.dtype
    return True


def _broadcasts(x: Node, to: Node) -> bool:
    return x.ndim == to.ndim and all(a in (1, b) for a, b in zip(x.shape, to.shape, strict=True))


def _multiplies(a: Node, b: Node, to: Node) -> bool:
    fits = a.shape[-1] == b.shape[-2] and b.shape[:-2] in ((), a.shape[:-2])
    return fits and to.shape == (*a.shape[:-1], b.shape[-1])
