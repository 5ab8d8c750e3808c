"""Every formula that the elementwise, row and pooling kernels apply, by its name in C."""

import math

from gen.functions import elementary
from gen.functions.expression import Formula, Node, clamp, if_equal, if_less, madd, node

# Those of samebits_op, in lower case.
ELEMENTWISE: dict[str, Formula] = {
    "identity": lambda x: x,
    "relu": lambda x: if_less(x, 0, 0, x),
    "relu6": lambda x: clamp(x, 0, 6),
    "sqrt": lambda x: node("sqrt", x),
    "exp": elementary.exp,
    "log": elementary.log,
    "tanh": elementary.tanh,
    "erf": elementary.erf,
    "sigmoid": elementary.sigmoid,
    "silu": elementary.silu,
    "gelu": elementary.gelu,
    "gelu_tanh": elementary.gelu_tanh,
    "sin": elementary.sin,
    "cos": elementary.cos,
    "add": lambda x, y: x + y,
    "subtract": lambda x, y: x - y,
    "multiply": lambda x, y: x * y,
    "divide": lambda x, y: x / y,
}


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
