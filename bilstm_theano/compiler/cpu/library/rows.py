"""Moving and finding rows. Widths and strides of `Bytes` count bytes."""

import math

from bilstm_theano.compiler.cpu.formulas import across_lanes, maximum
from bilstm_theano.compiler.cpu.language import (
    Bytes,
    Floats,
    Int,
    Ints,
    inline,
    native,
    share,
    task,
)
from bilstm_theano.compiler.cpu.library.system import prefetch
from bilstm_theano.compiler.cpu.target import LANES
from bilstm_theano.compiler.cpu.values import (
    any_lane,
    constant,
    first_lanes,
    load,
    pointer,
    store,
    where,
)

_AHEAD = 8  # rows of a table that are asked for before they are needed


@inline
def _copy(target: Bytes, source: Bytes, width: Int) -> None:
    to, of, n_words = pointer("int32", target), pointer("int32", source), width >> 2
    for j in range(0, n_words, LANES):
        store(to + j, load(of + j, n_words - j), n_words - j)
    for j in range(4 * n_words, width):
        target[j] = source[j]


@inline
def _ask_for(row: Bytes, width: Int) -> None:
    for j in range(0, min(width, 1024), 64):
        prefetch(row + j)


@task
def take(
    part: Int, parts: Int, count: Int, width: Int, ids: Ints, table: Bytes, table_row: Int,
    out: Bytes, out_row: Int,
) -> None:  # fmt: skip
    for i in share(count, part, parts):
        if count > 16 * _AHEAD:
            _ask_for(table + ids[min(i + _AHEAD, count - 1)] * table_row, width)
        _copy(out + i * out_row, table + ids[i] * table_row, width)


@task
def scatter(
    part: Int, parts: Int, count: Int, width: Int, ids: Ints, rows: Bytes, stride: Int,
    adds: Int, n_targets: Int, base: Bytes, out: Bytes,
) -> None:  # fmt: skip
    """Each part owns some rows of `out`, which start as those of `base`, or as zeros without it."""
    low, high = n_targets * part // parts, n_targets * (part + 1) // parts
    if base.address == 0:
        zeros, n_floats = pointer("float32", out + low * width), (high - low) * width >> 2
        for j in range(0, n_floats, LANES):
            store(zeros + j, 0, n_floats - j)
    elif base.address != out.address:
        _copy(out + low * width, base + low * width, (high - low) * width)
    for i in range(count):
        if (ids[i] >= low) & (ids[i] < high):
            if adds:
                to, of = (
                    pointer("float32", out + ids[i] * width),
                    pointer("float32", rows + i * stride),
                )
                n = width >> 2
                for j in range(0, n, LANES):
                    store(to + j, load(to + j, n - j) + load(of + j, n - j), n - j)
            else:
                _copy(out + ids[i] * width, rows + i * stride, width)


@task
def nonzero(part: Int, parts: Int, count: Int, flags: Bytes, out: Ints) -> None:
    for i in range(count):
        if flags[i]:
            out[0] = i
            out += 1


@task
def first_places(part: Int, parts: Int, count: Int, ids: Ints, scratch: Ints, out: Ints) -> None:
    for i in range(count):
        scratch[ids[count - 1 - i]] = count - 1 - i
    for i in range(count):
        out[i] = scratch[ids[i]]


@task
def holders(
    part: Int, parts: Int, n_steps: Int, batch: Int, reverse: Int, ranks: Ints, out: Ints
) -> None:
    for b in range(batch):
        latest = ranks[n_steps * batch] + b
        for turn in range(n_steps):
            position = where(reverse != 0, n_steps - 1 - turn, turn) * batch + b
            latest = where(ranks[position + 1] > ranks[position], ranks[position], latest)
            out[position] = latest


@native
def first_example(n_steps: Int, batch: Int, ranks: Ints, part: Int, parts: Int) -> Int:
    """Where a slice of the batch begins, if all are to have about as many live positions."""
    if (part == 0) | (part == parts):
        return batch * part // parts
    n_live = 0
    for b in range(batch):
        if n_live * parts >= ranks[n_steps * batch] * part:
            return b
        for t in range(n_steps):
            n_live += ranks[t * batch + b + 1] - ranks[t * batch + b]
    return batch


@inline
def _running_sum(
    part: Int, parts: Int, outer: Int, n: Int, inner: Int, reverse: Int, x: Floats, out: Floats
) -> None:
    for line in share(outer * inner, part, parts):
        first = line // inner * n * inner + line % inner + reverse * (n - 1) * inner
        total, step = constant(0, x.dtype), where(reverse != 0, -inner, inner)
        for i in range(n):
            total += x[first + i * step]
            out[first + i * step] = total


@task
def running_sum_float32(
    part: Int, parts: Int, outer: Int, n: Int, inner: Int, reverse: Int, x: Floats, out: Floats
) -> None:
    _running_sum(part, parts, outer, n, inner, reverse, x, out)


@task
def running_sum_int64(
    part: Int, parts: Int, outer: Int, n: Int, inner: Int, reverse: Int, x: Ints, out: Ints
) -> None:
    _running_sum(part, parts, outer, n, inner, reverse, x, out)


@native
def place_of_largest(x: Floats, n: Int) -> Int:
    """The first, where NaN counts as the largest."""
    peaks = constant(-math.inf, "float32", LANES)
    for j in range(0, n, LANES):
        peaks = maximum(peaks, where(first_lanes(n - j), load(x + j, n - j), -math.inf))
    peak = across_lanes(maximum, peaks)
    for j in range(0, n, LANES):
        vector = load(x + j, n - j)
        if any_lane((vector == peak) | (vector != vector)):
            for i in range(j, min(j + LANES, n)):
                if (x[i] == peak) | (x[i] != x[i]):
                    return i
    return 0


@task
def argmax(part: Int, parts: Int, count: Int, n: Int, x: Floats, stride: Int, out: Ints) -> None:
    for i in share(count, part, parts):
        out[i] = place_of_largest(x + i * stride, n)
