"""What a row can be reduced to, and the recipes of batch normalisation, attention and pooling.
Released bits never change."""

import math
from typing import Literal, NamedTuple

from gen.functions.elementary import exp, sqrt, tanh
from gen.functions.expression import Node, call, if_equal, if_less, madd, node

PER_ELEMENT = ("x", "weight", "bias", "position")
# What stands in for an operand that the caller leaves out.
ABSENT = {"weight": 1, "bias": 0}


def larger(x: Node, y: Node) -> Node:
    """NaN if either is."""
    return if_less(x, y, y, if_equal(y, y, x, y))


def smaller(x: Node, y: Node) -> Node:
    """NaN if either is."""
    return if_less(y, x, y, if_equal(y, y, x, y))


# ---- Reductions of a row to one number. One that is given a condition means nothing where that is
# 0, so a device may skip its pass.

BLOCK_TERMS = 16384


def row_sum(x: Node, *condition: Node) -> Node:
    """Each block of BLOCK_TERMS as order.sequence_sum(). The blocks' sums are added in order in
    float64, and the total is rounded once."""
    return node("sum", x, *condition).named("total")


def sum_of_squares(x: Node, *condition: Node) -> Node:
    """Likewise, where each lane is a chain of multiply-adds."""
    return node("sum_of_squares", x, *condition).named("squares")


def unbroken_sum(x: Node) -> Node:
    """The whole row as order.sequence_sum(), so that zeros before it never matter."""
    return node("unbroken_sum", x).named("total")


def largest(x: Node) -> Node:
    """By larger(), from -Inf. The order is free, so no recipe may depend on the sign of a zero."""
    return node("largest", x).named("largest")


def smallest(x: Node) -> Node:
    return node("smallest", x).named("smallest")


def first_position(x: Node, wanted: Node) -> Node:
    """Of `wanted`, or of a NaN. It is an integer, and can only be a recipe's result."""
    position = Node("input", name="position")
    return node("first", if_equal(x, x, if_equal(x, wanted, position, math.inf), position))


# ---- Batch normalisation


def batch_norm(
    x: Node, mean: Node, variance: Node, epsilon: Node, weight: Node, bias: Node
) -> Node:
    """Only x varies within a channel."""
    scale = (1 / sqrt(variance + epsilon)).named("scale")
    return madd((x - mean) * scale, weight, bias)


# ---- Attention, for one query. The dot products, and the sums of weights times values, are the
# order's. A hidden key's score is -Inf, and a key of weight zero is left out of those sums.


def attention_scale(given: Node, head_size: Node) -> Node:
    return if_equal(given, 0, 1 / sqrt(head_size), given)


def attention_score(dot: Node, scale: Node, bias: Node) -> Node:
    """A bias of -Inf hides the key, whatever it holds."""
    return if_equal(bias, -math.inf, bias, dot * scale + bias)


def attention_capped_score(dot: Node, scale: Node, cap: Node, bias: Node) -> Node:
    """In its place, where there is a soft cap."""
    return call(attention_score, call(tanh, dot * scale / cap), cap, bias)


def attention_peak(top: Node) -> Node:
    """If every key is hidden, this and the divisor make the weights and the output 0, not NaN."""
    return if_equal(top, -math.inf, 0, top)


def attention_weight(x: Node, peak: Node) -> Node:
    return call(exp, x - peak)


def attention_divisor(total: Node) -> Node:
    return if_equal(total, 0, 1, total)


def attention_weights(x: Node) -> tuple[Node, Node]:
    """Along the row of scores: the weights, and what to divide by."""
    weights = attention_weight(x, attention_peak(largest(x)).named("peak"))
    return weights, attention_divisor(unbroken_sum(weights)).named("divisor")


def attention_output(weighted_sum: Node, total: Node) -> Node:
    return weighted_sum / total


# ---- Sampling, whose integer part is in sampling.py

FULL_MASS = 2**40


def sampling_mass(x: Node, top: Node, temperature: Node) -> Node:
    """To be rounded down, which gives 0 from e^-28 on. Stopping there avoids slow subnormals."""
    power = ((x - top) / temperature).named("power")
    return if_equal(x, top, 1, call(exp, if_less(power, -28, -28, power))) * FULL_MASS


# ---- After a matmul or convolution


def epilogue(activation: str, has_residual: bool) -> list[str]:
    """Elementwise ops to apply in turn, as separate calls would. Their y is the residual."""
    return ["add"] * has_residual + [activation] * (activation != "identity")


# ---- Pooling


class Pooling(NamedTuple):
    """`so_far` starts as a window's first value, and steps over the rest in row-major order."""

    padding: float  # the value of a position outside the input
    step: Node  # the next `so_far`, from it and `x`
    finish: Node  # the result, from `so_far` and `count`
    counted: Literal["nothing", "input", "input_and_padding"]  # which positions are in `count`


_SO_FAR, _X, _COUNT = (Node("input", name=name) for name in ("so_far", "x", "count"))
max_pool = Pooling(-math.inf, call(larger, _SO_FAR, _X), _SO_FAR, "nothing")
average_pool = Pooling(0, _SO_FAR + _X, _SO_FAR / _COUNT, "input_and_padding")
average_pool_inside = average_pool._replace(counted="input")

# Those that are printed as apply_<name>(), beside the elementwise operations.
_ATTENTION = (
    attention_scale,
    attention_score,
    attention_capped_score,
    attention_peak,
    attention_weight,
    attention_divisor,
    attention_output,
)
HELPERS = (larger, smaller, *_ATTENTION, sampling_mass)
