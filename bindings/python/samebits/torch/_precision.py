"""16-bit tensors. An operation widens them, computes in float32 and rounds what it stores."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, float32, is_grad_enabled

from samebits.torch._reports import Unsupported

Kernel = Callable[..., Any]

SHORT_TYPES = torch.bfloat16, torch.float16


def require_float32(dtype: torch.dtype | None) -> None:
    if dtype is not None and dtype is not float32:
        raise Unsupported(f"it computes in {dtype}, and samebits only in torch.float32")


def refuse_gradients(*values: object) -> None:
    if is_grad_enabled() and any(getattr(each, "requires_grad", False) for each in values):
        raise Unsupported("it needs gradients; use torch.no_grad() or torch.inference_mode()")


def widened(value: Any) -> Any:
    return value.float() if isinstance(value, Tensor) and value.dtype in SHORT_TYPES else value


def _rounded(value: Any, dtype: torch.dtype) -> Any:
    if isinstance(value, tuple):
        return tuple(_rounded(each, dtype) for each in value)
    return value.to(dtype) if isinstance(value, Tensor) and value.dtype is float32 else value


def in_float32(function: Kernel, dtype: torch.dtype, /, *args: Any, **kwargs: Any) -> Any:
    """For operands of `dtype`. The result has that too, unless an argument asks for float32."""
    asked = [each for each in (*args, *kwargs.values()) if isinstance(each, torch.dtype)]

    def wide(value: Any) -> Any:
        return float32 if value is dtype else widened(value)

    result = function(*map(wide, args), **{name: wide(each) for name, each in kwargs.items()})
    return _rounded(result, asked[0] if asked else dtype)


def for_inference(kernel: Kernel, alike: int = 1) -> Kernel:
    """A float32 kernel for 16 bits too. The first `alike` arguments must have one dtype."""

    def in_any_precision(*args: Any, **kwargs: Any) -> Any:
        if is_grad_enabled():
            refuse_gradients(*args, *kwargs.values())
        first: Any = args[0] if args else kwargs.get("input", kwargs.get("query"))
        dtype = first.dtype
        if dtype is float32 or dtype not in SHORT_TYPES:
            return kernel(*args, **kwargs)
        if any(each is not None and each.dtype is not dtype for each in args[1:alike]):
            raise TypeError("its operands' dtypes differ")
        return in_float32(kernel, dtype, *args, **kwargs)

    return in_any_precision
