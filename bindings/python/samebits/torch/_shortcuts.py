"""Calls of samebits' kernels, taken before PyTorch splits them into ATen operations.

This is for speed, and so that attention stays whole. The router serves the usual cases by itself;
see _routes.py. A call that is not listed, or that its kernel declines, goes on to the dispatcher.
"""

import contextlib
import inspect
import traceback
from types import EllipsisType, NoneType
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, float32
from torch.nn import Parameter, functional
from torch.overrides import TorchFunctionMode

import samebits
from samebits._native import Router
from samebits.torch import _kernels, _norms
from samebits.torch._kernels import KERNELS
from samebits.torch._on_gpu import Args, Options, tensors
from samebits.torch._precision import Kernel, refuse_gradients
from samebits.torch._products import PRODUCTS
from samebits.torch._reductions import REDUCTIONS, SPREADS
from samebits.torch._reports import Refused, Unsupported, report
from samebits.torch._stacks import DISPATCH, FUNCTION
from samebits.torch._subnormals import TINY, without_flushing
from samebits.torch._tracers import CONTROL_FLOW, has_tangent, is_exporting, is_recording

if TYPE_CHECKING:
    from samebits.torch._mode import ThreadMode

# The types of argument that every kernel reads as PyTorch does, in lists and tuples too.
PLAIN = frozenset(
    {Tensor, Parameter, int, float, bool, str, slice, NoneType, EllipsisType}
    | {torch.Size, torch.dtype, torch.device, torch.memory_format}
)

# Each says if something is on that has to see an operation, and would not see a kernel of samebits.
WATCHERS = (
    torch._C._is_any_autocast_enabled,
    torch._C._is_tracing,
    torch._C._are_functorch_transforms_active,
    is_exporting,
)


def spellings(name: str) -> list[Kernel]:
    """The functions and the method of this name."""
    found = (getattr(owner, name, None) for owner in (Tensor, torch, functional))
    return [each for each in found if inspect.isroutine(each)]


_clip = inspect.unwrap(_kernels.elementwise(samebits.clip))


def _hardtanh(input: Tensor, min_val: float, max_val: float, inplace: bool) -> Any:
    """As in `nn.ReLU6`. The dispatcher takes a second pass, to make zeros positive."""
    if input.dtype is not float32 or not min_val <= max_val:
        raise Unsupported("PyTorch's kernel will do")
    refuse_gradients(input)
    return _clip(input, inplace, alpha=min_val, beta=max_val)


def _shortcuts(pad_invariant: bool) -> dict[Kernel, Kernel]:
    products = PRODUCTS[pad_invariant]
    by_name = KERNELS[pad_invariant] | dict.fromkeys(("matmul", "__matmul__"), products.matmul)
    del by_name["convolution"], by_name["native_batch_norm"], by_name["native_group_norm"]
    return {each: by_name[name] for name in by_name for each in spellings(name)} | {
        functional.linear: products.linear,
        functional.conv1d: _kernels.convolution_of_rank(1),
        functional.conv2d: _kernels.convolution_of_rank(2),
        functional.conv3d: _kernels.convolution_of_rank(3),
        functional.batch_norm: _norms.batch_norm,
        functional.hardtanh: _hardtanh,
    }


# Indexed by `pad_invariant`.
SHORTCUTS = _shortcuts(False), _shortcuts(True)
# These take axes, sizes or bounds, which PyTorch lets a tensor stand for.
_OF_ONE_TENSOR = {*REDUCTIONS, *SPREADS, "softmax", "log_softmax", "hardtanh"}


class Shortcuts(Router, TorchFunctionMode):
    """Its presence also turns off the fused paths of `torch.nn`'s transformer layers."""

    def __init__(self, mode: "ThreadMode") -> None:
        self.mode = mode

    def in_general(self, function: Kernel, types: Any, args: Args, kwargs: Options | None) -> Any:
        kwargs = kwargs or {}
        if not TINY * 1.0:
            return without_flushing(self.__torch_function__, function, types, args, kwargs)
        kernel = SHORTCUTS[self.mode.pad_invariant].get(function)
        is_plain = all(each is Tensor for each in types)
        if kernel and is_plain and "out" not in kwargs and DISPATCH.depth():
            with DISPATCH.suspended() as innermost, contextlib.suppress(Unsupported):
                if innermost is self.mode:
                    plain = {name: _plain(each) for name, each in kwargs.items()}
                    return self._on_samebits(function, kernel, _plain(args), plain)
        if function in CONTROL_FLOW and not (is_exporting() or is_recording()):
            try:
                FUNCTION.push(self)  # for the functions that it calls
                return CONTROL_FLOW[function](*args, **kwargs)
            finally:
                FUNCTION.pop()
        return function(*args, **kwargs)

    def _on_samebits(self, function: Kernel, kernel: Kernel, args: Args, kwargs: Options) -> Any:
        name, operands = function.__name__, list(tensors(args, *kwargs.values()))
        if any(map(has_tangent, operands)):
            report(name, "it needs forward-mode gradients", self.mode.strict)
            raise Unsupported("PyTorch follows its tangents")
        if any(is_on() for is_on in WATCHERS) or is_recording():
            raise Unsupported("something has to see it")
        if not all(map(_is_dense, operands)) or (name in _OF_ONE_TENSOR and operands[1:]):
            raise Unsupported("only PyTorch can read its operands")
        try:
            return kernel(*args, **kwargs)
        except (TypeError, ValueError) as error:
            if _is_refusal(error) or not _takes(kernel, args, kwargs):
                raise Unsupported("PyTorch takes these arguments, or says what is wrong") from None
            raise


def _plain(value: Any) -> Any:
    """An argument as one of the plain types, if it means the same as one."""
    if type(value) in PLAIN:
        return value
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_plain, value))
    if isinstance(value, Tensor) and type(value).__torch_dispatch__ is Tensor.__torch_dispatch__:
        return value
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, float | np.floating):
        return float(value)
    raise Unsupported("only PyTorch knows what it means")


def _is_dense(x: Tensor) -> bool:
    return x.layout is torch.strided and not (x.is_nested or x.is_neg() or x.is_conj())


def _is_refusal(error: Exception) -> bool:
    """The package's own functions refuse arguments by TypeError and ValueError."""
    *_, (innermost, _) = traceback.walk_tb(error.__traceback__)
    return isinstance(error, Refused) or innermost.f_globals["__package__"] == samebits.__name__


def _takes(kernel: Kernel, args: Args, kwargs: Options) -> bool:
    """PyTorch has more overloads than a kernel does, and more names for their arguments."""
    try:
        inspect.signature(kernel).bind(*args, **kwargs)
    except TypeError:
        return False
    return True
