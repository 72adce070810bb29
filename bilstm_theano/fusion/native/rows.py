"""Moving rows between padded (T, B, width) arrays and buffers that hold live positions only."""

from numba import njit

from bilstm_theano.fusion.native.machine import exported, flags, integers
from bilstm_theano.fusion.native.vector import (
    add_wide,
    constant,
    load,
    load_part,
    narrowed,
    store,
    store_part,
    wide_zeros,
)
from bilstm_theano.fusion.target import LANES


@exported
def lay_out(
    n_steps: int, batch: int, live: int, live_step: int, live_row: int, first: int, last: int,
    row: int, starts: int, holder: int, times: int, examples: int, previous: int,
) -> None:  # fmt: skip
    """Give each live position of one slice a row. `scan_layout.Layout` explains the tables."""
    for b in range(first, last):
        integers(holder)[b] = b
    for t in range(n_steps):
        integers(starts)[t] = row
        for b in range(first, last):
            latest = integers(holder)[t * batch + b]
            if flags(live)[t * live_step + b * live_row]:
                integers(times)[row], integers(examples)[row] = t, b
                integers(previous)[row], latest = latest, row
                row += 1
            integers(holder)[(t + 1) * batch + b] = latest
    integers(starts)[n_steps] = row


@exported
def clear(buffer: int, stride: int, first: int, last: int) -> None:
    for j in range(first * stride, last * stride, LANES):
        store(buffer + j, constant(0.0))


@exported
def read_states(
    states: int, stride: int, width: int, holder: int, n_steps: int, batch: int, first: int,
    last: int, out: int, out_step: int, out_row: int,
) -> None:  # fmt: skip
    """out[t, b] = states[holder[t, b]] for the examples first..last, unless out is absent."""
    for t in range(n_steps if out else 0):
        for b in range(first, last):
            source = states + integers(holder)[t * batch + b] * stride
            for j in range(0, width, LANES):
                store_part(out + t * out_step + b * out_row + j, load(source + j), width - j)


@exported
def add_to_states(
    states: int, stride: int, width: int, holder: int, n_steps: int, batch: int, first: int,
    last: int, given: int, given_step: int, given_row: int,
) -> None:  # fmt: skip
    """states[holder[t, b]] += given[t, b]: the transpose of `read_states`."""
    for t in range(n_steps if given else 0):
        for b in range(first, last):
            target = states + integers(holder)[t * batch + b] * stride
            source = given + t * given_step + b * given_row
            for j in range(0, width, LANES):
                store(target + j, load(target + j) + load_part(source + j, width - j))


@njit
def _add_row(target: int, source: int, width: int) -> None:
    for j in range(0, width, LANES):
        total = load_part(target + j, width - j) + load_part(source + j, width - j)
        store_part(target + j, total, width - j)


@exported
def sum_rows(buffer: int, stride: int, width: int, first: int, last: int, out: int) -> None:
    for j in range(0, width, LANES):
        total = add_wide(wide_zeros(), load_part(out + j, width - j))
        for row in range(first, last):
            total = add_wide(total, load(buffer + row * stride + j))
        store_part(out + j, narrowed(total), width - j)


@exported
def add_at(arguments: int, part: int) -> None:
    """target[ids[i]] += rows[i], in order."""
    given = integers(arguments)
    target, width, ids, count = given[0], given[1], integers(given[2]), given[3]
    for i in range(count):
        _add_row(target + ids[i] * width, given[4] + i * given[5], width)
