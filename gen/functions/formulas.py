"""Every formula that the elementwise, row and pooling kernels apply, by its name in C."""

import math
from typing import cast

from gen.functions.expression import Formula, Node, if_equal, if_less, madd, node
from gen.operations import of_kind

ELEMENTWISE = {op.name: cast(Formula, op.recipe) for op in of_kind("unary", "binary")}


def larger(x: Node, y: Node) -> Node:
    """NaN if either is."""
    return if_less(x, y, y, if_equal(y, y, x, y))


def inverse_deviation(variance: Node, epsilon: Node) -> Node:
    return 1 / node("sqrt", variance + epsilon)


def rescale(x: Node, scale: Node, weight: Node, bias: Node) -> Node:
    return madd(x * scale, weight, bias)


def attention_peak(largest: Node) -> Node:
    """With every key masked, the weights come out as 0 rather than NaN."""
    return if_equal(largest, -math.inf, 0, largest)


def attention_total(total: Node) -> Node:
    return if_equal(total, 0, 1, total)


FORMULAS: dict[str, Formula] = ELEMENTWISE | {
    formula.__name__: formula
    for formula in (larger, inverse_deviation, rescale, attention_peak, attention_total)
}
