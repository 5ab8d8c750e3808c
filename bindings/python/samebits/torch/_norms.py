"""Normalisations, with the arguments of `torch.nn.functional`'s and ATen's."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import samebits
from samebits.torch import _long_rows, _pieces
from samebits.torch._formats import empty_in_format_of, in_format_of, is_channels_last
from samebits.torch._pieces import in_pieces
from samebits.torch._precision import Kernel, for_inference, rounded, widened
from samebits.torch._reductions import spread_and_mean
from samebits.torch._reports import Refused, Unsupported

Sizes = int | Sequence[int]


def statistics(
    x: Tensor, axes: Sequence[int], eps: float, keepdim: bool = False
) -> tuple[Tensor, Tensor]:
    """The mean and the reciprocal of the deviation, which a norm's ATen operation also gives."""
    variance, mean = spread_and_mean(x.cpu(), tuple(axes), 0, keepdim)
    return mean.to(x.device), samebits.rsqrt(variance + eps).to(x.device)


# ---- Over the last axes


def _over_several(
    function: Kernel, x: Tensor, sizes: Sizes, weight: Any, bias: Any, eps: float
) -> Any:
    shape = (sizes,) if isinstance(sizes, int) else tuple(sizes)
    given = [each.shape for each in (weight, bias) if each is not None]
    if any(each != shape for each in (x.shape[-len(shape) :], *given)):
        raise Refused(f"normalized_shape is {shape}")
    flat = (None if each is None else each.reshape(-1) for each in (weight, bias))
    rows = x.reshape(*x.shape[: -len(shape)], math.prod(shape))
    return function(rows, *flat, eps).reshape(x.shape)


def _layer_norm(
    input: Tensor,
    normalized_shape: Sizes,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> Any:
    if normalized_shape == input.shape[-1:]:
        return samebits.layer_norm(input, weight, bias, eps)
    return _over_several(samebits.layer_norm, input, normalized_shape, weight, bias, eps)


def _rms_norm(
    input: Tensor, normalized_shape: Sizes, weight: Tensor | None = None, eps: float | None = None
) -> Any:
    eps = torch.finfo(torch.float32).eps if eps is None else eps
    if normalized_shape == input.shape[-1:]:
        return samebits.rms_norm(input, weight, None, eps)
    return _over_several(samebits.rms_norm, input, normalized_shape, weight, None, eps)


def _by_rows(
    whole: Kernel, input: Tensor, normalized_shape: Sizes, *args: Any, **kwargs: Any
) -> Any:
    rows = range(-1 if isinstance(normalized_shape, int) else -len(normalized_shape), 0)
    return in_pieces(lambda part: whole(part, normalized_shape, *args, **kwargs), [input], rows)


# ---- Of images, with weights for each channel


def _is_large(x: Tensor, *vectors: Tensor | None) -> bool:
    """If the vectors have a wrong shape, the whole call is to say so."""
    fit = all(each is None or each.shape == x.shape[1:2] for each in vectors)
    return x.ndim > 1 and x.numel() > _pieces.most(x.is_cpu) and fit


def _by_channels(function: Kernel, x: Tensor, vectors: Any, rows: Sequence[int] = ()) -> Tensor:
    """function(x, *vectors) on pieces of x, with the vectors' values for their channels."""

    def of_part(part: Tensor, *columns: Any) -> Any:
        return function(part, *(None if each is None else each.flatten() for each in columns))

    columns = (None if each is None else each.view(-1, *[1] * (x.ndim - 2)) for each in vectors)
    return in_pieces(of_part, [x, *columns], rows, empty_in_format_of(x.shape, x))


def _batch_norm(
    input: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    if training:
        raise Unsupported("it updates its running statistics; call model.eval()")
    if not is_channels_last(input):
        return samebits.batch_norm(input, running_mean, running_var, weight, bias, eps)
    pixels = input.movedim(1, -1)
    result = samebits.batch_norm(
        pixels.flatten(0, -2), running_mean, running_var, weight, bias, eps
    )
    return result.view(pixels.shape).movedim(-1, 1)


def _batch_norm_in_parts(
    whole: Kernel,
    input: Tensor,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    *args: Any,
    **kwargs: Any,
) -> Any:
    vectors = running_mean, running_var, weight, bias
    if not _is_large(input, *vectors):
        return whole(input, *vectors, *args, **kwargs)
    return _by_channels(lambda *parts: whole(*parts, *args, **kwargs), input, vectors)


batch_norm = for_inference(_batch_norm, in_parts=_batch_norm_in_parts)


def _by_own_statistics(x: Tensor, weight: Any, bias: Any, eps: float) -> Tensor:
    """Batch normalisation with no running statistics: the whole batch is one instance."""
    affine = (None if each is None else each.cpu() for each in (weight, bias))
    out = torch.empty_like(x, device="cpu")
    instance, target = (each.transpose(0, 1)[None] for each in (x.cpu(), out))
    samebits.instance_norm(instance, *affine, epsilon=eps, out=target)
    return in_format_of(out.to(x.device), x)


def _own_statistics_in_parts(whole: Kernel, x: Tensor, weight: Any, bias: Any, eps: float) -> Any:
    if not _is_large(x, weight, bias):
        return whole(x, weight, bias, eps)
    rows = [0, *range(2, x.ndim)]
    if not _long_rows.is_one(x[:, :1], rows):
        return _by_channels(lambda *parts: whole(*parts, eps), x, (weight, bias), rows)
    result, zero = empty_in_format_of(x.shape, x), x.new_zeros(1, dtype=torch.float32)
    for channel in (slice(i, i + 1) for i in range(x.shape[1])):
        row = x[:, channel]
        standardised = _long_rows.standardiser(row, eps, fused=False)
        scale, shift = (None if each is None else widened(each[channel]) for each in (weight, bias))
        for piece in _pieces.pieces(row.shape, rows, on_cpu=True):
            # With these statistics it is only the fused multiply-add.
            part = samebits.batch_norm(standardised(row[piece]), zero, zero + 1, scale, shift, 0)
            result[:, channel][piece] = rounded(part, x.dtype)
    return result


_instance_norm = for_inference(_by_own_statistics, in_parts=_own_statistics_in_parts)


def _native_batch_norm(x: Tensor, weight: Any, bias: Any, *rest: Any) -> tuple[Tensor, ...]:
    mean, variance, training, momentum, eps = rest
    if training and mean is None:
        result = _instance_norm(x, weight, bias, eps)
        return result, *rounded(statistics(x, [0, *range(2, x.ndim)], eps), x.dtype)
    result = batch_norm(x, mean, variance, weight, bias, training, momentum, eps)
    return result, x.new_empty(0), x.new_empty(0)  # as PyTorch's, outside training


def _check_groups(x: Tensor, groups: int) -> None:
    if x.ndim < 2 or groups <= 0 or x.shape[1] % groups:
        raise Refused(f"it cuts shape {tuple(x.shape)} into {groups} groups")


def _group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enabled: bool = True,
) -> Tensor:
    x, groups = input, num_groups
    _check_groups(x, groups)
    batch, channels, pixels = *x.shape[:2], math.prod(x.shape[2:])
    planes = x.reshape(batch, channels, pixels)
    if x.is_cpu:
        out = torch.empty_like(planes)
        samebits.group_norm(planes, weight, bias, groups=groups, epsilon=eps, out=out)
    else:  # the same steps, so that the image stays on the GPU
        rows = planes.reshape(batch, groups, channels // groups * pixels)
        out = _weighted(samebits.layer_norm(rows, eps=eps).view(planes.shape), weight, bias)
    return in_format_of(out.view(x.shape), x)


def _weighted(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    column = -1, *[1] * (x.ndim - 2)
    x = x if weight is None else x * widened(weight).view(column)
    return x if bias is None else x + widened(bias).view(column)


def _group_norm_in_parts(
    whole: Kernel,
    input: Tensor,
    num_groups: int,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
    cudnn_enabled: bool = True,
) -> Any:
    if not _is_large(input, weight, bias):
        return whole(input, num_groups, weight, bias, eps)
    _check_groups(input, num_groups)
    result, size = empty_in_format_of(input.shape, input), input.shape[1] // num_groups
    shape = len(input), num_groups, input[0].numel() // num_groups
    for items, groups, _ in _pieces.pieces(shape, (0, 1), input.is_cpu):
        start, stop, _ = groups.indices(num_groups)
        channels = slice(start * size, stop * size)
        x, target = input[items, channels], result[items, channels]
        affine = [None if each is None else each[channels] for each in (weight, bias)]
        if stop - start > 1 or not _long_rows.is_one(x, range(1, x.ndim)):
            target.copy_(whole(x, stop - start, *affine, eps))
            continue
        standardised = _long_rows.standardiser(x, eps, fused=True)
        for piece in _pieces.pieces(x.shape, range(1, x.ndim), on_cpu=True):
            vectors = (None if each is None else each[piece[1]] for each in affine)
            target[piece] = rounded(_weighted(standardised(x[piece]) + 0, *vectors), x.dtype)
    return result


group_norm = for_inference(_group_norm, in_parts=_group_norm_in_parts)


def _native_group_norm(x: Tensor, weight: Any, bias: Any, *sizes_and_eps: Any) -> Any:
    groups, eps = sizes_and_eps[3:]
    result = group_norm(x, groups, weight, bias, eps)
    rows = torch.unflatten(x, 1, (groups, x.shape[1] // groups))
    return result, *rounded(statistics(rows, range(2, rows.ndim), eps), x.dtype)


NORMS: dict[str, Kernel] = {
    "layer_norm": for_inference(_layer_norm, in_parts=_by_rows),
    "rms_norm": for_inference(_rms_norm, in_parts=_by_rows),
    "group_norm": group_norm,
    "native_group_norm": _native_group_norm,
    "native_batch_norm": _native_batch_norm,
}
