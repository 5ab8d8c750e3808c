"""Sums, softmaxes and normalisations."""

from samebits import _native, _settings
from samebits._arrays import Array, ArrayT

Axes = int | tuple[int, ...] | None


def sum(x: ArrayT, axis: Axes = -1, *, keepdims: bool = False, out: ArrayT | None = None) -> ArrayT:
    """The sum along an axis, several or, for None, all. They form one row, in x's own order."""
    return _native.rowwise(_settings.context.handle, "sum", x, axis, keepdims, None, None, 0.0, out)


def mean(
    x: ArrayT, axis: Axes = -1, *, keepdims: bool = False, out: ArrayT | None = None
) -> ArrayT:
    """The mean along an axis, several or, for None, all. They form one row, in x's own order."""
    return _native.rowwise(
        _settings.context.handle, "mean", x, axis, keepdims, None, None, 0.0, out
    )


def softmax(x: ArrayT, axis: int = -1, *, out: ArrayT | None = None) -> ArrayT:
    """exp(x) / sum(exp(x)) along an axis, without overflow."""
    return _native.rowwise(
        _settings.context.handle, "softmax", x, axis, False, None, None, 0.0, out
    )


def log_softmax(x: ArrayT, axis: int = -1, *, out: ArrayT | None = None) -> ArrayT:
    """x - log(sum(exp(x))) along an axis, without overflow."""
    return _native.rowwise(
        _settings.context.handle, "log_softmax", x, axis, False, None, None, 0.0, out
    )


def layer_norm(
    x: ArrayT,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
    *,
    out: ArrayT | None = None,
) -> ArrayT:
    """(x - mean) / sqrt(variance + eps) * weight + bias, over the last axis."""
    return _native.rowwise(
        _settings.context.handle, "layer_norm", x, -1, False, weight, bias, eps, out
    )


def rms_norm(
    x: ArrayT,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-6,
    *,
    out: ArrayT | None = None,
) -> ArrayT:
    """x / sqrt(mean(x²) + eps) * weight + bias, over the last axis."""
    return _native.rowwise(
        _settings.context.handle, "rms_norm", x, -1, False, weight, bias, eps, out
    )


def l2_normalize(
    x: ArrayT, axis: int = -1, eps: float = 1e-12, *, out: ArrayT | None = None
) -> ArrayT:
    """x / max(sqrt(sum(x²)), eps) along an axis."""
    return _native.rowwise(
        _settings.context.handle, "l2_normalize", x, axis, False, None, None, eps, out
    )


def batch_norm(
    x: ArrayT,
    mean: Array,
    variance: Array,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
    *,
    out: ArrayT | None = None,
) -> ArrayT:
    """(x - mean) / sqrt(variance + eps) * weight + bias, for x [batch, channels, ...].

    The other arrays are [channels].
    """
    return _native.batch_norm(_settings.context.handle, x, mean, variance, weight, bias, eps, out)
