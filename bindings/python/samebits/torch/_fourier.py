"""Fourier transforms, with the arguments of their ATen schemas. Several axes go from the last."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import samebits
from samebits.torch._precision import Kernel


def _norm(normalization: int, forward: bool) -> Any:
    """ATen counts the square roots of the length that divide the result."""
    return ("backward", "ortho", "forward")[normalization if forward else 2 - normalization]


def _complex(x: Tensor, axes: Sequence[int], normalization: int, forward: bool) -> Tensor:
    transform = samebits.fft if forward else samebits.ifft
    parts = torch.view_as_real(x.resolve_conj())
    for axis in sorted(axes, reverse=True):
        parts = transform(parts, axis=axis, norm=_norm(normalization, forward))
    return torch.view_as_complex(parts if axes else parts.clone())


def _from_real(x: Tensor, axes: Sequence[int], normalization: int, onesided: bool) -> Tensor:
    if not onesided:
        return _complex(x.to(torch.complex64), axes, normalization, True)
    half = torch.view_as_complex(samebits.rfft(x, axis=axes[-1], norm=_norm(normalization, True)))
    return _complex(half, axes[:-1], normalization, True) if axes[:-1] else half


def _to_real(x: Tensor, axes: Sequence[int], normalization: int, length: int) -> Any:
    half = torch.view_as_real(_complex(x, axes[:-1], normalization, False))
    return samebits.irfft(half, length=length, axis=axes[-1], norm=_norm(normalization, False))


FOURIER: dict[str, Kernel] = {"_fft_c2c": _complex, "_fft_r2c": _from_real, "_fft_c2r": _to_real}
