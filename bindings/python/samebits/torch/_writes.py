"""Indexed writes that name a place more than once. The last in row-major order stays."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from samebits.torch._precision import Kernel


def _last_writers(places: Tensor, count: int, axis: int) -> Tensor:
    """For each of `places`, which are below `count`, where along the axis it is last named."""
    shape = [1] * places.ndim
    shape[axis] = -1
    order = torch.arange(places.shape[axis], device=places.device).view(shape).expand_as(places)
    shape = list(places.shape)
    shape[axis] = count
    places = places.long()
    last = places.new_zeros(shape).scatter_reduce_(axis, places, order, "amax")
    return last.gather(axis, places)


def _scatter(x: Tensor, axis: int, places: Tensor, values: Any) -> tuple[Any, ...]:
    if isinstance(values, Tensor) and places.numel() > 1:
        values = values.gather(axis, _last_writers(places, x.shape[axis], axis))
    return x, axis, places, values


def _index_copy(x: Tensor, axis: int, places: Tensor, values: Tensor) -> tuple[Any, ...]:
    if places.numel() > 1:
        values = values.index_select(axis, _last_writers(places, x.shape[axis], 0))
    return x, axis, places, values


def _repeating(indices: Sequence[Tensor | None]) -> list[Tensor]:
    """Those that could name a place twice."""
    return [x for x in indices if x is not None and x.numel() > 1 and x.dtype is not torch.bool]


def _index_put(x: Tensor, indices: Any, values: Tensor, *flags: bool) -> tuple[Any, ...]:
    if _repeating(indices) and values.numel() > 1 and not any(flags[:1]):
        everywhere = torch.arange(x.numel(), device=x.device).view(x.shape)
        places = torch.ops.aten.index.Tensor(everywhere, indices)
        last = _last_writers(places.flatten(), x.numel(), 0)
        values = values.expand(places.shape).take(last).view(places.shape)
    return x, indices, values, *flags


def _put(x: Tensor, places: Tensor, values: Tensor, *flags: bool) -> tuple[Any, ...]:
    if x.numel() and places.numel() == values.numel():
        values = values.take(_last_writers(places.flatten() % x.numel(), x.numel(), 0))
    return x, places, values, *flags


# Each gives its arguments back, but every write to a place then has the value of the last.
AS_THE_LAST: dict[str, Kernel] = {
    "scatter": _scatter,
    "index_copy": _index_copy,
    "index_put": _index_put,
    "_index_put_impl": _index_put,
    "put": _put,
}


def with_one_winner(name: str, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """For PyTorch's CPU kernels, whose threads race, and which write in the order of memory."""
    if name == "scatter":  # one thread takes all of a line, in order
        return args
    if torch.get_num_threads() > 1:
        shared: tuple[Any, ...] = AS_THE_LAST[name](*args)
        return shared
    if name == "index_copy":
        return args
    x, places, values, *flags = args
    if name == "put":
        return x, places.contiguous(), values.contiguous(), *flags
    if all(each.ndim == 1 for each in _repeating(places)):
        return args
    dense = [each if each is None else each.contiguous() for each in places]
    return x, dense, values.contiguous(), *flags
