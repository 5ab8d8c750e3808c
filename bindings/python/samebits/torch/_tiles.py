"""Convolutions, pooling and resizing of large 16-bit images, a tile at a time.

A tile is given margins of its neighbours' pixels, and the outputs that saw its own padding in their
place are dropped. An output's bits do not depend on where it lies, so they are the whole call's.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from samebits.torch import _pieces
from samebits.torch._formats import empty_in_format_of
from samebits.torch._precision import Kernel, widened


class Axis(NamedTuple):
    """Every `inputs` positions of the input give `outputs` positions of the result."""

    inputs: int = 1
    outputs: int = 1
    before: int = 0  # the margins, in such periods
    after: int = 0


def _windows(rank: int, *given: Any, transposed: bool = False) -> list[Axis] | None:
    """From the window's sizes, stride, padding and dilation.

    None if those make no sense, which is for the kernel to say.
    """
    lists = [list(each) if isinstance(each, list | tuple) else [each] for each in given]
    lists = [each * rank if len(each) == 1 else each for each in lists]
    if any(len(each) != rank or any(type(n) is not int or n < 0 for n in each) for each in lists):
        return None
    axes = []
    for size, step, pad, spacing in zip(*lists, strict=True):
        reach = (size - 1) * spacing
        if not step or reach < 0:
            return None
        if transposed:
            margin = -(-(reach + 2 * pad) // step) + 1
            axes.append(Axis(1, step, margin, margin))
        else:
            axes.append(Axis(step, 1, -(-pad // step), -(-reach // step)))
    return axes


def _periods_in_a_tile(x: Tensor, axes: Sequence[Axis | None], channels: int) -> list[int]:
    """Halves the axis whose margins will cost least, until the tile is small or cannot shrink."""
    whole = [-(-n // axis.inputs) if axis else 1 for n, axis in zip(x.shape, axes, strict=True)]
    counts = list(whole)
    while True:
        inputs, outputs, choices = 1, 1, []
        for i, axis in enumerate(axes):
            margins = axis.before + axis.after if axis else 0
            periods = min(counts[i] + margins, whole[i])
            inputs *= min(periods * axis.inputs, x.shape[i]) if axis else x.shape[i]
            outputs *= periods * axis.outputs if axis else channels
            if counts[i] > max(margins, 1):
                choices.append((margins / counts[i], i))
        if max(inputs, outputs) <= 2 * _pieces.most(x.is_cpu) or not choices:
            return counts
        _, i = min(choices)
        counts[i] = -(-counts[i] // 2)


def _cuts(size: int, axis: Axis | None, periods: int) -> list[tuple[slice, slice, int]]:
    """Each tile's inputs, those of its outputs to keep, and where its first would go."""
    if axis is None:
        return [(slice(None), slice(None), 0)]
    cuts, whole = [], -(-size // axis.inputs)
    for first in range(0, whole, periods):
        start = max(min(first - axis.before, whole - axis.after - 1), 0)  # so that a window fits
        end = first + periods
        last = (end - start) * axis.outputs if end < whole else None
        kept = slice((first - start) * axis.outputs, last)
        read = slice(start * axis.inputs, (end + axis.after) * axis.inputs)
        cuts.append((read, kept, start * axis.outputs))
    return cuts


def _in_tiles(
    function: Kernel, x: Tensor, axes: Sequence[Axis | None], *weight: Tensor, channels: int = 1
) -> Any:
    """An axis that is None is not cut, and has so many `channels` in the result."""
    counts = _periods_in_a_tile(x, axes, channels)
    tiles = list(itertools.product(*map(_cuts, x.shape, axes, counts)))
    if len(tiles) == 1:
        return function(x)
    result = None
    for tile in reversed(tiles):  # the last shows the result's size
        read, kept, offsets = zip(*tile, strict=True)
        part = function(x[read])
        ends = tuple(at + size for at, size in zip(offsets, part.shape, strict=True))
        result = empty_in_format_of(ends, x, *weight) if result is None else result
        result[tuple(map(slice, offsets, ends))][kept] = part[kept]
    return result


def pooled(function: Kernel, x: Tensor, rank: int, *window: Any) -> Any:
    """`window` has its sizes, stride, padding and dilation."""
    axes = _windows(rank, *window)
    if not axes or x.ndim not in (rank + 1, rank + 2) or x.numel() <= _pieces.MOST:
        return function(x)
    return _in_tiles(function, x, [Axis()] * (x.ndim - rank) + axes)


def convolved(whole: Kernel, x: Tensor, weight: Tensor, bias: Any, *rest: Any) -> Any:
    """With the arguments of ATen's convolution."""
    stride, padding, dilation, transposed, _, groups = rest
    axes = _windows(x.ndim - 2, weight.shape[2:], stride, padding, dilation, transposed=transposed)
    if not axes or not x.numel() or not weight.numel() or groups < 1:
        return whole(x, weight, bias, *rest)
    filters = weight.shape[1] * groups if transposed else len(weight)
    if weight.numel() > 4 * _pieces.most(x.is_cpu) and filters > 1:
        return _by_halves(whole, x, weight, bias, *rest)
    wide = widened(weight)
    return _in_tiles(
        lambda tile: whole(tile, wide, bias, *rest),
        x,
        [Axis(), None, *axes],
        weight,
        channels=filters,
    )


def _by_halves(whole: Kernel, x: Tensor, weight: Tensor, bias: Any, *rest: Any) -> Tensor:
    """Half of the groups, or of the only one's filters, and then the others."""
    *geometry, groups = rest
    axis = int(geometry[3] and groups == 1)  # a transposed convolution's filters are its columns
    count = groups if groups > 1 else weight.shape[axis]

    def halves(value: Tensor, axis: int) -> Any:
        return value.tensor_split([value.shape[axis] * (count // 2) // count], axis)

    operands: Any = zip(
        halves(x, 1) if groups > 1 else (x, x),
        halves(weight, axis),
        (None, None) if bias is None else halves(bias, 0),
        (groups // 2 or 1, groups - groups // 2),
        strict=True,
    )
    parts = [convolved(whole, *tensors, *geometry, each) for *tensors, each in operands]
    shape = len(x), sum(part.shape[1] for part in parts), *parts[0].shape[2:]
    return torch.cat(parts, 1, out=empty_in_format_of(shape, x, weight))


def by_planes(function: Kernel, x: Tensor, sizes: Sequence[int]) -> Any:
    """For a function that gives each plane of x these sizes, whatever the others hold."""
    leading = x.shape[: x.ndim - len(sizes)]
    plane = max(math.prod(x.shape[len(leading) :]), math.prod(sizes))
    pieces = list(_pieces.pieces((*leading, plane), range(len(leading)), x.is_cpu))
    if len(pieces) == 1:
        return function(x)
    result = empty_in_format_of((*leading, *sizes), x)
    for piece in pieces:
        result[piece[:-1]] = function(x[piece[:-1]])
    return result
