"""Nodes, programs, and walking and rewriting them."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from bilstm_theano.compiler.ir.sizes import Shape, Size, product, symbol, symbols

Item = TypeVar("Item")
OPAQUE = "object"  # the dtype of whatever is no array, such as the several results of a scan


class Node:
    """A value: the row `op` of `ops.OPS`, applied to `args`.

    Nodes never change, and equal ones are one object, so nothing is ever computed twice.
    An axis broadcasts only if its size is the integer 1.
    """

    __slots__ = ("__weakref__", "args", "attrs", "dtype", "op", "shape", "symbols")
    op: str
    args: "tuple[Node, ...]"
    dtype: str
    shape: Shape
    attrs: dict[str, Any]
    symbols: frozenset[str]

    def __new__(
        cls, op: str, args: Iterable["Node"], dtype: str, shape: Iterable[Size], /, **attrs: Any
    ) -> "Node":
        args, shape = tuple(args), tuple(shape)
        key = (op, args, dtype, shape, *sorted(attrs.items()))
        if (node := _made.get(key)) is None:
            node = _made[key] = super().__new__(cls)
            node.op, node.args, node.dtype, node.shape, node.attrs = op, args, dtype, shape, attrs
            node.symbols = symbols((shape, *attrs.values()))
        return node

    def __getitem__(self, attribute: str) -> Any:
        return self.attrs[attribute]

    def __repr__(self) -> str:
        return f"<{self.op}: {self.dtype}{list(self.shape)}>"

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Size:
        return product(self.shape)

    def on(self, *args: "Node") -> "Node":
        """The same operation on other arguments of the same types."""
        if args == self.args:
            return self
        return Node(self.op, args, self.dtype, self.shape, **self.attrs)


_made: WeakValueDictionary[Hashable, Node] = WeakValueDictionary()


class Span(NamedTuple):
    """Part of an axis. An index has, per axis, a span, a position, or None for all of it."""

    start: Size
    count: Size  # type: ignore[assignment]
    step: int = 1


Index = tuple["Span | Size | None", ...]


@dataclass(frozen=True, eq=False)
class Held:
    """A Python object as an attribute, compared by identity."""

    value: Any


@dataclass(frozen=True)
class Step:
    """A scan's body. Its parameters stand for the scan's arguments, in their order: one step of
    each sequence, the states, then what is fixed. Its results are the new states, then others."""

    parameters: tuple[Node, ...]
    results: tuple[Node, ...]
    n_sequences: int
    n_states: int


@dataclass(frozen=True)
class Program:
    """A whole function.

    checks   nodes that are computed for their power to fail
    guards   sizes that must be 0 for the types to be true
    late     edges that `args` cannot hold: by a symbol's name, the node that measures it, and by
             a carry's key, the value that it takes next
    updates  the inputs that the last outputs replace
    """

    inputs: tuple[Node, ...]
    outputs: tuple[Node, ...]
    checks: tuple[Node, ...] = ()
    guards: tuple[Size, ...] = ()
    late: dict[Any, Node] = field(default_factory=dict)
    updates: tuple[Node, ...] = ()
    precision: str = "float32"  # or "int16": see `passes/narrow.py`

    def needs(self, node: Node) -> Sequence[Node]:
        """Its arguments, and what measures its sizes."""
        if not node.symbols:
            return node.args
        return [*node.args, *(each for each in self.measures(node.symbols) if each is not node)]

    def measures(self, names: Iterable[str]) -> list[Node]:
        return [self.late[name] for name in sorted(names) if name in self.late]

    def measured(self, count: Node, stem: str) -> Size:
        """A symbol for this number, which is added to `late` unless it is there."""
        known = (
            k for k, node in self.late.items() if (node.op, node.args) == ("measure", (count,))
        )
        name = next(known, f"{stem}{sum(str(key).startswith(stem) for key in self.late)}")
        self.late[name] = Node("measure", [count], "int64", (), name=name)
        return symbol(name)

    def nodes(self) -> list[Node]:
        """All that is computed, each node after what it needs."""
        ordered: dict[Node, None] = {}
        roots = [*self.checks, *self.measures(symbols(self.guards)), *self.outputs]
        while roots:
            found = in_order(roots, self.needs, ordered)
            ordered.update(dict.fromkeys(found))
            roots = [self.late[node["key"]] for node in found if node.op == "carry"]
        return list(ordered)

    def readers(self) -> dict[Node, list[Node | None]]:
        """Of each node, in order. None stands for the program itself, or for the next step."""
        readers: dict[Node, list[Node | None]] = {node: [] for node in self.nodes()}
        for node in readers:
            for argument in node.args:
                readers[argument].append(node)
            if node.op == "carry":
                readers[self.late[node["key"]]].append(None)
        for node in self.outputs:
            readers[node].append(None)
        return readers

    def rewritten(self, rule: Callable[[Node], Node]) -> "Program":
        """Replace each node, after its arguments. The rule may add to `late`."""
        new: dict[Node, Node] = {}
        for node in self.nodes():
            new[node] = rule(node.on(*(new[each] for each in node.args)))
        return self._with(new)

    def substituted(self, rule: Callable[[Node], Node]) -> "Program":
        """Replace nodes by others that are written in the program's present nodes."""
        rule, new = cache(rule), dict[Node, Node]()

        def needs(node: Node) -> Sequence[Node]:
            return node.args if rule(node) is node else [rule(node)]

        for node in in_order([*self.checks, *self.outputs, *self.late.values()], needs):
            new[node] = (
                node.on(*map(new.__getitem__, node.args)) if rule(node) is node else new[rule(node)]
            )
        return self._with(new)

    def _with(self, new: Mapping[Node, Node]) -> "Program":
        return replace(
            self,
            outputs=tuple(new[node] for node in self.outputs),
            checks=tuple(dict.fromkeys(new[node] for node in self.checks)),
            late={key: new.get(node, node) for key, node in self.late.items()},
        )


def in_order(
    roots: Iterable[Item],
    needs: Callable[[Any], Iterable[Item]] = lambda node: node.args,
    known: Iterable[Item] | Mapping[Item, Any] = (),
) -> list[Item]:
    """The roots and what they need, that first, without going past anything known."""
    seen, ordered = set(known), []
    stack: list[tuple[Any, Any]] = [(None, iter(roots))]
    while stack:
        for item in stack[-1][1]:
            if item not in seen:
                seen.add(item)
                stack.append((item, iter(needs(item))))
                break
        else:
            ordered.append(stack.pop()[0])
    return ordered[:-1]
