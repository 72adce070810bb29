"""Random graphs without a scan, and every elementwise operation, against stock Aesara."""

import itertools
import random
import subprocess
import sys

import numpy as np
import pytest
from aesara.tensor.special import log_softmax, softmax
from differential import (
    assert_same,
    guard_pages,
    guarded_call,
    our_function,
    stock_function,
    with_gradients,
)
from fusion_checks import normal

import bilstm_theano as bt

T = bt.tensor
x, y, W = T.fmatrix("x"), T.fmatrix("y"), T.fmatrix("W")  # (B, n), (B, n), (n, n)
b, m, ids = T.fvector("b"), T.bvector("m"), T.lvector("ids")  # (n,), (B,), (B,)

# Around a vector, a tile, a panel's depth, and the sizes from which kernels, pooled memory, quick
# look-ups and threads take over.
SHAPES = [(1, 1), (3, 7), (5, 8), (7, 17), (63, 65), (64, 64), (17, 241), (255, 32), (256, 32)]
SHAPES += [(289, 49), (33, 257), (4100, 1)]

UNARY = [
    T.tanh,
    T.sigmoid,
    T.softplus,
    T.sin,
    lambda a: -a,
    lambda a: T.exp(-(a**2)),
    lambda a: T.log1p(a * a),
    lambda a: T.sqrt(1 + a**2),
    lambda a: a + b,
    lambda a: a * m[:, None],
    lambda a: T.dot(a, W),
    lambda a: T.dot(a, W.T),
    lambda a: a[::-1],
    lambda a: a[:, ::-1],
    lambda a: a[ids],
    lambda a: a - a.mean(axis=1, keepdims=True),
    lambda a: a - a.mean(axis=0),
    lambda a: a - x.max(axis=1, keepdims=True),
    lambda a: softmax(a, axis=1),
    lambda a: log_softmax(a, axis=-1),
    lambda a: T.log(T.sigmoid(a)),
    lambda a: a - T.log(T.exp(T.tanh(a)).sum(axis=1, keepdims=True)),
    lambda a: (a.astype("float64") / 3).astype("float32"),
]
BINARY = [
    T.add,
    T.sub,
    lambda p, q: T.tanh(p) * q,
    lambda p, q: p / (2 + T.tanh(q)),
    lambda p, q: T.switch(m[:, None], p, q),
    lambda p, q: T.switch(x > y, p, q),
    lambda p, q: p * T.clip(y, -0.5, 0.8) + q * T.maximum(x, y),
    lambda p, q: T.inc_subtensor(p[1:], q[:-1]),
    lambda p, q: T.set_subtensor(p[:, ::2], q[:, ::2]),
    lambda p, q: T.inc_subtensor(p[ids], q),
    lambda p, q: T.concatenate([p, q], axis=1)[:, 1::2],
    lambda p, q: T.stack([p, q]).mean(axis=0),
]


def random_graph(seed):
    """Over the seeds 0 to 4, every operation is used."""
    operations = random.Random(seed // 5).sample(UNARY + BINARY, len(UNARY + BINARY))
    rng, values = random.Random(seed), [x, y]
    for operation in operations[seed % 5 :: 5]:
        others = [rng.choice(values[:-1])] if operation in BINARY else []
        values.append(operation(values[-1], *others))
    return [values[-1], rng.choice(values[2:-1])]


@pytest.mark.parametrize("seed", range(10))
def test_random_graphs(seed):
    inputs, outputs = [x, y, W, b, m, ids], with_gradients(random_graph(seed), [x, y, W, b])
    ours, stock = our_function(inputs, outputs), stock_function(inputs, outputs)
    for turn, (rows, n) in enumerate(SHAPES, seed):
        rng = np.random.default_rng(turn)
        values = [normal(rows, n), normal(rows, n, seed=1), normal(n, n, seed=2) / n**0.5]
        values += [normal(n), rng.integers(0, 2, rows, "int8"), rng.integers(0, rows, rows)]
        expected = stock(*values)
        side, threads = ["before", "after"][turn % 2], 1 + turn % 3
        assert_same(guarded_call(ours, values, side, threads), expected, 1e-4)
        assert_same(ours(*map(np.asfortranarray, values)), expected, 1e-4)


SIZES = [
    0,
    1e-45,
    1e-39,
    2e-38,
    1e-20,
    1e-7,
    0.5,
    1,
    3,
    20,
    87.5,
    88.5,
    89,
    103,
    1e20,
    3e38,
    np.inf,
]
EXTREMES = np.array([*SIZES, *(-size for size in SIZES[1:]), np.nan], "float32")
ELEMENTWISE = {
    "exp": lambda: [T.exp(x), T.sigmoid(x), T.softplus(x), T.tanh(x)],
    "log": lambda: [T.log(x), T.log1p(x), T.sqrt(x)],
    "arithmetic": lambda: [x * y - y * x, x / y + x, -abs(x) * T.sgn(y)],
    "constants": lambda: [x * 0 + y * 1, 0 / x],
    "powers": lambda: [x**2, x**3, x**-1, x**-2],
    "choices": lambda: [T.maximum(x, y), T.minimum(x, y), T.switch(x, y, 2), T.clip(x, y, 1)],
    "comparisons": lambda: [(x < y) * y, (T.eq(x, y) | ~(x >= 1)) * y],
    "others": lambda: [T.sin(x), T.cos(x), T.erf(x), T.expm1(x), T.floor(x)],
}


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_extreme_values_at_any_size(name):
    outputs = ELEMENTWISE[name]()
    ours, stock = our_function([x, y], outputs), stock_function([x, y], outputs)
    pairs = np.meshgrid(EXTREMES, EXTREMES)
    expected = stock(*pairs)
    for copies in (1, 12):
        results = ours(*(np.tile(each, (copies, 1)) for each in pairs))
        for i, (mine, theirs) in enumerate(zip(results, expected, strict=True)):
            theirs = np.tile(theirs, (copies, 1))
            np.testing.assert_allclose(mine, theirs, 2e-6, 3e-45, err_msg=f"output {i}")


@pytest.mark.parametrize("width", [3, 5000])
def test_extreme_values_in_reductions(width):
    outputs = [x.sum(axis=1), x.max(axis=1), x.T.sum(axis=0)]
    rows = list(itertools.product([1, 1e8, -1e8, np.inf, -np.inf, np.nan], repeat=3))
    values = np.zeros((len(rows), width), "float32")
    values[:, [0, 1, -1]] = rows
    results = our_function([x], outputs)(values)
    np.testing.assert_array_equal(results, stock_function([x], outputs)(values))


def test_the_guard_pages_are_in_use():
    function = bt.function([x, W], T.tanh(T.dot(x, W)))
    with guard_pages("after") as sizes:
        function(normal(90, 70), normal(70, 70))
    assert max(sizes) >= 90 * 70


@pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
@pytest.mark.parametrize(("side", "offset"), [("before", -1), ("after", 12)])
def test_a_step_onto_a_guard_page_ends_the_process(side, offset):
    code = f"""
import sys; sys.path[:] = {sys.path!r}
import bilstm_theano, ctypes, numpy, differential
values = differential.guarded(numpy.ones(3, "float32"), {side!r})
print(values.sum(), flush=True)
ctypes.string_at(values.ctypes.data + {offset}, 1)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "3.0\n" and done.returncode < 0
