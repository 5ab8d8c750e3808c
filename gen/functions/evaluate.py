"""Evaluates recipes on numbers, as the kernels must."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from gen import float32
from gen.functions import angles
from gen.functions.expression import REDUCTIONS, Node, Recipe, in_order, parameters, results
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


class _Bits(int):
    """Kept as an integer, since a pattern may be a NaN that a float would alter."""


def _number(value: float) -> float:
    return float32.from_bits(value) if isinstance(value, _Bits) else value


def _pattern(value: float) -> int:
    return value if isinstance(value, _Bits) else float32.to_bits(value)


def _step(spec: Spec, current: Node, operands: Sequence[float]) -> float:
    if current.operation in angles.OPERATIONS:
        return angles.OPERATIONS[current.operation][1](*operands) % 2**64
    if current.operation in _ON_BITS:
        a, b, *_ = *map(_pattern, operands), int(current.value)
        return _Bits(_ON_BITS[current.operation](a, b) % 2**32)
    if current.callee:
        arguments = dict(zip(parameters(current.callee), operands, strict=True))
        return _number(_run(spec, results(current.callee), arguments)[0])
    numbers = list(map(_number, operands))
    match current.operation:
        case "constant" | "word":
            return current.value
        case "bits":
            return _Bits(current.value)
        case "if_less":
            return operands[2 if numbers[0] < numbers[1] else 3]
        case "if_equal":
            return operands[2 if numbers[0] == numbers[1] else 3]
        case "fold_angles":
            parts = _run(spec, angles.PARTS, {"angle": _pattern(operands[0])})
            return _Bits(parts[int(current.value)] % 2**32)
        case "madd" if spec.fused:
            return MATH.fma(*numbers)
        case "madd":
            return MATH.add(MATH.multiply(numbers[0], numbers[1]), numbers[2])
    return float(getattr(MATH, current.operation)(*numbers))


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
        elif lengths:
            rows = (o if isinstance(o, list) else [o] * lengths[0] for o in operands)
            values[current] = [_step(spec, current, each) for each in zip(*rows, strict=True)]
        else:
            values[current] = _step(spec, current, operands)
    return [values[root] for root in roots]


def _stored(value: float | list[float]) -> Any:
    return list(map(_stored, value)) if isinstance(value, list) else MATH.canonical(_number(value))


def evaluate(spec: Spec, recipe: Recipe | Node, **arguments: float | list[float]) -> Any:
    """The recipe's result, or a list of its results, as they would be stored. A list is a row, and
    a number is the same for each element. Arguments that the recipe does not take are ignored."""
    roots = (recipe,) if isinstance(recipe, Node) else results(recipe)
    values = _stored(_run(spec, roots, arguments))
    return values if len(values) > 1 else values[0]
