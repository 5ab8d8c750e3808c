"""Reductions of one row that is too long to widen, or to make terms of, all at once.

They take the steps of gen/functions/rows.py, a run of the row at a time. A row is all of a tensor's
elements in row-major order, on the CPU. Results are float32 and have no axes.
"""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

import samebits
from samebits.torch import _pieces
from samebits.torch._precision import Kernel, rounded, widened

_BLOCK = 16384  # the terms in a block of a long sum
# For squares that leave float32's range.
_SHRINK, _GROW, _LEAST_SPREAD = 2.0**-100, 2.0**100, 2.0**-67


def is_one(x: Tensor, axes: Sequence[int]) -> bool:
    """Whether x is one long row along these axes."""
    count, rank = x.numel(), x.ndim
    if count <= max(_pieces.MOST, _BLOCK) or not x.is_cpu:
        return False
    distinct = {axis % rank for axis in axes if -rank <= axis < rank}
    return len(distinct) == len(axes) and math.prod(x.shape[axis] for axis in axes) == count


def with_axes(value: Tensor, x: Tensor, axes: Sequence[int], keepdim: bool) -> Tensor:
    """A result, in the shape of a reduction of x."""
    return value.view([1] * (x.ndim if keepdim else x.ndim - len(axes)))


def _runs(x: Tensor) -> Iterator[Tensor]:
    """Widened, as whole blocks in the rows of a matrix, and then any short one."""
    left = x.new_empty(0)
    for piece in _pieces.pieces(x.shape, range(x.ndim), on_cpu=True):
        run = x[piece].flatten()
        run = torch.cat([left, run]) if len(left) else run
        end = len(run) - len(run) % _BLOCK
        left = run[end:]
        yield widened(run[:end]).reshape(-1, _BLOCK)
    yield widened(left)[None]


def _stored(value: float) -> Tensor:
    return samebits.add(torch.full((), value, dtype=torch.float64, device="cpu").float(), 0)


def total(x: Tensor, term: Kernel = widened, summed: Kernel = samebits.sum) -> Tensor:
    so_far = 0.0
    for blocks in _runs(x):
        for each in summed(term(blocks)).flatten().tolist():
            so_far += each  # the built-in sum() compensates
    return _stored(so_far)


def mean(x: Tensor) -> Tensor:
    return samebits.divide(total(x), x.numel())


def _chains(step: Kernel, start: float, x: Tensor) -> Iterator[Tensor]:
    """Each run's running results, after the last of the run before.

    PyTorch's cumulative sum and product are one float64 chain too. One buffer serves every run,
    since new ones of this size fragment the heap.
    """
    buffer = x.new_full([_pieces.MOST + _BLOCK + 1], start, dtype=torch.float64)
    for run in _runs(x):
        chain = buffer[: run.numel() + 1]
        chain[1:] = run.flatten()
        yield step(chain, 0, out=chain)
        buffer[0] = chain[-1].item()


def product(x: Tensor) -> Tensor:
    *_, last = _chains(torch.cumprod, 1, x)
    return _stored(last[-1].item())


def cumulative(step: Kernel, start: float, x: Tensor, dtype: torch.dtype) -> Tensor:
    """In x's shape, and rounded to `dtype`."""
    result, done = x.new_empty(x.shape, dtype=dtype), 0
    for chain in _chains(step, start, x):
        result.view(-1)[done : done + len(chain) - 1] = rounded(chain[1:].float(), dtype)
        done += len(chain) - 1
    return result


def _refined_mean(x: Tensor) -> Tensor:
    rough = mean(x)
    return rough + total(x, lambda x: x - rough) / x.numel() if rough.isfinite() else rough


def _rounded_squares(blocks: Tensor) -> Tensor:
    return samebits.sum(blocks * blocks)


def _fused_squares(blocks: Tensor) -> Tensor:
    return samebits.matmul(blocks[:, None], blocks[..., None], zero_extended=True)


def _squares(x: Tensor, centre: Tensor, unit: float, fused: bool = False) -> Tensor:
    return total(x, lambda x: (x - centre) * unit, _fused_squares if fused else _rounded_squares)


def spread(x: Tensor, correction: float, root: bool) -> tuple[Tensor, Tensor]:
    """The variance or its root, and the mean."""
    centre = _refined_mean(x)
    squares, unit = _squares(x, centre, 1), 1.0
    if squares.isinf():
        squares, unit = _squares(x, centre, _SHRINK), _SHRINK
    scaled = squares / max(x.numel() - correction, 0)
    result = samebits.sqrt(scaled) if root else scaled / unit
    return samebits.divide(result, unit), samebits.add(centre, 0)


def standardiser(x: Tensor, eps: float, fused: bool) -> Kernel:
    """What a norm does to any part of x before its weights. A group norm's squares are `fused`."""
    centre, epsilon = _refined_mean(x), _stored(eps)
    squares = _squares(x, centre, 1, fused)
    root = samebits.sqrt(squares / x.numel() + epsilon)
    unit = _SHRINK if root.isinf() else _GROW if root < _LEAST_SPREAD else 1
    if unit != 1:
        squares = _squares(x, centre, unit, fused)
    squares.masked_fill_(squares.isinf(), math.nan)
    scale = samebits.rsqrt(squares / x.numel() + epsilon * unit * unit)
    return lambda part: (widened(part) - centre) * unit * scale
