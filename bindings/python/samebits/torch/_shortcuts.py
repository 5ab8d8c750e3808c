"""The common calls, taken before PyTorch splits them into ATen operations.

This is for speed, and so that attention and a 16-bit `linear` stay whole. A call that is not
listed, or that a shortcut declines, goes on to the dispatcher.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from samebits import _gpu
from samebits.torch import _kernels, _packing
from samebits.torch._dispatch import Dispatcher, pop, push
from samebits.torch._kernels import KERNELS
from samebits.torch._on_gpu import Args, Options
from samebits.torch._precision import SHORT_TYPES, Kernel, for_inference
from samebits.torch._products import PRODUCTS
from samebits.torch._reports import Unsupported

_MOVEMENT = """
    __getitem__ cat chunk clone contiguous expand flatten float masked_fill neg permute reshape
    split squeeze stack t to transpose unbind unflatten unsqueeze view view_as where
"""
_ARITHMETIC = "__add__ __iadd__ __imul__ __mul__ __radd__ __rmul__ __sub__ add add_ mul mul_ sub"
_DIVISION = "__truediv__ div"
# These hand out a way to write to a tensor that its version does not count.
_BACK_DOORS = Tensor.data.__get__, Tensor.numpy  # type: ignore[attr-defined]


def _spellings(name: str) -> list[Kernel]:
    """The functions and the method of this name."""
    found = (getattr(owner, name, None) for owner in (Tensor, torch, functional))
    return [each for each in found if callable(each)]


def _if_exact(function: Kernel, on_gpu: bool = True) -> Kernel:
    """PyTorch's arithmetic on two 16-bit tensors is in float32 too, but not that with a number."""

    def shortcut(x: Tensor, y: object, /) -> Any:
        dtype = getattr(x, "dtype", None)
        if isinstance(y, Tensor):
            exact = y.dtype is dtype and (dtype is torch.float32 or dtype in SHORT_TYPES)
        else:
            exact = dtype is torch.float32
        if not exact or not (x.is_cpu or (on_gpu and _gpu.holds(x))):
            raise Unsupported("it may not be exact")
        return function(x, y)

    return shortcut


def _square_or_cube(x: Tensor, exponent: float, /) -> Any:
    if isinstance(exponent, Tensor) or exponent not in (2, 3):
        raise Unsupported("it is another power")
    return x * x if exponent == 2 else x * x * x


def _without_dropout(input: Tensor, p: float = 0.5, training: bool = True, **_: Any) -> Tensor:
    if training or not 0 <= p <= 1:
        raise Unsupported("it draws random numbers")
    return input


def _embedding(input: Tensor, weight: Tensor, max_norm: float | None = None, **_: Any) -> Tensor:
    if max_norm is not None or (weight.requires_grad and torch.is_grad_enabled()):
        raise Unsupported("it is more than a look-up")
    return torch.embedding(weight, input)


def _shortcuts(pad_invariant: bool) -> dict[Kernel, Kernel]:
    table = {each: each for name in _MOVEMENT.split() for each in _spellings(name)}
    for name in _ARITHMETIC.split():
        table |= {each: _if_exact(each) for each in _spellings(name)}
    for name in _DIVISION.split():
        table |= {each: _if_exact(each, on_gpu=False) for each in _spellings(name)}
    table |= dict.fromkeys(_spellings("pow") + _spellings("__pow__"), _if_exact(_square_or_cube))
    products = PRODUCTS[pad_invariant]
    for name, kernel in (KERNELS[pad_invariant] | {"matmul": products.matmul}).items():
        table |= dict.fromkeys(_spellings(name), kernel)
    return table | {
        Tensor.__matmul__: products.matmul,
        functional.linear: products.linear,
        functional.conv1d: _kernels.convolution_of_rank(1),
        functional.conv2d: _kernels.convolution_of_rank(2),
        functional.conv3d: _kernels.convolution_of_rank(3),
        functional.batch_norm: for_inference(_kernels.batch_norm),
        functional.dropout: _without_dropout,
        functional.embedding: _embedding,
    }


_SHORTCUTS = _shortcuts(False), _shortcuts(True)
_MULTI_HEAD_ATTENTION = functional.multi_head_attention_forward
_dispatch_modes = torch._C._len_torch_dispatch_stack
_autocast_is_on = torch._C._is_any_autocast_enabled


class Shortcuts(TorchFunctionMode):
    """Its presence also turns off the fused paths of `torch.nn`'s transformer layers."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    def __torch_function__(
        self, function: Kernel, types: Any, args: Args = (), kwargs: Options | None = None
    ) -> Any:
        kwargs = kwargs or {}
        shortcut = _SHORTCUTS[self._dispatcher.pad_invariant].get(function)
        if shortcut is not None and "out" not in kwargs and _dispatch_modes():
            innermost = pop(None)
            try:
                if innermost is self._dispatcher and _are_plain(types) and not _autocast_is_on():
                    return shortcut(*args, **kwargs)
            except (Unsupported, AttributeError, TypeError, ValueError, RuntimeError):
                pass
            finally:
                push(innermost)
        elif function in _BACK_DOORS:
            _packing.forget(args[0])
        elif function is _MULTI_HEAD_ATTENTION and _needs_whole_steps(args[0]):
            with torch._C._AutoDispatchBelowAutograd():
                return function(*args, **kwargs)
        return function(*args, **kwargs)


def _needs_whole_steps(query: Tensor) -> bool:
    """The calls in multi-head attention come past the shortcuts, to be split by autograd.

    The parts have the bits of the whole only in float32 on the CPU.
    """
    return not torch.is_grad_enabled() and not (query.is_cpu and query.dtype is torch.float32)


def _are_plain(types: Any) -> bool:
    return not types or types == (Tensor,)
