"""Steps that several recipes share.

Many CPUs take a hundred times as long over a step that underflows. So the recipes keep such steps
away wherever that changes no result.
"""

import math
from typing import NamedTuple

from gen.functions import coefficients as c
from gen.functions.expression import (
    Node,
    Operand,
    add_bits,
    at_least,
    constant,
    if_equal,
    if_less,
    madd,
    pattern_of,
    polynomial,
    rarely_less,
)

# Adding this rounds a small number to an integer, and leaves the integer in the last bits.
ROUNDER = 1.5 * 2**23
WIDE_ROUNDER = 1.5 * 2**52
# Beside 1, the square of anything smaller is lost in rounding.
NEGLIGIBLE = 2.0**-30


def nearest_multiple(x: Node, unit: int = 1) -> Node:
    """Of a wide x that is below 2^51 units. The unit is a power of two."""
    return (x + WIDE_ROUNDER * unit) - WIDE_ROUNDER * unit


def power_of_two(n: Node, added: int = 0) -> Node:
    """2^(n + added), for an integer that is the exponent of a normal number. One less gives 0."""
    if n.wide:
        return (n + (WIDE_ROUNDER + 1023 + added)) << 52
    return (n + (ROUNDER + 127 + added)) << 23


def unless_negligible(size: Node, value: Node) -> Node:
    return if_less(size, NEGLIGIBLE, 0, value)


def scale(value: Node, n: Node, added: int = 0) -> Node:
    """value * 2^(n + added), rounded once. Where n < -100, an addition rounds the result and its
    exponent is then lowered on the bits, so that no step underflows."""
    least = -100
    usual = value * power_of_two(if_less(n, least, 0, n), added)
    raised = (value * power_of_two(if_less(n, least, n, -126), added + 126)).named("raised")
    size = abs(raised).named("size")
    small = add_bits(size + at_least(size, 1), -127 << 23) ^ raised.sign
    return rarely_less(n, least, (small, usual))[0].named("scaled")


class Exponential(NamedTuple):
    """2^n (1 + q)"""

    n: Node
    q: Node


def exponential(x: Node, low: Node | None = None, *, total: Node | None = None) -> Exponential:
    """Of x + low, where |x| < 170. Unless `low` is a mere rounding error, give their `total`."""
    n = (madd(total or x, 1 / math.log(2), ROUNDER) - ROUNDER).named("n")
    exact = madd(n, -c.LN2[0], x).named("exact")
    r = (madd(n, -c.LN2[1], exact) if low is None else exact + madd(n, -c.LN2[1], low)).named("r")
    return Exponential(n, madd(r * r, polynomial(r, c.EXP), r).named("q"))


class Parts(NamedTuple):
    """2^e (1 + f)"""

    e: Node
    f: Node


def split_normal(x: Node, least: float, added: Operand = 0) -> Parts:
    """Of x * 2^added for a positive normal x, where 1 + f is from `least` up to twice that."""
    places, bias = (52, 1023) if x.wide else (23, 127)
    least_bits = pattern_of(least, x.wide)
    shifted = add_bits(x, pattern_of(1, x.wide) - least_bits).named("shifted")
    biased = (shifted >> places) ^ constant(2.0**places, x.wide)
    offset = 2.0**places + bias
    e = biased - offset + added if isinstance(added, Node) else biased - (offset - added)
    return Parts(e.named("e"), (add_bits(shifted & 2**places - 1, least_bits) - 1).named("f"))


def split(x: Node, least: float) -> Parts:
    """Of any positive finite x."""
    places, least_normal = (52, 2.0**-1022) if x.wide else (23, 2.0**-126)
    normal = if_less(x, least_normal, x * 2.0**places, x).named("normal")
    return split_normal(normal, least, if_less(x, least_normal, -places, 0))


ROOT_HALF = 0.7071067811865476


def logarithm(parts: Parts, low: Node | None = None) -> Node:
    """Plus `low`, for parts that were split at ROOT_HALF."""
    e, f = parts
    least = e * c.LN2[1] if low is None else madd(e, c.LN2[1], low)
    return madd(e, c.LN2[0], f + madd(f * f, polynomial(f, c.LOG), least).named("small"))


def with_limits_of_log(x: Node, finite: Node) -> Node:
    """`finite`, unless x is 0, negative, infinite or NaN."""
    positive = if_less(x, math.inf, finite, x).named("positive")
    return if_less(0, x, positive, if_equal(x, 0, -math.inf, math.nan))


def odd_series(x: Node, size: Node, coefficients: tuple[float, ...]) -> Node:
    """x + x^3 p(x^2), where size is |x|."""
    kept = unless_negligible(size, x).named("kept")
    square = (kept * kept).named("square")
    return madd(kept * square, polynomial(square, coefficients), x).named("near")
