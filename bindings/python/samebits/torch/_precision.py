"""16-bit tensors. An operation widens them, computes in float32 and rounds what it stores."""

import functools
from collections.abc import Callable
from typing import Any, overload

import torch
from torch import Tensor, float32, is_grad_enabled

from samebits import _native, _settings
from samebits.torch._reports import Refused, Unsupported

Kernel = Callable[..., Any]

SHORT_TYPES = torch.bfloat16, torch.float16
_NUMBERS = {dtype: number for number, dtype in enumerate((float32, *SHORT_TYPES))}  # in samebits.h


def require_float32(dtype: torch.dtype | None) -> None:
    if dtype is not None and dtype is not float32:
        raise Unsupported(f"it computes in {dtype}, and samebits only in torch.float32")


def refuse_gradients(*values: object) -> None:
    if is_grad_enabled() and any(getattr(each, "requires_grad", False) for each in values):
        raise Unsupported("it needs gradients; use torch.no_grad() or torch.inference_mode()")


def _converted(x: Tensor, dtype: torch.dtype) -> Tensor:
    """`x.to(dtype)`, sooner and on samebits' threads where that can be."""
    if x.dtype is dtype or dtype not in _NUMBERS:
        return x.to(dtype)
    result: Tensor | None = _native.converted(_settings.context.handle, x, _NUMBERS[dtype])
    return x.to(dtype) if result is None else result


def widened(value: Any) -> Any:
    is_short = isinstance(value, Tensor) and value.dtype in SHORT_TYPES
    return _converted(value, float32) if is_short else value


@overload
def rounded(value: Tensor, dtype: torch.dtype) -> Tensor: ...
@overload
def rounded(value: tuple[Tensor, ...], dtype: torch.dtype) -> tuple[Tensor, ...]: ...
def rounded(value: Any, dtype: torch.dtype) -> Any:
    if isinstance(value, tuple):
        return tuple(rounded(each, dtype) for each in value)
    is_wide = dtype is not float32 and isinstance(value, Tensor) and value.dtype is float32
    return _converted(value, dtype) if is_wide else value


def in_float32(function: Kernel, dtype: torch.dtype, /, *args: Any, **kwargs: Any) -> Any:
    """For operands of `dtype`. The result has that too, unless an argument asks for float32."""
    asked = [each for each in (*args, *kwargs.values()) if isinstance(each, torch.dtype)]

    def wide(value: Any) -> Any:
        return float32 if value is dtype else widened(value)

    result = function(*map(wide, args), **{name: wide(each) for name, each in kwargs.items()})
    return rounded(result, asked[0] if asked else dtype)


def for_inference(kernel: Kernel, alike: int = 1, in_parts: Kernel | None = None) -> Kernel:
    """A float32 kernel for 16 bits too. The first `alike` arguments must have one dtype.

    `in_parts` is for 16-bit operands that may be large. It takes a kernel that widens the whole of
    its operands, and then the arguments. The float32 kernel is the result's `__wrapped__`.
    """

    @functools.wraps(kernel)
    def in_any_precision(*args: Any, **kwargs: Any) -> Any:
        if is_grad_enabled():
            refuse_gradients(*args, *kwargs.values())
        first = args[0] if args else kwargs.get("input", kwargs.get("query"))
        if not isinstance(first, Tensor):
            raise Unsupported("PyTorch knows its operand by another name")
        dtype = first.dtype
        if dtype is float32 or dtype not in SHORT_TYPES:
            return kernel(*args, **kwargs)
        if any(each is not None and each.dtype is not dtype for each in args[1:alike]):
            raise Refused("its operands' dtypes differ")
        whole = functools.partial(in_float32, kernel, dtype)
        return in_parts(whole, *args, **kwargs) if in_parts else whole(*args, **kwargs)

    return in_any_precision
