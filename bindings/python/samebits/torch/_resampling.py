"""Recipes that resize images, with the arguments of their ATen schemas."""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor

from samebits.torch._formats import in_format_of
from samebits.torch._kernels import Kernel


def _adaptive_average(image: Tensor, sizes: Sequence[int]) -> Tensor:
    """One axis at a time, from the last."""
    x = image
    for axis, size in zip(range(-1, -4, -1), reversed(sizes), strict=False):
        length = x.shape[axis]
        bins = [(i * length // size, -(-(i + 1) * length // size)) for i in range(size)]
        x = torch.cat([x.narrow(axis, a, b - a).mean(axis, True) for a, b in bins], axis)
    return in_format_of(x, image) if x.ndim == 4 and len(sizes) == 2 else x.contiguous()


def _interpolation(cubic: bool, rank: int) -> Kernel:
    """One axis at a time, from the last. Positions and weights are worked out in float64."""

    def recipe(image: Tensor, sizes: Sequence[int], corners: bool, *scales: float | None) -> Tensor:
        x, scales = image, scales + (None,) * (rank - len(scales))
        for axis in range(-1, -rank - 1, -1):
            length, size, scale = x.shape[axis], sizes[axis], scales[axis]
            index = torch.arange(size).double()
            if corners:
                source = index * ((length - 1) / max(size - 1, 1))
            else:
                source = (index + 0.5) * (1 / scale if scale else length / size) - 0.5
            source = source if cubic else source.clamp(min=0)
            terms = []
            for offset in range(-1, 3) if cubic else range(2):
                tap = source.floor() + offset
                weight = _tap_weight((source - tap).abs(), cubic).float()
                values = x.index_select(axis, tap.long().clamp(0, length - 1))
                terms.append(values * weight.reshape(-1, *[1] * (-axis - 1)))
            x = functools.reduce(torch.add, terms)
        return in_format_of(x, image)

    return recipe


def _tap_weight(distance: Tensor, cubic: bool) -> Tensor:
    if not cubic:
        return 1 - distance
    a = -0.75  # PyTorch's choice in Keys' cubic kernel
    near = ((a + 2) * distance - (a + 3)) * distance * distance + 1
    return torch.where(distance <= 1, near, (((distance - 5) * distance + 8) * distance - 4) * a)


RESAMPLING: dict[str, Kernel] = {
    "_adaptive_avg_pool2d": _adaptive_average,
    "_adaptive_avg_pool3d": _adaptive_average,
    "upsample_linear1d": _interpolation(False, 1),
    "upsample_bilinear2d": _interpolation(False, 2),
    "upsample_trilinear3d": _interpolation(False, 3),
    "upsample_bicubic2d": _interpolation(True, 2),
}
