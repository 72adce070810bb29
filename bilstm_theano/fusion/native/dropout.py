"""Dropout, with random numbers that have no state."""

from typing import Any

from bilstm_theano.fusion.native.lanes import FLOATS, WORDS, Lanes, spread, words
from bilstm_theano.fusion.native.machine import I32, INT, exported, integers, primitive
from bilstm_theano.fusion.native.vector import VECTOR, load_one, load_part, store_part, vectorised
from bilstm_theano.fusion.target import LANES


@primitive(VECTOR, INT, INT, INT)
def _hashed(builder: Any, *position_and_seed: Any) -> Any:
    """MurmurHash3's finaliser of each lane's position, with half the seed mixed in midway."""
    first, low, high = (spread(builder, builder.trunc(each, I32)) for each in position_and_seed)

    def folded(x: Any, shift: int) -> Any:
        return builder.xor(x, builder.lshr(x, words(shift)))

    x = builder.add(first, WORDS(list(range(LANES))))
    x = builder.add(builder.mul(x, words(0x9E3779B9)), low)
    x = builder.mul(folded(x, 16), words(0x85EBCA6B))
    x = builder.mul(builder.xor(folded(x, 13), high), words(0xC2B2AE35))
    top_bits = builder.sitofp(builder.lshr(folded(x, 16), words(8)), FLOATS)
    return (Lanes(builder, top_bits) * 2.0**-24).value


_dropped = vectorised(lambda x, noise, share: noise.pick("<", share, 0, x))


@exported
def drop(arguments: int, part: int) -> None:
    """The noise follows from each float's position, however the rows are cut into parts."""
    given = integers(arguments)
    x, x_step, x_row = given[0], given[1], given[2]
    n_rows, inner, width, out = given[3] * given[4], given[4], given[5], given[6]
    share, scale = load_one(given[7]), load_one(given[7] + 1)
    n_parts, low, high = given[8], given[9], given[10]
    for r in range(n_rows * part // n_parts, n_rows * (part + 1) // n_parts):
        row, first = x + r // inner * x_step + r % inner * x_row, r * width
        for j in range(0, width, LANES):
            kept = load_part(row + j, width - j) * scale
            noise = _hashed(first + j, low, high)
            store_part(out + first + j, _dropped(kept, noise, share), width - j)
