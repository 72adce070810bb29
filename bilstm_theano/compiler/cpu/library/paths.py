"""Viterbi's algorithm."""

from bilstm_theano.compiler.cpu.language import Floats, Int, Ints, inline, share, task
from bilstm_theano.compiler.cpu.library.rows import place_of_largest
from bilstm_theano.compiler.cpu.target import LANES
from bilstm_theano.compiler.cpu.values import any_lane, first_lanes, largest, load, store
from bilstm_theano.compiler.ir.meanings import STATES_PER_PEAK


@inline
def _advance(now: Floats, before: Floats, moves: Floats, peaks: Floats, n: Int) -> None:
    """now[j] = max over i of before[i] + moves[i, j], less the largest of `before`: only
    differences matter, and small numbers keep their precision in a long row."""
    leader = place_of_largest(before, n)
    top = before[leader]
    for j in range(0, n, LANES):
        store(now + j, load(moves + leader * n + j, n - j), n - j)
    for first in range(0, n, STATES_PER_PEAK):
        last = min(first + STATES_PER_PEAK, n)
        hope = before[first + place_of_largest(before + first, last - first)] - top
        for j in range(0, n, LANES):
            best = load(now + j, n - j)
            bound = hope + load(peaks + first // STATES_PER_PEAK * n + j, n - j)
            if any_lane((bound > best) & first_lanes(n - j)):
                for i in range(first, last):
                    best = largest(before[i] - top + load(moves + i * n + j, n - j), best)
                store(now + j, best, n - j)


@task
def best_path(
    part: Int, parts: Int, n_steps: Int, batch: Int, n: Int, emissions: Floats, lengths: Ints,
    moves: Floats, turned: Floats, start: Floats, end: Floats, peaks: Floats, scratch: Floats,
    paths: Ints,
) -> None:  # fmt: skip
    """`turned` is `moves` transposed. By `peaks`, most groups of previous states need no trying."""
    for b in share(batch, part, parts):
        best, length = scratch + b * n_steps * n, min(max(lengths[b], 0), n_steps)
        for t in range(length):
            now = best + t * n
            if t > 0:
                _advance(now, now - n, moves, peaks, n)
            else:
                for j in range(0, n, LANES):
                    store(now + j, load(start + j, n - j), n - j)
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
