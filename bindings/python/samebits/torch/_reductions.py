"""Variances, norms by an image's own statistics, and top-k, with the arguments of ATen's."""

from typing import Any

import torch
from torch import Tensor

import samebits
from samebits.torch._formats import in_format_of
from samebits.torch._precision import SHORT_TYPES, Kernel


def _spread(function: Kernel, with_mean: bool) -> Kernel:
    def kernel(
        x: Tensor, dim: Any = None, *, correction: float | None = None, keepdim: bool = False
    ) -> Any:
        axes = None if not dim or (not x.ndim and dim in ([0], [-1])) else dim
        correction = 1 if correction is None else correction
        spread, mean = function(
            x, axes=axes, keepdims=keepdim, correction=correction, return_mean=True
        )
        return (spread, mean) if with_mean else spread

    return kernel


SPREADS = {
    f"{name}{'_mean' * with_mean}": _spread(function, with_mean)
    for name, function in (("var", samebits.variance), ("std", samebits.standard_deviation))
    for with_mean in (False, True)
}


def native_group_norm(x: Tensor, weight: Any, bias: Any, *sizes_and_eps: Any) -> Any:
    batch, channels, pixels, groups, eps = sizes_and_eps
    planes = x.reshape(batch, channels, pixels)
    if x.is_cpu:
        out = torch.empty_like(planes)
        samebits.group_norm(planes, weight, bias, groups=groups, epsilon=eps, out=out)
    else:  # the same steps, so that the image stays on the GPU
        rows = planes.reshape(batch, groups, channels // groups * pixels)
        out = samebits.layer_norm(rows, eps=eps).view(planes.shape)
        out = out if weight is None else out * weight[:, None]
        out = out if bias is None else out + bias[:, None]
    only_for_gradients = x.new_empty(0), x.new_empty(0)
    return in_format_of(out.view(x.shape), x), *only_for_gradients


def by_own_statistics(x: Tensor, weight: Any, bias: Any, eps: float) -> Tensor:
    """Batch normalisation with no running statistics: the whole batch is one instance."""
    affine = (None if each is None else each.cpu() for each in (weight, bias))
    out = torch.empty_like(x, device="cpu")
    instance, target = (each.transpose(0, 1)[None] for each in (x.cpu(), out))
    samebits.instance_norm(instance, *affine, epsilon=eps, out=target)
    return in_format_of(out.to(x.device), x)


def ranked(x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Tensor:
    """topk's indices. Among equal values the lowest comes first."""
    if x.dtype in (torch.float32, *SHORT_TYPES) and x.ndim <= 8:
        indices: Tensor = samebits.top_k(x.detach().float(), k=k, axis=dim, smallest=not largest)[1]
        return indices
    return x.argsort(stable=True, dim=dim, descending=largest).narrow(dim, 0, k).contiguous()
