"""The common calls, taken before PyTorch splits them into ATen operations.

This is for speed, and so that attention and a 16-bit `linear` stay whole. A call that is not
listed, or that a shortcut declines, goes on to the dispatcher.
"""

from collections.abc import Callable
from types import EllipsisType, NoneType
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, float32
from torch.autograd import forward_ad
from torch.nn import Parameter, functional
from torch.overrides import TorchFunctionMode

import samebits
from samebits import _gpu
from samebits._native import Suspension, has_only
from samebits.torch import _kernels
from samebits.torch._kernels import KERNELS
from samebits.torch._on_gpu import Args, Options, tensors
from samebits.torch._precision import SHORT_TYPES, Kernel, for_inference
from samebits.torch._products import PRODUCTS
from samebits.torch._reports import Unsupported, report
from samebits.torch._stacks import DISPATCH, FUNCTION
from samebits.torch._subnormals import TINY, without_flushing
from samebits.torch._tracers import CONTROL_FLOW, is_exporting, is_recording

if TYPE_CHECKING:
    from samebits.torch._mode import ThreadMode

# Takes the mode and the call, and gives the result or _DECLINED.
Shortcut = Callable[["ThreadMode", Kernel, Args, Options], Any]
_DECLINED = NotImplemented

_MOVEMENT = """
    __getitem__ chunk clone contiguous expand flatten permute reshape split squeeze t transpose
    unbind unflatten unsqueeze view view_as
"""
_UNLESS_QUANTISED = "cat float masked_fill stack to where"
_ARITHMETIC = "__add__ __iadd__ __imul__ __mul__ __radd__ __rmul__ __sub__ add add_ mul mul_ sub"
_DIVISION = "__truediv__ div"
# These take axes or sizes, which PyTorch lets a tensor stand for.
_OF_ONE_TENSOR = "sum mean prod var std var_mean std_mean softmax log_softmax"

# The types of argument that every shortcut reads as PyTorch does, in lists and tuples too.
_PLAIN = frozenset(
    {Tensor, Parameter, int, float, bool, str, slice, NoneType, EllipsisType}
    | {torch.Size, torch.dtype, torch.device, torch.memory_format}
)

_dispatch_modes, _pop, _push = DISPATCH.depth, DISPATCH.pop, DISPATCH.push
_autocast_is_on = torch._C._is_any_autocast_enabled
_jit_is_tracing = torch._C._is_tracing
_transforms_are_on = torch._C._are_functorch_transforms_active
_WITH_BIASES = {functional.linear, functional.multi_head_attention_forward}


def _spellings(name: str) -> list[Kernel]:
    """The functions and the method of this name."""
    found = (getattr(owner, name, None) for owner in (Tensor, torch, functional))
    return [each for each in found if callable(each)]


def _plain(value: Any) -> Any:
    """An argument as one of the plain types, if it means the same as one."""
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_plain, value))
    if isinstance(value, Tensor) and type(value).__torch_dispatch__ is Tensor.__torch_dispatch__:
        return value
    if type(value) in _PLAIN:
        return value
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, float | np.floating):
        return float(value)
    raise Unsupported("only PyTorch knows what it means")


# ---- PyTorch's own kernels, where they are exact ----


def _moved(mode: "ThreadMode", function: Kernel, args: Args, kwargs: Options) -> Any:
    return function(*args, **kwargs)


def _moved_unless_quantised(
    mode: "ThreadMode", function: Kernel, args: Args, kwargs: Options
) -> Any:
    """Quantised tensors would be scaled on the way."""
    for each in args[0] if args and isinstance(args[0], (list, tuple)) else args:
        if isinstance(each, Tensor) and each.is_quantized:
            return _DECLINED
    return function(*args, **kwargs) if args else _DECLINED


def _are_exact(args: Args, kwargs: Options) -> bool:
    """PyTorch's arithmetic on two 16-bit tensors is in float32 too, but not that with a number."""
    if len(args) != 2 or kwargs or not isinstance(x := args[0], Tensor):
        return False
    dtype, y = x.dtype, args[1]
    if isinstance(y, Tensor):
        exact = y.dtype is dtype and (dtype is float32 or dtype in SHORT_TYPES)
    else:
        exact = dtype is float32
    return exact and (x.is_cpu or _gpu.holds(x))


def _arithmetic(mode: "ThreadMode", function: Kernel, args: Args, kwargs: Options) -> Any:
    return function(*args) if _are_exact(args, kwargs) else _DECLINED


def _negation(mode: "ThreadMode", function: Kernel, args: Args, kwargs: Options) -> Any:
    return function(*args) if args and args[0].is_floating_point() else _DECLINED


def _division(mode: "ThreadMode", function: Kernel, args: Args, kwargs: Options) -> Any:
    return function(*args) if _are_exact(args, kwargs) and args[0].is_cpu else _DECLINED


def _power(mode: "ThreadMode", function: Kernel, args: Args, kwargs: Options) -> Any:
    if not _are_exact(args, kwargs) or isinstance(args[1], Tensor) or args[1] not in (2, 3):
        return _DECLINED
    x, exponent = args
    return x * x if exponent == 2 else x * x * x


def _dropout(mode: "ThreadMode", function: Kernel, args: Args, kwargs: Options) -> Any:
    """`functional` hands on all but the input by name."""
    return _DECLINED if kwargs["training"] or not 0 <= kwargs["p"] <= 1 else args[0]


def _embedding(mode: "ThreadMode", function: Kernel, args: Args, kwargs: Options) -> Any:
    places, weight = args
    if kwargs["max_norm"] is not None or (weight.requires_grad and torch.is_grad_enabled()):
        return _DECLINED
    return torch.embedding(weight, places)


# ---- samebits' kernels ----


def _on_samebits(kernel: Kernel, of_one_tensor: bool = False) -> Shortcut:
    def shortcut(mode: "ThreadMode", function: Kernel, args: Args, kwargs: Options) -> Any:
        if forward_ad._current_level >= 0 and _have_tangents(args, kwargs):
            report(function.__name__, "it needs forward-mode gradients", mode.strict)
            return _DECLINED
        # Each of these has to see the operation, and none sees a kernel of samebits.
        if _autocast_is_on() or _jit_is_tracing() or _transforms_are_on():
            return _DECLINED
        if is_exporting() or (_dispatch_modes() and is_recording()):
            return _DECLINED
        if of_one_tensor and len(_operands(args, kwargs)) > 1:
            return _DECLINED
        try:
            return kernel(*args, **kwargs)
        except (Unsupported, TypeError, ValueError):  # by the last two, samebits refuses arguments
            return _DECLINED
        except RuntimeError:
            if all(map(_is_dense, _operands(args, kwargs))):  # too slow to ask beforehand
                raise
            return _DECLINED

    return shortcut


_clip = _kernels.elementwise(samebits.clip)


def _hardtanh(input: Tensor, min_val: float, max_val: float, inplace: bool) -> Any:
    """As in `nn.ReLU6`. The dispatcher takes a second pass, to make zeros positive."""
    if input.dtype is not float32 or not min_val <= max_val:
        raise Unsupported("PyTorch's kernel will do")
    return _clip(input, inplace, alpha=min_val, beta=max_val)


def _operands(args: Args, kwargs: Options) -> list[Tensor]:
    return list(tensors(args, *kwargs.values()))


def _have_tangents(args: Args, kwargs: Options) -> bool:
    unpack: Kernel = forward_ad.unpack_dual
    return any(unpack(x).tangent is not None for x in _operands(args, kwargs))


def _is_dense(x: Tensor) -> bool:
    return x.layout is torch.strided and not (x.is_nested or x.is_neg() or x.is_conj())


def _shortcuts(pad_invariant: bool) -> dict[Kernel, Shortcut]:
    products = PRODUCTS[pad_invariant]
    by_name: dict[str, Shortcut] = {
        **dict.fromkeys(_MOVEMENT.split(), _moved),
        **dict.fromkeys(_UNLESS_QUANTISED.split(), _moved_unless_quantised),
        **dict.fromkeys(_ARITHMETIC.split(), _arithmetic),
        **dict.fromkeys(_DIVISION.split(), _division),
        "neg": _negation,
        **dict.fromkeys(("pow", "__pow__"), _power),
        **dict.fromkeys(("matmul", "__matmul__"), _on_samebits(products.matmul)),
    }
    for name, kernel in KERNELS[pad_invariant].items():
        by_name[name] = _on_samebits(kernel, name in _OF_ONE_TENSOR.split())
    return {each: by_name[name] for name in by_name for each in _spellings(name)} | {
        functional.linear: _on_samebits(products.linear),
        functional.conv1d: _on_samebits(_kernels.convolution_of_rank(1)),
        functional.conv2d: _on_samebits(_kernels.convolution_of_rank(2)),
        functional.conv3d: _on_samebits(_kernels.convolution_of_rank(3)),
        functional.batch_norm: _on_samebits(for_inference(_kernels.batch_norm)),
        functional.hardtanh: _on_samebits(_hardtanh, of_one_tensor=True),
        functional.dropout: _dropout,
        functional.embedding: _embedding,
    }


_SHORTCUTS = _shortcuts(False), _shortcuts(True)


class Shortcuts(TorchFunctionMode):
    """Its presence also turns off the fused paths of `torch.nn`'s transformer layers."""

    def __init__(self, mode: "ThreadMode") -> None:
        self._mode = mode

    def __torch_function__(
        self, function: Kernel, types: Any, args: Args = (), kwargs: Options | None = None
    ) -> Any:
        mode, kwargs = self._mode, kwargs or {}
        if mode.unsettled and not mode.settle():
            return function(*args, **kwargs)
        if not TINY * 1.0:
            return without_flushing(self.__torch_function__, function, types, args, kwargs)
        shortcut = _SHORTCUTS[mode.pad_invariant].get(function)
        if shortcut is not None and "out" not in kwargs and _dispatch_modes():
            with Suspension(_pop, _push) as innermost:
                if innermost is not mode:
                    result = _DECLINED
                elif has_only(_PLAIN, args, kwargs):
                    result = shortcut(mode, function, args, kwargs)
                else:
                    result = _with_plain_arguments(shortcut, mode, function, types, args, kwargs)
            if result is not _DECLINED:
                return result
        if function in _WITH_BIASES and _needs_whole_steps(args, kwargs):
            with torch._C._AutoDispatchBelowAutograd():
                return function(*args, **kwargs)
        elif function in CONTROL_FLOW and not (is_exporting() or is_recording()):
            try:
                FUNCTION.push(self)  # for the functions that it calls
                return CONTROL_FLOW[function](*args, **kwargs)
            finally:
                FUNCTION.pop()
        return function(*args, **kwargs)


def _with_plain_arguments(
    shortcut: Shortcut,
    mode: "ThreadMode",
    function: Kernel,
    types: Any,
    args: Args,
    kwargs: Options,
) -> Any:
    if any(each is not Tensor for each in types):
        return _DECLINED
    try:
        args, kwargs = _plain(args), {name: _plain(each) for name, each in kwargs.items()}
    except Unsupported:
        return _DECLINED
    return shortcut(mode, function, args, kwargs)


def _needs_whole_steps(args: Args, kwargs: Options) -> bool:
    """Autograd would split a `linear` that is declined, and those in multi-head attention.

    The parts have the bits of the whole only in float32 on the CPU.
    """
    first = next(tensors(args, *kwargs.values()), None)
    if torch.is_grad_enabled() or first is None or (first.is_cpu and first.dtype is float32):
        return False
    return forward_ad._current_level < 0 or not _have_tangents(args, kwargs)
