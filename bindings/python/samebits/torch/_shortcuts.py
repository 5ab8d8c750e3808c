"""The common calls, taken before PyTorch splits them into ATen operations.

This is for speed, and nothing depends on it for coverage: a call that is not listed, or that a
shortcut declines, goes on to the dispatcher.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from samebits.torch import _kernels, _packing, _powers
from samebits.torch._dispatch import Args, Dispatcher, Options, pop, push
from samebits.torch._kernels import KERNELS, Kernel
from samebits.torch._reports import Unsupported

_MOVEMENT = """
    __getitem__ cat chunk clone contiguous expand flatten float masked_fill neg permute reshape
    split squeeze stack t to transpose unbind unflatten unsqueeze view view_as where
"""
_ARITHMETIC = """
    __add__ __iadd__ __imul__ __mul__ __radd__ __rmul__ __sub__ __truediv__ add add_ div mul mul_
    sub
"""
# These hand out a way to write to a tensor that its version does not count.
_BACK_DOORS = Tensor.data.__get__, Tensor.numpy  # type: ignore[attr-defined]


def _spellings(name: str) -> list[Kernel]:
    """The functions and the method of this name."""
    found = (getattr(owner, name, None) for owner in (Tensor, torch, functional))
    return [each for each in found if callable(each)]


def _in_float32(function: Kernel) -> Kernel:
    def shortcut(x: Tensor, y: object, /) -> Any:
        if getattr(x, "dtype", None) is not torch.float32 or not x.is_cpu:
            raise Unsupported("it may not be exact")
        if isinstance(y, Tensor) and y.dtype is not torch.float32:
            raise Unsupported("the result may have the other operand's dtype")
        return function(x, y)

    return shortcut


def _square_or_cube(x: Tensor, exponent: float, /) -> Any:
    if isinstance(exponent, Tensor) or exponent not in (2, 3):
        raise Unsupported("it is another power")
    return _powers.pow(x, exponent)


def _without_dropout(input: Tensor, p: float = 0.5, training: bool = True, **_: Any) -> Tensor:
    if training or not 0 <= p <= 1:
        raise Unsupported("it draws random numbers")
    return input


def _embedding(input: Tensor, weight: Tensor, max_norm: float | None = None, **_: Any) -> Tensor:
    if max_norm is not None or (weight.requires_grad and torch.is_grad_enabled()):
        raise Unsupported("it is more than a look-up")
    return torch.embedding(weight, input)


def _shortcuts() -> dict[Kernel, Kernel]:
    table = {each: each for name in _MOVEMENT.split() for each in _spellings(name)}
    for name in _ARITHMETIC.split():
        table |= {each: _in_float32(each) for each in _spellings(name)}
    table |= dict.fromkeys(_spellings("pow") + _spellings("__pow__"), _in_float32(_square_or_cube))
    for name, kernel in (KERNELS | {"matmul": _kernels.matmul}).items():
        if name not in ("addmv", "baddbmm"):  # only the dispatcher checks their addends
            table |= dict.fromkeys(_spellings(name), kernel)
    return table | {
        Tensor.__matmul__: _kernels.matmul,
        functional.linear: _kernels.linear,
        functional.conv1d: _kernels.convolution_of_rank(1),
        functional.conv2d: _kernels.convolution_of_rank(2),
        functional.conv3d: _kernels.convolution_of_rank(3),
        functional.batch_norm: _kernels.batch_norm,
        functional.dropout: _without_dropout,
        functional.embedding: _embedding,
    }


_SHORTCUTS = _shortcuts()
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
        shortcut = _SHORTCUTS.get(function)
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
        return function(*args, **kwargs)


def _are_plain(types: Any) -> bool:
    return not types or types == (Tensor,)
