"""What a cell says of its weights and states: their shapes, and the values they start from."""

import ast
import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bilstm_theano.errors import UserError

Size: TypeAlias = int | str  # 4, "n_in", "4 * n_h"
Shape: TypeAlias = tuple[int, ...]
Draw: TypeAlias = Callable[[np.random.Generator, Shape], ArrayLike]

_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}


class Weight:
    """`Weight(4, "n_h", init=[0, 1, 0, 0])`.

    init: a number; a number for each entry of the first axis; "glorot" or "orthogonal" for
        matrices; or a function of a NumPy `Generator` and one direction's shape.
    name: of the shared variable. By default `W_s` for the argument `W`.
    """

    def __init__(
        self,
        *sizes: Size,
        init: float | Sequence[float] | str | Draw | None = None,
        name: str | None = None,
    ):
        self.sizes, self.name = _checked(sizes), name
        self.draw = None if init is None else _draw_of(init, sizes)


class State:
    """`State("n_h", "n_h")`: the shape for one sentence, and the number that it starts from."""

    def __init__(self, *sizes: Size, init: float = 0.0):
        if not sizes:
            raise UserError("a state has at least one axis; State(1) holds one number")
        self.sizes, self.init = _checked(sizes), float(init)


def shape_of(sizes: Sequence[Size], n_in: int, n_h: int) -> Shape:
    def value(node: ast.expr) -> int:
        match node:
            case ast.Constant(value=int(number)):
                return number
            case ast.Name(id="n_in" | "n_h" as name):
                return n_in if name == "n_in" else n_h
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(left), value(right))
        raise SyntaxError

    try:
        return tuple(value(ast.parse(str(size).strip(), mode="eval").body) for size in sizes)
    except (SyntaxError, ZeroDivisionError):
        raise UserError(
            f"{tuple(sizes)}: a size is a whole number, 'n_in', 'n_h', "
            "or made of those with + - * //, as '4 * n_h' is"
        ) from None


def uniform(rng: np.random.Generator, shape: Shape, limit: float = 0.1) -> np.ndarray:
    return rng.uniform(-limit, limit, shape)


def constant(value: ArrayLike, rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """A number, or one for each entry of the first axis."""
    return np.broadcast_to(value, shape[::-1]).T


def glorot(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """Uniform, so that a product keeps about the variance of its input and of its gradient."""
    limit = math.sqrt(6 / (shape[-2] + shape[-1]))
    return (rng.random(shape, dtype=np.float32) - 0.5) * (2 * limit)


def orthogonal(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """Matrices with orthonormal columns or, if they are wide, rows."""
    if shape[-2] < shape[-1]:
        return orthogonal(rng, (*shape[:-2], shape[-1], shape[-2])).mT
    q, r = np.linalg.qr(rng.standard_normal(shape))
    return q * np.sign(np.diagonal(r, axis1=-2, axis2=-1))[..., None, :]


def _checked(sizes: tuple[Size, ...]) -> tuple[Size, ...]:
    shape_of(sizes, 1 << 10, 1 << 10)  # refuses what is not a size
    return sizes


def _draw_of(init: float | Sequence[float] | str | Draw, sizes: Sequence[Size]) -> Draw:
    if callable(init):
        return init
    if isinstance(init, str):
        if len(sizes) > 1 and init in ("glorot", "orthogonal"):
            return glorot if init == "glorot" else orthogonal
    elif np.shape(init) in [(), tuple(sizes[:1])]:
        return partial(constant, init)
    raise UserError(
        f"init={init!r} does not suit a weight of {tuple(sizes)}: give a number, one for each "
        "entry of the first axis, 'glorot' or 'orthogonal' for matrices, or f(rng, shape)"
    )
