"""Recipes that resize images, with the arguments of their ATen schemas."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from samebits.torch._formats import in_format_of
from samebits.torch._precision import Kernel
from samebits.torch._reports import Unsupported

# For each output, a place in the input and its weight.
Tap = tuple[Tensor, Tensor]


def _adaptive_average(image: Tensor, sizes: Sequence[int]) -> Tensor:
    """One axis at a time, from the last."""
    x = image
    for axis, size in zip(range(-1, -4, -1), reversed(sizes), strict=False):
        length = x.shape[axis]
        bins = [(i * length // size, -(-(i + 1) * length // size)) for i in range(size)]
        x = torch.cat([x.narrow(axis, a, b - a).mean(axis, True) for a, b in bins], axis)
    return in_format_of(x, image) if x.ndim == 4 and len(sizes) == 2 else x.contiguous()


def _linear(distance: Tensor) -> Tensor:
    return (1 - distance).clamp(min=0)


def _cubic(distance: Tensor, a: float) -> Tensor:
    """Keys' kernel."""
    near = ((a + 2) * distance - (a + 3)) * distance * distance + 1
    far = (((distance - 5) * distance + 8) * distance - 4) * a
    return torch.where(distance <= 1, near, torch.where(distance <= 2, far, 0.0))


def _taps(cubic: bool, length: int, index: Tensor, step: float, corners: bool) -> list[Tap]:
    """`index` numbers the outputs."""
    source = index * step if corners else (index + 0.5) * step - 0.5
    if cubic:
        places = [source.floor() + offset for offset in range(-1, 3)]
        return [(place, _cubic((source - place).abs(), -0.75)) for place in places]
    # To the same size PyTorch copies, whatever the scale.
    source = index if len(index) == length else source.clamp(min=0)
    places = [source.floor() + offset for offset in range(2)]
    return [(place, _linear((source - place).abs())) for place in places]


def _antialiased_taps(
    cubic: bool, length: int, index: Tensor, step: float, corners: bool
) -> list[Tap]:
    """As in Pillow: the kernel widens with the step, and what falls outside is left out."""
    step = 1 if len(index) == length else step
    centre, width = (index + 0.5) * step, max(step, 1)
    reach = width * (2 if cubic else 1)
    first, taps = (centre - reach + 0.5).floor(), []
    for offset in range(math.ceil(2 * reach) + 1):
        place = first + offset
        distance = (place + 0.5 - centre).abs() / width
        weight = _cubic(distance, -0.5) if cubic else _linear(distance)
        taps.append((place, weight * ((place >= 0) & (place < length))))
    total = functools.reduce(torch.add, (weight for _, weight in taps))
    return [(place, weight / total) for place, weight in taps]


def _interpolation(rank: int, taps: Callable[..., list[Tap]], cubic: bool = False) -> Kernel:
    """One axis at a time, from the last. Positions and weights are worked out in float64."""

    def recipe(image: Tensor, sizes: Sequence[int], corners: bool, *scales: float | None) -> Tensor:
        x, scales = image, scales + (None,) * (rank - len(scales))
        for axis in range(-1, -rank - 1, -1):
            length, size, scale = x.shape[axis], sizes[axis], scales[axis]
            if corners:
                step = (length - 1) / (size - 1) if size > 1 else 0
            else:
                step = 1 / scale if scale else length / size
            index = torch.arange(size, device=x.device).double()
            terms = [
                x.index_select(axis, place.long().clamp(0, length - 1))
                * weight.float().reshape(-1, *[1] * (-axis - 1))
                for place, weight in taps(cubic, length, index, step, corners)
            ]
            x = functools.reduce(torch.add, terms)
        return in_format_of(x, image)

    return recipe


def _grid_taps(grid: Tensor, length: int, nearest: bool, border: bool, corners: bool) -> list[Tap]:
    source = (grid + 1) * ((length - 1) / 2) if corners else (grid + 1) * (length / 2) - 0.5
    source = source.clamp(0, length - 1) if border else source
    if nearest:
        return [(source.round(), torch.ones_like(source))]
    below = source.floor()
    return [(below, 1 - (source - below)), (below + 1, source - below)]


def _grid_sample(image: Tensor, grid: Tensor, mode: int, padding: int, corners: bool) -> Tensor:
    """`mode` is bilinear, nearest or bicubic, and `padding` zeros, border or reflection."""
    if mode == 2 or padding == 2:
        raise Unsupported("samebits has no recipe for bicubic sampling or reflection")
    batch, channels, height, width = image.shape
    options = mode == 1, padding == 1, corners
    pixels, points = image.flatten(2), grid.flatten(1, 2).unsqueeze(1)
    result = image.new_zeros(batch, channels, points.shape[2])
    for (row, row_weight), (column, column_weight) in itertools.product(
        _grid_taps(points[..., 1], height, *options), _grid_taps(points[..., 0], width, *options)
    ):
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        places = torch.where(inside, row.long() * width + column.long(), 0)
        values = torch.where(inside, pixels.gather(2, places.expand_as(result)), 0.0)
        result += values * (row_weight * column_weight)
    return result.view(batch, channels, *grid.shape[1:3])


RESAMPLING: dict[str, Kernel] = {
    "_adaptive_avg_pool2d": _adaptive_average,
    "_adaptive_avg_pool3d": _adaptive_average,
    "upsample_linear1d": _interpolation(1, _taps),
    "upsample_bilinear2d": _interpolation(2, _taps),
    "upsample_trilinear3d": _interpolation(3, _taps),
    "upsample_bicubic2d": _interpolation(2, _taps, cubic=True),
    "_upsample_bilinear2d_aa": _interpolation(2, _antialiased_taps),
    "_upsample_bicubic2d_aa": _interpolation(2, _antialiased_taps, cubic=True),
    "grid_sampler_2d": _grid_sample,
}
