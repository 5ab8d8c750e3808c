"""Variances, norms by an image's own statistics, and top-k, with the arguments of ATen's."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import samebits
from samebits.torch._formats import in_format_of
from samebits.torch._pieces import in_pieces
from samebits.torch._precision import SHORT_TYPES, Kernel
from samebits.torch._reports import Unsupported


def axes_of(x: Tensor, dim: Any) -> tuple[int, ...] | None:
    """None for all of them. A call from Python may hold anything, which PyTorch must then parse."""
    axes = () if dim is None else tuple(dim) if isinstance(dim, list | tuple) else (dim,)
    if any(type(each) is not int for each in axes):
        raise Unsupported("PyTorch reads its axes")
    return None if not axes or (not x.ndim and axes in ((0,), (-1,))) else axes


def _spread(function: Kernel, with_mean: bool) -> Kernel:
    def kernel(
        x: Tensor, dim: Any = None, *, correction: float | None = None, keepdim: bool = False
    ) -> Any:
        correction = 1 if correction is None else correction
        spread, mean = function(
            x, axes=axes_of(x, dim), keepdims=keepdim, correction=correction, return_mean=True
        )
        return (spread, mean) if with_mean else spread

    return kernel


SPREADS = {
    f"{name}{'_mean' * with_mean}": _spread(function, with_mean)
    for name, function in (("var", samebits.variance), ("std", samebits.standard_deviation))
    for with_mean in (False, True)
}


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enabled: bool = True,
) -> Tensor:
    x, groups = input, num_groups
    if x.ndim < 2 or groups <= 0 or x.shape[1] % groups:
        raise ValueError(f"it cuts shape {tuple(x.shape)} into {groups} groups")
    batch, channels, pixels = *x.shape[:2], math.prod(x.shape[2:])
    planes = x.reshape(batch, channels, pixels)
    if x.is_cpu:
        out = torch.empty_like(planes)
        samebits.group_norm(planes, weight, bias, groups=groups, epsilon=eps, out=out)
    else:  # the same steps, so that the image stays on the GPU
        rows = planes.reshape(batch, groups, channels // groups * pixels)
        out = samebits.layer_norm(rows, eps=eps).view(planes.shape)
        out = out if weight is None else out * weight[:, None]
        out = out if bias is None else out + bias[:, None]
    return in_format_of(out.view(x.shape), x)


def statistics(x: Tensor, axes: Sequence[int], eps: float) -> tuple[Tensor, Tensor]:
    """The mean and the reciprocal of the deviation, which a norm's ATen operation also gives."""
    variance, mean = samebits.variance(x.cpu(), axes=axes, return_mean=True)
    return mean.to(x.device), samebits.rsqrt(variance + eps).to(x.device)


def native_group_norm(x: Tensor, weight: Any, bias: Any, *sizes_and_eps: Any) -> Any:
    batch, channels, pixels, groups, eps = sizes_and_eps
    result = group_norm(x, groups, weight, bias, eps)
    return result, *statistics(x.reshape(batch, groups, channels // groups * pixels), [2], eps)


def by_own_statistics(x: Tensor, weight: Any, bias: Any, eps: float) -> Tensor:
    """Batch normalisation with no running statistics: the whole batch is one instance."""
    affine = (None if each is None else each.cpu() for each in (weight, bias))
    out = torch.empty_like(x, device="cpu")
    instance, target = (each.transpose(0, 1)[None] for each in (x.cpu(), out))
    samebits.instance_norm(instance, *affine, epsilon=eps, out=target)
    return in_format_of(out.to(x.device), x)


def first_of_equals(x: Tensor, dim: int, values: Tensor, indices: Tensor) -> None:
    """Makes the chosen values, and their indices, those of the first equal element on the axis."""

    def first_in(rows: Tensor, wanted: Tensor) -> Tensor:
        equal = (rows == wanted) | (rows.isnan() & wanted.isnan())
        return equal.view(torch.uint8).argmax(dim, keepdim=True)

    if x.ndim and x.numel():
        wanted = values if values.ndim == x.ndim else values.unsqueeze(dim)
        first = in_pieces(first_in, [x, wanted], [dim])
        values.copy_(x.gather(dim, first).view_as(values))
        indices.copy_(first.view_as(indices))


def ranked(x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Tensor:
    """topk's indices. Among equal values the lowest comes first."""

    def of_rows(rows: Tensor) -> Any:
        if rows.dtype in (torch.float32, *SHORT_TYPES) and rows.ndim <= 8:
            return samebits.top_k(rows.float(), k=k, axis=dim, smallest=not largest)[1]
        return rows.argsort(stable=True, dim=dim, descending=largest).narrow(dim, 0, k).contiguous()

    return in_pieces(of_rows, [x.detach()], [dim])
