"""The self-test's inputs, and the hash of its outputs."""

import struct
from collections.abc import Iterable, Iterator

from gen import float32

USUAL_EXPONENT = 120


def inputs(exponent: int = USUAL_EXPONENT) -> Iterator[float]:
    """The values of sb_self_test_inputs(). `exponent` is their smallest, biased."""
    state = 1
    while True:
        state = (state * 1664525 + 1013904223) % 2**32
        fraction = state >> 4 & (0x7FF800 if state >> 27 & 1 else 0x7FFFFF)
        yield float32.from_bits(state & 1 << 31 | exponent + (state >> 28 & 7) << 23 | fraction)


def samebits_hash(values: Iterable[float]) -> int:
    digest = 0xCBF29CE484222325
    for value in values:
        for byte in struct.pack("<f", value):
            digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return digest
