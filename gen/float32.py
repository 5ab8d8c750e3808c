"""Correctly rounded FP32 arithmetic on Python's floats, with no help from the platform's libm."""

import math
import struct

LARGEST = (2 - 2.0**-23) * 2.0**127
_FLOAT, _WORD = struct.Struct("<f"), struct.Struct("<I")
_DOUBLE, _LONG = struct.Struct("<d"), struct.Struct("<Q")


def to_bits(value: float) -> int:
    return int(_WORD.unpack(_FLOAT.pack(value))[0])


def from_bits(pattern: int) -> float:
    return float(_FLOAT.unpack(_WORD.pack(pattern))[0])


def rounded(value: float) -> float:
    try:
        return float(_FLOAT.unpack(_FLOAT.pack(value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def shortest(value: float) -> str:
    """The fewest digits that read back as this float."""
    texts = (repr(float(f"{value:.{digits}g}")) for digits in range(1, 10))
    return next(text for text in texts if rounded(float(text)) == value)


class Float32:
    """A double has more than twice a float's bits, so rounding through one is harmless for every
    operation but fma."""

    zero = 0.0

    def add(self, a: float, b: float) -> float:
        return rounded(a + b)

    def subtract(self, a: float, b: float) -> float:
        return rounded(a - b)

    def multiply(self, a: float, b: float) -> float:
        return rounded(a * b)

    def divide(self, a: float, b: float) -> float:
        return rounded(a / b) if b else a * math.copysign(math.inf, b)

    def sqrt(self, a: float) -> float:
        return rounded(math.sqrt(a)) if a >= 0 else math.nan

    def floor(self, a: float) -> float:
        return math.copysign(math.floor(a), a) if math.isfinite(a) else a

    def fma(self, a: float, b: float, c: float) -> float:
        total = a * b + c
        error = math.fsum((a * b, c, -total)) if math.isfinite(total) else 0
        if error and _LONG.unpack(_DOUBLE.pack(total))[0] % 2 == 0:
            total = math.nextafter(total, math.copysign(math.inf, error))  # round to odd
        return rounded(total)

    def canonical(self, a: float) -> float:
        return from_bits(0x7FC00000) if math.isnan(a) else a + 0.0
