"""Rounding a matrix to pairs of int16, as `ir/meanings.py` defines it."""

from typing import Any

from bilstm_theano.compiler.cpu.formulas import ROUNDER, across_lanes, multiply_add
from bilstm_theano.compiler.cpu.language import Floats, Int, ceiling, share, task, unrolled
from bilstm_theano.compiler.cpu.library.system import prefetch
from bilstm_theano.compiler.cpu.target import LANES, PANEL
from bilstm_theano.compiler.cpu.values import (
    Value,
    constant,
    intrinsic,
    load,
    shuffled,
    stack,
    store,
)
from bilstm_theano.compiler.ir.meanings import NARROW_LENGTH, TINY

_BLOCK, _AHEAD = 64, 16  # columns, and the rows that they are asked for before they are read


def _scale(squares: Value, count: Int) -> Any:
    return intrinsic("sqrt", squares + count.astype("float32") * TINY) * (1 / NARROW_LENGTH)


def _rounded(x: Value, factor: Value) -> Any:
    """In the low half of each int32."""
    return multiply_add(x, factor, ROUNDER).view("int32")


@task
def narrow_rows(
    part: Int, parts: Int, m: Int, k: Int, x: Floats, x_row: Int, out: Floats, out_row: Int
) -> None:
    n_words = ceiling(k, 2)
    # Two passes over a few rows at a time, so that no row waits for its own square root.
    for block in share(ceiling(m, LANES), part, parts):
        totals, top = stack("float32", LANES), block * LANES
        store(totals, 0)
        for i in range(top, min(m, top + LANES)):
            squares = constant(0, "float32", LANES)
            for j in range(0, k, LANES):
                vector = load(x + i * x_row + j, k - j)
                squares = multiply_add(vector, vector, squares)
            totals[i - top] = across_lanes(Value.__add__, squares)
        scales, factors = stack("float32", LANES), stack("float32", LANES)
        store(scales, _scale(load(totals), k))
        store(factors, 1 / load(scales))
        for i in range(top, min(m, top + LANES)):
            row, factor = x + i * x_row, factors[i - top]
            for j in range(0, n_words, LANES):
                first = _rounded(load(row + 2 * j, k - 2 * j), factor).view("int16")
                second = _rounded(load(row + 2 * j + LANES, k - 2 * j - LANES), factor).view(
                    "int16"
                )
                words = shuffled(first, _LOW_HALVES, second).view("float32")
                store(out + i * out_row + j, words, n_words - j)
            out[i * out_row + n_words] = scales[i - top]


_LOW_HALVES = range(0, 4 * LANES, 2)


@task
def narrow_columns(
    part: Int, parts: Int, k: Int, n: Int, x: Floats, x_row: Int, out: Floats, out_row: Int,
    out_panel: Int,
) -> None:  # fmt: skip
    """`out_panel` leads from one panel's columns to the next's, so the result may be packed."""
    own = stack("float32", _BLOCK)  # each column's sum of squares, and then its factor
    for block in share(ceiling(n, _BLOCK), part, parts):
        source, target = x + block * _BLOCK, out + block * (_BLOCK // PANEL) * out_panel
        width = min(_BLOCK, n - block * _BLOCK)
        for j in unrolled(0, _BLOCK, LANES):
            store(own + j, 0)
        for i in range(k):
            for j in unrolled(0, _BLOCK, LANES):
                prefetch(source + (i + _AHEAD) * x_row + j)
                vector = load(source + i * x_row + j, width - j)
                store(own + j, multiply_add(vector, vector, load(own + j)))
        for j in unrolled(0, _BLOCK, LANES):
            scale = _scale(load(own + j), k)
            store(target + ceiling(k, 2) * out_row + _place(j, out_panel), scale, width - j)
            store(own + j, 1 / scale)
        for i in range(0, k, 2):
            next_width = width * (i + 1 < k)
            for j in unrolled(0, _BLOCK, LANES):
                low = _rounded(load(source + i * x_row + j, width - j), load(own + j))
                high = _rounded(load(source + (i + 1) * x_row + j, next_width - j), load(own + j))
                words = ((low & 0xFFFF) | (high << 16)).view("float32")
                store(target + (i >> 1) * out_row + _place(j, out_panel), words, width - j)


def _place(column: int, out_panel: Int) -> Any:
    return column // PANEL * out_panel + column % PANEL
