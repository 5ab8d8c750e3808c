"""Signs, extremes, whole numbers and remainders."""

from gen.functions.blocks import nearest_multiple
from gen.functions.expression import (
    Node,
    at_least,
    at_most,
    if_equal,
    if_less,
    narrow,
    node,
    rarely_less,
    widen,
)

_ALL_WHOLE = 2.0**23  # no float from here on has a fraction
_QUOTIENT_BITS = 28  # times a float, such a quotient is exact as a double


def sign(x: Node) -> Node:
    return if_less(0, x, 1, if_less(x, 0, -1, x))


def minimum(x: Node, y: Node) -> Node:
    return if_equal(y, y, at_most(x, y), y)


def maximum(x: Node, y: Node) -> Node:
    return if_equal(y, y, at_least(x, y), y)


def clip(x: Node, alpha: Node, beta: Node) -> Node:
    return minimum(maximum(x, alpha), beta)


def nearest(x: Node) -> Node:
    a = abs(x).named("a")
    return if_less(a, _ALL_WHOLE, a + _ALL_WHOLE - _ALL_WHOLE, a) ^ x.sign


def floor(x: Node) -> Node:
    return node("floor", x)


def ceil(x: Node) -> Node:
    return -floor(-x)


def trunc(x: Node) -> Node:
    return floor(abs(x)) ^ x.sign


def fmod(x: Node, y: Node) -> Node:
    """Long division in float64, where every product and difference is exact. A quotient's digit
    may be one off, which the next digit makes up for."""
    a, b = abs(x).named("a"), abs(y).named("b")
    dividend, divisor = widen(a).named("dividend"), widen(b).named("divisor")
    inverse = (1 / divisor).named("inverse")
    rest = dividend
    for place in range(9, 0, -1):  # a quotient of floats is below 2^277
        unit = 2 ** (_QUOTIENT_BITS * place)
        rest = (rest - nearest_multiple(rest * inverse, unit) * divisor).named("rest")
    (rest,) = rarely_less(divisor * 2**_QUOTIENT_BITS, dividend, (rest, dividend))
    rest = rest.named("rest")
    # The rest is a float even if it is negative, and so is its sum with b.
    last = narrow(rest - nearest_multiple(rest * inverse) * divisor).named("last")
    return if_less(a, b, a, if_less(last, 0, last + b, last)) ^ x.sign


def remainder(x: Node, y: Node) -> Node:
    rest = fmod(x, y).named("truncated")
    return if_less(rest ^ y.sign, 0, rest + y, rest)


def floor_divide(x: Node, y: Node) -> Node:
    """In the steps that Python and PyTorch take."""
    rest, quotient = fmod(x, y).named("truncated"), (x / y).named("quotient")
    nearly = ((x - rest) / y - if_less(rest ^ y.sign, 0, 1, 0)).named("nearly")
    below = floor(nearly).named("below")
    whole = if_less(0.5, nearly - below, below + 1, below)
    return if_equal(y, 0, quotient, abs(whole) ^ quotient.sign)
