"""The recipes along a row. Released bits never change.

`x`, `weight` and `bias` have a value for each element, `n` is the row's length, `freedom` is n less
a variance's correction, and any other parameter is one number.
passes.py cuts a recipe into passes over the row.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from gen.functions import elementary
from gen.functions.elementary import log, sqrt
from gen.functions.expression import Node, at_least, call, if_equal, if_less, madd
from gen.functions.layers import (
    BLOCK_TERMS,
    first_position,
    larger,
    largest,
    row_sum,
    smallest,
    sum_of_squares,
    unbroken_sum,
)

# ---- To one number


def total(x: Node) -> Node:
    return row_sum(x)


def mean(x: Node, n: Node) -> Node:
    return (row_sum(x) / n).named("mean")


def argmax(x: Node) -> Node:
    return first_position(x, largest(x)).named("index")


def argmin(x: Node) -> Node:
    return first_position(x, smallest(x)).named("index")


class Running(NamedTuple):
    """One float64 chain along the row, in order, which is rounded wherever it is stored."""

    start: int
    operator: str  # in C
    cumulative: bool  # it is stored after each term, and not only after the last


product = Running(1, "*", cumulative=False)
cumulative_sum = Running(0, "+", cumulative=True)

# ---- Softmax. Its weights are exp(x - largest) times RAISED, so that none is subnormal. That
# changes no bit: a sum of subnormals is exact, and the factor cancels in a quotient.

RAISED = 2.0**64


def raised_exp(x: Node) -> Node:
    """exp(x) * RAISED exactly, for x <= 0."""
    unrounded = elementary.exp_times_power_of_two(x, 64).named("unrounded")
    least_normal = 2.0**-126 * RAISED
    return if_less(unrounded, least_normal, unrounded + least_normal - least_normal, unrounded)


def softmax(x: Node) -> Node:
    weights = call(raised_exp, x - largest(x))
    divisor = unbroken_sum(weights)
    vanishing = (divisor * 2.0**-75 * 2.0**-75).named("vanishing")  # its quotient rounds to 0
    return if_less(vanishing, weights, weights, 0) / divisor


def log_softmax(x: Node) -> Node:
    shifted = x - largest(x)
    raised_total = unbroken_sum(call(raised_exp, shifted))
    return shifted - call(log, raised_total * (1 / RAISED)).named("log_total")


# ---- Variance and the norms. Where squares leave float32's range, they are summed again of the
# terms times a `unit`, which is a power of two. For any other row the unit is 1.

SHRINK, GROW = 2.0**-100, 2.0**100
LEAST_SPREAD = 2.0**-67  # the square of a smaller root has lost a third of its bits
_Squares = Callable[..., Node]


def _sum_of_rounded_squares(x: Node, *condition: Node) -> Node:
    return row_sum(x * x, *condition)


def _refined_mean(x: Node, n: Node) -> Node:
    """The error of a long sum would outweigh the deviations of a row that is nearly flat."""
    rough = mean(x, n).named("rough_mean")
    is_long = if_less(BLOCK_TERMS, n, if_less(abs(rough), math.inf, 1, 0), 0).named("is_long")
    residual = row_sum(x - rough, is_long).named("residual")
    return if_equal(is_long, 0, rough, rough + residual / n).named("mean")


def _squares(x: Node, summed: _Squares, unit_for: Callable[[Node], Node]) -> tuple[Node, Node]:
    """The sum of the squares of x times the unit, and the unit."""
    plain = summed(x).named("plain_squares")
    unit = unit_for(plain).named("unit")
    scaled = summed(x * unit, (unit - 1).named("is_scaled")).named("scaled_squares")
    return if_equal(unit, 1, plain, scaled).named("squares"), unit


def _unit(root: Node) -> Node:
    return if_equal(root, math.inf, SHRINK, if_less(root, LEAST_SPREAD, GROW, 1))


def _variance(x: Node, n: Node, freedom: Node) -> tuple[Node, Node, Node]:
    """That of x times the unit, the unit, and the mean."""
    centre = _refined_mean(x, n)
    squares, unit = _squares(
        x - centre, _sum_of_rounded_squares, lambda plain: if_equal(plain, math.inf, SHRINK, 1)
    )
    return squares / at_least(freedom, 0), unit, centre


def variance(x: Node, n: Node, freedom: Node) -> tuple[Node, Node]:
    scaled, unit, centre = _variance(x, n, freedom)
    return scaled / unit / unit, centre


def standard_deviation(x: Node, n: Node, freedom: Node) -> tuple[Node, Node]:
    scaled, unit, centre = _variance(x, n, freedom)
    return sqrt(scaled) / unit, centre


def _standardised(x: Node, n: Node, epsilon: Node, summed: _Squares, *, centred: bool) -> Node:
    deviations = x - _refined_mean(x, n) if centred else x
    squares, unit = _squares(deviations, summed, lambda plain: _unit(sqrt(plain / n + epsilon)))
    if centred:  # a deviation has overflowed, and would turn the others into zeros
        squares = if_equal(squares, math.inf, math.nan, squares)
    return deviations * unit * (1 / sqrt(squares / n + epsilon * unit * unit)).named("scale")


def rms_norm(x: Node, n: Node, epsilon: Node, weight: Node, bias: Node) -> Node:
    return madd(_standardised(x, n, epsilon, sum_of_squares, centred=False), weight, bias)


def layer_norm(x: Node, n: Node, epsilon: Node, weight: Node, bias: Node) -> Node:
    return madd(_standardised(x, n, epsilon, sum_of_squares, centred=True), weight, bias)


def group_norm(x: Node, n: Node, epsilon: Node, weight: Node, bias: Node) -> Node:
    """A layer norm with no weights, whose zeros are +0, and then a product and a sum."""
    return (_standardised(x, n, epsilon, sum_of_squares, centred=True) + 0) * weight + bias


def instance_norm(x: Node, n: Node, epsilon: Node, weight: Node, bias: Node) -> Node:
    return madd(_standardised(x, n, epsilon, _sum_of_rounded_squares, centred=True), weight, bias)


def l2_normalize(x: Node, epsilon: Node) -> Node:
    squares, unit = _squares(
        x, sum_of_squares, lambda plain: _unit(call(larger, sqrt(plain), epsilon))
    )
    return x * unit / call(larger, sqrt(squares), epsilon * unit).named("norm")
