"""samebits' operations with PyTorch's arguments. These run with the mode out of the way.

Parameters have the names and order of `torch.nn.functional`, so that its calls can come here.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, get_args

import numpy as np
import torch
from torch import Tensor, from_numpy

import samebits
from samebits._arrays import Array, FloatArray
from samebits._elementwise import Activation
from samebits.torch._attention import attention
from samebits.torch._formats import in_format_of
from samebits.torch._mixtures import redo_without_tail
from samebits.torch._packing import packed
from samebits.torch._reports import Unsupported

Sizes = int | Sequence[int]
Kernel = Callable[..., Any]

_CONVOLUTIONS: dict[int, Kernel] = {3: samebits.conv1d, 4: samebits.conv2d, 5: samebits.conv3d}


def _optional(tensor: Tensor | None) -> Any:
    return None if tensor is None else tensor.numpy()


def require_float32(dtype: torch.dtype | None) -> None:
    if dtype is not None and dtype is not torch.float32:
        raise Unsupported(f"it computes in {dtype}, and samebits only in torch.float32")


def _rows(weight: Tensor, rows: FloatArray) -> Array:
    """Dense [n, k] weights are read about as fast as packed ones, so they are not copied.

    Misaligned ones, as a mapped safetensors file may hold, would be copied on every call.
    """
    flags = rows.flags
    return rows if flags.c_contiguous and flags.aligned else packed(weight, rows)


def _linear(input: Tensor, weight: Tensor, rows: FloatArray, bias: Tensor | None) -> Tensor:
    x, shift = input.numpy(), _optional(bias)
    product = samebits.linear(x, _rows(weight, rows), shift)
    return from_numpy(redo_without_tail(product, x, rows.T, shift))


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return _linear(input, weight, weight.numpy(), bias)


def matmul(input: Tensor, other: Tensor) -> Tensor:
    if other.ndim == 2:
        return _linear(input, other, other.numpy().T, None)
    a, b = input.numpy(), other.numpy()
    return from_numpy(redo_without_tail(np.asarray(samebits.matmul(a, b)), a, b))


def matmul_of_ranks(*ranks: int) -> Kernel:
    def kernel(a: Tensor, b: Tensor) -> Tensor:
        if (a.ndim, b.ndim) != ranks or a.shape[:-2] != b.shape[:-2]:
            raise ValueError(f"its operands have shapes {a.shape} and {b.shape}")
        return matmul(a, b)

    return kernel


def plus_product(product: Kernel) -> Kernel:
    """beta·input + alpha·product(a, b), with each step rounded."""

    def kernel(input: Tensor, a: Tensor, b: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
        result: Tensor = product(a, b)
        if alpha != 1:
            result.mul_(alpha)
        return result.add_(input * beta) if beta else result

    return kernel


_any_addmm = plus_product(matmul_of_ranks(2, 2))


def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Any:
    if beta == alpha == 1 and mat1.ndim == mat2.ndim == 2 and input.shape == mat2.shape[1:]:
        return _linear(mat1, mat2, mat2.numpy().T, input)
    if input.dtype is not torch.float32 or (input.requires_grad and torch.is_grad_enabled()):
        raise Unsupported("its addend is not a plain float32 tensor")
    return _any_addmm(input, mat1, mat2, beta=beta, alpha=alpha)


def _per_axis(sizes: Any) -> Any:
    """PyTorch lets a list of one size stand for every axis."""
    return sizes[0] if isinstance(sizes, list | tuple) and len(sizes) == 1 else sizes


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
    weights = packed(weight, weight.numpy(), groups)
    values = _CONVOLUTIONS[weight.ndim](input.numpy(), weights, _optional(bias), *geometry)
    return in_format_of(from_numpy(values), input, weight)


def aten_convolution(input: Tensor, weight: Tensor, *rest: Any) -> Tensor:
    bias, stride, padding, dilation, transposed, _, groups = rest
    if transposed:
        raise Unsupported("a recipe turns it into a plain one")
    return convolution(input, weight, bias, stride, padding, dilation, groups)


def convolution_of_rank(rank: int) -> Kernel:
    def kernel(input: Tensor, weight: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if weight.ndim != rank + 2 or input.ndim != rank + 2:
            raise Unsupported("PyTorch adds the batch axis, or explains what is wrong")
        return convolution(input, weight, *args, **kwargs)

    return kernel


def elementwise(function: Kernel) -> Kernel:
    def kernel(input: Tensor, inplace: bool = False, **options: Any) -> Tensor:
        x = input.numpy()
        if inplace:
            function(x, out=input, **options)
            return input
        if x.flags.c_contiguous:
            return from_numpy(np.asarray(function(x, **options)))
        # The result keeps the order of the axes in memory, as PyTorch's does.
        order = sorted(range(x.ndim), key=lambda axis: -x.strides[axis])
        return from_numpy(function(x.transpose(order), **options).transpose(np.argsort(order)))

    return kernel


def reduction(function: Kernel) -> Kernel:
    def kernel(
        input: Tensor,
        dim: Sizes | None = None,
        keepdim: bool = False,
        *,
        dtype: torch.dtype | None = None,
    ) -> Tensor:
        require_float32(dtype)
        axes = dim if isinstance(dim, int) else tuple(dim or ()) or None
        keepdims = keepdim and input.ndim > 0
        result = function(np.atleast_1d(input.numpy()), axes, keepdims=keepdims)
        return from_numpy(np.asarray(result))

    return kernel


def along_axis(function: Kernel) -> Kernel:
    def kernel(
        input: Tensor, dim: int, dtype: torch.dtype | None = None, *, _stacklevel: int = 0
    ) -> Tensor:
        require_float32(dtype)
        if not isinstance(dim, int):
            raise Unsupported("PyTorch chooses the axis")
        x = input.numpy()
        return from_numpy(np.ascontiguousarray(function(np.atleast_1d(x), dim)).reshape(x.shape))

    return kernel


def _normalize(function: Kernel, input: Tensor, shape: Sizes, *affine: Any, eps: float) -> Tensor:
    x, (weight, bias) = input.numpy(), map(_optional, affine)
    shape = (shape,) if isinstance(shape, int) else tuple(shape)
    if shape == x.shape[-1:]:
        return from_numpy(function(x, weight, bias, eps))
    given = [each.shape for each in (weight, bias) if each is not None]
    if any(each != shape for each in (x.shape[-len(shape) :], *given)):
        raise ValueError(f"normalized_shape is {shape}")
    flat = (None if each is None else each.reshape(-1) for each in (weight, bias))
    return from_numpy(function(x.reshape(-1, math.prod(shape)), *flat, eps).reshape(x.shape))


def layer_norm(
    input: Tensor,
    normalized_shape: Sizes,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> Tensor:
    return _normalize(samebits.layer_norm, input, normalized_shape, weight, bias, eps=eps)


def rms_norm(
    input: Tensor, normalized_shape: Sizes, weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    eps = torch.finfo(torch.float32).eps if eps is None else eps
    return _normalize(samebits.rms_norm, input, normalized_shape, weight, None, eps=eps)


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
    mean, variance, scale, shift = map(_optional, (running_mean, running_var, weight, bias))
    values = samebits.batch_norm(input.numpy(), mean, variance, scale, shift, eps)
    return in_format_of(from_numpy(values), input)


def native_batch_norm(x: Tensor, weight: Any, bias: Any, *rest: Any) -> tuple[Tensor, ...]:
    mean, variance, training, momentum, eps = rest
    if training and mean is None:  # instance normalisation, by the input's own statistics
        channels = x.transpose(0, 1).flatten(1)
        mean = KERNELS["mean"](channels, 1)
        deviations = channels - mean[:, None]
        variance, training = KERNELS["mean"](deviations * deviations, 1), False
    result = batch_norm(x, mean, variance, weight, bias, training, momentum, eps)
    return result, x.new_empty(0), x.new_empty(0)  # as PyTorch's, outside training


def pooling(function: Kernel) -> Kernel:
    def kernel(input: Tensor, *args: Any, return_indices: bool = False, **kwargs: Any) -> Tensor:
        if return_indices:
            raise Unsupported("PyTorch finds the indices")
        # An empty stride is the default one.
        args = tuple(None if each in ([], ()) else _per_axis(each) for each in args)
        return in_format_of(from_numpy(function(input.numpy(), *args, **kwargs)), input)

    return kernel


def _by_aten_name() -> dict[str, Kernel]:
    # Each function of one operand stands in for the ATen operation of its name.
    functions = [name for name in get_args(Activation) if name in samebits.__all__]
    named = {name: elementwise(getattr(samebits, name)) for name in functions}
    # avg_pool1d comes as avg_pool2d, whose memory format it has.
    for name in "avg_pool2d", "avg_pool3d", "max_pool1d", "max_pool2d", "max_pool3d":
        named[name] = pooling(getattr(samebits, name))
    for name, ranks in ("mm", (2, 2)), ("bmm", (3, 3)), ("mv", (2, 1)), ("dot", (1, 1)):
        named[name] = matmul_of_ranks(*ranks)
    return named | {
        "addmm": addmm,
        "addmv": plus_product(named["mv"]),
        "baddbmm": plus_product(named["bmm"]),
        "rsqrt": lambda input: named["sqrt"](input).reciprocal_(),
        "vdot": named["dot"],
        "sum": reduction(samebits.sum),
        "mean": reduction(samebits.mean),
        "softmax": along_axis(samebits.softmax),
        "log_softmax": along_axis(samebits.log_softmax),
        "convolution": aten_convolution,
        "native_batch_norm": native_batch_norm,
        "layer_norm": layer_norm,
        "rms_norm": rms_norm,
        "scaled_dot_product_attention": attention,
    }


KERNELS = _by_aten_name()
