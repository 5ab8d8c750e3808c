"""Payne and Hanek's reduction of a large angle, as a formula on 64-bit words."""

import operator
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from gen.functions import coefficients
from gen.functions.expression import Node, fresh_name, in_order

# The bits of 2 / pi in pieces of 32, after a piece of zeros.
TWO_OVER_PI = [coefficients.TWO_OVER_PI_BITS >> 32 * i & 0xFFFFFFFF for i in range(7, -1, -1)]
# Each operation's spelling in C, and its meaning modulo 2^64.
OPERATIONS: dict[str, tuple[str, Callable[..., int]]] = {
    "word_add": ("({} + {})", operator.add),
    "word_subtract": ("({} - {})", operator.sub),
    "word_multiply": ("({} * {})", operator.mul),
    "word_and": ("({} & {})", operator.and_),
    "word_left": ("({} << {})", operator.lshift),
    "word_right": ("({} >> {})", operator.rshift),
    "word_above": ("(uint64_t)({} > {})", operator.gt),
    "word_of_two_over_pi": ("two_over_pi[{}]", TWO_OVER_PI.__getitem__),
}


def _operator(name: str) -> Callable[["Word", Any], "Word"]:
    return lambda a, b: Word(name, (a, b if isinstance(b, Word) else Word("word", value=b)))


class Word(Node):
    """An unsigned integer. A comparison gives 0 or 1."""

    __add__ = _operator("word_add")
    __sub__ = _operator("word_subtract")
    __mul__ = _operator("word_multiply")
    __and__ = _operator("word_and")
    __lshift__ = _operator("word_left")
    __rshift__ = _operator("word_right")
    __gt__ = _operator("word_above")


def _window(first: Word) -> Word:
    """The 32 bits that start `first` bits into the table."""
    high, low = (Word("word_of_two_over_pi", (at,)) for at in (first >> 5, (first >> 5) + 1))
    return (((high << 32) + low) << (first & 31) >> 32).named("window")


def _fold(angle: Word) -> tuple[Word, Word]:
    one = Word("word", value=1)
    exponent = (angle >> 23 & 0xFF).named("exponent")
    mantissa = ((angle & 0x7FFFFF) + 2**23).named("mantissa")
    # Earlier bits make whole turns. A small angle must still stay within the table.
    first = ((exponent - 120) * (exponent > 120)).named("first")
    high, middle, low = (mantissa * _window(at) for at in (first, first + 32, first + 64))
    # In quarter turns, with 62 bits after the point and a half added.
    turns = ((high << 32) + middle + (low >> 32) + 2**61).named("turns")
    quarters = (turns >> 62).named("quarters")
    negative = (one - (turns >> 61 & 1)).named("negative")
    distance = (((turns & 2**62 - 1) - 2**61) * (one - negative * 2)).named("distance")

    # No float is within 2^-30 of a quarter turn, so the distance has 32 leading bits to keep.
    dropped = Word("word", value=0)
    for step in (16, 8, 4, 2, 1):
        dropped = (dropped + (distance >> dropped > 2 ** (31 + step) - 1) * step).named("dropped")
    radians = ((distance >> dropped) * coefficients.HALF_PI_BITS >> 11).named("radians")
    # Of its 52 or 53 bits 24 stay, rounded to nearest even.
    excess = ((radians >> 52) + 28).named("excess")
    rounded = (radians + (one << excess - 1) - 1 + (radians >> excess & 1) >> excess).named(
        "rounded"
    )
    # The unit of `radians` is 2^(dropped - 82), and the leading bit adds one to the exponent.
    remainder = (negative << 31) + (dropped + excess + (127 + 23 - 82 - 1) << 23) + rounded
    return remainder, (quarters > 0) * 0x3F800000 + (quarters > 1) * (quarters << 22)


# From the bits of a large finite angle, the bits of two floats: what is left after the nearest
# whole number of quarter turns, and that number modulo 4.
PARTS = _fold(Word("input", name="angle"))


def to_c() -> Iterator[str]:
    """The body of a function of `angle` that returns the chosen `part`."""
    text: dict[Node, str] = {}
    taken: Counter[str] = Counter()
    for current in in_order(*PARTS):
        if not current.operands:
            spell = str if current.value < 128 else hex
            text[current] = current.name or f"{spell(int(current.value))}ULL"
            continue
        text[current] = OPERATIONS[current.operation][0].format(*map(text.get, current.operands))
        if current.name:
            name = fresh_name(current.name, taken)
            yield f"const uint64_t {name} = {text[current]};"
            text[current] = name
    yield f"return (uint32_t)(part == 0 ? {text[PARTS[0]]} : {text[PARTS[1]]});"
