"""The recipes of quantisation, as ONNX defines it. Integers come as floats."""

from gen.functions.blocks import ROUNDER
from gen.functions.expression import Node, call, constant, if_equal, if_less

STEPS = 255  # from the lowest 8-bit integer to the highest


def quantized(x: Node, scale: Node, zero_point: Node, lowest: Node) -> Node:
    """The integer is the low byte of the result's bits."""
    ratio = (x / scale).named("ratio")
    low = (lowest - zero_point).named("low")
    high = (low + STEPS).named("high")
    bounded = if_less(ratio, low, low, if_less(high, ratio, high, ratio)).named("bounded")
    return if_equal(ratio, ratio, bounded, 0) + ROUNDER + zero_point


def dequantized(x: Node, scale: Node, zero_point: Node) -> Node:
    return (x - zero_point) * scale


def range_scale(low: Node, high: Node) -> Node:
    """For low <= 0 <= high."""
    return if_equal(low, high, 1, (high - low) / STEPS)


def range_zero_point(low: Node, scale: Node) -> Node:
    return call(quantized, -low, scale, constant(0), constant(0)) - ROUNDER


FORMULAS = (quantized, dequantized, range_scale, range_zero_point)
