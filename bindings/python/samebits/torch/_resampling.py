"""Resizing and grid sampling, with the arguments of their ATen schemas."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import samebits
from samebits.torch._formats import empty_in_format_of, in_format_of
from samebits.torch._precision import Kernel

_NEAREST_TYPES = torch.float32, torch.float64, torch.bfloat16, torch.float16, torch.uint8


def _adaptive_average(image: Tensor, sizes: Sequence[int]) -> Tensor:
    """One axis at a time, from the last."""
    x = image
    for axis, size in zip(range(-1, -4, -1), reversed(sizes), strict=False):
        length = x.shape[axis]
        bins = [(i * length // size, -(-(i + 1) * length // size)) for i in range(size)]
        x = torch.cat([x.narrow(axis, a, b - a).mean(axis, True) for a, b in bins], axis)
    return in_format_of(x, image) if x.ndim == 4 and len(sizes) == 2 else x.contiguous()


def _resize(image: Tensor, sizes: Sequence[int], scales: Sequence[Any], **options: Any) -> Any:
    """A scale of None leaves the sizes to place the outputs."""
    if image.ndim != len(sizes) + 2 or 0 in (*sizes, image.shape[1]):
        raise ValueError("it needs a batch, channels, and a size above 0 for each other axis")
    out = empty_in_format_of((*image.shape[:2], *sizes), image)
    scales = [scale or 0 for scale in scales] + [0] * (len(sizes) - len(scales))
    return samebits.resize(image, sizes=sizes, scales=scales, out=out, **options)


def _interpolation(cubic: bool = False, antialias: bool = False) -> Kernel:
    def recipe(image: Tensor, sizes: Sequence[int], corners: bool, *scales: float | None) -> Any:
        if antialias or not cubic:  # to the same size PyTorch copies, whatever the scale
            each_axis = zip(image.shape[2:], sizes, scales, strict=False)
            scales = tuple(None if length == size else scale for length, size, scale in each_axis)
        aligned = "pytorch_antialias_corners" if antialias else "align_corners"
        return _resize(
            image,
            sizes,
            () if corners else scales,
            interpolation="cubic" if cubic else "linear",
            coordinates=aligned if corners else "half_pixel",
            antialias=antialias,
            exclude_outside=antialias,
            cubic_a=-0.5 if antialias else -0.75,
        )

    return recipe


def rounds_positions(image: Tensor, sizes: Sequence[int], *scales: float | None) -> bool:
    """Nearest interpolation does, unless it enlarges by a power of two."""
    padded = *scales, *[None] * len(sizes)
    return not all(
        size in [length << shift for shift in range(8)] and (not scale or scale * length == size)
        for length, size, scale in zip(image.shape[2:], sizes, padded, strict=False)
    )


def nearest(centred: bool, image: Tensor, sizes: Sequence[int], *scales: float | None) -> Any:
    """The pixels that PyTorch picks from a contiguous image, on a CPU without FMA."""
    if image.dtype not in _NEAREST_TYPES:
        raise TypeError(f"it has {image.dtype}")
    if not centred and len(sizes) == 2 and sum(sizes) <= 128:  # PyTorch's kernel for small images
        each_axis = zip(image.shape[2:], sizes, scales, strict=False)
        scales = tuple(None if size in (n, 2 * n) else scale for n, size, scale in each_axis)
    coordinates = "half_pixel" if centred else "asymmetric"
    options = {"interpolation": "nearest", "coordinates": coordinates, "rounding": "pytorch"}
    return _resize(image.detach(), sizes, scales, **options)


def _grid_sample(image: Tensor, grid: Tensor, mode: int, padding: int, corners: bool) -> Any:
    interpolations: Any = {0: "linear", 1: "nearest", 2: "cubic"}
    paddings: Any = {0: "zeros", 1: "border", 2: "reflection"}
    options = {"interpolation": interpolations[mode], "outside": paddings[padding]}
    return samebits.grid_sample(image, grid, align_corners=corners, **options)


# The CUDA library lacks these.
ON_HOST: dict[str, Kernel] = {
    "upsample_linear1d": _interpolation(),
    "upsample_bilinear2d": _interpolation(),
    "upsample_trilinear3d": _interpolation(),
    "upsample_bicubic2d": _interpolation(cubic=True),
    "_upsample_bilinear2d_aa": _interpolation(antialias=True),
    "_upsample_bicubic2d_aa": _interpolation(cubic=True, antialias=True),
    "grid_sampler_2d": _grid_sample,
    "grid_sampler_3d": _grid_sample,
}

RESAMPLING: dict[str, Kernel] = {
    "_adaptive_avg_pool2d": _adaptive_average,
    "_adaptive_avg_pool3d": _adaptive_average,
    **ON_HOST,
}
