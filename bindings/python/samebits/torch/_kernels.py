"""samebits' operations with PyTorch's arguments. These run with the mode out of the way.

Parameters have the names and order of `torch.nn.functional`, so that its calls can come here.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, get_args

import torch
from torch import Tensor

import samebits
from samebits._elementwise import Activation
from samebits.torch import _exact, _pieces, _reductions
from samebits.torch._attention import attention
from samebits.torch._formats import in_format_of, on_images
from samebits.torch._packing import packed
from samebits.torch._precision import Kernel, for_inference, refuse_gradients, require_float32
from samebits.torch._products import PRODUCTS
from samebits.torch._reports import Unsupported

Sizes = int | Sequence[int]

OF_FLOAT64 = "cos", "exp", "log", "sin", "sqrt"
_CONVOLUTIONS: dict[int, Kernel] = {3: samebits.conv1d, 4: samebits.conv2d, 5: samebits.conv3d}
_TRANSPOSED: dict[int, Kernel] = {
    3: samebits.conv_transpose1d,
    4: samebits.conv_transpose2d,
    5: samebits.conv_transpose3d,
}


def _per_axis(sizes: Any) -> Any:
    """PyTorch lets a list of one size stand for every axis."""
    return sizes[0] if isinstance(sizes, list | tuple) and len(sizes) == 1 else sizes


def _is_empty_list(value: Any) -> bool:
    return isinstance(value, list | tuple) and not value


def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    geometry = _per_axis(stride), _per_axis(padding), _per_axis(dilation), groups
    weights = packed(weight, weight.numpy(), groups) if weight.is_cpu else weight
    return on_images(_CONVOLUTIONS[weight.ndim], input, weights, bias, *geometry, weight=weight)


def aten_convolution(input: Tensor, weight: Tensor, *rest: Any) -> Tensor:
    bias, stride, padding, dilation, transposed, extra, groups = rest
    if not transposed:
        return convolution(input, weight, bias, stride, padding, dilation, groups)
    geometry = map(_per_axis, (stride, padding, extra, groups, dilation))
    weights = packed(weight, weight.numpy(), groups)
    return on_images(_TRANSPOSED[weight.ndim], input, weights, bias, *geometry, weight=weight)


def convolution_of_rank(rank: int) -> Kernel:
    def kernel(input: Tensor, weight: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if weight.ndim != rank + 2 or input.ndim != rank + 2:
            raise Unsupported("PyTorch adds the batch axis, or explains what is wrong")
        return convolution(input, weight, *args, **kwargs)

    return for_inference(kernel, alike=3)


def elementwise(function: Kernel) -> Kernel:
    def out_of_place(input: Tensor, **options: Any) -> Any:
        if input.is_contiguous():
            return function(input, **options)
        # The result keeps the order of the axes in memory, as PyTorch's does.
        strides = input.stride()
        order = sorted(range(input.ndim), key=lambda axis: -strides[axis])
        result = function(input.permute(order), **options)
        return result.permute(sorted(range(input.ndim), key=order.__getitem__))

    in_any_precision = for_inference(out_of_place)

    def kernel(input: Tensor, inplace: bool = False, **options: Any) -> Any:
        if input.dtype is not torch.float32:
            if input.numel() <= _pieces.MOST:
                result = in_any_precision(input, **options)
            else:
                of_part = functools.partial(in_any_precision, **options)
                result = _pieces.in_pieces(of_part, [input], target=input if inplace else None)
            return input.copy_(result) if inplace else result
        refuse_gradients(input)
        return function(input, out=input, **options) if inplace else out_of_place(input, **options)

    return kernel


def reduction(function: Kernel) -> Kernel:
    def kernel(
        input: Tensor,
        dim: Sizes | None = None,
        keepdim: bool = False,
        *,
        dtype: torch.dtype | None = None,
    ) -> Any:
        require_float32(dtype)
        return function(input, _reductions.axes_of(input, dim), keepdims=keepdim)

    return kernel


def along_axis(function: Kernel) -> Kernel:
    def kernel(
        input: Tensor, dim: int, dtype: torch.dtype | None = None, *, _stacklevel: int = 0
    ) -> Any:
        require_float32(dtype)
        if type(dim) is not int:
            raise Unsupported("PyTorch chooses the axis")
        return function(input, dim)

    return kernel


def _product(x: Tensor, axes: Any, keepdims: bool) -> Tensor:
    """The CUDA library lacks it, so it runs on the CPU."""
    result: Tensor = samebits.product(x.cpu(), axes=axes, keepdims=keepdims)
    return result.to(x.device)


def _widened_by_rows(kernel: Kernel, keyword: str) -> Kernel:
    """`keyword` names the second argument, which tells a row's axes."""
    whole = for_inference(kernel)

    def in_any_precision(input: Tensor, *args: Any, **kwargs: Any) -> Any:
        if input.dtype is torch.float32 or input.numel() <= _pieces.MOST:
            return whole(input, *args, **kwargs)
        given: Any = args[0] if args else kwargs.get(keyword)
        axes = _reductions.axes_of(input, given) or range(input.ndim)
        rows = axes if keyword == "dim" else range(-len(axes), 0)
        return _pieces.in_pieces(lambda part: whole(part, *args, **kwargs), [input], rows)

    return in_any_precision


def _normalize(
    function: Kernel, x: Tensor, shape: Sizes, weight: Any, bias: Any, eps: float
) -> Any:
    shape = (shape,) if isinstance(shape, int) else tuple(shape)
    if shape == x.shape[-1:]:
        return function(x, weight, bias, eps)
    given = [each.shape for each in (weight, bias) if each is not None]
    if any(each != shape for each in (x.shape[-len(shape) :], *given)):
        raise ValueError(f"normalized_shape is {shape}")
    flat = (None if each is None else each.reshape(-1) for each in (weight, bias))
    return function(x.reshape(-1, math.prod(shape)), *flat, eps).reshape(x.shape)


def layer_norm(
    input: Tensor,
    normalized_shape: Sizes,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> Any:
    return _normalize(samebits.layer_norm, input, normalized_shape, weight, bias, eps)


def rms_norm(
    input: Tensor, normalized_shape: Sizes, weight: Tensor | None = None, eps: float | None = None
) -> Any:
    eps = torch.finfo(torch.float32).eps if eps is None else eps
    return _normalize(samebits.rms_norm, input, normalized_shape, weight, None, eps)


def batch_norm(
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
    result = samebits.batch_norm(input, running_mean, running_var, weight, bias, eps)
    return in_format_of(result, input)


def native_batch_norm(x: Tensor, weight: Any, bias: Any, *rest: Any) -> tuple[Tensor, ...]:
    mean, variance, training, momentum, eps = rest
    if training and mean is None:
        result = _reductions.by_own_statistics(x, weight, bias, eps)
        return result, *_reductions.statistics(x, [0, *range(2, x.ndim)], eps)
    result = batch_norm(x, mean, variance, weight, bias, training, momentum, eps)
    return result, x.new_empty(0), x.new_empty(0)  # as PyTorch's, outside training


def pooling(function: Kernel, rank: int) -> Kernel:
    def kernel(input: Tensor, *args: Any, return_indices: bool = False, **kwargs: Any) -> Tensor:
        if return_indices:
            raise Unsupported("PyTorch finds the indices")
        # An empty stride is the default one.
        args = tuple(None if _is_empty_list(each) else _per_axis(each) for each in args)
        if input.ndim < rank + 2:  # with no batch, its first two axes are not what they seem
            return in_format_of(function(input, *args, **kwargs), input)
        return on_images(function, input, *args, **kwargs)

    return kernel


def _also_of_float64(name: str, kernel: Kernel) -> Kernel:
    def of_either(input: Tensor) -> Any:
        if input.dtype is not torch.float64:
            return kernel(input)
        refuse_gradients(input)
        on_cpu = input.cpu()  # the CUDA library has no float64
        return samebits.apply(name, on_cpu, out=torch.empty_like(on_cpu)).to(input.device)

    return of_either


def _functions() -> dict[str, Kernel]:
    """Each function of one operand stands in for the ATen operation of its name."""
    names = {*get_args(Activation)} & {*samebits.__all__} - _exact.COMPARISONS - _exact.ARITHMETIC
    named = {name: elementwise(getattr(samebits, name)) for name in names}
    celu, elu, leaky_relu, softplus = map(
        elementwise, (samebits.celu, samebits.elu, samebits.leaky_relu, samebits.softplus)
    )
    return {
        **named,
        **{name: _also_of_float64(name, named[name]) for name in OF_FLOAT64},
        "celu": lambda input, alpha=1, inplace=False: celu(input, inplace, alpha=alpha),
        "elu": lambda input, alpha=1, scale=1, input_scale=1, *, inplace=False: elu(
            input, inplace, alpha=alpha, beta=scale, gamma=input_scale
        ),
        "leaky_relu": lambda input, negative_slope=0.01, inplace=False: leaky_relu(
            input, inplace, alpha=negative_slope
        ),
        "softplus": lambda input, beta=1, threshold=20: softplus(input, alpha=beta, beta=threshold),
    }


def _by_aten_name() -> dict[str, Kernel]:
    along_axes = {
        "sum": reduction(samebits.sum),
        "mean": reduction(samebits.mean),
        "prod": reduction(_product),
        "softmax": along_axis(samebits.softmax),
        "log_softmax": along_axis(samebits.log_softmax),
    }
    in_float32: dict[str, Kernel] = {
        **_reductions.SPREADS,
        "group_norm": _reductions.group_norm,
        "native_group_norm": _reductions.native_group_norm,
        "native_batch_norm": native_batch_norm,
    }
    # avg_pool1d comes as avg_pool2d, whose memory format it has.
    for name in "avg_pool2d", "avg_pool3d", "max_pool1d", "max_pool2d", "max_pool3d":
        in_float32[name] = pooling(getattr(samebits, name), int(name[-2]))
    return {
        **_functions(),
        **{name: for_inference(kernel) for name, kernel in in_float32.items()},
        **{name: _widened_by_rows(kernel, "dim") for name, kernel in along_axes.items()},
        "layer_norm": _widened_by_rows(layer_norm, "normalized_shape"),
        "rms_norm": _widened_by_rows(rms_norm, "normalized_shape"),
        "convolution": for_inference(aten_convolution, alike=3),
        "scaled_dot_product_attention": attention,
    }


# Indexed by `pad_invariant`.
KERNELS = tuple(_by_aten_name() | products.by_aten_name() for products in PRODUCTS)
