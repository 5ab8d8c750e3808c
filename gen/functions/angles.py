"""The sine, cosine and tangent, which first take whole quarter turns off the angle."""

import math
from typing import NamedTuple

from gen.functions import coefficients as c
from gen.functions.blocks import ROUNDER, nearest_multiple, unless_negligible
from gen.functions.expression import (
    Node,
    constant,
    if_less,
    madd,
    narrow,
    polynomial,
    rarely_less,
    widen,
)

# Up to here a count of quarter turns times a short piece of pi / 2 is exact.
_LARGEST_SMALL_ANGLE = 4096 - 2.0**-12
_PIECE = 28  # bits, so that a float times a piece is exact as a double
_KNOWN_BITS = 24 * len(c.TWO_OVER_PI)
_TWO_OVER_PI = sum(word << 24 * i for i, word in enumerate(reversed(c.TWO_OVER_PI)))


def _pieces(skipped: int) -> list[float]:
    """Three pieces of 2 / pi after those skipped, and all that follows them."""
    tails = [_TWO_OVER_PI % 2 ** (_KNOWN_BITS - _PIECE * (skipped + i)) for i in range(4)]
    return [(a - b) / 2**_KNOWN_BITS for a, b in zip(tails, [*tails[1:], 0], strict=True)]


def _fold(angle: Node) -> tuple[Node, Node]:
    """Payne and Hanek's reduction of a large angle: what is left after the nearest whole number of
    quarter turns, and that number modulo 4. Pieces that only make whole turns are skipped."""
    a = widen(angle).named("angle")
    starts = [2.0 ** (_PIECE * skipped + 26) for skipped in (1, 2, 3)]
    choices = [
        (if_less(starts[1], a, if_less(starts[2], a, fourth, third), second), first)
        for first, second, third, fourth in zip(*map(_pieces, range(4)), strict=True)
    ]
    top, high, low, least = (a * piece for piece in rarely_less(starts[0], a, *choices))
    top = top.named("top")
    turn = (top - ((top + 2.0**54) - 2.0**54)).named("turn")
    quarters = nearest_multiple(turn + high + low).named("quarters")
    # The released bits come from a fraction and a quarter turn of 32 bits each.
    fraction = (turn - quarters + high + low + least & -(2**21)).named("fraction")
    radians = narrow(fraction * (c.HALF_PI_BITS / 2**31))
    return radians, narrow(quarters - nearest_multiple(quarters, 4))


class _Reduced(NamedTuple):
    """Of an angle less a whole number of quarter turns."""

    quarters: Node
    sine: Node
    cosine: Node


def _reduce(a: Node) -> _Reduced:
    n = (madd(a, 2 / math.pi, ROUNDER) - ROUNDER).named("n")
    exact = madd(n, -c.HALF_PI[1], madd(n, -c.HALF_PI[0], a)).named("exact")
    high = (madd(n, -c.HALF_PI[2], exact)).named("high")
    low = madd(n, -c.HALF_PI[3], madd(n, -c.HALF_PI[2], exact - high)).named("low")
    near = (high + low).named("near")
    far, far_quarters = _fold(a)
    r, r_low, quarters = rarely_less(
        _LARGEST_SMALL_ANGLE, a, (far, near), (0, low - (near - high)), (far_quarters, n)
    )
    r, r_low = r.named("r"), r_low.named("r_low")
    kept = unless_negligible(a, r).named("kept")
    square = (kept * kept).named("square")
    sine = (r + madd(kept * square, polynomial(square, c.SIN), r_low)).named("sine")
    cosine = madd(square, madd(square, polynomial(square, c.COS), -0.5), 1).named("cosine")
    return _Reduced(quarters.named("quarters"), sine, cosine)


def in_quadrant(quadrant: Node, sine: Node, cosine: Node) -> Node:
    """The sine of an angle plus so many quarter turns as the last two bits of `quadrant` say."""
    last = 63 if quadrant.wide else 31
    odd = ((quadrant << last) ^ constant(1, quadrant.wide)).named("odd")
    return if_less(odd, 0, cosine, sine) ^ (quadrant << last - 1).sign


def _turned(reduced: _Reduced, added: int) -> Node:
    quadrant = (reduced.quarters + (ROUNDER + added)).named("quadrant")
    return in_quadrant(quadrant, reduced.sine, reduced.cosine)


def sin(x: Node) -> Node:
    return _turned(_reduce(abs(x).named("a")), 0) ^ x.sign


def cos(x: Node) -> Node:
    return _turned(_reduce(abs(x).named("a")), 1)


def tan(x: Node) -> Node:
    reduced = _reduce(abs(x).named("a"))
    return (_turned(reduced, 0) / _turned(reduced, 1)) ^ x.sign
