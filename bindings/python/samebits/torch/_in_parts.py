"""How to cut a large 16-bit operand, for recipes that would widen the whole of it.

Each takes such a recipe, and then the arguments of its schema.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from samebits.torch import _long_rows
from samebits.torch._pieces import in_pieces, pieces
from samebits.torch._precision import Kernel
from samebits.torch._resampling import RESAMPLING
from samebits.torch._tiles import by_planes


def _cumulative(
    step: Kernel, start: float, whole: Kernel, x: Tensor, dim: int, dtype: Any = None
) -> Tensor:
    def of_rows(rows: Tensor) -> Any:
        if dtype in (None, x.dtype, torch.float32) and _long_rows.is_one(rows, [dim]):
            return _long_rows.cumulative(step, start, rows, dtype or x.dtype)
        return whole(rows, dim, dtype=dtype)

    return in_pieces(of_rows, [x], [dim])


def _resampling(whole: Kernel, x: Tensor, sizes: Sequence[int], *rest: Any) -> Any:
    return by_planes(lambda planes: whole(planes, sizes, *rest), x, sizes)


def _grid_sample(whole: Kernel, x: Tensor, grid: Tensor, *rest: Any) -> Any:
    plane = max(math.prod(x.shape[2:]), math.prod(grid.shape[1:-1]))
    cuts = list(pieces((*x.shape[:2], plane), (0, 1), x.is_cpu))
    if len(cuts) == 1 or len(x) != len(grid):
        return whole(x, grid, *rest)
    result = x.new_empty(*x.shape[:2], *grid.shape[1:-1])
    for items, channels, _ in cuts:
        result[items, channels] = whole(x[items, channels], grid[items], *rest)
    return result


def _index_add(
    whole: Kernel, x: Tensor, dim: int, index: Tensor, terms: Tensor, **alpha: Any
) -> Any:
    """Each piece has all of that axis, so that its sums are not rounded on the way."""
    others = [axis for axis in range(x.ndim) if axis - dim not in (0, x.ndim)]
    if x.ndim != terms.ndim or any(x.shape[axis] != terms.shape[axis] for axis in others):
        return whole(x, dim, index, terms, **alpha)
    result = torch.empty_like(x, memory_format=torch.contiguous_format)
    for piece in pieces(list(map(max, x.shape, terms.shape)), others, x.is_cpu):
        result[piece] = whole(x[piece], dim, index, terms[piece], **alpha)
    return result


IN_PARTS: dict[str, Kernel] = {
    "cumsum": functools.partial(_cumulative, torch.cumsum, 0),
    "index_add": _index_add,
    "cumprod": functools.partial(_cumulative, torch.cumprod, 1),
    **{name: _grid_sample if "grid" in name else _resampling for name in RESAMPLING},
}
