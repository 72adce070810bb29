"""Elementwise functions without branches or library calls, which would stop vectorisation.

Each is within a few units in the last place of float32, and passes NaN through.
"""

import math
from collections.abc import Callable

from bilstm_theano.fusion.native.lanes import FLOATS, Lanes, words

_LN2_HIGH = 355 / 512  # has so few bits that its product with an exponent is exact
_LN2_LOW = math.log(2) - _LN2_HIGH
_ROUNDER = 1.5 * 2**23 + 127  # adding it leaves an integer plus the exponent's bias in the low bits


def _polynomial(x: Lanes, coefficients: list[float]) -> Lanes:
    result = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = result * x + coefficient
    return result


def _split_exp(x: Lanes, rounder: Lanes | float = _ROUNDER) -> tuple[Lanes, Lanes]:
    """exp(x) = 2ⁿ (1 + p), as 2ⁿ and p. Adding k to the rounder gives 2ⁿ⁺ᵏ instead."""
    shifted = x * (1 / math.log(2)) + rounder
    n = shifted - rounder
    r = x - n * _LN2_HIGH - n * _LN2_LOW  # |r| <= ln 2 / 2
    power = x.from_bits(x.builder.shl(shifted.bits(), words(23)))
    return power, r * _polynomial(r, [1 / math.factorial(k) for k in range(1, 7)])


def exp(x: Lanes) -> Lanes:
    # Near either end 2ⁿ is no normal float, so part of it is applied last.
    rounder, rest = x.pick(">", 0, _ROUNDER - 1, _ROUNDER + 32), x.pick(">", 0, 2, 2**-32)
    power, p = _split_exp(x.clamp(-105, 89), rounder)  # the two ends give 0 and inf
    return (power * p + power) * rest


def sigmoid(x: Lanes) -> Lanes:
    half_power, p = _split_exp((-x).clamp(-80, 89), _ROUNDER - 1)
    return 1 / (1 + half_power * (2 + 2 * p))


def tanh(x: Lanes) -> Lanes:
    power, p = _split_exp(2 * x.clamp(-10, 10))
    exp_minus_one = power * p + (power - 1)  # keeps its precision near 0
    return exp_minus_one / (exp_minus_one + 2)


def log(x: Lanes) -> Lanes:
    builder = x.builder
    # A denormal number is its bits times 2⁻¹⁴⁹. As an integer, it is not flushed to 0.
    whole = x.wrap(builder.sitofp(x.bits(), FLOATS))
    is_denormal = builder.icmp_unsigned("<", x.bits(), words(1 << 23))
    x = x.wrap(builder.select(is_denormal, whole.value, x.value))
    # x = 2ⁿ m, with m in [√½, √2)
    n_bits = builder.ashr(builder.sub(x.bits(), x.like(math.sqrt(0.5)).bits()), words(23))
    m = x.from_bits(builder.sub(x.bits(), builder.shl(n_bits, words(23))))
    n_bits = builder.sub(n_bits, builder.select(is_denormal, words(149), words(0)))
    n = x.wrap(builder.sitofp(n_bits, FLOATS))
    s = (m - 1) / (m + 1)
    log_m = s * _polynomial(s * s, [2 / k for k in (1, 3, 5, 7, 9)])  # 2 atanh(s)
    positive = x.pick("<", math.inf, n * _LN2_HIGH + (n * _LN2_LOW + log_m), x)
    return x.pick(">", 0, positive, x.pick("==", 0, -math.inf, math.nan))


def log1p(x: Lanes) -> Lanes:
    rounded = 1 + x
    kept = rounded - 1  # the part of x that survived the rounding
    return kept.pick("==", 0, x, log(rounded) * kept.pick("==", x, 1, x / kept))


def softplus(x: Lanes) -> Lanes:
    return maximum(x, x.like(0)) + log1p(exp(-absolute(x)))


def sqrt(x: Lanes) -> Lanes:
    return x.builtin("sqrt")


def absolute(x: Lanes) -> Lanes:
    return x.builtin("fabs")


def sign(x: Lanes) -> Lanes:
    return x.pick(">", 0, 1, x.pick("<", 0, -1, x))


def maximum(x: Lanes, y: Lanes) -> Lanes:
    return x.pick("!=", x, x, x.pick(">", y, x, y))


def minimum(x: Lanes, y: Lanes) -> Lanes:
    return x.pick("!=", x, x, x.pick("<", y, x, y))


def switch(condition: Lanes, yes: Lanes, no: Lanes) -> Lanes:
    return condition.pick("!=", 0, yes, no)


def clip(x: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return x.pick("<", low, low, x.pick(">", high, high, x))


def max_of_lanes(x: Lanes) -> Lanes:
    return x.across(maximum)


def _comparison(symbol: str) -> Callable[[Lanes, Lanes], Lanes]:
    return lambda x, y: x.pick(symbol, y, 1, 0)


lt, le, gt, ge, eq, neq = map(_comparison, ["<", "<=", ">", ">=", "==", "!="])
