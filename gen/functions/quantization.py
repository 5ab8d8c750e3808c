"""The recipes of quantisation, as ONNX defines it. Integers come as floats."""

from gen.functions.elementary import ROUNDER
from gen.functions.expression import Node, call, clamp, constant, if_equal, if_less

STEPS = 255  # from the lowest 8-bit integer to the highest


def quantized(x: Node, scale: Node, zero_point: Node, lowest: Node) -> Node:
    """The integer is the low byte of the result's bits."""
    ratio = (x / scale).named("ratio")
    # Beyond these bounds, every zero point saturates.
    bounded = if_equal(ratio, ratio, clamp(ratio, -STEPS, STEPS), 0).named("bounded")
    level = (bounded + ROUNDER - ROUNDER + zero_point).named("level")
    highest = (lowest + STEPS).named("highest")
    return if_less(level, lowest, lowest, if_less(highest, level, highest, level)) + ROUNDER


def dequantized(x: Node, scale: Node, zero_point: Node) -> Node:
    return (x - zero_point) * scale


def range_scale(low: Node, high: Node) -> Node:
    """For low <= 0 <= high."""
    return if_equal(low, high, 1, (high - low) / STEPS)


def range_zero_point(low: Node, scale: Node) -> Node:
    return call(quantized, -low, scale, constant(0), constant(0)) - ROUNDER


FORMULAS = (quantized, dequantized, range_scale, range_zero_point)
