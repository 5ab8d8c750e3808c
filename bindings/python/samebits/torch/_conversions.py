"""Floats to integers, with one answer where C++ leaves it to the CPU or GPU: that of x86.

A value that int32 or int64 cannot hold, or a NaN, becomes that type's least. The other integers
take the low bits of one of those two.
"""

import functools

import torch
from torch import Tensor, int32, int64
from torch._ops import OpOverload

from samebits.torch._on_gpu import Args, Options
from samebits.torch._pieces import in_pieces
from samebits.torch._reports import Unsupported

# For each operation that converts whatever it is given, the place of that among its arguments.
SOURCES = {
    **dict.fromkeys(["_to_copy", "cumprod", "cumsum"], 0),
    **dict.fromkeys(["copy", "fill"], 1),
    **{f"{view}_scatter": 1 for view in ("as_strided", "diagonal", "select", "slice")},
}
_KEEP_THEIR_DTYPE = "cumprod_", "cumsum_"
_BY_WAY_OF = {
    **dict.fromkeys([torch.int8, torch.int16, torch.uint16, int32], int32),
    **dict.fromkeys([torch.uint8, torch.uint32, torch.uint64, int64], int64),
}


def _converted(dtype: torch.dtype, floats: Tensor) -> Tensor:
    x, signed = floats if floats.dtype is torch.float64 else floats.float(), _BY_WAY_OF[dtype]
    limit = -float(torch.iinfo(signed).min)
    if dtype is torch.uint64:  # its upper half has the bits of the negative numbers
        x = torch.where(x < limit, x, x - 2 * limit)
    return torch.where(x.abs() < limit, x, -limit).to(signed).to(dtype)


def _fits(x: Tensor, dtype: torch.dtype) -> bool:
    """From every value. It would wait for a GPU."""
    if not x.is_cpu or x.element_size() == 1:
        return False
    limits, least, largest = torch.iinfo(dtype), x.amin().item(), x.amax().item()
    return bool(limits.min - 1 < least and largest < limits.max + 1)


def with_safe_source(op: OpOverload, place: int, args: Args, kwargs: Options) -> Args:
    """The arguments, with floats that might not fit the result already converted."""
    dtype = args[0].dtype if place else kwargs.get("dtype")
    dtype, x = dtype or getattr(kwargs.get("out"), "dtype", None), args[place]
    if dtype not in _BY_WAY_OF or not isinstance(x, Tensor) or x.is_meta or not x.numel():
        return args
    if not (x.is_floating_point() or x.is_complex()) or op._opname in _KEEP_THEIR_DTYPE:
        return args
    if x.layout is not torch.strided or x.is_nested:
        values = (x._values() if x.is_sparse else x.values()).real
        if values.numel() and not _fits(values, dtype):
            raise Unsupported(f"it converts a value that {dtype} cannot hold, and is not dense")
        return args
    if _fits(values := x.detach().real, dtype):
        return args
    is_beside = op is torch.ops.aten.copy_.default and args[0].device == x.device
    convert = functools.partial(_converted, dtype)
    safe = in_pieces(convert, [values], target=args[0] if is_beside else None)
    return *args[:place], safe, *args[place + 1 :]
