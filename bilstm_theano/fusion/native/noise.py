"""Random numbers without a state."""

from typing import Any

from bilstm_theano.fusion.native.lanes import FLOATS, WORDS, Lanes, spread, words
from bilstm_theano.fusion.native.machine import I32, INT, exported, integers, primitive
from bilstm_theano.fusion.native.vector import VECTOR, store_part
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


@exported
def fill_uniform(arguments: int, part: int) -> None:
    """Noise in [0, 1), the same however it is cut into parts."""
    given = integers(arguments)
    out, size, low, high, n_parts = given[0], given[1], given[2], given[3], given[4]
    last = size * (part + 1) // n_parts
    for i in range(size * part // n_parts, last, LANES):
        store_part(out + i, _hashed(i, low, high), last - i)
