"""Sizes of axes: integers, or polynomials in numbers that are known only when a function runs.

A size's text is its identity, and is valid both in Python and in a kernel.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeAlias, Union

Size: TypeAlias = Union[int, "Polynomial"]
Shape: TypeAlias = tuple[Size, ...]


@dataclass(frozen=True, order=True)
class Atom:
    """A symbol, or the `min`, `max` or `//` of two sizes."""

    text: str
    least: float = field(compare=False)
    function: str | None = field(default=None, compare=False)
    args: Shape = field(default=(), compare=False)


Terms = Mapping[tuple[Atom, ...], int]  # each product of atoms, with its coefficient


class Polynomial:
    def __init__(self, terms: Terms):
        self.terms = dict(sorted(terms.items(), reverse=True))
        products = (
            [str(factor)] * (factor != 1 or not atoms) + [atom.text for atom in atoms]
            for atoms, factor in self.terms.items()
        )
        self.text = " + ".join(map(" * ".join, products)).replace("+ -", "- ")
        self.symbols: frozenset[str] = frozenset().union(
            *(symbols(a.args) if a.function else [a.text] for atoms in terms for a in atoms)
        )

    def __add__(self, other: Size) -> Size:
        total = Counter(self.terms)
        total.update(_terms(other))
        return _size(total)

    def __mul__(self, other: Size) -> Size:
        total: Counter[tuple[Atom, ...]] = Counter()
        for atoms, factor in self.terms.items():
            for others, other_factor in _terms(other).items():
                total[tuple(sorted(atoms + others))] += factor * other_factor
        return _size(total)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: Size) -> Size:
        return -self + other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return self.text


def symbol(name: str, least: float = 0) -> Size:
    return Polynomial({(Atom(name, least),): 1})


def least(size: Size) -> float:
    """A lower bound."""
    total = 0.0
    for atoms, factor in _terms(size).items():
        if atoms and (factor < 0 or any(atom.least < 0 for atom in atoms)):
            return -math.inf
        total += factor * math.prod(atom.least for atom in atoms)
    return total


def product(sizes: Iterable[Size]) -> Size:
    return math.prod(sizes)


def smaller(a: Size, b: Size) -> Size:
    if least(b - a) >= 0 or least(a - b) >= 0:
        return a if least(b - a) >= 0 else b
    return _call("min", min(least(a), least(b)), *sorted([a, b], key=str))


def larger(a: Size, b: Size) -> Size:
    if least(b - a) >= 0 or least(a - b) >= 0:
        return b if least(b - a) >= 0 else a
    return _call("max", max(least(a), least(b)), *sorted([a, b], key=str))


def quotient(a: Size, b: Size) -> Size:
    """Rounded down, for an `a` that is not negative. A `b` of 0 counts as 1."""
    if isinstance(a, int) and isinstance(b, int):
        return a // max(b, 1)
    if len(_terms(b)) == 1:
        ((divisors, divisor),) = _terms(b).items()
        exact = _size(
            {
                tuple((Counter(atoms) - Counter(divisors)).elements()): factor // divisor
                for atoms, factor in _terms(a).items()
            }
        )
        if exact * b == a:
            return exact
    return _call("//", 0, a, larger(b, 1))


def symbols(value: Any) -> frozenset[str]:
    """The symbols in a size, or in nested tuples that hold sizes among other things."""
    if isinstance(value, tuple | list):
        return frozenset().union(*map(symbols, value))
    return value.symbols if isinstance(value, Polynomial) else frozenset()


def evaluate(value: Any, known: Mapping[str, int]) -> Any:
    """The same size, or nested tuples, with a number in the place of each polynomial."""
    if isinstance(value, tuple):
        items = [evaluate(each, known) for each in value]
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    return eval(_code(value.text), {}, known) if isinstance(value, Polynomial) else value


def evaluate_some(size: Size, known: Mapping[str, int]) -> Size:
    """With numbers for some of the symbols that stand outside any `min`, `max` or `//`."""
    return sum(
        factor * product(known.get(atom.text, Polynomial({(atom,): 1})) for atom in atoms)
        for atoms, factor in _terms(size).items()
    )


@cache
def _code(text: str) -> Any:
    return compile(text, "<size>", "eval")


def _call(function: str, bound: float, a: Size, b: Size) -> Size:
    text = f"(({a}) // ({b}))" if function == "//" else f"{function}({a}, {b})"
    return Polynomial({(Atom(text, bound, function, (a, b)),): 1})


def _terms(size: Size) -> Terms:
    return size.terms if isinstance(size, Polynomial) else {(): size} if size else {}


def _size(terms: Terms) -> Size:
    terms = {atoms: factor for atoms, factor in terms.items() if factor}
    return Polynomial(terms) if any(terms) else terms.get((), 0)
