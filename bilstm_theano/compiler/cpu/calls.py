"""How each array operation of the IR calls the library: the back end's table of spellings."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import TYPE_CHECKING

from bilstm_theano.compiler.cpu.library import narrow, paths, products, rows
from bilstm_theano.compiler.cpu.target import PANEL
from bilstm_theano.compiler.cpu.tasks import ALONE, MOVING, Task
from bilstm_theano.compiler.cpu.views import View
from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.graph import Index, Node, Span
from bilstm_theano.compiler.ir.sizes import Size, least, product, quotient

if TYPE_CHECKING:
    from bilstm_theano.compiler.cpu.planner import Planner


def _room_to_pack(planner: "Planner", node: Node) -> View:
    k, n = node.shape
    room = planner.scratch(node.dtype, (quotient(n + PANEL - 1, PANEL) * PANEL * k,))
    planner.views[node] = room
    return room


def _pack(planner: "Planner", node: Node, b: View) -> None:
    room = _room_to_pack(planner, node)
    planner.add(Task(products.pack, [*b.shape, b, *b.strides, room], [room], 2 * MOVING * b.size))


def _stacked(view: View) -> list[Size]:
    """The strides of a matrix, after that of the stack."""
    return [view.stride(0) if len(view.shape) > 2 else 0, view.stride(-2), view.stride(-1)]


def _products(planner: "Planner", node: Node, addend: View, *factors: View) -> None:
    c = planner.result(node, lambda view: view.strides[-1] == 1)
    added: list[Size | View] = [0, 0, 0]
    if build.number(node.args[0]) != 0:
        addend = addend if addend.strides[-1] == 1 else planner.copied(addend)
        added = [addend, *_stacked(addend)[:2]]
    args = [product(c.shape[:-2]), *c.shape[-2:], c, *_stacked(c)[:2], *added]
    args += [int(factors[0].dtype == "int32"), len(factors) // 2]
    for a, b, right in zip(factors[::2], factors[1::2], node.args[2::2], strict=True):
        args += [a.shape[-1], a, *_stacked(a), b]
        is_packed = right.op == "pack" or right.attrs.get("packed")
        args += [0, products.PACKED, 0] if is_packed else _stacked(b)
    cost = c.size * sum(a.shape[-1] for a in factors[::2])
    cost += MOVING * sum(b.size for b in factors[1::2])  # with few rows, reading b takes longest
    planner.add(Task(products.products, args, [c], cost, flushes=True))


def _narrow(planner: "Planner", node: Node, x: View) -> None:
    x, kernel = planner.rows(x, 1), narrow.narrow_rows if node["axis"] else narrow.narrow_columns
    if node.attrs.get("packed"):
        out, strides = _room_to_pack(planner, node), [PANEL, PANEL * node.shape[0]]
    else:
        out = planner.result(node)
        strides = [out.stride(0)] if node["axis"] else [out.stride(0), PANEL]
    args = [*x.shape, x, x.stride(0), out, *strides]
    planner.add(Task(kernel, args, [out], 2 * MOVING * x.size, flushes=True))


def take_task(table: View, ids: View, out: View) -> Task:
    """Of matrices whose rows are contiguous."""
    width, strides = out.itemsize * out.shape[1], [v.itemsize * v.stride(0) for v in (table, out)]
    args = [ids.size, width, ids, table, strides[0], out, strides[1]]
    return Task(rows.take, args, [out], 2 * MOVING * (out.size + 16 * ids.size))


def scatter_task(base: View | None, ids: View, new: View, out: View, adds: bool) -> Task:
    width = new.itemsize * new.shape[1]
    args = [ids.size, width, ids, new, new.itemsize * new.stride(0), int(adds), out.shape[0]]
    return Task(
        rows.scatter,
        [*args, base or 0, out],
        [out],
        3 * MOVING * new.size + (0 if base else MOVING * out.size),
        team=1,
    )


def _take(planner: "Planner", node: Node, table: View, ids: View) -> None:
    n_axes = len(ids.shape)
    out = planner.result(node, lambda view: view.as_rows(n_axes) is not None)
    planner.add(take_task(planner.rows(table, 1), planner.rows(ids, 0), planner.rows(out, n_axes)))


def _scatter(planner: "Planner", node: Node, base: View, ids: View, new: View) -> None:
    adds = node.op == "scatter_add"
    start = None if adds and build.number(node.args[0]) == 0 else planner.flat(base)
    new, out = planner.rows(new, len(ids.shape)), planner.result(node)
    planner.add(scatter_task(start, planner.flat(ids), new, out, adds))


def are_apart(indices: Sequence[Index]) -> bool:
    def ends(entry: Span | Size) -> tuple[Size, Size]:
        start, count, step = entry if isinstance(entry, Span) else Span(entry, 1)
        last = start + (count - 1) * step
        return (start, last) if step > 0 else (last, start)

    def is_before(a: Span | Size | None, b: Span | Size | None) -> bool:
        return a is not None and b is not None and least(ends(b)[0] - ends(a)[1]) > 0

    return all(any(map(is_before, a + b, b + a)) for a, b in combinations(indices, 2))


def is_tiled(node: Node) -> bool:
    """Whether its pieces fill it exactly, so that each can be computed in its place."""
    if node.op != "place":
        return node.op == "concatenate"
    return sum(each.size for each in node.args) == node.size and are_apart(node["indices"])


def _pieces(planner: "Planner", node: Node, *pieces: View) -> None:
    whole = planner.result(node, lambda view: True)
    if not (tiled := is_tiled(node)):
        planner.copy(planner.view_of_number(build.zeros_like(node), whole.shape), whole)
    for index, piece in zip(build.indices_of(node), pieces, strict=True):
        target = whole.part(index)
        if not tiled:
            planner.copy(piece, target, adds=True)
        elif not planner.is_same(piece, target):
            planner.copy(piece, target)


def _overwrite(planner: "Planner", node: Node, x: View, new: View) -> None:
    planner.copy(x, whole := planner.result(node))
    planner.copy(new, whole.part(node["index"]), after=whole)


def _running_sum(planner: "Planner", node: Node, x: View) -> None:
    axis, out = node["axis"], planner.result(node)
    sizes = [product(x.shape[:axis]), x.shape[axis], product(x.shape[axis + 1 :])]
    args = [*sizes, int(node["reverse"]), planner.flat(x), out]
    planner.add(Task(getattr(rows, f"running_sum_{x.dtype}"), args, [out], 4 * MOVING * x.size))


def _argmax(planner: "Planner", node: Node, x: View) -> None:
    x, out = planner.rows(x, len(x.shape) - 1), planner.result(node)
    planner.add(Task(rows.argmax, [*x.shape, x, x.stride(0), out], [out], MOVING * x.size))


def _nonzero(planner: "Planner", node: Node, flags: View) -> None:
    out = planner.result(node)
    args = [flags.size, planner.flat(flags), out]
    planner.add(Task(rows.nonzero, args, [out], 4 * MOVING * flags.size, ALONE))


def _first_places(planner: "Planner", node: Node, ids: View) -> None:
    room, out = planner.scratch("int64", (node["limit"],)), planner.result(node)
    args = [ids.size, planner.flat(ids), room, out]
    planner.add(Task(rows.first_places, args, [room, out], 16 * MOVING * ids.size, ALONE))


def _holders(planner: "Planner", node: Node, ranks: View) -> None:
    out = planner.result(node)
    args = [*out.shape, int(node["reverse"]), planner.flat(ranks), out]
    planner.add(Task(rows.holders, args, [out], 4 * MOVING * out.size, ALONE))


def _best_path(planner: "Planner", node: Node, emissions: View, *others: View) -> None:
    lengths, moves, start, end, peaks = others
    given = map(
        planner.flat, [emissions, lengths, moves, moves.transposed([1, 0]), start, end, peaks]
    )
    room, out = planner.scratch("float32", emissions.shape), planner.result(node)
    cost = emissions.size * (2 * emissions.shape[2] + 8 * MOVING)
    planner.add(Task(paths.best_path, [*emissions.shape, *given, room, out], [room, out], cost))


CALLS: dict[str, Callable[..., None]] = {
    "pack": _pack,
    "narrow": _narrow,
    "products": _products,
    "take": _take,
    "scatter_add": _scatter,
    "scatter_set": _scatter,
    "concatenate": _pieces,
    "place": _pieces,
    "overwrite": _overwrite,
    "running_sum": _running_sum,
    "argmax": _argmax,
    "nonzero": _nonzero,
    "first_places": _first_places,
    "holders": _holders,
    "best_path": _best_path,
}
