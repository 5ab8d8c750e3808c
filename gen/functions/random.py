"""The recipes that turn random words into floats. Released bits never change.

Number i of a stream belongs to word i mod 4 of philox(seed, stream * 2^64 + i // 4). A word is a
node whose 32 bits are an integer, so only the operations on bits may read it.
"""

import math

from gen.functions import elementary
from gen.functions.expression import Node, call, constant, node


def _fraction(word: Node, mask: int, added: float = 0) -> Node:
    """(word & mask) / 2^32 + added, rounded once. Each half of the word is placed in the mantissa
    of a power of two, which is then subtracted."""
    high = (word >> 16 ^ constant(2**7)) - 2**7
    low = (word & mask & 0xFFFF ^ constant(2**-9)) - (2**-9 - added)
    return high + low


def random_fraction(word: Node) -> Node:
    return _fraction(word, 0xFFFFFF00)


def random_radius(word: Node) -> Node:
    return node("sqrt", -2 * call(elementary.log, _fraction(word, 0xFFFFFFFF, 2**-33)))


def _angle(word: Node) -> Node:
    return (random_fraction(word) - 0.5) * (2 * math.pi)


def random_cosine(word: Node) -> Node:
    return call(elementary.cos, _angle(word))


def random_sine(word: Node) -> Node:
    return call(elementary.sin, _angle(word))


FORMULAS = (random_fraction, random_radius, random_cosine, random_sine)
