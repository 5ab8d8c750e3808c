"""Powers and logarithms, computed in float64 by the steps that the PyTorch mode released.

Models round these down, so 2^3 and log10(1000) must come out whole. Through float32's exp and log
they would not.
"""

import math

from gen.functions.blocks import nearest_multiple, power_of_two, split, with_limits_of_log
from gen.functions.composed import rsqrt
from gen.functions.elementary import sqrt
from gen.functions.expression import (
    Formula,
    Node,
    at_most,
    call,
    if_equal,
    if_less,
    narrow,
    polynomial,
    rarely_less,
    widen,
)
from gen.functions.rounding import floor

# Written out, since math.log is the platform's.
_LN2, _LOG10_OF_2 = 0.6931471805599453, 0.3010299956639812
# Each series is cut where its next term is below 1e-14 of the sum.
_ATANH_SERIES = [1 / (2 * n + 1) for n in range(10)]
_EXP_SERIES = [1 / math.factorial(n) for n in range(12)]
_MOST_FACTORS = 8


def _wide_log2(x: Node) -> Node:
    e, f = split(x, 0.75)
    excess = widen(f).named("excess")
    ratio = (excess / (excess + 2)).named("ratio")
    series = polynomial((ratio * ratio).named("square"), _ATANH_SERIES)
    return (ratio * series * (2 / _LN2) + widen(with_limits_of_log(x, e))).named("logarithm")


def _narrow_exp2(x: Node) -> Node:
    """Where the result is 0, so is the power of two, and nothing underflows."""
    bounded = if_less(x, -151, -1023, at_most(x, 200)).named("bounded")
    whole = nearest_multiple(bounded).named("whole")
    series = polynomial(((bounded - whole) * _LN2).named("r"), _EXP_SERIES)
    return narrow(series * power_of_two(whole))


def exp2(x: Node) -> Node:
    return _narrow_exp2(widen(x))


def log2(x: Node) -> Node:
    return narrow(_wide_log2(x))


def log10(x: Node) -> Node:
    return narrow(_wide_log2(x) * _LOG10_OF_2)


def power(x: Node, y: Node) -> Node:
    a = abs(x).named("a")
    general = _narrow_exp2(widen(y) * _wide_log2(a))
    size = if_equal(y, 0, 1, if_equal(a, 1, 1, general)).named("size")
    whole = floor(y).named("whole")
    half = (whole * 0.5).named("half")
    of_whole = if_equal(floor(half), half, size, size ^ x.sign)
    of_fraction = if_less(x, 0, if_equal(x, -math.inf, size, math.nan), size)
    return if_equal(whole, y, of_whole, of_fraction)


def _product(x: Node, y: Node, count: Node) -> Node:
    product = if_less(count, 1, 1, x)
    for factors in range(2, _MOST_FACTORS + 1):
        product = (product * if_less(count, factors, 1, x)).named("product")
    return if_less(y, 0, 1 / product, product)


def scalar_power(x: Node, y: Node) -> Node:
    """Each way of computing has a branch of its own, so that none pays for the others."""
    count, root = abs(y).named("count"), sqrt(x + 0).named("root")
    is_root = if_equal(count, 0.5, 1, 0).named("is_root")
    is_product = if_equal(at_most(floor(count), _MOST_FACTORS), count, 1, 0).named("is_product")
    result = x
    for chosen, way in (
        (is_root, if_less(y, 0, 1 / root, root)),
        (is_product, _product(x, y, count)),
        (1 - is_root - is_product, call(power, x, y)),
    ):
        (result,) = rarely_less(0, chosen, (way, result))
    return result


SHORTCUTS: dict[float, Formula] = {
    2.0: lambda x: x * x,
    3.0: lambda x: x * x * x,
    -1.0: lambda x: 1 / x,
    -2.0: lambda x: 1 / (x * x),
    -0.5: rsqrt,
}
