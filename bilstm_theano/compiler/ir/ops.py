"""Every operation of the IR, a row each: its kind, its meaning in NumPy, and its derivative.

A back end spells operations by these names. `meaning(at, *arrays)` finds the node's attributes,
`shape` and `dtype` in `at`, and `derivative(g, node, *args)` gives a gradient per argument.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from bilstm_theano.compiler.ir import build, meanings
from bilstm_theano.compiler.ir.build import apply
from bilstm_theano.compiler.ir.graph import Node

INTEGERS = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
FLOATS = ("float32", "float64")
DTYPES = ("bool", *INTEGERS, *FLOATS)  # any other is left to Aesara
Derivative = Callable[..., Sequence[Node | None]]


class Op(NamedTuple):
    kind: Literal["leaf", "view", "elementwise", "reduction", "array", "control"]
    meaning: Callable[..., Any] | None
    derivative: Derivative | None = None
    dtypes: Sequence[str] = DTYPES  # those that kernels compute in; NumPy does the others


add, sub, mul, div, neg = (partial(apply, op) for op in ("add", "sub", "mul", "div", "neg"))


def _elementwise(
    function: Callable[..., Any],
    derivative: Derivative = lambda g, y, *args: [None] * len(args),
    dtypes: Sequence[str] = DTYPES,
) -> Op:
    return Op("elementwise", lambda at, *arrays: function(*arrays), derivative, dtypes)


def _curve(function: Callable[..., Any], slope: Callable[[Node, Node], Node]) -> Op:
    """A function of one float32, with its slope from its result and its argument."""
    return _elementwise(function, lambda g, y, x: [mul(g, slope(y, x))], ["float32"])


def _chosen(g: Node, y: Node, a: Node, b: Node) -> list[Node]:
    is_first = build.cast(apply("eq", y, a), g.dtype)
    return [mul(is_first, g), mul(sub(1, is_first), g)]


def _power_gradient(g: Node, y: Node, x: Node, n: Node) -> list[Node]:
    by_exponent = apply("where", apply("eq", x, 0), 0, mul(mul(g, apply("log", x)), y))
    return [mul(mul(g, n), apply("pow", x, sub(n, 1))), by_exponent]


def _extreme(function: Callable[..., Any]) -> Op:
    return Op(
        "reduction",
        lambda at, x: function(x, at.axes, keepdims=True),
        lambda g, y, x: [mul(build.cast(apply("eq", x, y), g.dtype), g)],
    )


def _product_gradient(g: Node, y: Node, a: Node, b: Node) -> list[Node]:
    by_a = build.matmul(g, build.turned(b))
    if b.ndim < a.ndim:
        a, g = (build.reshape(x, [x.shape[0] * x.shape[1], x.shape[2]]) for x in (a, g))
    return [by_a, build.matmul(build.turned(a), g)]


def _pieces_gradient(g: Node, y: Node, *pieces: Node) -> list[Node]:
    return [build.part(g, index) for index in build.indices_of(y)]


OPS: dict[str, Op] = {
    # An `input` is the program's argument number `index`, and a `parameter` is a step's.
    "input": Op("leaf", None),
    "parameter": Op("leaf", None),
    "number": Op("leaf", lambda at: np.frombuffer(at.bits, at.dtype).reshape(at.shape)),
    "constant": Op("leaf", lambda at: at.array.value),
    "size": Op("leaf", lambda at: at.value),
    "arange": Op("leaf", lambda at: np.arange(at.shape[0])),
    #
    "reshape": Op(
        "view", lambda at, x: x.reshape(at.shape), lambda g, y, x: [build.reshape(g, x.shape)]
    ),
    "transpose": Op(
        "view",
        lambda at, x: x.transpose(at.order),
        lambda g, y, x: [build.transpose(g, map(y["order"].index, range(x.ndim)))],
    ),
    "slice": Op(
        "view",
        lambda at, x: x[meanings.numpy_index(at.index)],
        lambda g, y, x: [build.place(x.shape, [(y["index"], g)])],
    ),
    "broadcast": Op(
        "view",
        lambda at, x: np.broadcast_to(x, at.shape),
        lambda g, y, x: [build.sum_to(g, x.shape)],
    ),
    # Both leave a value as it is. No gradient passes a `stop`, and one can be taken by a `mark`.
    "stop": Op("view", lambda at, x: x, lambda g, y, x: [None]),
    "mark": Op("view", lambda at, x: x, lambda g, y, x: [g]),
    #
    "cast": _elementwise(lambda x: x, lambda g, y, x: [build.cast(g, x.dtype)]),
    "add": _elementwise(np.add, lambda g, y, a, b: [g, g]),
    "sub": _elementwise(np.subtract, lambda g, y, a, b: [g, neg(g)]),
    "mul": _elementwise(np.multiply, lambda g, y, a, b: [mul(g, b), mul(g, a)]),
    "div": _elementwise(np.divide, lambda g, y, a, b: [div(g, b), neg(mul(div(g, b), y))]),
    "neg": _elementwise(np.negative, lambda g, y, x: [neg(g)]),
    "abs": _elementwise(np.abs, lambda g, y, x: [mul(g, apply("sign", x))]),
    "sign": _elementwise(np.sign),
    "maximum": _elementwise(np.maximum, _chosen),
    "minimum": _elementwise(np.minimum, _chosen),
    "where": _elementwise(
        np.where, lambda g, y, c, a, b: [None, apply("where", c, g, 0), apply("where", c, 0, g)]
    ),
    "lt": _elementwise(np.less),
    "le": _elementwise(np.less_equal),
    "gt": _elementwise(np.greater),
    "ge": _elementwise(np.greater_equal),
    "eq": _elementwise(np.equal),
    "ne": _elementwise(np.not_equal),
    "and": _elementwise(np.bitwise_and),
    "or": _elementwise(np.bitwise_or),
    "xor": _elementwise(np.bitwise_xor),
    "floor": _elementwise(np.floor, dtypes=FLOATS),
    "sqrt": _elementwise(np.sqrt, lambda g, y, x: [div(g, mul(2, y))], FLOATS),
    "log": _elementwise(np.log, lambda g, y, x: [div(g, x)], ["float32"]),
    "log1p": _elementwise(np.log1p, lambda g, y, x: [div(g, add(1, x))], ["float32"]),
    "pow": _elementwise(np.power, _power_gradient, ["float32"]),
    "exp": _curve(np.exp, lambda y, x: y),
    "expm1": _curve(np.expm1, lambda y, x: apply("exp", x)),
    "tanh": _curve(np.tanh, lambda y, x: sub(1, mul(y, y))),
    "sigmoid": _curve(meanings.special("expit"), lambda y, x: mul(y, sub(1, y))),
    "softplus": _curve(lambda x: np.logaddexp(x, 0), lambda y, x: apply("sigmoid", x)),
    "sin": _curve(np.sin, lambda y, x: apply("cos", x)),
    "cos": _curve(np.cos, lambda y, x: neg(apply("sin", x))),
    "erf": _curve(
        meanings.special("erf"),
        lambda y, x: mul(2 / math.sqrt(math.pi), apply("exp", neg(mul(x, x)))),
    ),
    # A float32 in [0, 1) from an int64 position and an int64 seed.
    "noise": _elementwise(meanings.noise),
    # Ids into an axis of the second argument's size, with negative ones wrapped. It fails on
    # any that is out of range, so whatever reads them need not check.
    "in_range": _elementwise(meanings.in_range),
    #
    "sum": Op("reduction", meanings.total, lambda g, y, x: [build.broadcast(g, x.shape)]),
    "max": _extreme(np.max),
    "min": _extreme(np.min),
    #
    "matmul": Op("array", lambda at, a, b: a @ b, _product_gradient, ["float32"]),
    "concatenate": Op("array", lambda at, *xs: np.concatenate(xs, at.axis), _pieces_gradient),
    "place": Op("array", meanings.place, _pieces_gradient),
    # The first argument, with the second in the place of its part `index`.
    "overwrite": Op(
        "array",
        meanings.overwrite,
        lambda g, y, x, new: [y.on(g, build.zeros_like(new)), build.part(g, y["index"])],
    ),
    "running_sum": Op(
        "array",
        meanings.running_sum,
        lambda g, y, x: [build.running_sum(g, y["axis"], not y["reverse"])],
        ["float32", "int64"],
    ),
    "take": Op(
        "array",
        lambda at, x, ids: x[ids],
        lambda g, y, x, ids: [build.scatter_add(build.zeros_like(x), ids, g), None],
    ),
    "scatter_add": Op("array", meanings.scatter_add, dtypes=["float32"]),
    "scatter_set": Op("array", meanings.scatter_set),
    # Along the last axis, which is dropped.
    "argmax": Op("array", lambda at, x: x.argmax(-1), lambda g, y, x: [None], ["float32"]),
    "nonzero": Op("array", lambda at, flags: np.flatnonzero(flags)),
    # For each id below `limit`, the first position that holds the same id.
    "first_places": Op("array", meanings.first_places),
    # From emissions (T, B, K), lengths (B,), transitions (K, K) and the scores for starting and
    # ending (K,): the states (T, B) of each row's highest-scoring path, and 0 past its length. A
    # last argument, the largest transitions from each `STATES_PER_PEAK` states, only saves work.
    "best_path": Op(
        "array", lambda at, *arrays: meanings.best_path(at, *arrays[:-1]), dtypes=["float32"]
    ),
    #
    # Fails unless its argument is true, with `error` if that is not None.
    "check": Op("control", meanings.check),
    # Gives the symbol `name` the value of a scalar.
    "measure": Op("control", lambda at, x: x),
    # An Aesara Op that has no row here. Its `result`s measure the symbols in their shapes.
    "foreign": Op("control", lambda at, *values: at.perform.value(*values)),
    "result": Op("control", lambda at, several: several[at.index]),
    # Runs `step` over its arguments, from the last position to the first if `reverse`. Its
    # results are each of the step's results at every position, then the final states. Where the
    # sequence number `mask` is 0, the step leaves the states as they were.
    "scan": Op("control", None),
    # After the same arguments, it takes the gradients by that scan's results numbered `given`.
    # Its results are the gradients by the scan's arguments.
    "scan_gradient": Op("control", None),
    #
    # The passes bring in the rest. `passes/rows.py` explains the first three.
    "carry": Op("control", None),
    "final": Op("control", None),
    "holders": Op("array", meanings.holders),
    # From values, the gradients by them, and `n_marks` marks: the gradients by the marks.
    "gradient": Op("control", None),
    # A matrix, laid out as the right side of a product reads it.
    "pack": Op("array", lambda at, x: x),
    # Along `axis`, a matrix's scaled values as pairs of int16, and then the bits of their scale.
    "narrow": Op("array", meanings.narrow),
    # A `take` from a matrix, by a vector, that is made by the loop which reads it.
    "pick": Op("array", lambda at, x, ids: x[ids]),
    # addend + a₁·b₁ + a₂·b₂ + ...
    "products": Op("array", meanings.products),
}


def is_compiled(node: Node) -> bool:
    """Whether a kernel computes it."""
    dtype = node.args[0].dtype if node.args else node.dtype
    return node.op not in ("foreign", "result") and dtype in OPS[node.op].dtypes
