"""Images' memory formats. PyTorch's results keep them, and a model's next `view` may need that."""

from typing import Any

import torch
from torch import Tensor

from samebits.torch._precision import Kernel

_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


def is_channels_last(x: Tensor) -> bool:
    """PyTorch's test, by the order of the strides, so it holds for slices and lone channels."""
    strides = x.stride()
    if len(strides) not in _CHANNELS_LAST or not 0 < strides[1] <= strides[-1]:
        return False
    span = 0
    for axis in 1, *range(x.ndim - 1, 1, -1):
        if strides[axis] < span:
            return False
        span = strides[axis] * x.shape[axis]
    return strides[1] != span <= strides[0]


def on_images(
    function: Kernel, x: Tensor, *args: Any, weight: Tensor | None = None, **kwargs: Any
) -> Tensor:
    """A convolution or a pooling, in the format of x and any weight. No layout needs a copy."""
    x_last = is_channels_last(x)
    last = x_last or (weight is not None and is_channels_last(weight))
    if not last or not x.is_cpu:
        result: Tensor = function(x, *args, **kwargs)
        return result.to(memory_format=_CHANNELS_LAST[result.ndim]) if last else result
    given = x.movedim(1, -1) if x_last else x
    turned: Tensor = function(given, *args, channels_last=(x_last, True), **kwargs)
    return turned.movedim(-1, 1)


def in_memory_order(function: Kernel, x: Tensor, *others: Tensor, **options: Any) -> Any:
    """An elementwise function, whose result keeps x's order of the axes, as PyTorch's does."""
    strides = x.stride()
    order = sorted(range(len(strides)), key=strides.__getitem__, reverse=True)
    result = function(x.permute(order), *[each.permute(order) for each in others], **options)
    return result.permute(sorted(range(len(order)), key=order.__getitem__))


def in_format_of(result: Tensor, *operands: Tensor) -> Tensor:
    """`result` with its channels last if any operand's are, and otherwise contiguous."""
    if any(map(is_channels_last, operands)):
        return result.to(memory_format=_CHANNELS_LAST[result.ndim])
    return result.contiguous()


def empty_in_format_of(shape: tuple[int, ...], x: Tensor, *weight: Tensor) -> Tensor:
    last = any(map(is_channels_last, (x, *weight)))
    order = _CHANNELS_LAST[x.ndim] if last else torch.contiguous_format
    return torch.empty(shape, dtype=x.dtype, device=x.device, memory_format=order)
