"""The inverse trigonometric functions, and the hyperbolic ones with their inverses."""

import math

from gen import float32
from gen.functions import coefficients as c
from gen.functions.blocks import (
    ROOT_HALF,
    exponential,
    logarithm,
    odd_series,
    power_of_two,
    split_normal,
    unless_negligible,
)
from gen.functions.elementary import sqrt
from gen.functions.expression import (
    Node,
    at_least,
    at_most,
    constant,
    if_equal,
    if_less,
    madd,
    polynomial,
)

_HALF_PI = float32.rounded(math.pi / 2)
_HALF_PI_LOW = math.pi / 2 - _HALF_PI
# From here on, sqrt(x^2 + 1) and sqrt(x^2 - 1) round to x.
_DWARFS_ONE = 4096


def _arcsine_parts(a: Node) -> tuple[Node, Node]:
    """Their sum is asin(a) up to 1/2, and acos(a) / 2 beyond."""
    kept = unless_negligible(a, a).named("kept")
    square = if_less(0.5, a, madd(a, -0.5, 0.5), kept * kept).named("square")
    root = if_less(0.5, a, sqrt(square), a).named("root")
    return root, (root * square * polynomial(square, c.ASIN)).named("rest")


def asin(x: Node) -> Node:
    a = abs(x).named("a")
    root, rest = _arcsine_parts(a)
    # The quarter turn comes in halves, so that the first difference is exact where it matters.
    far = (madd(root, -2, _HALF_PI / 2) + madd(rest, -2, _HALF_PI_LOW)) + _HALF_PI / 2
    return if_less(0.5, a, far, root + rest) ^ x.sign


def acos(x: Node) -> Node:
    a = abs(x).named("a")
    root, rest = _arcsine_parts(a)
    turned = (_HALF_PI - ((root ^ x.sign) + ((rest ^ x.sign) - _HALF_PI_LOW))).named("turned")
    half = if_less(x, 0, _HALF_PI - (root + (rest - _HALF_PI_LOW)), root + rest).named("half")
    return if_less(0.5, a, half + half, turned)


def _arctangent(t: Node, quarters: Node, flip: Node) -> Node:
    """So many quarter turns plus atan(t) with the sign of `flip`, for t from 0 to 1."""
    kept = (unless_negligible(t, t) ^ flip).named("kept")
    square = (kept * kept).named("square")
    rest = madd(kept * square, polynomial(square, c.ATAN), quarters * _HALF_PI_LOW).named("rest")
    return madd(quarters, _HALF_PI, (t ^ flip) + rest)


def atan(x: Node) -> Node:
    a = abs(x).named("a")
    t = if_less(1, a, 1 / at_most(a, 2.0**60), a).named("t")
    return _arctangent(t, if_less(1, a, 1, 0).named("quarters"), (1 - a).sign) ^ x.sign


def atan2(x: Node, y: Node) -> Node:
    """x is the rise and y the run, whose zero has a sign."""
    rise, run = abs(x).named("rise"), abs(y).named("run")
    ratio = if_less(run, rise, run, rise) / if_less(run, rise, rise, run)
    t = if_equal(rise, run, if_equal(run, 0, 0, 1), ratio).named("t")
    facing = (constant(1) ^ y.sign).named("facing")
    quarters = if_less(run, rise, 1, 1 - facing).named("quarters")
    return _arctangent(t, quarters, if_less(run, rise, -facing, facing).sign) ^ x.sign


def _hyperbolic(a: Node, sign: int) -> Node:
    """(e^a + sign e^-a) / 2, computed at an eighth of its size so that it overflows last."""
    n, q = exponential(unless_negligible(a, at_most(a, 90)).named("bounded"))
    power = power_of_two(n, -4).named("power")
    other = (sign / 256 / at_most(madd(power, q, power), 2.0**60)).named("other")
    return (power + madd(power, q, other)) * 8


def sinh(x: Node) -> Node:
    a = abs(x).named("a")
    return if_less(a, 1, odd_series(a, a, c.SINH), _hyperbolic(a, -1)) ^ x.sign


def cosh(x: Node) -> Node:
    return _hyperbolic(abs(x).named("a"), 1)


def _log_of_sum(a: Node, root: Node, inverse: Node, larger: Node, smaller: Node) -> Node:
    """log(a + root), with what the sum's rounding lost. `inverse` is about 1 / (a + root)."""
    total = (a + root).named("total")
    lost = if_less(a, _DWARFS_ONE, (smaller - (total - larger)) * inverse, 0).named("lost")
    doubled = if_less(a, _DWARFS_ONE, 0, 1)
    parts = split_normal(if_less(a, _DWARFS_ONE, total, a), ROOT_HALF, doubled)
    return if_less(a, math.inf, logarithm(parts, lost), a).named("far")


def asinh(x: Node) -> Node:
    a = abs(x).named("a")
    b = at_least(a, 1).named("b")
    root = sqrt(madd(b, b, 1)).named("root")
    far = _log_of_sum(b, root, root - b, root, b)
    return if_less(a, 1, odd_series(a, a, c.ASINH), far) ^ x.sign


def acosh(x: Node) -> Node:
    excess = (x - 1).named("excess")
    root = sqrt(madd(excess, excess, excess + excess)).named("root")
    return if_less(x, 1, math.nan, _log_of_sum(x, root, x - root, x, root))


def atanh(x: Node) -> Node:
    a = abs(x).named("a")
    far = logarithm(split_normal(((1 + a) / (1 - a)).named("ratio"), ROOT_HALF)) * 0.5
    beyond = if_equal(a, 1, math.inf, math.nan)
    return if_less(a, 0.5, odd_series(a, a, c.ATANH), if_less(a, 1, far, beyond)) ^ x.sign
