"""Functions that are composed of the elementary ones, with each step rounded.

The PyTorch mode released these steps, so they stay as they are even where others would be more
exact. Some keep the sign of a zero, as their records say.
"""

import math

from gen.functions import coefficients as c
from gen.functions.blocks import (
    ROOT_HALF,
    logarithm,
    odd_series,
    split_normal,
    with_limits_of_log,
)
from gen.functions.elementary import exp, relu6, sqrt, tanh
from gen.functions.expression import Node, at_least, call, if_equal, if_less


def rsqrt(x: Node) -> Node:
    """Adding 0 turns -0 into +0."""
    return 1 / sqrt(x + 0)


def log1p(x: Node) -> Node:
    rounded = (1 + x).named("rounded")
    log = with_limits_of_log(rounded, logarithm(split_normal(rounded, ROOT_HALF)))
    corrected = (log * (x / (rounded - 1))).named("corrected")
    return if_equal(rounded, 1, x, if_equal(x, math.inf, x, corrected))


def expm1(x: Node) -> Node:
    """From tanh(x / 2) below 1, where its series serves. Below -20 the result is -1."""
    half = (x * 0.5 + 0).named("half")
    t = odd_series(half, abs(half), c.TANH)
    return if_less(abs(x), 1, (t + t) / (1 - t), call(exp, at_least(x, -20)) - 1)


def prelu(x: Node, y: Node) -> Node:
    return if_less(0, x, x, x * y)


def leaky_relu(x: Node, alpha: Node) -> Node:
    return prelu(x, alpha)


def elu(x: Node, alpha: Node, beta: Node, gamma: Node) -> Node:
    return if_less(0, x, x, call(expm1, x * gamma) * alpha) * beta


def celu(x: Node, alpha: Node) -> Node:
    return if_less(0, x, x, call(expm1, x / alpha) * alpha)


def softplus(x: Node, alpha: Node, beta: Node) -> Node:
    scaled = (x * alpha).named("scaled")
    return if_less(beta, scaled, x, call(log1p, call(exp, scaled)) / alpha)


def mish(x: Node) -> Node:
    return x * call(tanh, if_less(20, x, x, call(log1p, call(exp, x))))


def hardsigmoid(x: Node) -> Node:
    return relu6(x + 3) / 6


def hardswish(x: Node) -> Node:
    return x * relu6(x + 3) / 6
