"""Large operands a piece at a time, so that a recipe's intermediate results stay small."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from samebits.torch._reports import Refused

MOST = 1 << 20  # elements in a piece on the CPU
_MOST_ON_GPU = 1 << 26  # where each step has a cost of its own

Piece = tuple[slice, ...]


def most(on_cpu: bool) -> int:
    return MOST if on_cpu else _MOST_ON_GPU


def broadcast(*shapes: Sequence[int]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError as mismatch:
        raise Refused(mismatch) from None


def pieces(shape: Sequence[int], axes: Sequence[int], on_cpu: bool) -> Iterator[Piece]:
    """Cuts as few of `axes` as it must, from the first."""
    cuts, count = [[slice(None)] for _ in shape], math.prod(shape)
    for axis in axes:
        if count > most(on_cpu):
            count //= shape[axis]
            step = max(most(on_cpu) // count, 1)
            cuts[axis] = [slice(start, start + step) for start in range(0, shape[axis], step)]
            count *= step
    return itertools.product(*cuts)


def part_of(value: Any, piece: Piece) -> Any:
    if not isinstance(value, Tensor) or not value.ndim:
        return value
    each_axis = zip(piece[-value.ndim :], value.shape, strict=True)
    return value[tuple(slice(None) if size == 1 else cut for cut, size in each_axis)]


def _is_small(tensors: list[Tensor]) -> bool:
    """Without broadcasting their shapes, in the usual cases."""
    if math.prod(each.numel() for each in tensors) <= MOST:
        return True
    return math.prod(broadcast(*(each.shape for each in tensors))) <= MOST


def _may_be_written_early(target: Tensor, operands: list[Tensor]) -> bool:
    memory = target.untyped_storage()
    return all(each is target or each.untyped_storage() is not memory for each in operands)


def in_pieces(
    function: Callable[..., Tensor],
    operands: Sequence[Any],
    rows: Sequence[int] = (),
    target: Tensor | None = None,
) -> Tensor:
    """function(*operands), which broadcasts them and mixes elements only along the axes `rows`.

    It may drop those axes. The result may be written to `target`, and is then that.
    """
    tensors = [each for each in operands if isinstance(each, Tensor)]
    if _is_small(tensors):
        return function(*operands)
    shape = broadcast(*(each.shape for each in tensors))
    whole = sorted(axis % len(shape) for axis in rows)  # the function refuses a wrong one
    largest = max(tensors, key=Tensor.numel)
    axes = [axis for axis in range(len(shape)) if axis not in whole]
    keeps_layout = largest.shape == shape and not whole
    if keeps_layout:
        axes.sort(key=lambda axis: -largest.stride()[axis])
    result = None
    for piece in pieces(shape, axes, largest.is_cpu):
        part = function(*(part_of(each, piece) for each in operands))
        dropped = whole if part.ndim < len(shape) else []
        for axis in dropped:
            part = part.unsqueeze(axis)
        if result is None:
            sizes = [part.shape[axis] if axis in whole else n for axis, n in enumerate(shape)]
            fits = target is not None and (target.shape, target.dtype) == (shape, part.dtype)
            if target is not None and fits and _may_be_written_early(target, tensors):
                result = target
            elif keeps_layout:
                result = torch.empty_like(largest, dtype=part.dtype)
            else:
                result = part.new_empty(sizes)
        result[piece] = part
    assert result is not None
    return result.squeeze(dropped) if dropped else result
