"""Elementwise ATen operations composed of other ones. They run inside the mode."""

import math
from typing import Any

import torch
from torch import Tensor

from samebits.torch._precision import Kernel
from samebits.torch._reports import Unsupported

_MOST_FACTORS = 8  # of a whole power, as in float32


def _lerp(start: Tensor, end: Tensor, weight: Any) -> Any:
    near_start, near_end = start + weight * (end - start), end - (end - start) * (1 - weight)
    if isinstance(weight, Tensor):
        return torch.where(weight.abs() < 0.5, near_start, near_end)
    return near_start if abs(weight) < 0.5 else near_end


def _logit(x: Tensor, eps: float | None = None) -> Tensor:
    if eps is not None and eps >= 0:
        x = torch.where(x < eps, eps, x.clamp(max=1 - eps))
    return (x / (1 - x)).log()


def _logaddexp(x: Tensor, y: Tensor) -> Tensor:
    """log(1 + share) drops the digits of a small share, which matters to a result near zero."""
    larger, share = torch.maximum(x, y), (-(x - y).abs()).exp()
    logarithm = torch.where(larger.abs().maximum(share) < 1 / 16, share.log1p(), (1 + share).log())
    return torch.where(larger.isinf(), larger, logarithm + larger)


def hypot(x: Tensor, y: Tensor) -> Tensor:
    """In float64, where no square overflows."""
    a, b = x.double(), y.double()
    return torch.where(x.isinf() | y.isinf(), math.inf, (a * a + b * b).sqrt().float())


def _sinc(x: Tensor) -> Tensor:
    angle = x.double() * math.pi
    return torch.where(x == 0, 1.0, angle.sin() / angle).to(x.dtype)


def _erfinv(x: Tensor) -> Tensor:
    """A closed form that is good to 0.2%, and two of Halley's steps."""
    size, a = x.abs(), 0.147
    logarithm = (-size).log1p() + size.log1p()
    half = logarithm / 2 + 2 / (math.pi * a)
    y = ((half * half - logarithm / a).sqrt() - half).sqrt()
    y = torch.where(size < 1 / 16, size * (math.sqrt(math.pi) / 2), y)  # where that cancels
    for _ in range(2):
        excess = torch.where(size < 0.5, y.erf() - size, (1 - size) - y.erfc())
        step = excess * (y * y).exp() * (math.sqrt(math.pi) / 2)
        y = y - step / (1 + y * step)
    return torch.where(size == 1, math.inf, y).copysign(x)


def _i0(x: Tensor) -> Tensor:
    """The power series in float64. Once a term changes nothing, no later one does."""
    quarter = x.double() * x.double() / 4
    total = term = torch.ones_like(quarter)
    for k in range(1, 1000):  # it overflows before it needs so many
        term = term * quarter / (k * k)
        before, total = total, total + term
        if not (total > before).any():
            break
    return total.to(x.dtype)


def power_of_float64(x: Any, exponent: Any) -> Tensor:
    if isinstance(exponent, Tensor | complex) or abs(exponent) not in (
        0.5,
        *range(_MOST_FACTORS + 1),
    ):
        raise Unsupported(
            f"in torch.float64 its exponent must be a number: ±0.5, or whole up to ±{_MOST_FACTORS}"
        )
    result: Tensor = x.sqrt() if abs(exponent) == 0.5 else torch.ones_like(x)
    for _ in range(int(abs(exponent))):
        result = result * x
    return result.reciprocal() if exponent < 0 else result


# These take float64 as well.
IN_ANY_PRECISION: dict[str, Kernel] = {
    "add": lambda x, y, alpha=1: x + y * alpha,
    "sub": lambda x, y, alpha=1: x - y * alpha,
    "rsub": lambda x, y, alpha=1: y - x * alpha,
    "addcmul": lambda x, a, b, value=1: x + value * a * b,
    "addcdiv": lambda x, a, b, value=1: x + value * a / b,
    "angle": lambda x: torch.where(x.isnan(), x, (x < 0).to(x.dtype) * math.pi),
    "i0": _i0,
    "lerp": _lerp,
    "polar": lambda size, angle: torch.complex(size * angle.cos(), size * angle.sin()),
    "sgn": torch.sign,
    "sinc": _sinc,
}

POINTWISE: dict[str, Kernel] = {
    **IN_ANY_PRECISION,
    "erfinv": _erfinv,
    "hypot": hypot,
    "logaddexp": _logaddexp,
    "logit": _logit,
}
