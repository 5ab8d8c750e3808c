"""Sums, products and variances, with the arguments of ATen's."""

import functools
from typing import Any

import torch
from torch import Tensor

import samebits
from samebits.torch import _long_rows, _pieces
from samebits.torch._pieces import in_pieces
from samebits.torch._precision import (
    SHORT_TYPES,
    Kernel,
    for_inference,
    refuse_gradients,
    require_float32,
    rounded,
    widened,
)
from samebits.torch._reports import Unsupported


def axes_of(x: Tensor, dim: Any) -> tuple[int, ...] | None:
    """None for all of them. A call from Python may hold anything, which PyTorch must then parse."""
    if type(dim) is int and x.ndim:
        return (dim,)
    axes = () if dim is None else tuple(dim) if isinstance(dim, list | tuple) else (dim,)
    if any(type(each) is not int for each in axes):
        raise Unsupported("PyTorch reads its axes")
    return None if not axes or (not x.ndim and axes in ((0,), (-1,))) else axes


def _reduction(function: Kernel, of_long_row: Kernel) -> Kernel:
    def kernel(
        input: Tensor, dim: Any = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
    ) -> Any:
        require_float32(dtype)
        return function(input, axes_of(input, dim), keepdims=keepdim)

    def by_rows(
        whole: Kernel, input: Tensor, dim: Any = None, keepdim: bool = False, *, dtype: Any = None
    ) -> Any:
        axes = axes_of(input, dim) or range(input.ndim)

        def of_rows(rows: Tensor) -> Any:
            if not _long_rows.is_one(rows, axes):
                return whole(rows, dim, keepdim, dtype=dtype)
            require_float32(None if dtype is rows.dtype else dtype)
            result = rounded(of_long_row(rows), dtype or rows.dtype)
            return _long_rows.with_axes(result, rows, axes, keepdim)

        return in_pieces(of_rows, [input], axes)

    return for_inference(kernel, in_parts=by_rows)


def _product(x: Tensor, axes: Any, keepdims: bool) -> Tensor:
    """The CUDA library lacks it, so it runs on the CPU."""
    result: Tensor = samebits.product(x.cpu(), axes=axes, keepdims=keepdims)
    return result.to(x.device)


REDUCTIONS = {
    "sum": _reduction(samebits.sum, _long_rows.total),
    "mean": _reduction(samebits.mean, _long_rows.mean),
    "prod": _reduction(_product, _long_rows.product),
}


def spread_and_mean(
    x: Tensor, dim: Any, correction: float, keepdim: bool, root: bool = False
) -> Any:
    """In float32, of a CPU tensor that may have 16 bits."""
    axes = axes_of(x, dim)
    function = samebits.standard_deviation if root else samebits.variance
    of_float32 = functools.partial(function, axes=axes, correction=correction, return_mean=True)
    if x.dtype not in SHORT_TYPES or x.numel() <= _pieces.MOST:
        return of_float32(widened(x), keepdims=keepdim)
    rows = axes or tuple(range(x.ndim))

    def side_by_side(part: Tensor) -> Tensor:
        if not _long_rows.is_one(part, rows):
            return torch.cat(of_float32(widened(part), keepdims=True), rows[0])
        pair = _long_rows.spread(part, correction, root)
        return torch.cat([_long_rows.with_axes(each, part, rows, True) for each in pair], rows[0])

    pair = in_pieces(side_by_side, [x], rows).chunk(2, rows[0])
    dense = torch.contiguous_format
    return tuple(
        (each if keepdim else each.squeeze(rows)).clone(memory_format=dense) for each in pair
    )


def _spread(root: bool, with_mean: bool) -> Kernel:
    def kernel(
        input: Tensor, dim: Any = None, *, correction: float | None = None, keepdim: bool = False
    ) -> Any:
        refuse_gradients(input)
        pair = spread_and_mean(input, dim, 1 if correction is None else correction, keepdim, root)
        return rounded(pair if with_mean else pair[0], input.dtype)

    return kernel


SPREADS = {
    f"{name}{'_mean' * with_mean}": _spread(name == "std", with_mean)
    for name in ("var", "std")
    for with_mean in (False, True)
}
