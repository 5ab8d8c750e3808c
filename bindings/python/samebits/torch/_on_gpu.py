"""The CPU's results on a GPU, for operations that only PyTorch's CPU kernels get right.

Each function takes `call`, which does the operation as the mode does it on the CPU, and then the
operation and its arguments. It runs with the mode out of the way.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._pytree import tree_map_only

from samebits import _gpu
from samebits.torch import _exact
from samebits.torch._fourier import FOURIER
from samebits.torch._precision import Kernel
from samebits.torch._reductions import SPREADS
from samebits.torch._resampling import ON_HOST, rounds_positions
from samebits.torch._writes import AS_THE_LAST

Args = tuple[Any, ...]
Options = dict[str, Any]

_SCALARS = {int, float, bool, type(None)}  # most arguments, for which to ask an ABC is slow

# For each overload of div that takes a number, the one that takes a tensor.
_BY_TENSOR = {
    "Scalar": "Tensor",
    "Scalar_mode": "Tensor_mode",
    "Scalar_out": "out",
    "Scalar_mode_out": "out_mode",
}


def tensors(*values: Any) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from tensors(*value)
        elif type(value) not in _SCALARS and isinstance(value, Mapping):
            yield from tensors(*value.values())


def gpu_of(*values: Any) -> torch.device | None:
    """Calls on the CPU pay for this too, so it does without the generator."""
    for value in values:
        if isinstance(value, Tensor):
            if not value.is_cpu and _gpu.holds(value):
                return value.device
        elif isinstance(value, list | tuple) and (device := gpu_of(*value)):
            return device
    return None


def _beside(value: Any, dtype: torch.dtype, device: torch.device | None) -> Tensor:
    """A tensor or number as a tensor of `dtype`, on `device` if there is one.

    A number gets there without a copy from the host, which a CUDA graph could not capture.
    """
    tensor = (
        value.to(dtype)
        if isinstance(value, Tensor)
        else torch.as_tensor(value, dtype=dtype, device="cpu")
    )
    if device is None or not tensor.is_cpu or tensor.ndim:
        return tensor
    return torch.full((), tensor.item(), dtype=dtype, device=device)


def float32_operands(*values: Any) -> list[Tensor]:
    """Tensors and numbers as float32 tensors on one device."""
    device = gpu_of(values)
    return [_beside(each, torch.float32, device) for each in values]


def _by_host(call: Kernel, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """This waits for the GPU, so a CUDA graph cannot capture it."""
    device = gpu_of(args, *kwargs.values())
    host_args, host_kwargs = tree_map_only(Tensor, Tensor.cpu, (args, kwargs))
    result = call(host_args, host_kwargs)
    copies = tensors(host_args, *host_kwargs.values())
    given = dict(zip(map(id, copies), tensors(args, *kwargs.values()), strict=True))

    def brought_back(each: Tensor) -> Tensor:
        written = given.get(id(each))
        if written is None:
            return each.to(device)
        return (written if written.shape == each.shape else written.resize_(each.shape)).copy_(each)

    return tree_map_only(Tensor, brought_back, result)


def _chain(call: Kernel, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """Integers give the same sum or product in any order."""
    dtypes = [each.dtype for each in tensors(args, *kwargs.values())] + [kwargs.get("dtype")]
    rounds = any(each and (each.is_floating_point or each.is_complex) for each in dtypes)
    if rounds or op._opname.removesuffix("_") not in _exact.OF_INTEGERS:
        return _by_host(call, op, args, kwargs)
    return call(args, kwargs)


def _division(call: Kernel, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """CUDA truly divides by a tensor that is on the GPU."""
    x, y = args
    if gpu_of(y):
        return call(args, kwargs)
    dtype = torch.result_type(x, y)
    if not dtype.is_floating_point and not dtype.is_complex and not kwargs.get("rounding_mode"):
        dtype = torch.get_default_dtype()
    if dtype not in (torch.float32, torch.float64):  # integers are exact, and 16 bits come back
        return call(args, kwargs)
    by_tensor = getattr(op.overloadpacket, _BY_TENSOR.get(op._overloadname, op._overloadname))
    return call((x, _beside(y, dtype, gpu_of(x))), kwargs, by_tensor)


def _nearest(call: Kernel, op: OpOverload, args: Args, kwargs: Options) -> Any:
    return _by_host(call, op, args, kwargs) if rounds_positions(*args) else call(args, kwargs)


def _scatter(call: Kernel, op: OpOverload, args: Args, kwargs: Options) -> Any:
    is_plain = "reduce" not in kwargs
    return call(AS_THE_LAST[op._opname.removesuffix("_")](*args) if is_plain else args, kwargs)


def _convolution(call: Kernel, op: OpOverload, args: Args, kwargs: Options) -> Any:
    transposed = args[6]
    return _by_host(call, op, args, kwargs) if transposed else call(args, kwargs)


ADAPTERS: dict[str, Kernel] = {
    **dict.fromkeys(_exact.DIVISION, _division),
    **dict.fromkeys(_exact.CHAINS, _chain),
    **dict.fromkeys(_exact.CHOICES | _exact.POOLED_EXTREMES, _by_host),
    **dict.fromkeys(_exact.NEAREST, _nearest),
    **dict.fromkeys(ON_HOST | FOURIER, _by_host),
    "convolution": _convolution,
    **dict.fromkeys(_exact.SCATTERS, _scatter),
    "put": _by_host,
    "mkldnn_rnn_layer": _by_host,
    **dict.fromkeys(SPREADS, _by_host),
}
