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
from samebits.torch import _exact, _pieces, _reductions, _tiles
from samebits.torch._attention import attention
from samebits.torch._formats import in_format_of, in_memory_order, on_images
from samebits.torch._norms import NORMS
from samebits.torch._packing import packed
from samebits.torch._precision import Kernel, for_inference, refuse_gradients, require_float32
from samebits.torch._products import PRODUCTS
from samebits.torch._reports import Refused, Unsupported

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


def aten_convolution(input: Tensor, weight: Tensor, *rest: Any) -> Tensor:
    bias, stride, padding, dilation, transposed, extra, groups = rest
    sizes = (
        (stride, padding, extra, groups, dilation)
        if transposed
        else (stride, padding, dilation, groups)
    )
    function = (_TRANSPOSED if transposed else _CONVOLUTIONS)[weight.ndim]
    weights = packed(weight, groups)
    return on_images(function, input, weights, bias, *map(_per_axis, sizes), weight=weight)


def convolution_of_rank(rank: int) -> Kernel:
    function = _CONVOLUTIONS[rank + 2]

    def kernel(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
    ) -> Tensor:
        if weight.ndim != rank + 2 or input.ndim != rank + 2:
            raise Unsupported("PyTorch adds the batch axis, or explains what is wrong")
        weights = packed(weight, groups)
        return on_images(
            function, input, weights, bias, stride, padding, dilation, groups, weight=weight
        )

    def if_small(whole: Kernel, input: Tensor, weight: Tensor, *args: Any, **kwargs: Any) -> Any:
        outputs = input.numel() // max(math.prod(input.shape[1:2]), 1) * math.prod(weight.shape[:1])
        if max(input.numel(), weight.numel(), outputs) > _pieces.MOST:
            raise Unsupported("ATen's convolution is done in tiles")
        return whole(input, weight, *args, **kwargs)

    return for_inference(kernel, alike=3, in_parts=if_small)


def elementwise(function: Kernel) -> Kernel:
    def in_place(x: Tensor, **options: Any) -> Any:
        return function(x, out=x, **options)

    def kernel(input: Tensor, inplace: bool = False, **options: Any) -> Any:
        if input.is_contiguous():
            return function(input, out=input if inplace else None, **options)
        result = in_memory_order(in_place if inplace else function, input, **options)
        return input if inplace else result

    def in_parts(whole: Kernel, input: Tensor, inplace: bool = False, **options: Any) -> Any:
        target = input if inplace else None
        result = _pieces.in_pieces(functools.partial(whole, **options), [input], target=target)
        return input.copy_(result) if inplace and result is not input else result

    return for_inference(kernel, in_parts=in_parts)


def along_axis(function: Kernel) -> Kernel:
    def kernel(
        input: Tensor, dim: int, dtype: torch.dtype | None = None, *, _stacklevel: int = 0
    ) -> Any:
        require_float32(dtype)
        if type(dim) is not int:
            raise Unsupported("PyTorch chooses the axis")
        return function(input, dim)

    def by_rows(whole: Kernel, input: Tensor, dim: Any, *args: Any, **kwargs: Any) -> Any:
        axes = _reductions.axes_of(input, dim) or ()
        return _pieces.in_pieces(lambda part: whole(part, dim, *args, **kwargs), [input], axes)

    return for_inference(kernel, in_parts=by_rows)


def _pooled(function: Kernel, rank: int, x: Tensor, *args: Any) -> Tensor:
    if x.ndim < rank + 2:  # with no batch, its first two axes are not what they seem
        return in_format_of(function(x, *args), x)
    return on_images(function, x, *args)


def _in_tiles(rank: int, dilates: bool) -> Kernel:
    def in_parts(
        whole: Kernel,
        input: Tensor,
        kernel_size: Sizes,
        stride: Any = None,
        padding: Sizes = 0,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        dilation = args[0] if args and dilates else kwargs.get("dilation", 1)
        window = kernel_size, stride or kernel_size, padding
        return _tiles.pooled(
            lambda tile: whole(tile, *window, *args, **kwargs), input, rank, *window, dilation
        )

    return in_parts


def max_pool(rank: int) -> Kernel:
    function = getattr(samebits, f"max_pool{rank}d")

    def kernel(
        input: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Tensor:
        if return_indices:
            raise Unsupported("PyTorch finds the indices")
        return _pooled(function, rank, input, kernel_size, stride, padding, dilation, ceil_mode)

    return for_inference(kernel, in_parts=_in_tiles(rank, dilates=True))


def avg_pool(rank: int) -> Kernel:
    function = getattr(samebits, f"avg_pool{rank}d")

    def kernel(
        input: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Tensor:
        if divisor_override is not None:
            raise Refused("it has a divisor_override")
        return _pooled(
            function, rank, input, kernel_size, stride, padding, ceil_mode, count_include_pad
        )

    return for_inference(kernel, in_parts=_in_tiles(rank, dilates=False))


def _also_of_float64(name: str, kernel: Kernel) -> Kernel:
    def of_either(input: Tensor) -> Any:
        if input.dtype is not torch.float64:
            return kernel(input)
        refuse_gradients(input)
        on_cpu = input.cpu()  # the CUDA library has no float64
        return samebits.apply(name, on_cpu, out=torch.empty_like(on_cpu)).to(input.device)

    return functools.wraps(kernel)(of_either)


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


FUNCTIONS = _functions()


def _by_aten_name() -> dict[str, Kernel]:
    return {
        **FUNCTIONS,
        **_reductions.REDUCTIONS,
        **_reductions.SPREADS,
        **NORMS,
        "softmax": along_axis(samebits.softmax),
        "log_softmax": along_axis(samebits.log_softmax),
        **{f"max_pool{rank}d": max_pool(rank) for rank in (1, 2, 3)},
        # avg_pool1d comes as avg_pool2d, whose memory format it has.
        **{f"avg_pool{rank}d": avg_pool(rank) for rank in (2, 3)},
        "convolution": for_inference(aten_convolution, alike=3, in_parts=_tiles.convolved),
        "scaled_dot_product_attention": attention,
    }


# Indexed by `pad_invariant`.
KERNELS = tuple(_by_aten_name() | products.by_aten_name() for products in PRODUCTS)
