"""Sums of products, c (m, n) = addend + Σ a (m, k) · b (k, n), for any strides of a and b."""

from typing import Any

from bilstm_theano.compiler.cpu.language import (
    Floats,
    Int,
    Ints,
    ceiling,
    native,
    share,
    task,
    unrolled,
)
from bilstm_theano.compiler.cpu.library.tile import multiply_tile
from bilstm_theano.compiler.cpu.target import LANES, PANEL, TILE_ROWS
from bilstm_theano.compiler.cpu.values import load, pointer, shuffled, smallest, stack, store, where

# The cells of one product. A `b` that is packed has a `B_ROW` of `PACKED`.
K, A, A_ITEM, A_ROW, A_STEP, B, B_ITEM, B_ROW, B_COLUMN, N_CELLS = range(10)
PACKED = 2**62
DEPTH = min(256, 8192 // PANEL)  # rows of a panel that stay in the first-level cache
_BLOCK_ROWS = 16 * TILE_ROWS  # rows of a that stay in the second
_REPAYS_PACKING = 48 * TILE_ROWS


def transposed(vectors: list[Any]) -> list[Any]:
    """A square of vectors, by as many perfect shuffles as its side has bits."""
    half = LANES // 2
    orders = [[first + i // 2 + i % 2 * LANES for i in range(LANES)] for first in (0, half)]
    for _ in range(LANES.bit_length() - 1):
        pairs = zip(vectors[:half], vectors[half:], strict=True)
        vectors = [shuffled(a, order, b) for a, b in pairs for order in orders]
    return vectors


@native
def pack_panel(k: Int, columns: Int, b: Floats, b_row: Int, b_column: Int, panel: Floats) -> None:
    """Lay some columns of b out as (k, PANEL), in the order that tiles read them."""
    if b_column == 1:
        for row in range(k):
            for j in unrolled(0, PANEL, LANES):
                store(panel + row * PANEL + j, load(b + row * b_row + j, columns - j))
        return
    for j in range(0, columns, LANES):
        source, done = b + j * b_column, 0
        if b_row == 1:
            done = k - k % LANES
            for row in range(0, done, LANES):
                square = transposed(_columns(source + row, b_column, columns - j))
                for i in unrolled(LANES):
                    store(panel + (row + i) * PANEL + j, square[i])
        for row in range(done, k):
            store(panel + row * PANEL + j, load(source + row * b_row, columns - j, b_column))


def _columns(first: Floats, stride: Int, count: Int) -> list[Any]:
    """Where there are too few, the last is repeated. Tiles never store those lanes."""
    return [load(first + smallest(count - 1, i) * stride) for i in range(LANES)]


@task
def pack(
    part: Int, parts: Int, k: Int, n: Int, b: Floats, b_row: Int, b_column: Int, packed: Floats
) -> None:
    for index in share(ceiling(n, PANEL), part, parts):
        left = index * PANEL
        pack_panel(k, min(PANEL, n - left), b + left * b_column, b_row, b_column, packed + left * k)


@task
def products(
    part: Int, parts: Int, n_items: Int, m: Int, n: Int, c: Floats, c_item: Int, c_row: Int,
    addend: Floats, addend_item: Int, addend_row: Int, is_narrow: Int, n_products: Int,
    rest: Ints,
) -> None:  # fmt: skip
    """For each item of a stack, in blocks of some rows by one panel."""
    scratch, across = stack("float32", DEPTH * PANEL), ceiling(n, PANEL)
    down = ceiling(m, where(rest[B_ROW] == PACKED, _BLOCK_ROWS, _REPAYS_PACKING))
    down = min(max(down, ceiling(parts, max(n_items * across, 1))), ceiling(m, TILE_ROWS))
    for block in share(n_items * down * across, part, parts):
        item, band, left = block // (down * across), block // across % down, block % across * PANEL
        top, bottom, columns = m * band // down, m * (band + 1) // down, min(PANEL, n - left)
        # Even tiles: 5 + 5 + 4 rows is faster than 6 + 6 + 2.
        n_tiles = ceiling(bottom - top, TILE_ROWS)
        height, n_taller = (bottom - top) // n_tiles, (bottom - top) % n_tiles
        target = c + item * c_item + left
        source, source_row = addend + item * addend_item + left, addend_row
        is_added = addend.address != 0
        for given in range(0, n_products * N_CELLS, N_CELLS):
            own = rest + given
            a = pointer("float32", own[A]) + item * own[A_ITEM]
            b = pointer("float32", own[B]) + item * own[B_ITEM]
            a_row, a_step, is_packed = own[A_ROW], own[A_STEP], own[B_ROW] == PACKED
            b += left * where(is_packed, own[K], own[B_COLUMN])
            b_row, k = where(is_packed, PANEL, own[B_ROW]), own[K] - is_narrow  # then the scales
            n_layers = max(ceiling(k, DEPTH), 1)
            thickness = ceiling(k, n_layers)
            for layer in range(n_layers):
                start = layer * thickness
                depth, panel = min(thickness, k - start), b + start * b_row
                if is_packed == 0:
                    pack_panel(depth, columns, panel, b_row, own[B_COLUMN], scratch)
                    panel = scratch
                row = top
                for tile in range(n_tiles):
                    rows, a_rows = height + (tile < n_taller), a + row * a_row
                    multiply_tile(
                        rows, columns, depth, a_rows + start * a_step, a_row, a_step, panel,
                        is_added * (source + row * source_row).address, source_row,
                        target + row * c_row, c_row,
                        is_narrow * (a_rows + k * a_step).address, b + k * b_row,
                    )  # fmt: skip
                    row += rows
                source, source_row, is_added = target, c_row, True
