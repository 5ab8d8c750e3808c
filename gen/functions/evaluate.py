"""Evaluates recipes on numbers, as the kernels must."""

import math
import operator
import struct
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from gen import float32
from gen.functions.coefficients import TWO_OVER_PI
from gen.functions.expression import (
    REDUCTIONS,
    Node,
    Recipe,
    in_order,
    parameters,
    pattern_of,
    results,
)
from gen.functions.layers import BLOCK_TERMS, larger
from gen.order import sequence_sum
from gen.spec import Spec

MATH = float32.Float32()
_ON_BITS: dict[str, Callable[[int, int], int]] = {
    "and": operator.and_,
    "xor": operator.xor,
    "add_bits": operator.add,
    "shift_left": operator.lshift,
    "shift_right": operator.rshift,
}
_ON_DOUBLES: dict[str, Callable[..., float]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": lambda a, b: a / b if b else a * math.copysign(math.inf, b),
    "sqrt": lambda a: math.sqrt(a) if a >= 0 else math.nan,
    "widen": float,
}


class _Bits(int):
    """Kept as an integer, since a pattern may be a NaN that a float would alter."""

    wide = False


class _WideBits(_Bits):
    wide = True


def _bits(pattern: int, wide: bool) -> _Bits:
    return _WideBits(pattern % 2**64) if wide else _Bits(pattern % 2**32)


def _number(value: float) -> float:
    if not isinstance(value, _Bits):
        return value
    return (
        struct.unpack("<d", value.to_bytes(8, "little"))[0]
        if value.wide
        else float32.from_bits(value)
    )


def _step(spec: Spec, current: Node, operands: Sequence[float]) -> float:
    operation, wide = current.operation, current.wide
    if operation in _ON_BITS:
        patterns = (
            each if isinstance(each, _Bits) else pattern_of(each, wide) for each in operands
        )
        a, b, *_ = *patterns, int(current.value)
        return _bits(_ON_BITS[operation](a, b), wide)
    numbers = list(map(_number, operands))
    match operation:
        case "constant":
            return current.value
        case "bits":
            return _bits(int(current.value), wide)
        case "if_less":
            return operands[2 if numbers[0] < numbers[1] else 3]
        case "if_equal":
            return operands[2 if numbers[0] == numbers[1] else 3]
        case "narrow":
            return float32.rounded(numbers[0])
        case "two_over_pi":
            return float(TWO_OVER_PI[int(numbers[0] + current.value)])
        case "madd" if spec.fused:
            return MATH.fma(*numbers)
        case "madd":
            return MATH.add(MATH.multiply(numbers[0], numbers[1]), numbers[2])
    return float((_ON_DOUBLES[operation] if wide else getattr(MATH, operation))(*numbers))


def _reduce(spec: Spec, operation: str, row: list[float]) -> float:
    if operation == "largest":
        return reduce(lambda x, y: evaluate(spec, larger, x=x, y=y), row, -math.inf)
    if operation == "unbroken_sum":
        return sequence_sum(spec, MATH, row)
    blocks = (row[first : first + BLOCK_TERMS] for first in range(0, len(row), BLOCK_TERMS))
    squares = {"sum": False, "sum_of_squares": True}[operation]
    sums = (sequence_sum(spec, MATH, block, squares=squares) for block in blocks)
    return float32.rounded(reduce(operator.add, sums, 0.0))


def _run(spec: Spec, roots: tuple[Node, ...], arguments: dict[str, Any]) -> list[Any]:
    values: dict[Node, Any] = {}
    for current in in_order(*roots):
        operands = [values[operand] for operand in current.operands]
        lengths = [len(operand) for operand in operands if isinstance(operand, list)]
        if current.operation == "input":
            values[current] = arguments[current.name]
        elif current.operation in REDUCTIONS:
            values[current] = _reduce(spec, current.operation, list(map(_number, operands[0])))
        elif current.callee:
            given = dict(zip(parameters(current.callee), operands, strict=True))
            values[current] = _run(spec, results(current.callee), given)[0]
        elif lengths:
            rows = (o if isinstance(o, list) else [o] * lengths[0] for o in operands)
            values[current] = [_step(spec, current, each) for each in zip(*rows, strict=True)]
        else:
            values[current] = _step(spec, current, operands)
    return [values[root] for root in roots]


def _stored(value: float | list[float], signed_zeros: bool) -> Any:
    if isinstance(value, list):
        return [_stored(each, signed_zeros) for each in value]
    number = _number(value)
    return number if signed_zeros and number == 0 else MATH.canonical(number)


def evaluate(
    spec: Spec, recipe: Recipe | Node, signed_zeros: bool = False, /, **arguments: Any
) -> Any:
    """The recipe's result, or a list of its results, as they would be stored. A list is a row, and
    a number is the same for each element. Arguments that the recipe does not take are ignored."""
    roots = (recipe,) if isinstance(recipe, Node) else results(recipe)
    values = _stored(_run(spec, roots, arguments), signed_zeros)
    return values if len(values) > 1 else values[0]
