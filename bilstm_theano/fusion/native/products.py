"""Matrix products c (m, n) = a (m, k) · b (k, n), for any strides of a and b."""

from bilstm_theano.fusion.native.machine import exported, floats, integers, stack_floats
from bilstm_theano.fusion.native.tile import multiply_tile
from bilstm_theano.fusion.native.vector import constant, load_part, store
from bilstm_theano.fusion.target import LANES, PANEL, TILE_ROWS

_DEPTH = 256  # rows of a panel that stay in the first-level cache
_BLOCK_ROWS = 24 * TILE_ROWS  # rows of a that stay in the second
_scratch_panel = stack_floats(_DEPTH * PANEL)


@exported
def pack(k: int, n: int, b: int, b_row: int, b_column: int, packed: int) -> None:
    """Lay b out as panels of (k, PANEL), in the order that tiles read them."""
    for first in range(0, n, PANEL):
        panel, columns = packed + first * k, min(PANEL, n - first)
        if b_column == 1:
            for row in range(k):
                for j in range(0, PANEL, LANES):
                    source = b + row * b_row + first + j
                    store(panel + row * PANEL + j, load_part(source, columns - j))
            continue
        for row in range(k):
            if columns < PANEL:
                for j in range(0, PANEL, LANES):
                    store(panel + row * PANEL + j, constant(0.0))
            for j in range(columns):
                floats(panel + row * PANEL)[j] = floats(b + row * b_row + (first + j) * b_column)[0]


@exported
def multiply_packed(
    m: int, n: int, k: int, a: int, a_row: int, a_step: int, packed: int, c: int, c_row: int,
    accumulate: int,
) -> None:  # fmt: skip
    n_blocks = (k + _DEPTH - 1) // _DEPTH
    for top in range(0, m, _BLOCK_ROWS):
        bottom = min(m, top + _BLOCK_ROWS)
        n_tiles = (bottom - top + TILE_ROWS - 1) // TILE_ROWS
        # Even tiles: 5 + 5 + 4 rows is faster than 6 + 6 + 2.
        height, n_taller = (bottom - top) // n_tiles, (bottom - top) % n_tiles
        for block in range(n_blocks):
            start, stop = k * block // n_blocks, k * (block + 1) // n_blocks
            for first in range(0, n, PANEL):
                row = top
                for tile in range(n_tiles):
                    rows = height + (tile < n_taller)
                    multiply_tile(
                        rows, min(PANEL, n - first), stop - start,
                        a + row * a_row + start * a_step, a_row, a_step,
                        packed + first * k + start * PANEL,
                        c + row * c_row + first, c_row, accumulate | block,
                    )  # fmt: skip
                    row += rows


@exported
def multiply(
    m: int, n: int, k: int, a: int, a_row: int, a_step: int, b: int, b_row: int, b_column: int,
    c: int, c_row: int,
) -> None:  # fmt: skip
    """For a b that is used once: each panel is packed just before it is needed."""
    panel = _scratch_panel()
    # A transposed a takes a cache line for each of the panel's rows, and both must stay in cache.
    most = _DEPTH if a_step == 1 else _DEPTH // 2
    n_blocks = (k + most - 1) // most
    for block in range(n_blocks):
        start = k * block // n_blocks
        depth = k * (block + 1) // n_blocks - start
        for first in range(0, n, PANEL):
            columns = min(PANEL, n - first)
            pack(depth, columns, b + start * b_row + first * b_column, b_row, b_column, panel)
            left = a + start * a_step
            multiply_packed(m, columns, depth, left, a_row, a_step, panel, c + first, c_row, start)


@exported
def multiply_block(arguments: int, part: int) -> None:
    """One block of one product of a batch, whose results are contiguous."""
    given = integers(arguments)
    m, n, k, block_rows, block_columns = given[0], given[1], given[2], given[3], given[4]
    across, down = (n + block_columns - 1) // block_columns, (m + block_rows - 1) // block_rows
    item = part // (across * down)
    top, left = part // across % down * block_rows, part % across * block_columns
    a, a_row, a_step = given[5] + item * given[6], given[7], given[8]
    b, b_row, b_column = given[9] + item * given[10], given[11], given[12]
    multiply(
        min(block_rows, m - top), min(block_columns, n - left), k,
        a + top * a_row, a_row, a_step, b + left * b_column, b_row, b_column,
        given[13] + (item * m + top) * n + left, n,
    )  # fmt: skip
