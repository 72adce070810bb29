"""Giving every axis a size, and deciding which sizes are the same.

Aesara's types do not say whether two axes are equal or one of them is broadcast. So a program is
made for example shapes, and holds for all others that agree with them in those respects.
"""

from collections.abc import Iterable, Sequence

from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.graph import Node, Span
from bilstm_theano.compiler.ir.meanings import Failed
from bilstm_theano.compiler.ir.sizes import Shape, Size, evaluate, smaller, symbol, symbols


class Shapes:
    """Kept from one reading of a graph to the next, until a reading learns nothing new."""

    def __init__(self) -> None:
        self.examples: dict[str, int] = {}
        self.guards: dict[Size, None] = {}
        self.has_learned = False
        self._given: set[str] = set()  # the symbols that the inputs' shapes settle
        self._of_results: set[str] = set()
        self._same: dict[str, Size] = {}

    def start_reading(self) -> None:
        self.guards, self.has_learned = {}, False

    def of_input(self, name: str, example: int | None) -> Size:
        """Empty arrays get a program of their own, so these sizes are at least 1."""
        if example == 0:
            return 0
        self._given.add(name)
        if example is not None:
            self.examples[name] = example
        return self._settled(symbol(name, 1))

    def of_result(self, name: str) -> Size:
        self._of_results.add(name)
        return self._settled(symbol(name))

    def example(self, size: Size) -> int | None:
        return evaluate(size, self.examples) if symbols(size) <= self.examples.keys() else None

    def look_equal(self, a: Size, b: Size) -> bool:
        """Without examples, two axes of the inputs do."""
        example = self.example(a - b)
        return {str(a), str(b)} <= self._given if example is None else example == 0

    def require_equal(self, a: Size, b: Size) -> None:
        if self.example(a - b) not in (0, None):
            raise Failed(f"a size of {self.example(a)} meets one of {self.example(b)}")
        a, b = self._settled(a), self._settled(b)
        if a == b:
            return
        for name in sorted(symbols(a - b) & (self._given | self._of_results), reverse=True):
            own = symbol(name, int(name in self._given))
            for solved in (own + a - b, own + b - a):
                if (isinstance(solved, int) and solved >= 0) or str(solved) in self._given - {name}:
                    if name not in self._same and str(self._settled(solved)) != name:
                        self._same[name] = solved
                    self.has_learned = True
                    return
        self.guards[a - b] = None

    def require_at_least(self, a: Size, b: Size) -> None:
        if (self.example(a - b) or 0) < 0:
            raise Failed(f"a size of {self.example(a)} should be at least {self.example(b)}")
        self.require_equal(smaller(a - b, 0), 0)

    def fitted(self, x: Node, shape: Shape) -> Node:
        """`x` under this shape, which its own must equal."""
        for own, size in zip(x.shape, shape, strict=True):
            self.require_equal(own, size)
        index = [None if a == b else Span(0, b) for a, b in zip(x.shape, shape, strict=True)]
        return build.part(x, tuple(index))

    def stretched(self, x: Node, shape: Shape) -> Node:
        """`x` with a size of 1 on each axis that is broadcast to this shape, and else its size."""
        for size in x.shape[: max(0, x.ndim - len(shape))]:
            self.require_equal(size, 1)
        x = build.reshape(x, (*[1] * len(shape), *x.shape)[x.ndim :])
        pairs = zip(x.shape, shape, strict=True)
        return self.fitted(x, tuple(1 if self._is_stretched(a, b) else b for a, b in pairs))

    def broadcast(self, x: Node, shape: Shape) -> Node:
        return build.broadcast(self.stretched(x, shape), shape)

    def together(self, nodes: Sequence[Node]) -> list[Node]:
        """The operands of an elementwise operation."""
        ndim = max(each.ndim for each in nodes)
        axes = zip(*(build.with_rank(each, ndim).shape for each in nodes), strict=True)
        shape = tuple(map(self._widest, axes))
        return [self.stretched(each, shape) for each in nodes]

    def _widest(self, sizes: Iterable[Size]) -> Size:
        return min(sizes, key=lambda n: (n == 1, self.example(n) == 1, not isinstance(n, int)))

    def _is_stretched(self, own: Size, size: Size) -> bool:
        return own == 1 or (self.example(own) == 1 and self.example(size) not in (1, None))

    def _settled(self, size: Size) -> Size:
        while str(size) in self._same:
            size = self._same[str(size)]
        return size
