"""Remainders and floor division, in the steps that PyTorch and Python take."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from samebits.torch._on_gpu import float32_operands


def fmod(x: Any, y: Any) -> Tensor:
    """C's is exact. PyTorch's CPU loops give NaN where the quotient overflows."""
    x, y = float32_operands(x, y)
    if not x.is_cpu:
        return torch.fmod(x, y)
    with np.errstate(all="ignore"):
        return torch.from_numpy(np.asarray(np.fmod(x.numpy(), y.numpy())))


def _has_other_sign(rest: Tensor, y: Tensor) -> Tensor:
    return (rest != 0) & ((rest < 0) != (y < 0))


def remainder(x: Any, y: Any) -> Tensor:
    x, y = float32_operands(x, y)
    rest = fmod(x, y)
    return torch.where(_has_other_sign(rest, y), rest + y, rest)


def floor_divide(x: Any, y: Any) -> Tensor:
    x, y = float32_operands(x, y)
    rest, quotient = fmod(x, y), x / y
    nearly_whole = (x - rest) / y - _has_other_sign(rest, y).float()
    whole = nearly_whole.floor()
    whole = torch.where(nearly_whole - whole > 0.5, whole + 1, whole)
    return torch.where(y == 0, quotient, whole.copysign(quotient))
