"""Convolutions, with the meanings of `torch.nn.functional`."""

from collections.abc import Sequence
from typing import Literal

from samebits import _native, _settings
from samebits._arrays import Array, ArrayT
from samebits._elementwise import Activation
from samebits._weights import PackedWeights

Sizes = int | Sequence[int]
Padding = Sizes | Literal["same", "valid"]


def _weights(w: PackedWeights, context: _settings.Context, groups: int) -> "_native.Layout":
    return w._layout(context, _settings.as_count(groups, "groups"))


def conv1d(
    x: ArrayT,
    w: Array,
    bias: Array | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    *,
    activation: Activation | None = None,
    residual: Array | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """PyTorch's conv1d of x [batch, channels, width], whose batch is optional.

    w is [out_channels, channels / groups, kw] and bias is [out_channels].
    `residual` is added to the result, and then `activation` is applied.
    """
    context = _settings.context
    weights = _weights(w, context, groups) if isinstance(w, PackedWeights) else w
    return _native.conv(
        context.handle,
        1,
        x,
        weights,
        bias,
        stride,
        padding,
        dilation,
        groups,
        activation,
        residual,
        out,
    )


def conv2d(
    x: ArrayT,
    w: Array,
    bias: Array | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    *,
    activation: Activation | None = None,
    residual: Array | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """PyTorch's conv2d of x [batch, channels, height, width], whose batch is optional.

    w is [out_channels, channels / groups, kh, kw] and bias is [out_channels].
    `residual` is added to the result, and then `activation` is applied.
    """
    context = _settings.context
    weights = _weights(w, context, groups) if isinstance(w, PackedWeights) else w
    return _native.conv(
        context.handle,
        2,
        x,
        weights,
        bias,
        stride,
        padding,
        dilation,
        groups,
        activation,
        residual,
        out,
    )


def conv3d(
    x: ArrayT,
    w: Array,
    bias: Array | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    *,
    activation: Activation | None = None,
    residual: Array | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """PyTorch's conv3d of x [batch, channels, depth, height, width], whose batch is optional.

    w is [out_channels, channels / groups, kd, kh, kw] and bias is [out_channels].
    `residual` is added to the result, and then `activation` is applied.
    """
    context = _settings.context
    weights = _weights(w, context, groups) if isinstance(w, PackedWeights) else w
    return _native.conv(
        context.handle,
        3,
        x,
        weights,
        bias,
        stride,
        padding,
        dilation,
        groups,
        activation,
        residual,
        out,
    )
