"""Random numbers without a state."""

from numba import float32, int32, uint32

from bilstm_theano.fusion.native.machine import exported, floats, integers


@exported
def fill_uniform(arguments: int, part: int) -> None:
    """Noise in [0, 1) as a hash of the seed and the position, so that it vectorises."""
    given = integers(arguments)
    out, low_seed, high_seed = floats(given[0]), uint32(given[2]), uint32(given[3])
    for i in range(given[1]):
        # MurmurHash3's finaliser, with the second half of the seed mixed in midway.
        x = uint32(uint32(i * 0x9E3779B9) + low_seed)
        x = uint32(uint32(x ^ (x >> 16)) * 0x85EBCA6B)
        x = uint32(uint32(x ^ (x >> 13) ^ high_seed) * 0xC2B2AE35)
        out[i] = float32(int32(uint32(x ^ (x >> 16)) >> 8)) * float32(2.0**-24)
