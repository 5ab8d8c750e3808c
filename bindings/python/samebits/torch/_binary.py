"""samebits' functions of two operands, with ATen's arguments."""

from typing import Any

import numpy as np
from torch import Tensor

import samebits
from samebits.torch._formats import in_memory_order
from samebits.torch._on_gpu import float32_operands
from samebits.torch._precision import Kernel
from samebits.torch._stacks import DISPATCH


def _of_two(function: Kernel) -> Kernel:
    def recipe(first: Any, second: Any) -> Any:
        with DISPATCH.suspended():  # only the function computes
            x, y = float32_operands(first, second)
            like = x if x.numel() >= y.numel() else y
            if like.is_contiguous() or like.shape != np.broadcast_shapes(x.shape, y.shape):
                return function(x, y)
            operands = x.expand_as(like), y.expand_as(like)
            return in_memory_order(lambda _, x, y: function(x, y), like, *operands)

    return recipe


def _pow(base: Any, exponent: Any) -> Any:
    """An exponent that only float32's rounding makes whole does not multiply."""
    in_halves = not isinstance(exponent, Tensor) and exponent * 2 % 1 == 0
    return _of_two(samebits.scalar_power if in_halves else samebits.power)(base, exponent)


_floor_divide = _of_two(samebits.floor_divide)

OF_TWO: dict[str, Kernel] = {
    "_prelu_kernel": _of_two(samebits.prelu),
    "atan2": _of_two(samebits.atan2),
    "div": lambda x, y, rounding_mode: _floor_divide(x, y),  # the other modes are exact
    "floor_divide": _floor_divide,
    "fmod": _of_two(samebits.fmod),
    "pow": _pow,
    "remainder": _of_two(samebits.remainder),
}
