"""The pinned hashes rest on this fma, so it is judged by exact fractions."""

import math
import random
from fractions import Fraction

import pytest

from gen.float32 import LARGEST, Float32, from_bits, rounded, to_bits

fma = Float32().fma


def exact_fma(a, b, c):
    value = Fraction(a) * Fraction(b) + Fraction(c)
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    ulp = Fraction(2) ** (max(exponent, -126) - 23)
    nearest = float(round(value / ulp) * ulp)
    return nearest if abs(nearest) <= LARGEST else math.copysign(math.inf, nearest)


def draw(rng, digits, lowest, highest):
    mantissa = rng.choice((-1, 1)) * (rng.getrandbits(digits) | 1 << digits - 1)
    return rounded(math.ldexp(mantissa, rng.randint(lowest, highest) - digits + 1))


def triples(factors, addend):
    rng = random.Random(1)
    return [(draw(rng, *factors), draw(rng, *factors), draw(rng, *addend)) for _ in range(2000)]


KINDS = {
    "ordinary": triples((24, -2, 2), (24, -4, 4)),
    "wide": triples((24, -60, 60), (24, -126, 126)),
    "ties": triples((13, 0, 0), (24, -90, -54)),
    "subnormal": triples((24, -78, -62), (24, -149, -126)),
    "overflowing": triples((24, 62, 64), (24, 125, 127)),
    "cancelling": [(a, b, -rounded(a * b)) for a, b, _ in triples((24, -2, 2), (1, 0, 0))],
}


@pytest.mark.parametrize("kind", KINDS)
def test_fma_rounds_the_exact_result_once(kind):
    for triple in KINDS[kind]:
        assert fma(*triple) == exact_fma(*triple), triple


def test_the_ties_would_catch_rounding_twice():
    assert any(rounded(a * b + c) != exact_fma(a, b, c) for a, b, c in KINDS["ties"])


@pytest.mark.parametrize(
    ("a", "b", "c", "wanted"),
    [
        (-0.0, 1.0, -0.0, -0.0),
        (1.0, -1.0, 1.0, 0.0),
        (from_bits(1), -0.25, 0.0, -0.0),
        (LARGEST, 2.0, -LARGEST, LARGEST),
        (LARGEST, 1.0, 2.0**103, math.inf),
        (LARGEST, LARGEST, -math.inf, -math.inf),
    ],
)
def test_fma_keeps_signed_zeros_and_overflows_only_at_the_end(a, b, c, wanted):
    assert to_bits(fma(a, b, c)) == to_bits(wanted)


@pytest.mark.parametrize(
    "triple", [(math.inf, 0.0, 1.0), (math.inf, 1.0, -math.inf), (1.0, 1.0, math.nan)]
)
def test_an_invalid_fma_is_nan(triple):
    assert math.isnan(fma(*triple))
