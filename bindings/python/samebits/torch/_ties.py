"""Operations that choose among equal values. The lowest index comes first.

PyTorch's choice depends on the length, and on the C++ library's sort.
"""

from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

import samebits
from samebits.torch._on_gpu import Args, Options
from samebits.torch._pieces import in_pieces
from samebits.torch._precision import SHORT_TYPES, Kernel
from samebits.torch._replacing import stored

aten = torch.ops.aten


def _first_of_equals(x: Tensor, dim: int, values: Tensor, indices: Tensor) -> None:
    """Makes the chosen values, and their indices, those of the first equal element on the axis."""

    def first_in(rows: Tensor, wanted: Tensor) -> Tensor:
        equal = (rows == wanted) | (rows.isnan() & wanted.isnan())
        return equal.view(torch.uint8).argmax(dim, keepdim=True)

    wanted = values if values.ndim == x.ndim else values.unsqueeze(dim)
    first = in_pieces(first_in, [x, wanted], [dim])
    values.copy_(x.gather(dim, first).view_as(values))
    indices.copy_(first.view_as(indices))


def _most_frequent(x: Tensor, dim: int) -> Tensor:
    """The least of the values that occur most often on the axis. A NaN equals nothing."""

    def of_rows(rows: Tensor) -> Tensor:
        ordered = rows.sort(dim)[0].movedim(dim, -1)
        places = torch.arange(ordered.shape[-1], device=rows.device)
        starts = torch.where(ordered != ordered.roll(1, -1), places, 0).cummax(-1)[0]
        return ordered.gather(-1, (places - starts).argmax(-1, keepdim=True)).movedim(-1, dim)

    return in_pieces(of_rows, [x.detach()], [dim])


def _ranked(x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Tensor:
    """topk's indices. Among equal values the lowest comes first."""

    def of_rows(rows: Tensor) -> Any:
        if rows.dtype in (torch.float32, *SHORT_TYPES) and rows.ndim <= 8:
            return samebits.top_k(rows.float(), k=k, axis=dim, smallest=not largest)[1]
        return rows.argsort(stable=True, dim=dim, descending=largest).narrow(dim, 0, k).contiguous()

    return in_pieces(of_rows, [x.detach()], [dim])


def _top_k(op: OpOverload, args: Args, kwargs: Options) -> Any:
    x, k = args[:2]
    dim = args[2] if args[2:] else -1
    ranks = x.is_cpu and not x.is_complex() and x.dtype is not torch.bool
    if not ranks or not -x.ndim <= dim < x.ndim or not 0 <= k <= x.shape[dim]:
        return op(*args, **kwargs)  # which has nothing to choose, or says what is wrong
    indices = _ranked(*args)
    results = x.gather(dim, indices), indices
    outs = kwargs.get("values"), kwargs.get("indices")
    return tuple(map(stored, results, outs))


def _one_of_the_axis(op: OpOverload, args: Args, kwargs: Options) -> Any:
    result = op(*args, **kwargs)
    x, given = args[0], args[2 if op._opname == "kthvalue" else 1 :]
    dim = given[0] if given else -1
    if x.ndim and x.numel() and not x.is_meta:
        if op._opname == "mode" and x.isnan().any():  # which PyTorch's sort cannot order
            result[0].copy_(_most_frequent(x, dim).view_as(result[0]))
        _first_of_equals(x, dim, *result)
    return result


def _sort(op: OpOverload, args: Args, kwargs: Options) -> Any:
    options = kwargs | dict(zip(("dim", "descending"), args[1:], strict=False)) | {"stable": True}
    return (aten.sort.values_stable if "values" in kwargs else aten.sort.stable)(args[0], **options)


def _unique(op: OpOverload, args: Args, kwargs: Options) -> Any:
    """Of floats, the two zeros are equal but not the same, and a NaN has no place in the order."""
    result, x = op(*args, **kwargs), args[0]
    if not x.is_floating_point() or x.is_meta or not (x.isnan() | x.signbit() & (x == 0)).any():
        return result
    ordered, places = x.detach().flatten().sort(stable=True)
    ranks = torch.empty_like(places).scatter_(0, places, (ordered != ordered.roll(1)).cumsum(0))
    dim = args[1] if op._opname == "unique_dim" else None
    _, inverse, counts = torch.unique(ranks.view(x.shape), True, True, True, dim)
    first = inverse.flatten().argsort(stable=True)[counts.cumsum(0) - counts]
    values = x.flatten()[first] if dim is None else x.index_select(dim, first)
    for ours, theirs in zip((values, inverse, counts), result, strict=True):
        if theirs.numel():  # those that were not asked for are empty
            stored(ours, theirs)
    return result


# Each takes the operation and its arguments, and runs with the mode out of the way.
WITH_TIES: dict[str, Kernel] = {
    **dict.fromkeys(["kthvalue", "median", "mode", "nanmedian"], _one_of_the_axis),
    "_unique2": _unique,
    "unique_dim": _unique,
    "sort": _sort,
    "topk": _top_k,
}
