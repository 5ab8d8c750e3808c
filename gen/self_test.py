"""Pins the self-test's hashes for the spec, in exact integer arithmetic."""

import struct
from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

from gen.order import output
from gen.spec import Spec

# A value is an integer in units of 2^-298, the smallest product of two floats.
UNIT_BITS = 298
SUBNORMAL_BITS = 149


class Case(NamedTuple):
    """A convolution over `batch` square images. With 1x1 images it is also a matmul."""

    batch: int
    in_channels: int
    out_channels: int
    groups: int = 1
    side: int = 1
    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    pad: int = 0
    exponent: int = 120  # the inputs' smallest, biased
    has_bias: bool = True


# The self-test's hash covers these, and people compare it between releases: never change them.
CASES = (
    Case(batch=13, in_channels=77, out_channels=53),
    Case(batch=1, in_channels=1043, out_channels=19),
    Case(batch=9, in_channels=5, out_channels=17),
    Case(batch=7, in_channels=35, out_channels=21, exponent=52, has_bias=False),  # subnormal
    Case(batch=2, in_channels=5, out_channels=19, side=7, kernel=3, pad=1),
    Case(batch=1, in_channels=6, out_channels=6, groups=6, side=19, kernel=3, pad=1),
    Case(
        batch=1,
        in_channels=4,
        out_channels=6,
        groups=2,
        side=21,
        kernel=5,
        stride=2,
        dilation=2,
        pad=3,
    ),
)


class Exact:
    zero = 0

    def add(self, a: int, b: int) -> int:
        return _rounded(a + b)

    def multiply(self, a: int, b: int) -> int:
        return _rounded(a * b >> UNIT_BITS)

    def fma(self, a: int, b: int, c: int) -> int:
        return _rounded((a * b >> UNIT_BITS) + c)

    def canonical(self, a: int) -> int:
        return a  # integers have one zero, and the cases stay finite


def _rounded(value: int) -> int:
    dropped = max(value.bit_length() - 24, UNIT_BITS - SUBNORMAL_BITS)
    odd = value >> dropped & 1
    return (value + (1 << dropped - 1) - 1 + odd) >> dropped << dropped


def _inputs(exponent: int) -> Iterator[int]:
    """The values of fill_inputs() in runtime/self_test.c."""
    state = 1
    while True:
        state = (state * 1664525 + 1013904223) % 2**32
        fraction = state >> 4 & (0x7FF800 if state >> 27 & 1 else 0x7FFFFF)
        magnitude = (1 << 23 | fraction) << (exponent + (state >> 28 & 7) - 150 + UNIT_BITS)
        yield -magnitude if state >> 31 else magnitude


def _outputs(spec: Spec, case: Case) -> Iterator[int]:
    inputs = _inputs(case.exponent)
    depth = case.in_channels // case.groups
    pixels = product(range(case.batch), range(case.in_channels), range(case.side), range(case.side))
    x = {at: next(inputs) for at in pixels}
    w = [list(islice(inputs, depth * case.kernel**2)) for _ in range(case.out_channels)]
    bias = [next(inputs) if case.has_bias else None for _ in range(case.out_channels)]
    taps = range(0, case.kernel * case.dilation, case.dilation)
    origins = range(-case.pad, case.side + case.pad - taps[-1], case.stride)
    for image, channel, top, left in product(
        range(case.batch), range(case.out_channels), origins, origins
    ):
        first = channel // (case.out_channels // case.groups) * depth
        terms = product(range(first, first + depth), taps, taps)
        patch = [x.get((image, c, top + down, left + across), 0) for c, down, across in terms]
        yield output(spec, Exact(), patch, w[channel], bias[channel])


def pinned_hash(spec: Spec, case: Case) -> int:
    """samebits_hash() of the case's outputs."""
    digest = 0xCBF29CE484222325
    for value in _outputs(spec, case):
        for byte in struct.pack("<f", value / 2**UNIT_BITS):
            digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return digest
