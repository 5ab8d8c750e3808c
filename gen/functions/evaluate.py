"""Evaluates formulas on numbers, as the kernels must."""

import operator
from collections.abc import Callable
from functools import cache

from gen import float32
from gen.functions import coefficients
from gen.functions.elementary import LARGE_ANGLE
from gen.functions.expression import Node, parameters, schedule
from gen.functions.formulas import FORMULAS
from gen.spec import Spec

MATH = float32.Float32()
_ON_BITS: dict[str, Callable[[int, int], int]] = {
    "and": operator.and_,
    "xor": operator.xor,
    "add_bits": operator.add,
    "shift_left": operator.lshift,
    "shift_right": operator.rshift,
}


class _Bits(int):
    """Kept as an integer, since a pattern may be a NaN that a float would alter."""


def _number(value: float) -> float:
    return float32.from_bits(value) if isinstance(value, _Bits) else value


def _pattern(value: float) -> int:
    return value if isinstance(value, _Bits) else float32.to_bits(value)


def fold_angle(angle: float) -> tuple[float, float]:
    """sb_fold_angle() of templates/fold_angle.c.j2: the remainder, and the quarter turns."""
    if not LARGE_ANGLE <= angle <= float32.LARGEST:
        return 0.0, 0.0
    exponent, fraction = divmod(float32.to_bits(angle), 1 << 23)
    window = coefficients.TWO_OVER_PI_BITS >> 224 + 56 - exponent
    turns = ((1 << 23 | fraction) * (window % 2**96) >> 32) + 2**61
    quarters, part = divmod(turns % 2**64, 2**62)
    distance = abs(part - 2**61)
    dropped = max(distance.bit_length() - 32, 0)
    product = (distance >> dropped) * coefficients.HALF_PI_BITS >> 11
    remainder = float32.rounded(product * 2.0 ** (dropped + 11 - 62 - 31))
    return remainder if part >= 2**61 else -remainder, float(quarters)


def _step(spec: Spec, current: Node, operands: list[float]) -> float:
    if current.operation in _ON_BITS:
        a, b, *_ = *map(_pattern, operands), int(current.value)
        return _Bits(_ON_BITS[current.operation](a, b) % 2**32)
    numbers = list(map(_number, operands))
    match current.operation:
        case "constant":
            return current.value
        case "bits":
            return _Bits(current.value)
        case "if_less":
            return operands[2 if numbers[0] < numbers[1] else 3]
        case "if_equal":
            return operands[2 if numbers[0] == numbers[1] else 3]
        case "fold_angles":
            return fold_angle(numbers[0])[int(current.value)]
        case "madd" if spec.fused:
            return MATH.fma(*numbers)
        case "madd":
            return MATH.add(MATH.multiply(numbers[0], numbers[1]), numbers[2])
    return float(getattr(MATH, current.operation)(*numbers))


@cache
def _program(name: str) -> tuple[list[str], list[Node]]:
    return parameters(FORMULAS[name]), schedule(FORMULAS[name])


def apply(spec: Spec, name: str, *arguments: float) -> float:
    """The named formula's result, as it would be stored."""
    names, nodes = _program(name)
    values: dict[Node, float] = {}
    for current in nodes:
        if current.operation == "input":
            values[current] = arguments[names.index(current.name)]
        else:
            values[current] = _step(spec, current, [values[o] for o in current.operands])
    return MATH.canonical(_number(values[nodes[-1]]))
