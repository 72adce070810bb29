"""Viterbi for one sentence of a batch, compiled by Numba. `viterbi.py` prepares its input."""

from math import inf

from bilstm_theano.fusion.native import formulas
from bilstm_theano.fusion.native.machine import floats, integers
from bilstm_theano.fusion.native.vector import (
    constant,
    load,
    load_one,
    load_part,
    store,
    vectorised,
)
from bilstm_theano.fusion.target import LANES

larger = vectorised(lambda x, y: x.pick(">", y, x, y))
max_of_lanes = vectorised(formulas.max_of_lanes)


def kernel(arguments: int, b: int) -> None:
    given = integers(arguments)
    n_steps, n_rows, n_tags, stride = given[0], given[1], given[2], given[3]
    emissions, transitions = given[4] + b * n_tags, given[5]
    turned, start = transitions + n_tags * stride, transitions + 2 * n_tags * stride
    best = given[6] + b * n_steps * stride  # of any path that reaches a tag at a position
    length, tags = integers(given[7])[b], integers(given[8])

    peak = constant(0.0)
    for t in range(length):
        now = best + t * stride
        for j in range(0, stride, LANES):
            store(now + j, constant(-inf) if t else load(start + j))
        for previous in range(n_tags if t else 0):
            # Only differences matter, and small numbers keep their precision in a long sentence.
            score, moves = load_one(now - stride + previous) - peak, transitions + previous * stride
            for j in range(0, stride, LANES):
                store(now + j, larger(load(now + j), score + load(moves + j)))
        peak = constant(-inf)
        for j in range(0, stride, LANES):
            total = load(now + j) + load_part(emissions + t * n_rows * n_tags + j, n_tags - j)
            store(now + j, total)
            peak = larger(peak, total)
        peak = max_of_lanes(peak)

    onward = floats(start + stride)  # first the scores for ending, then those for the next tag
    for t in range(length - 1, -1, -1):
        scores, winner, top = floats(best + t * stride), 0, -inf
        for tag in range(n_tags):
            if scores[tag] + onward[tag] > top:
                winner, top = tag, scores[tag] + onward[tag]
        tags[t * n_rows + b] = winner
        onward = floats(turned + winner * stride)
