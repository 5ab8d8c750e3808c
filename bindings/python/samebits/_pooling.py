"""Pooling, with the meanings of `torch.nn.functional`. The default stride is the kernel's size."""

from samebits import _native, _settings
from samebits._arrays import ArrayT
from samebits._convolutions import Sizes


def max_pool1d(
    x: ArrayT,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    *,
    out: ArrayT | None = None,
) -> ArrayT:
    """Each window's largest value, for x [batch, channels, width] or one item."""
    handle = _settings.context.handle
    return _native.pool(
        handle, "max_pool", 1, x, kernel_size, stride, padding, dilation, ceil_mode, out
    )


def max_pool2d(
    x: ArrayT,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    *,
    out: ArrayT | None = None,
) -> ArrayT:
    """Each window's largest value, for x [batch, channels, height, width] or one item."""
    handle = _settings.context.handle
    return _native.pool(
        handle, "max_pool", 2, x, kernel_size, stride, padding, dilation, ceil_mode, out
    )


def max_pool3d(
    x: ArrayT,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    *,
    out: ArrayT | None = None,
) -> ArrayT:
    """Each window's largest value, for x [batch, channels, depth, height, width] or one item."""
    handle = _settings.context.handle
    return _native.pool(
        handle, "max_pool", 3, x, kernel_size, stride, padding, dilation, ceil_mode, out
    )


def avg_pool1d(
    x: ArrayT,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    *,
    out: ArrayT | None = None,
) -> ArrayT:
    """Each window's average, for x [batch, channels, width] or one item."""
    op = "average_pool" if count_include_pad else "average_pool_inside"
    handle = _settings.context.handle
    return _native.pool(handle, op, 1, x, kernel_size, stride, padding, 1, ceil_mode, out)


def avg_pool2d(
    x: ArrayT,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    *,
    out: ArrayT | None = None,
) -> ArrayT:
    """Each window's average, for x [batch, channels, height, width] or one item."""
    op = "average_pool" if count_include_pad else "average_pool_inside"
    handle = _settings.context.handle
    return _native.pool(handle, op, 2, x, kernel_size, stride, padding, 1, ceil_mode, out)


def avg_pool3d(
    x: ArrayT,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    *,
    out: ArrayT | None = None,
) -> ArrayT:
    """Each window's average, for x [batch, channels, depth, height, width] or one item."""
    op = "average_pool" if count_include_pad else "average_pool_inside"
    handle = _settings.context.handle
    return _native.pool(handle, op, 3, x, kernel_size, stride, padding, 1, ceil_mode, out)
