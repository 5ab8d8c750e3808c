"""Powers and logarithms, from IEEE's basic operations in float64.

Models round these down, so 2 ** 3 and log10(1000) must come out whole. Through float32's exp and
log they would not.
"""

import functools
import math
from typing import Any

import torch
from torch import Tensor

from samebits.torch._on_gpu import float32_operands

# Written out, since math.log is the platform's.
_LN2, _LOG10_OF_2 = 0.6931471805599453, 0.3010299956639812
# Each series is cut where its next term is below 1e-14 of the sum.
_ATANH_SERIES = [1 / (2 * n + 1) for n in range(10)]
_EXP_SERIES = [1 / math.factorial(n) for n in range(12)]
_BEYOND_FLOAT32 = 200  # as an exponent of two, either way
_MOST_MULTIPLIED_POWER = 8


def _polynomial(x: Tensor, coefficients: list[float]) -> Tensor:
    value = torch.zeros_like(x)
    for coefficient in reversed(coefficients):
        value = value * x + coefficient
    return value


def _log2(x: Tensor) -> Tensor:
    fraction, exponent = torch.frexp(x.double())
    low = fraction < 0.75
    near_one = torch.where(low, fraction * 2, fraction)
    ratio = (near_one - 1) / (near_one + 1)
    finite = ratio * _polynomial(ratio * ratio, _ATANH_SERIES) * (2 / _LN2) + (exponent - low.int())
    return torch.where((x > 0) & (x < math.inf), finite, x.log())


def exp2(x: Tensor) -> Tensor:
    x = x.double().clamp(-_BEYOND_FLOAT32, _BEYOND_FLOAT32)
    whole = x.nan_to_num().round()
    power_of_two = ((whole.long() + 1023) << 52).view(torch.float64)
    return (_polynomial((x - whole) * _LN2, _EXP_SERIES) * power_of_two).float()


def log2(x: Tensor) -> Tensor:
    return _log2(x).float()


def log10(x: Tensor) -> Tensor:
    return (_log2(x) * _LOG10_OF_2).float()


def pow(base: Any, exponent: Any) -> Any:
    if not isinstance(exponent, Tensor):
        if abs(exponent) == 0.5:
            return base.sqrt() if exponent > 0 else base.rsqrt()
        if exponent in (0, 1):
            return base.clone() if exponent else torch.ones_like(base)
        if exponent in range(-_MOST_MULTIPLIED_POWER, _MOST_MULTIPLIED_POWER + 1):
            power = functools.reduce(torch.mul, [base] * abs(int(exponent)))
            return power if exponent > 0 else power.reciprocal()
    x, y = float32_operands(base, exponent)
    size = torch.where((y == 0) | (x.abs() == 1), 1.0, exp2(y.double() * _log2(x.abs())))
    whole = y.floor() == y
    signed = torch.where(x.signbit() & whole & ((y / 2).floor() * 2 != y), -size, size)
    undefined = ((x < 0) & (x > -math.inf) & ~whole) | (y.isnan() & (x != 1))
    return torch.where(undefined, math.nan, signed)
