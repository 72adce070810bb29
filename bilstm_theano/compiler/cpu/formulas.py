"""Each elementwise operation of the IR on vectors, under the operation's name.

The float32 functions avoid library calls, which would take one lane at a time. Each is within a
few units in the last place. Only they fuse a multiplication with an addition, so a user's
arithmetic rounds the same way in whichever loop it lands.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from bilstm_theano.compiler.cpu.language import inline
from bilstm_theano.compiler.cpu.target import LANES
from bilstm_theano.compiler.cpu.values import Value, any_lane, intrinsic, shuffled, where
from bilstm_theano.compiler.ir.meanings import noise

_LN2_HIGH = 355 / 512  # has so few bits that its product with an exponent is exact
_LN2_LOW = math.log(2) - _LN2_HIGH
_PI_HIGH = round(math.pi * 2**28) / 2**28  # likewise, for a count of half turns
_PI_LOW = math.pi - _PI_HIGH + math.sin(math.pi)  # the sine is what float64 lacks of π
_SINE = [(-1) ** k / math.factorial(2 * k + 1) for k in range(7)]
ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in the low bits
multiply_add = partial(intrinsic, "fmuladd")


def _polynomial(x: Value, coefficients: list[float]) -> Value:
    result: Any = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        result = multiply_add(x, result, coefficient)
    return result


def _clamped(x: Value, low: float, high: float) -> Any:
    """NaN passes through."""
    x = where(x < low, low, x)
    return where(x > high, high, x)


def _split_exp(x: Value) -> tuple[Value, Value]:
    """exp(x) = 2ⁿ (1 + p), as p and as n + 127 in the low bits of an int32."""
    shifted = multiply_add(x, 1 / math.log(2), ROUNDER + 127)
    n = shifted - (ROUNDER + 127)
    r = multiply_add(n, -_LN2_LOW, multiply_add(n, -_LN2_HIGH, x))  # |r| <= ln 2 / 2
    return r * _polynomial(r, [1 / math.factorial(k) for k in range(1, 7)]), shifted.view("int32")


def _power_of_two(biased: Value) -> Any:
    return (biased << 23).view("float32")


def exp(x: Value) -> Any:
    # In two factors, 2ⁿ reaches the largest floats and the denormal ones.
    p, biased = _split_exp(_clamped(x, -104, 89))
    half = (biased + 127) >> 1
    first = _power_of_two(half)
    return multiply_add(p, first, first) * _power_of_two(biased + 127 - half)


def expm1(x: Value) -> Any:
    return where(x > 20, exp(x), _small_expm1(_clamped(x, -20, 20)))


def _small_expm1(x: Value) -> Any:
    p, biased = _split_exp(x)
    power = _power_of_two(biased)
    return multiply_add(power, p, power - 1)  # keeps its precision near 0


def sigmoid(x: Value) -> Any:
    return 1 / (1 + exp(-x))


def tanh(x: Value) -> Any:
    grown = _small_expm1(2 * _clamped(x, -10, 10))
    return grown / (grown + 2)


def log(x: Value) -> Any:
    is_tiny = x < 2.0**-126
    bits = where(is_tiny, x * 2.0**23, x).view("int32")
    exponent = (bits - 0x3F3504F3) >> 23  # x = 2ⁿ m, with m in [√½, √2)
    m = (bits - (exponent << 23)).view("float32")
    n = exponent.astype("float32") - where(is_tiny, 23.0, 0.0)
    s = (m - 1) / (m + 1)
    log_m = s * _polynomial(s * s, [2 / k for k in (1, 3, 5, 7, 9)])  # 2 atanh(s)
    finite = multiply_add(n, _LN2_HIGH, multiply_add(n, _LN2_LOW, log_m))
    return where(x > 0, where(x < math.inf, finite, x), where(x == 0, -math.inf, math.nan))


def log1p(x: Value) -> Any:
    rounded = 1 + x
    kept = rounded - 1  # the part of x that survived the rounding
    return where(kept == 0, x, log(rounded) * where(kept == x, 1, x / kept))


def softplus(x: Value) -> Any:
    return maximum(x, 0) + log1p(exp(-absolute(x)))


@inline
def _wave(x: Any, name: str, quarter_turns: int) -> Any:
    """sin(x + quarter_turns · π/2), from the nearest zero of that, which float64 finds."""
    wide = x.astype("float64")
    shifted = multiply_add(wide, 1 / math.pi, quarter_turns / 2) + 1.5 * 2**52
    n = shifted - 1.5 * 2**52 - quarter_turns / 2
    r = multiply_add(n, -_PI_LOW, multiply_add(n, -_PI_HIGH, wide)).astype("float32")
    sine = r * _polynomial(r * r, _SINE)
    result = (sine.view("int32") ^ (shifted.view("int64").astype("int32") << 31)).view("float32")
    if any_lane(absolute(x) > 1e6):
        result = where(absolute(x) > 1e6, intrinsic(name, x), result)
    return result


def erf(x: Value) -> Any:
    series = [
        2 / math.sqrt(math.pi) * (-1) ** k / math.factorial(k) / (2 * k + 1) for k in range(11)
    ]
    # Away from 0: formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7.
    t = 1 / multiply_add(absolute(x), 0.3275911, 1)
    tail = t * _polynomial(t, [0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429])
    far = intrinsic("copysign", 1 - tail * exp(-x * x), x)
    return where(absolute(x) < 1, x * _polynomial(x * x, series), far)


def absolute(x: Value) -> Any:
    return intrinsic("fabs", x) if x.dtype[0] == "f" else where(x < 0, -x, x)


def sign(x: Value) -> Any:
    return where(x > 0, 1, where(x < 0, -1, x)) if x.dtype[0] != "u" else (x > 0).astype(x.dtype)


def maximum(x: Value, y: Any) -> Any:
    return where((x > y) | (x != x), x, y)


def minimum(x: Value, y: Any) -> Any:
    return where((x < y) | (x != x), x, y)


@inline
def in_range(ids: Any, limit: Any, failed: Any) -> Any:
    is_bad = (ids < -limit) | (ids >= limit)
    if any_lane(is_bad):
        failed[0] = 1
    return where(is_bad, 0, where(ids < 0, ids + limit, ids))


def across_lanes(combine: Callable[[Value, Value], Value], x: Value) -> Value:
    lanes = LANES
    while (lanes := lanes // 2) > 1:
        x = combine(shuffled(x, range(lanes)), shuffled(x, range(lanes, 2 * lanes)))
    return combine(x[0], x[1])


FORMULAS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "xor")},
    **{name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")},
    **{name: partial(intrinsic, name) for name in ("sqrt", "floor", "pow")},
    **{f.__name__: f for f in (exp, expm1, sigmoid, tanh, log, log1p, softplus, erf, sign)},
    **{f.__name__: f for f in (maximum, minimum, where, noise)},
    "div": operator.truediv,
    "and_": operator.and_,
    "or_": operator.or_,
    "abs": absolute,
    "sin": lambda x: _wave(x, "sin", 0),
    "cos": lambda x: _wave(x, "cos", 1),
    "in_range": in_range,
}
