"""The heart of a matrix product: one tile of the result, summed in vector registers.

Each number is summed in the same order whatever the tile's size, so a row's result never depends
on the other rows, or on the threads.
"""

from itertools import product
from typing import Any

from bilstm_theano.compiler.cpu.formulas import multiply_add
from bilstm_theano.compiler.cpu.language import Floats, Int, ceiling, inline, native, unrolled
from bilstm_theano.compiler.cpu.target import LANES, PANEL, TILE
from bilstm_theano.compiler.cpu.values import load, stack, store

_SIZES = list(product(range(1, TILE.rows + 1), range(1, TILE.vectors + 1)))


@native
def multiply_tile(
    rows: Int, columns: Int, depth: Int, a: Floats, a_row: Int, a_step: Int, panel: Floats,
    addend: Floats, addend_row: Int, c: Floats, c_row: Int,
) -> None:  # fmt: skip
    """c = addend + a · panel, where the addend may be c, or absent. Each size has its own code."""
    shape = rows * TILE.vectors + ceiling(columns, LANES)
    for size in _SIZES:
        if shape == size[0] * TILE.vectors + size[1]:
            _tile(size, columns, depth, a, a_row, a_step, panel, addend, addend_row, c, c_row)
            return


@inline
def _tile(
    size: Any, columns: Int, depth: Int, a: Floats, a_row: Int, a_step: Int, panel: Floats,
    addend: Floats, addend_row: Int, c: Floats, c_row: Int,
) -> None:  # fmt: skip
    sums = stack("float32", size[0] * PANEL)
    for row in unrolled(size[0]):
        for j in unrolled(0, size[1] * LANES, LANES):
            store(sums + (row * PANEL + j), 0)
    for k in range(depth):
        _add_products(size, sums, a + k * a_step, a_row, panel + k * PANEL)
    if addend.address:
        for row in unrolled(size[0]):
            for j in unrolled(0, size[1] * LANES, LANES):
                total = load(addend + row * addend_row + j, _count(size, columns, j))
                store(sums + (row * PANEL + j), load(sums + (row * PANEL + j)) + total)
    for row in unrolled(size[0]):
        for j in unrolled(0, size[1] * LANES, LANES):
            store(c + row * c_row + j, load(sums + (row * PANEL + j)), _count(size, columns, j))


def _add_products(size: Any, sums: Floats, a: Floats, a_row: Int, panel: Floats) -> None:
    right = [load(panel + v * LANES) for v in range(size[1])]
    for row in range(size[0]):
        left = a[row * a_row]
        for v, vector in enumerate(right):
            cell = sums + (row * PANEL + v * LANES)
            store(cell, multiply_add(left, vector, load(cell)))


def _count(size: Any, columns: Int, j: int) -> Any:
    """Only the last vector can be partial."""
    return columns - j if j == (size[1] - 1) * LANES else None
