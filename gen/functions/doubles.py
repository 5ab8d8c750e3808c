"""The functions of float64. No step is fused, so they do not depend on the spec."""

import math

from gen.functions import coefficients as c
from gen.functions.angles import in_quadrant
from gen.functions.blocks import (
    ROOT_HALF,
    WIDE_ROUNDER,
    nearest_multiple,
    power_of_two,
    split,
    split_normal,
    with_limits_of_log,
)
from gen.functions.expression import Node, at_most, clamp, if_less, polynomial, rarely_less

# Up to here a count of quarter turns times a short piece of pi / 2 is exact.
_LARGEST_SMALL_ANGLE = 2.0**20
_TOP_27_BITS = -(2**26)
_PIECES_USED = 9


def exp(x: Node) -> Node:
    """The power of two comes in two steps, so that only the second can overflow or round."""
    bounded = clamp(x, -746, 710).named("bounded")
    n = nearest_multiple(bounded * (1 / sum(c.WIDE_LN2))).named("n")
    high, low = (bounded - n * c.WIDE_LN2[0]).named("high"), (n * -c.WIDE_LN2[1]).named("low")
    r = (high + low).named("r")
    lead = (1 + high).named("lead")
    rest = (r * r * polynomial(r, c.WIDE_EXP) + (1 - lead + high + low)).named("rest")
    half = nearest_multiple(n * 0.5).named("half")
    return (lead + rest) * power_of_two(half) * power_of_two(n - half)


def log(x: Node) -> Node:
    """log(1 + f) is 2 atanh(s) for s = f / (2 + f), and 2s is f - h + s h for h = f^2 / 2."""
    e, f = split(x, ROOT_HALF)
    s = (f / (2 + f)).named("s")
    h, square = (f * f * 0.5).named("h"), (s * s).named("square")
    series = square * polynomial(square, [2 * each for each in c.WIDE_ATANH])
    small = (s * (h + series) + e * c.WIDE_LN2[1] - h).named("small")
    return with_limits_of_log(x, e * c.WIDE_LN2[0] + (f + small))


def _exact_sum(a: Node, b: Node) -> tuple[Node, Node]:
    """The sum and its rounding error."""
    total = (a + b).named("total")
    taken = (total - a).named("taken")
    return total, ((a - (total - taken)) + (b - taken)).named("error")


def _within_a_turn(quarters: Node) -> Node:
    """For a number that is not negative. From 2^54 on, every double is a multiple of 4."""
    bounded = at_most(quarters, 2.0**54).named("bounded")
    return bounded - ((bounded + 2.0**54) - 2.0**54)


def _fold(a: Node) -> tuple[Node, Node, Node]:
    """Payne and Hanek's reduction: the radians left over, in two parts, and the quarter turns.

    Half of the angle's bits times a piece of 2 / pi is exact. The products are added from the
    largest down, and whole numbers taken off on the way, so that cancellation loses nothing.
    """
    exponent = split_normal(a, 1).e
    skipped = nearest_multiple((clamp(exponent, 54, 1024) - 65.5) * (1 / 24)).named("skipped")
    scaled = (a * power_of_two(skipped * -24)).named("scaled")  # below 2^78
    top = (scaled & _TOP_27_BITS).named("top")
    bottom = (scaled - top).named("bottom")
    terms = []  # each with the exponent that it stays below
    for i in range(_PIECES_USED):
        piece = (Node("two_over_pi", (skipped,), i, wide=True) * 2.0 ** (-24 * i - 24)).named(
            "piece"
        )
        terms += [(78 - 24 * i, top * piece), (52 - 24 * i, bottom * piece)]
    terms = sorted(terms[:-1], key=lambda term: -term[0])
    first = _within_a_turn(terms[0][1]).named("first")
    lows, wholes = [], [nearest_multiple(first).named("whole")]
    high = first - wholes[0]
    for bound, term in terms[1:]:
        high, error = _exact_sum(high, _within_a_turn(term) if bound > 0 else term)
        lows.append(error)
        if bound > -1:
            wholes.append(nearest_multiple(high).named("whole"))
            high = high - wholes[-1]
    low = sum(lows[1:], lows[0]).named("low")
    leading = (high & _TOP_27_BITS).named("leading")
    long, short = c.WIDE_QUARTER_TURN
    rest = (high - leading) * long + (high * short + low * (math.pi / 2))
    return leading * long, rest, sum(wholes[1:], wholes[0])


def _sine(a: Node, added: int) -> Node:
    """Of a >= 0 plus so many quarter turns."""
    n = nearest_multiple(a * (2 / math.pi)).named("n")
    partial, first_error = _exact_sum(a - n * c.WIDE_HALF_PI[0], n * -c.WIDE_HALF_PI[1])
    near, second_error = _exact_sum(partial, n * -c.WIDE_HALF_PI[2])
    usual = near, first_error + second_error - n * c.WIDE_HALF_PI[3], n
    high, low, quarters = rarely_less(_LARGEST_SMALL_ANGLE, a, *zip(_fold(a), usual, strict=True))
    r = (high + low).named("r")
    r_low, square = (low - (r - high)).named("r_low"), (r * r).named("square")
    half_square = (square * 0.5).named("half_square")
    lead = (1 - half_square).named("lead")
    sine = r + (r * square * polynomial(square, c.WIDE_SIN) + r_low * lead)
    rest = square * square * polynomial(square, c.WIDE_COS) - r * r_low
    cosine = lead + (1 - lead - half_square + rest)
    quadrant = (quarters + (WIDE_ROUNDER + added)).named("quadrant")
    return if_less(a, math.inf, in_quadrant(quadrant, sine, cosine), math.nan)


def sin(x: Node) -> Node:
    return _sine(abs(x).named("a"), 0) ^ x.sign


def cos(x: Node) -> Node:
    return _sine(abs(x).named("a"), 1)
