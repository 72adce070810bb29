"""Fusing loops: elementwise nodes of one shape, and the reductions of them, become one pass."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from bilstm_theano.compiler.ir.graph import Node, Program
from bilstm_theano.compiler.ir.ops import OPS, is_compiled
from bilstm_theano.compiler.ir.recurrences import Recurrence, recurrences, schedule
from bilstm_theano.compiler.ir.sizes import Shape


@dataclass(eq=False)
class Loop:
    """Its nodes are computed together for each element of `shape`. Only `results` reach memory."""

    shape: Shape
    axes: tuple[int, ...]  # those that its reductions remove
    nodes: list[Node]
    results: list[Node]


@dataclass(eq=False)
class Steps:
    recurrence: Recurrence
    body: list[Node | Loop]


Item: TypeAlias = Node | Loop | Steps


@dataclass(frozen=True)
class Fused:
    program: Program
    items: list[Item]


def fuse_loops(program: Program) -> Fused:
    readers, found = program.readers(), recurrences(program)
    _move_into_steps(program, found, readers)

    def needs(item: Node | Recurrence) -> Iterable[Any]:
        if isinstance(item, Node):
            return [unit.get(each, each) for each in program.needs(item)]
        return [each for node in item.nodes for each in needs(node) if each is not item] + [
            each for each in (unit.get(new, new) for new in item.nexts) if each is not item
        ]

    unit = {node: each for each in found for node in each.nodes}
    items = [
        Steps(item, _fused(item.nodes, lambda node: node.args, readers, merges_all=True))
        if isinstance(item, Recurrence)
        else item
        for item in _fused(schedule(program, found), needs, readers, merges_all=False)
    ]
    return Fused(program, items)


def _domain(node: Any) -> Shape | None:
    """The shape of the loop that computes it, if one does."""
    if not isinstance(node, Node) or not is_compiled(node):
        return None
    if OPS[node.op].kind == "reduction":
        return node.args[0].shape
    return node.shape if OPS[node.op].kind == "elementwise" or node.op == "pick" else None


def _can_join(node: Any, user: Any) -> bool:
    """Whether the user's loop can compute it, one element at a time."""
    is_elementwise = _domain(node) is not None and OPS[node.op].kind != "reduction"
    return (
        is_elementwise and _domain(user) == node.shape and node in user.args and user.op != "pick"
    )


def _move_into_steps(
    program: Program, found: Sequence[Recurrence], readers: dict[Node, list[Node | None]]
) -> None:
    """What need not run step by step still does so, where that saves storing it for all rows."""
    inside = {node: each for each in found for node in each.nodes}
    for node in reversed(readers):
        if node not in inside and _domain(node) == node.shape:
            homes = {inside.get(r) if r and _can_join(node, r) else None for r in readers[node]}
            if len(homes) == 1 and (home := homes.pop()):
                inside[node] = home

    # A step's matrices are reduced while they are at hand.
    after: dict[Any, set[Recurrence]] = defaultdict(set)
    for item in schedule(program, found):
        for node in item.nodes if isinstance(item, Recurrence) else [item]:
            for each in program.needs(node):
                after[item] |= after[each]
        if isinstance(item, Recurrence):
            after[item].add(item)
            after.update(dict.fromkeys(item.nodes, after[item]))
        elif item not in inside and sum(n != 1 for n in (_domain(item) or ())[1:]) > 1:
            for home in filter(None, map(inside.get, item.args)):
                is_ready = [
                    inside.get(a) is home or after[a] <= after[home] - {home} for a in item.args
                ]
                if all(is_ready) and item.shape[0] == home.carries[0].shape[0]:
                    inside[item] = home
    for loop in found:
        loop.nodes[:] = [node for node in readers if inside.get(node) is loop]


def _fused(
    items: Sequence[Any],
    needs: Callable[[Any], Iterable[Any]],
    readers: dict[Node, list[Node | None]],
    merges_all: bool,
) -> list[Any]:
    """From the end, each node joins the earliest loops that read it, if it can join them all.

    Any other edge makes a node one deeper than its reader, so loops never wait for each other.
    """
    users, depth, loop_of = defaultdict(list), dict[Any, int](), dict[Any, Loop]()
    for item in items:
        for each in needs(item):
            users[each].append(item)

    for item in reversed(items):
        depths = [depth[user] + (not _can_join(item, user)) for user in users[item]]
        depth[item] = max(depths, default=0)
        if (shape := _domain(item)) is None:
            continue
        near = {loop_of[user]: None for user in users[item] if depth[user] == depth[item]}
        axes = {loop.axes for loop in near} - {()}
        is_stored = any(loop_of.get(each) not in near for each in readers[item])
        # A sum over the first axis is hard to share among threads, so it stores nothing else.
        if len(axes) > 1 or (is_stored and any(0 in each for each in axes)):
            depth[item], near, axes = depth[item] + 1, {}, set()
        own = Loop(shape, item.attrs.get("axes", max(axes, default=())), [item], [])
        if merges_all:  # in a step, each call counts
            for other, loop in loop_of.items():
                fits = own.axes == loop.axes or not (own.axes and loop.axes)
                if fits and (depth[other], loop.shape) == (depth[item], shape):
                    near[loop], own.axes = None, own.axes or loop.axes
        own.nodes += [node for loop in near for node in loop.nodes]
        loop_of.update(dict.fromkeys(own.nodes, own))

    position = {item: i for i, item in enumerate(items)}
    for loop in set(loop_of.values()):
        loop.nodes.sort(key=position.__getitem__)
        loop.results = [
            n for n in loop.nodes if any(loop_of.get(r) is not loop for r in readers[n])
        ]
    ordered = sorted(items, key=lambda item: -depth[item])
    return list(dict.fromkeys(loop_of.get(item, item) for item in ordered))
