"""The heart of a matrix product: one tile of the result, summed in vector registers."""

from itertools import product
from typing import Any, NamedTuple

from numba.core import cgutils

from bilstm_theano.fusion.native.lanes import FLOATS, Lanes, read, spread, write
from bilstm_theano.fusion.native.machine import F32, I64, INT, VOID, float_pointer, primitive
from bilstm_theano.fusion.target import LANES, PANEL, TILE

_IN_FLIGHT = 8  # independent multiply-adds that keep a core busy


class _Operands(NamedTuple):
    columns: Any
    depth: Any
    a: Any  # (rows, depth), with strides a_row and a_step
    a_row: Any
    a_step: Any
    panel: Any  # (depth, PANEL), contiguous
    c: Any  # (rows, columns), with strides c_row and 1
    c_row: Any
    accumulate: Any


@primitive(VOID, *[INT] * 10)
def multiply_tile(builder: Any, rows: Any, *operands: Any) -> None:
    """c = a · panel, or c += a · panel. Each size of tile gets code of its own."""
    given = _Operands(*operands)
    last_vector = builder.udiv(builder.sub(given.columns, I64(1)), I64(LANES))
    done = builder.append_basic_block()
    choice = builder.switch(builder.add(builder.mul(rows, I64(TILE.vectors)), last_vector), done)
    for n_rows, last in product(range(1, TILE.rows + 1), range(TILE.vectors)):
        block = builder.append_basic_block()
        choice.add_case(I64(n_rows * TILE.vectors + last), block)
        builder.position_at_end(block)
        _emit_tile(builder, n_rows, last + 1, given)
        builder.branch(done)
    builder.position_at_end(done)


def _emit_tile(builder: Any, n_rows: int, n_vectors: int, given: _Operands) -> None:
    cells = list(product(range(n_rows), range(n_vectors)))
    # A small tile would wait on its own sums, so it keeps several sets of them.
    n_sets = max(1, min(4, _IN_FLIGHT // len(cells)))
    unroll = 2 if n_sets == 1 else n_sets
    sums = [
        {cell: cgutils.alloca_once_value(builder, FLOATS(None)) for cell in cells}
        for _ in range(n_sets)
    ]
    a, panel = float_pointer(builder, given.a), float_pointer(builder, given.panel, FLOATS)
    a_rows = [builder.gep(a, [builder.mul(given.a_row, I64(row))]) for row in range(n_rows)]

    def add_products(k: Any, into: dict[tuple[int, int], Any]) -> None:
        panel_row = builder.gep(panel, [builder.mul(k, I64(PANEL // LANES))])
        right = [builder.load(builder.gep(panel_row, [I64(v)]), align=4) for v in range(n_vectors)]
        for row in range(n_rows):
            element = builder.gep(a_rows[row], [builder.mul(k, given.a_step)])
            left = Lanes(builder, spread(builder, builder.load(element, typ=F32)))
            for v in range(n_vectors):
                total = left * left.wrap(right[v]) + left.wrap(builder.load(into[row, v]))
                builder.store(total.value, into[row, v])

    whole = builder.sub(given.depth, builder.urem(given.depth, I64(unroll)))
    with cgutils.for_range_slice(builder, I64(0), whole, I64(unroll)) as (k, _):
        for offset in range(unroll):
            add_products(builder.add(k, I64(offset)), sums[offset % n_sets])
    with cgutils.for_range(builder, given.depth, start=whole) as loop:
        add_products(loop.index, sums[0])

    for row, v in cells:
        first, *others = (Lanes(builder, builder.load(each[row, v])) for each in sums)
        _emit_result(builder, sum(others, first), row, v, v == n_vectors - 1, given)


def _emit_result(
    builder: Any, total: Lanes, row: int, v: int, is_last: bool, given: _Operands
) -> None:
    address = builder.add(builder.add(given.c, builder.mul(given.c_row, I64(row))), I64(v * LANES))
    count = builder.sub(given.columns, I64(v * LANES)) if is_last else None
    result = cgutils.alloca_once_value(builder, total.value)
    with builder.if_then(builder.icmp_signed("!=", given.accumulate, I64(0))):
        builder.store((total + total.wrap(read(builder, address, count))).value, result)
    write(builder, address, builder.load(result), count)
