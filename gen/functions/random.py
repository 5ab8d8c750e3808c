"""The recipes that turn random words into floats. Released bits never change.

Number i of a stream belongs to word i mod 4 of philox(seed, stream * 2^64 + i // 4). A word is a
node whose 32 bits are an integer, so only the operations on bits may read it.
"""

import math

from gen.functions import coefficients as c
from gen.functions import elementary
from gen.functions.expression import SIGN, Node, call, constant, if_less, madd, node, polynomial


def _fraction(word: Node, mask: int, added: float = 0, *, centred: bool = False) -> Node:
    """(word & mask) / 2^32 + added, less a half if centred, rounded once. Each half of the word is
    placed in the mantissa of a power of two, which is then subtracted."""
    high = (word >> 16 ^ constant(2**7)) - (2**7 + 0.5 * centred)
    low = (word & mask & 0xFFFF ^ constant(2**-9)) - (2**-9 - added)
    return high + low


def random_fraction(word: Node) -> Node:
    return _fraction(word, 0xFFFFFF00)


def _normal_pair(first: Node, second: Node) -> tuple[Node, Node]:
    """The top two bits of `second` count quarter turns, and the next 24 add up to an eighth of a
    turn either way. So the angle needs no reduction."""
    radius = node("sqrt", -2 * call(elementary.log, _fraction(first, 0xFFFFFFFF, 2**-33)))
    angle = (_fraction(second << 2, 0xFFFFFF00, 2**-25, centred=True) * (math.pi / 2)).named(
        "angle"
    )
    square = (angle * angle).named("square")
    sine = madd(angle * square, polynomial(square, c.SIN), angle).named("sine")
    cosine = madd(square, madd(square, polynomial(square, c.COS), -0.5), 1).named("cosine")
    odd = ((second << 1 & SIGN) ^ constant(1)).named("odd")
    signed = (radius ^ (second & SIGN)).named("signed_radius")
    return signed * if_less(odd, 0, -sine, cosine), signed * if_less(odd, 0, cosine, sine)


def random_even(first: Node, second: Node) -> Node:
    return _normal_pair(first, second)[0]


def random_odd(first: Node, second: Node) -> Node:
    return _normal_pair(first, second)[1]


FORMULAS = (random_fraction, random_even, random_odd)
