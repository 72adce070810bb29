"""The heart of a matrix product: one tile of the result, summed in vector registers.

Each number is summed in the same order whatever the tile's size, so a row's result never depends
on the other rows, or on the threads. In the narrow tile each 32-bit word is a pair of int16.
"""

from itertools import product
from typing import Any, NamedTuple

from bilstm_theano.compiler.cpu.formulas import multiply_add
from bilstm_theano.compiler.cpu.language import Floats, Int, ceiling, inline, native
from bilstm_theano.compiler.cpu.library.system import prefetch
from bilstm_theano.compiler.cpu.target import LANES, PANEL, TILE
from bilstm_theano.compiler.cpu.values import Value, load, shuffled, spread, stack, store, where

_SIZES = list(product(range(1, TILE.rows + 1), range(1, TILE.vectors + 1)))


class _Operands(NamedTuple):
    columns: Int
    depth: Int
    a: Floats  # (rows, depth)
    a_row: Int
    a_step: Int
    panel: Floats  # (depth, PANEL), contiguous
    addend: Floats  # (rows, columns); it may be c, or absent
    addend_row: Int
    c: Floats
    c_row: Int
    scales: tuple[Floats, Floats] | None  # if narrow: of a's rows, and of the panel's columns


@native
def multiply_tile(
    rows: Int, columns: Int, depth: Int, a: Floats, a_row: Int, a_step: Int, panel: Floats,
    addend: Floats, addend_row: Int, c: Floats, c_row: Int, a_scales: Floats, b_scales: Floats,
) -> None:  # fmt: skip
    """c = addend + a · panel, which is narrow if it has scales. Each size has its own code."""
    given = columns, depth, a, a_row, a_step, panel, addend, addend_row, c, c_row
    shape = rows * TILE.vectors + ceiling(columns, LANES)
    for size in _SIZES:
        if shape == size[0] * TILE.vectors + size[1]:
            if a_scales.address:
                _tile(size, _Operands(*given, (a_scales, b_scales)))
            else:
                _tile(size, _Operands(*given, None))
            return


@inline
def _tile(size: tuple[int, int], given: _Operands) -> None:
    sums = _zeros(size)
    _ask_for_results(sums, given)
    for k in range(given.depth):
        _add_products(sums, given, k)
    if given.scales:
        _scale(sums, given)
    if given.addend.address:
        _add_addend(sums, given)
    _write(sums, given)


Sums = list[list[Floats]]  # by row, a register for each vector


def _zeros(size: tuple[int, int]) -> Sums:
    sums = [[stack("float32", LANES) for _ in range(size[1])] for _ in range(size[0])]
    for _, _, cell, _ in _cells(sums, 0):
        store(cell, 0)
    return sums


def _cells(sums: Sums, columns: Int) -> Any:
    """Each register's row and column, and how many lanes count if it is a row's last."""
    for row, cells in enumerate(sums):
        for v, cell in enumerate(cells):
            yield row, v * LANES, cell, columns - v * LANES if cell is cells[-1] else None


def _ask_for_results(sums: Sums, given: _Operands) -> None:
    """Their cache lines arrive while the tile is summed."""
    addend = where(given.addend.address != 0, given.addend, given.c)
    for row, j, _, _ in _cells(sums, 0):
        if j % 16 == 0:
            prefetch(addend + row * given.addend_row + j)
            prefetch(given.c + row * given.c_row + j)


def _add_products(sums: Sums, given: _Operands, k: Int) -> None:
    a, panel = given.a + k * given.a_step, given.panel + k * PANEL
    right = [load(panel + v * LANES) for v in range(len(sums[0]))]
    add = _add_pairs if given.scales else multiply_add
    for row, cells in enumerate(sums):
        left = spread(a[row * given.a_row])
        for cell, vector in zip(cells, right, strict=True):
            store(cell, add(left, vector, load(cell)))


def _add_pairs(left: Value, right: Value, total: Value) -> Value:
    """LLVM makes this `pmaddwd` and an addition, or with VNNI one `vpdpwssd`."""
    wide = left.view("int16").astype("int32") * right.view("int16").astype("int32")
    pairs = shuffled(wide, range(0, 2 * LANES, 2)) + shuffled(wide, range(1, 2 * LANES, 2))
    return (total.view("int32") + pairs).view("float32")


def _scale(sums: Sums, given: Any) -> None:
    for row, j, cell, count in _cells(sums, given.columns):
        scale = given.scales[0][row * given.a_row] * load(given.scales[1] + j, count)
        store(cell, load(cell).view("int32").astype("float32") * scale)


def _add_addend(sums: Sums, given: _Operands) -> None:
    for row, j, cell, count in _cells(sums, given.columns):
        store(cell, load(cell) + load(given.addend + row * given.addend_row + j, count))


def _write(sums: Sums, given: _Operands) -> None:
    for row, j, cell, count in _cells(sums, given.columns):
        store(given.c + row * given.c_row + j, load(cell), count)
