"""Viterbi's algorithm."""

import math

from bilstm_theano.compiler.cpu.formulas import across_lanes
from bilstm_theano.compiler.cpu.language import Floats, Int, Ints, inline, share, task
from bilstm_theano.compiler.cpu.library.rows import place_of_largest
from bilstm_theano.compiler.cpu.target import LANES
from bilstm_theano.compiler.cpu.values import (
    constant,
    first_lanes,
    largest,
    load,
    smallest,
    store,
    where,
)


@inline
def _improve(now: Floats, score: Floats, moves: Floats, n: Int) -> Floats:
    """now = max(now, score + moves). Gives the least of it."""
    least = constant(math.inf, "float32", LANES)
    for j in range(0, n, LANES):
        best = largest(score + load(moves + j, n - j), load(now + j, n - j))
        store(now + j, best, n - j)
        least = smallest(least, where(first_lanes(n - j), best, math.inf))
    return across_lanes(smallest, least)


@task
def best_path(
    part: Int, parts: Int, n_steps: Int, batch: Int, n: Int, emissions: Floats, lengths: Ints,
    moves: Floats, turned: Floats, start: Floats, end: Floats, peaks: Floats, scratch: Floats,
    paths: Ints,
) -> None:  # fmt: skip
    """`turned` is `moves` transposed. `peaks[i]` is the best move from i: a state that cannot
    improve on even the worst score with it need not be tried as the previous one."""
    for b in share(batch, part, parts):
        best, length = scratch + b * n_steps * n, min(max(lengths[b], 0), n_steps)
        for t in range(length):
            now = best + t * n
            for j in range(0, n, LANES):
                store(now + j, where(t > 0, -math.inf, load(start + j, n - j)), n - j)
            if t > 0:
                # Only differences matter, and small numbers keep their precision in a long row.
                before = now - n
                leader = place_of_largest(before, n)
                floor = _improve(now, 0.0, moves + leader * n, n)
                for previous in range(n):
                    score = before[previous] - before[leader]
                    if score + peaks[previous] > floor:
                        floor = _improve(now, score, moves + previous * n, n)
            own = emissions + (t * batch + b) * n
            for j in range(0, n, LANES):
                store(now + j, load(now + j, n - j) + load(own + j, n - j), n - j)
        onward = end
        for back in range(n_steps):
            t, state = n_steps - 1 - back, 0
            if t < length:
                now = best + t * n
                for j in range(0, n, LANES):
                    store(now + j, load(now + j, n - j) + load(onward + j, n - j), n - j)
                state = place_of_largest(now, n)
                onward = turned + state * n
            paths[t * batch + b] = state
