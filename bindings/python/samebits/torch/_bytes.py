"""Operations on 8-bit integers whose PyTorch kernels differ between CPUs."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

import samebits
from samebits._arrays import tensor_as_array, tensor_of
from samebits.torch._formats import empty_in_format_of
from samebits.torch._pieces import MOST
from samebits.torch._precision import Kernel

Doubles = NDArray[np.float64]
Filter = Callable[[Doubles], Doubles]
# For each output, the places of its pixels and their weights.
Taps = tuple[NDArray[np.int64], Doubles]


def _product(a: Tensor, b: Tensor) -> Any:
    """Without VNNI, PyTorch's saturates the sum of two terms."""
    if (a.ndim, b.ndim, b.dtype) != (2, 2, torch.int8):
        raise TypeError("it takes two matrices, the second of int8")
    return samebits.integer_matmul(a, b)


def _triangle(x: Doubles) -> Doubles:
    return np.where(np.abs(x) < 1, 1 - np.abs(x), 0)


def _cubic(a: float) -> Filter:
    def weights(x: Doubles) -> Doubles:
        x = np.abs(x)
        near, far = ((a + 2) * x - (a + 3)) * x * x + 1, ((a * x - 5 * a) * x + 8 * a) * x - 4 * a
        return np.where(x < 1, near, np.where(x < 2, far, 0))

    return weights


def _lanczos(x: Doubles) -> Doubles:
    def sinc(angle: Doubles) -> Doubles:
        return np.where(angle, samebits.apply("sin", angle) / np.where(angle, angle, 1), 1)

    return np.where(np.abs(x) < 3, sinc(x * math.pi) * sinc(x / 3 * math.pi), 0)


def _widened_taps(weigh: Filter, radius: int, length: int, size: int, step: float) -> Taps:
    """With antialiasing the filter grows with the step, and ends at the edges."""
    stretch = max(step, 1)
    support, centres = radius * stretch, step * (np.arange(size)[:, None] + 0.5)
    first = np.maximum((centres - support + 0.5).astype(np.int64), 0)
    end = np.minimum((centres + support + 0.5).astype(np.int64), length)
    places = first + np.arange(2 * math.ceil(support) + 1)
    weights = np.where(places < end, weigh((places - centres + 0.5) * (1 / stretch)), 0)
    totals = weights.cumsum(1)[:, -1:]
    return np.minimum(places, length - 1), weights / np.where(totals, totals, 1)


def _plain_taps(weigh: Filter, radius: int, length: int, positions: Doubles) -> Taps:
    """The weights of pixels beyond an edge go to the pixel at that edge."""
    positions = positions if radius > 1 else np.maximum(positions, 0)
    before = np.minimum(np.floor(positions), length - 1).astype(np.int64)[:, None]
    offsets = np.arange(1 - radius, 1 + radius)
    weights = weigh(offsets - np.clip(positions[:, None] - before, 0, 1))
    places = np.clip(before + offsets, 0, length - 1)
    for tap in range(1, 2 * radius):
        repeats = places[:, tap] == places[:, tap - 1]
        weights[repeats, tap] += weights[repeats, tap - 1]
        weights[repeats, tap - 1] = 0
    return places, weights


def _resampled(image: Tensor, axis: int, taps: Taps) -> Tensor:
    """In fixed point, with as many bits as keep the largest weight within an int16."""
    places, weights = taps
    bits = next((n for n in range(22) if weights.max() * 2 ** (n + 1) + 0.5 >= 2**15), 22)
    whole = (weights * 2**bits + np.copysign(0.5, weights)).astype(np.int32)
    pixels = np.ascontiguousarray(tensor_as_array(image.movedim(axis, 0)))
    result = np.empty((len(places), *pixels.shape[1:]), np.uint8)
    lines = max(MOST // max(pixels[0].size, 1), 1)
    for part in (slice(start, start + lines) for start in range(0, len(places), lines)):
        sums = np.full(result[part].shape, 1 << bits - 1, np.int32)
        for tap, weight in zip(places[part].T, whole[part].T, strict=True):
            sums += pixels[tap] * weight[:, None, None, None]
        result[part] = (sums >> bits).clip(0, 255)
    return torch.movedim(tensor_of(result), 0, axis)


def _resize(weigh: Filter, radius: int, antialias: bool) -> Kernel:
    def kernel(image: Tensor, sizes: Sequence[int], corners: bool, *scales: float | None) -> Tensor:
        if image.dtype is not torch.uint8 or image.ndim != 4 or 0 in (*sizes, *image.shape[1:]):
            raise ValueError("it needs a batch of uint8 images, and sizes above 0")
        result = image
        each_axis = zip((2, 3), image.shape[2:], sizes, (*scales, None, None)[:2], strict=True)
        for axis, length, size, scale in reversed(list(each_axis)):
            if length == size:
                continue
            step, outputs = 1 / scale if scale else length / size, np.arange(size, dtype=np.float64)
            if corners:
                step = (length - 1) / (size - 1) if size > 1 else 0
            if antialias:
                taps = _widened_taps(weigh, radius, length, size, step)
            else:
                positions = step * outputs if corners else step * (outputs + 0.5) - 0.5
                taps = _plain_taps(weigh, radius, length, positions)
            result = _resampled(result, axis, taps)
        return empty_in_format_of(result.shape, image).copy_(result)

    return kernel


OF_BYTES: dict[str, Kernel] = {
    "_int_mm": _product,
    "upsample_bilinear2d": _resize(_triangle, 1, False),
    "upsample_bicubic2d": _resize(_cubic(-0.75), 2, False),
    "_upsample_bilinear2d_aa": _resize(_triangle, 1, True),
    "_upsample_bicubic2d_aa": _resize(_cubic(-0.5), 2, True),
    "_upsample_lanczos2d_aa": _resize(_lanczos, 3, True),
}
