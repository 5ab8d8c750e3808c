"""The steps of a Fourier transform. Released bits never change.

docs/operations.md says how a length chooses among them. None is a multiply-add, so they cost the
same where the CPU has no FMA.
"""

import math
from typing import NamedTuple

from gen.functions.expression import Node, double


class Pair(NamedTuple):
    """A complex number."""

    re: Node
    im: Node


def plus(a: Pair, b: Pair) -> Pair:
    return Pair(a.re + b.re, a.im + b.im)


def minus(a: Pair, b: Pair) -> Pair:
    return Pair(a.re - b.re, a.im - b.im)


def times(a: Pair, b: Pair) -> Pair:
    return Pair(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)


def scaled(a: Pair, factor: Node) -> Pair:
    return Pair(a.re * factor, a.im * factor)


def divided(a: Pair, divisor: Node) -> Pair:
    return Pair(a.re / divisor, a.im / divisor)


def plus_i(a: Pair, b: Pair) -> Pair:
    """a + i b"""
    return Pair(a.re - b.im, a.im + b.re)


def minus_i(a: Pair, b: Pair) -> Pair:
    """a - i b"""
    return Pair(a.re + b.im, a.im - b.re)


# ---- Butterflies: transforms of 2, 4 and 8 points


class Two(NamedTuple):
    v0: Pair
    v1: Pair


class Four(NamedTuple):
    v0: Pair
    v1: Pair
    v2: Pair
    v3: Pair


class Eight(NamedTuple):
    v0: Pair
    v1: Pair
    v2: Pair
    v3: Pair
    v4: Pair
    v5: Pair
    v6: Pair
    v7: Pair


def butterfly2(x: Two) -> Two:
    return Two(plus(*x), minus(*x))


def butterfly4(x: Four) -> Four:
    even, odd = butterfly2(Two(*x[::2])), butterfly2(Two(*x[1::2]))
    return Four(
        plus(even.v0, odd.v0),
        minus_i(even.v1, odd.v1),
        minus(even.v0, odd.v0),
        plus_i(even.v1, odd.v1),
    )


def _eighth_turn(a: Pair) -> Pair:
    """a (1 - i) / sqrt(2)"""
    return Pair((a.re + a.im) * math.sqrt(0.5), (a.im - a.re) * math.sqrt(0.5))


def butterfly8(x: Eight) -> Eight:
    even, odd = butterfly4(Four(*x[::2])), butterfly4(Four(*x[1::2]))
    twiddled = odd.v0, _eighth_turn(odd.v1), odd.v2, _eighth_turn(odd.v3)
    steps = plus, plus, minus_i, minus_i, minus, minus, plus_i, plus_i
    return Eight(*(step(even[k % 4], twiddled[k % 4]) for k, step in enumerate(steps)))


BUTTERFLIES = {2: Two, 4: Four, 8: Eight}

# ---- The butterfly of an odd prime p. Inputs j and p - j are folded, for j from 1 to (p - 1) / 2.
# Output 0 is input 0 plus each fold's sum in turn. Outputs k and p - k come from one chain over j,
# whose roots are exp(-2 pi i j k / p).


class Fold(NamedTuple):
    sum: Pair
    difference: Pair


def fold_inputs(low: Pair, high: Pair) -> Fold:
    return Fold(plus(low, high), minus(low, high))


def start_chain(first: Pair, folded: Fold, root: Pair) -> Fold:
    return Fold(plus(first, scaled(folded.sum, root.re)), scaled(folded.difference, root.im))


def extend_chain(chain: Fold, folded: Fold, root: Pair) -> Fold:
    term = start_chain(chain.sum, folded, root)
    return Fold(term.sum, plus(chain.difference, term.difference))


def finish_chain(chain: Fold) -> Two:
    return Two(plus_i(*chain), minus_i(*chain))


# ---- A real signal of 2h values is transformed as h complex ones


def untangle(low: Pair, high: Pair, root: Pair, direction: Node, scale: Node) -> Pair:
    """Point k of the real spectrum from points k and h - k of the complex one, with a direction of
    1 and a scale of 1/2; or the reverse, with -1 and 1. The root is -i exp(-pi i k / h)."""
    even = Pair(low.re + high.re, low.im - high.im)
    odd = Pair(low.re - high.re, low.im + high.im)
    return scaled(plus(even, times(odd, Pair(root.re, root.im * direction))), scale)


ON_VECTORS = (
    *(Pair, Two, Four, Eight, Fold, plus, times, divided, butterfly2, butterfly4, butterfly8),
    *(fold_inputs, start_chain, extend_chain, finish_chain, untangle),
)

# ---- Roots of unity, in float64. Integers reduce the angle to the first eighth of a turn.


def _taylor(square: Node, lowest: int) -> Node:
    """The series of cos(x), or of sin(x) / x. Nine terms reach float64's precision."""
    total = double(0)
    for k in reversed(range(9)):
        coefficient = double((-1) ** k / math.factorial(2 * k + lowest))
        total = coefficient if k == 8 else (total * square + coefficient).named("horner")
    return total


def on_circle(part: Node, whole: Node) -> Pair:
    """The cosine and sine of part / whole eighths of a turn, which is at most one."""
    angle = (part / whole * double(math.pi / 4)).named("angle")
    square = (angle * angle).named("square")
    return Pair(_taylor(square, 0), angle * _taylor(square, 1))


def turned(a: Pair, root: Pair) -> Pair:
    """As times(), but both parts are sums. Where the parts are neighbours in memory, GCC 12 fuses a
    difference and a sum of products into one instruction, whatever its flags say."""
    return Pair(a.re * root.re + a.im * (0 - root.im), a.re * root.im + a.im * root.re)


ON_DOUBLES = Pair, on_circle, plus, turned, divided
