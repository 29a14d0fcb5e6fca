"""exp and log as plain arithmetic, which the compiler can run on many lanes at once.

Both are within a few units in the last place, and give the same bits in every lane.
"""

from __future__ import annotations

import math

import numpy as np

from edaforge.models.graph_compiling import inline

LOG_TINY = -700.0

_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LOG2_E = 1 / math.log(2)
_LN2 = math.log(2)
_LN2_HIGH = math.ldexp(round(math.ldexp(_LN2, 32)), -32)  # exact when multiplied by an exponent
_LN2_LOW = _LN2 - _LN2_HIGH


@inline
def larger(first: float, second: float) -> float:
    """max without its care for NaN, which makes it a single instruction."""
    return first if first > second else second


@inline
def exp_of_negative(x: float) -> float:
    """exp(max(x, LOG_TINY)) for x <= 0: 2^k exp(r) with |r| <= ln(2) / 2, by Taylor's series."""
    x = larger(x, LOG_TINY)
    rounded = x * _LOG2_E + _ROUNDER
    k = rounded - _ROUNDER
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    r2 = r * r
    r4 = r2 * r2
    low = (1.0 + r) + r2 * (1 / 2 + r * (1 / 6))
    middle = (1 / 24 + r * (1 / 120)) + r2 * (1 / 720 + r * (1 / 5040))
    high = (1 / 40320 + r * (1 / 362880)) + r2 * (1 / 3628800 + r * (1 / 39916800))
    power = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
    return (low + r4 * (middle + r4 * high)) * power  # type: ignore[no-any-return]


@inline
def log_of_positive(x: float) -> float:
    """log(x) for a normal x > 0: k ln(2) + 2 atanh((m - 1) / (m + 1)), where x = 2^k m."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    m = np.int64(bits - (exponent << 52)).view(np.float64)
    k = np.int64(exponent + _ROUNDER_BITS).view(np.float64) - _ROUNDER
    s = (m - 1.0) / (m + 1.0)
    s2 = s * s
    s4 = s2 * s2
    low = (2.0 + s2 * (2 / 3)) + s4 * (2 / 5 + s2 * (2 / 7))
    high = (2 / 9 + s2 * (2 / 11)) + s4 * (2 / 13 + s2 * (2 / 15))
    return k * _LN2 + s * (low + s4 * s4 * high)  # type: ignore[no-any-return]


@inline
def size_bits(x: float) -> int:
    """|x| as an integer that sorts the same way. A running maximum of integers vectorises."""
    return np.float64(abs(x)).view(np.int64)  # type: ignore[return-value]
