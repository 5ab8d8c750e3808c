"""Conversions between float32 and the 16-bit types, whose bits are an element's high half.

They keep the sign of a zero. Narrowing rounds to nearest even, and gives one NaN for all.
"""

from gen.functions.expression import SIGN, Node, add_bits, bits, if_equal, if_less, node

_EXPONENT, _NAN, _FLOAT16_NAN = 0x7F800000, 0x7FC00000, 0x7E000000
_LEAST_NORMAL, _OVERFLOW = 2.0**-14, 2.0**16  # of float16


def _add_exponent(x: Node, count: int) -> Node:
    return add_bits(x, count << 23)


def to_float32(x: Node) -> Node:
    return if_equal(x, x, x, bits(_NAN))


def to_bfloat16(x: Node) -> Node:
    """Adds just under half of the last place that is kept, or half if that place is odd."""
    carry = node("add_bits", bits(0x7FFF), x >> 16 & 1).named("carry")
    return if_equal(x, x, node("add_bits", x, carry), bits(_NAN))


def to_float16(x: Node) -> Node:
    """Adding `rounder` leaves the count of float16's last places in the last bits. Its leading
    one then carries into the exponent, which is why that is taken one too low."""
    magnitude = abs(x).named("magnitude")
    size = if_less(magnitude, _OVERFLOW, magnitude, _OVERFLOW).named("size")
    power = (if_less(size, _LEAST_NORMAL, _LEAST_NORMAL, size) & _EXPONENT).named("power")
    rounder = _add_exponent(power, 13).named("rounder")
    places = ((size + rounder) ^ rounder).named("places")
    half = node("add_bits", _add_exponent(power, 14 - 127) << 3, places << 16).named("half")
    return if_equal(x, x, half ^ (x & SIGN), bits(_FLOAT16_NAN))


def from_float16(x: Node) -> Node:
    """For an ISA with no instruction. No step meets a subnormal, which would be slow."""
    normal = _add_exponent(abs(x) >> 3, 127 - 15).named("normal")
    large = if_less(normal, _OVERFLOW, normal, _add_exponent(normal, 127 - 15)).named("large")
    return if_less(normal, _LEAST_NORMAL, normal + normal - _LEAST_NORMAL, large) ^ (x & SIGN)


CONVERSIONS = to_float32, to_bfloat16, to_float16, from_float16
