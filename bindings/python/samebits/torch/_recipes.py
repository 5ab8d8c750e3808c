"""ATen operations composed of other ones, with the arguments of their schemas.

A recipe runs inside the mode, so each of its steps is itself a kernel, exact or reported.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import samebits
from samebits.torch import _long_rows, _pieces
from samebits.torch._binary import OF_TWO
from samebits.torch._fourier import FOURIER
from samebits.torch._norms import statistics
from samebits.torch._pieces import in_pieces
from samebits.torch._pointwise import POINTWISE
from samebits.torch._precision import SHORT_TYPES, Kernel, require_float32, rounded, widened
from samebits.torch._reports import Unsupported
from samebits.torch._resampling import RESAMPLING
from samebits.torch._stacks import DISPATCH

Axes = list[int] | None

RECIPES: dict[str, Kernel] = {
    **OF_TWO,
    **RESAMPLING,
    **FOURIER,
    **POINTWISE,
    "log_sigmoid_forward": lambda x: (
        in_pieces(lambda x: -functional.softplus(-x), [x]),
        x.new_empty(0),
    ),
    "linear": functional.linear,  # only its out= form is not split by PyTorch
    "addbmm": lambda x, a, b, **scales: torch.addmm(
        x, a.transpose(0, 1).flatten(1), b.flatten(0, 1), **scales
    ),
    "_native_batch_norm_legit_no_training": lambda *args: torch.ops.aten.native_batch_norm(
        *args[:5], False, *args[5:]
    ),
    "_convolution": lambda *args: torch.convolution(*args[:9]),
    "_softmax": lambda x, dim, widen: torch.ops.aten.softmax(x.float() if widen else x, dim),
    "_log_softmax": lambda x, dim, widen: torch.ops.aten.log_softmax(
        x.float() if widen else x, dim
    ),
    "cudnn_batch_norm": lambda x, *rest: (
        *torch.ops.aten.native_batch_norm(x, *rest),
        x.new_empty(0, dtype=torch.uint8),
    ),
    "cudnn_grid_sampler": lambda x, grid: torch.grid_sampler_2d(x, grid, 0, 0, True),
}

# Each of these has one step that rounds, or widens its 16-bit operands itself, a piece at a time.
TAKE_16_BITS = {
    "glu",
    "linalg_vector_norm",
    "logsumexp",
    "nansum",
    "native_layer_norm",
    "nll_loss_forward",
    "norm",
    "_convolution",
    "_embedding_bag",
    "_embedding_bag_forward_only",
    "_grouped_mm",
    "_log_softmax",
    "_native_batch_norm_legit",
    "_native_batch_norm_legit_no_training",
    "_scaled_dot_product_flash_attention_for_cpu",
    "_softmax",
    "_weight_norm_interface",
    "allclose",
    "log_sigmoid_forward",
    "cudnn_batch_norm",
    "mkldnn_rnn_layer",
}


def _recipe(function: Callable[..., Any]) -> Kernel:
    RECIPES[function.__name__] = function
    return function


@_recipe
def allclose(x: Tensor, y: Tensor, *options: Any) -> bool:
    return bool(
        in_pieces(lambda x, y: torch.isclose(widened(x), widened(y), *options), [x, y]).all()
    )


@_recipe
def glu(x: Tensor, dim: int = -1) -> Tensor:
    if x.shape[dim] % 2:
        raise ValueError("its axis has an odd size")
    return in_pieces(
        lambda values, gates: rounded(widened(values) * widened(gates).sigmoid(), x.dtype),
        x.chunk(2, dim),
    )


def _axes(x: Tensor, dim: Axes) -> Sequence[int]:
    return dim or range(x.ndim)


def _by_rows(function: Kernel, x: Tensor, dim: Axes, dtype: Any = None) -> Tensor:
    """`function` takes rows of x's dtype, and gives float32."""
    require_float32(None if dtype is x.dtype and dtype in SHORT_TYPES else dtype)
    return in_pieces(lambda rows: rounded(function(rows), dtype or x.dtype), [x], _axes(x, dim))


def _total(term: Kernel, x: Tensor, dim: Axes, keepdim: bool) -> Any:
    """term(x).sum(dim) in float32. One long row's terms are made as they are added."""
    axes = _axes(x, dim)
    if not _long_rows.is_one(x, axes):
        return term(widened(x)).sum(dim, keepdim)
    return _long_rows.with_axes(_long_rows.total(x, term), x, axes, keepdim)


@_recipe
def logsumexp(x: Tensor, dim: list[int], keepdim: bool = False) -> Tensor:
    def of_rows(x: Tensor) -> Any:
        if not x.numel():
            return widened(x).sum(dim, keepdim).log()
        largest = widened(x.amax(dim, keepdim=True)).nan_to_num(0, 0, 0)
        result = _total(lambda x: (x - largest).exp(), x, dim, True).log() + largest
        return result if keepdim else result.squeeze(tuple(_axes(x, dim)))

    return _by_rows(of_rows, x, dim)


@_recipe
def nansum(x: Tensor, dim: Axes = None, keepdim: bool = False, dtype: Any = None) -> Tensor:
    def of_rows(rows: Tensor) -> Any:
        return _total(lambda x: x.float().masked_fill(x.isnan(), 0), rows, dim, keepdim)

    return _by_rows(of_rows, x, dim, dtype)


def _norm(x: Tensor, ord: float | None, dim: Axes, keepdim: bool) -> Any:
    if ord is None or ord == 2:
        return _total(lambda x: x * x, x, dim, keepdim).sqrt()
    if ord == math.inf:  # with no copy of x
        largest, least = (widened(each(x, dim or (), keepdim)) for each in (torch.amax, torch.amin))
        return largest.abs().maximum(least.abs())
    if ord == -math.inf:
        last = list(_axes(x, dim)[-1:])
        least = in_pieces(lambda x: x.abs().amin(last, True), [x], last)
        return widened(least).amin(dim or (), keepdim)
    if ord == 0:
        return _total(lambda x: (x != 0).float(), x, dim, keepdim)
    return _total(lambda x: x.abs().pow(ord), x, dim, keepdim).pow(1 / ord)


@_recipe
def linalg_vector_norm(
    x: Tensor, ord: float | None = 2, dim: Axes = None, keepdim: bool = False, dtype: Any = None
) -> Tensor:
    return _by_rows(lambda part: _norm(part, ord, dim, keepdim), x, dim, dtype)


@_recipe
def _cdist_forward(x: Tensor, y: Tensor, p: float = 2, compute_mode: int | None = None) -> Tensor:
    """Always from differences: PyTorch changes to products above 25 rows, so with the batch."""
    pairs = x.unsqueeze(-2), y.unsqueeze(-3)
    return in_pieces(lambda a, b: _norm(a - b, p if x.shape[-1] else 2, [-1], False), pairs, [-1])


RECIPES["_euclidean_dist"] = _cdist_forward


RECIPES["norm"] = linalg_vector_norm


@_recipe
def _weight_norm_interface(v: Tensor, g: Tensor, dim: int = 0) -> tuple[Tensor, Tensor]:
    rows = [axis for axis in range(v.ndim) if axis != dim]
    norm = linalg_vector_norm(v, 2, rows, True, torch.float32) if rows else widened(v).abs()
    scaled = in_pieces(
        lambda part, scale: rounded(widened(part) * scale, v.dtype), [v, widened(g) / norm]
    )
    return scaled, rounded(norm, v.dtype)


@_recipe
def native_layer_norm(x: Tensor, shape: Sequence[int], weight: Any, bias: Any, eps: float) -> Any:
    result = torch.ops.aten.layer_norm(x, shape, weight, bias, eps)
    with DISPATCH.suspended():  # only samebits computes
        return result, *rounded(statistics(x, range(-len(shape), 0), eps, keepdim=True), x.dtype)


@_recipe
def _scaled_dot_product_flash_attention_for_cpu(
    q: Tensor, k: Tensor, v: Tensor, dropout_p: float = 0, is_causal: bool = False, **options: Any
) -> tuple[Tensor, Tensor]:
    result = torch.ops.aten.scaled_dot_product_attention(
        q, k, v, dropout_p=dropout_p, is_causal=is_causal, enable_gqa=True, **options
    )
    return result, result.new_empty(0)


@_recipe
def _safe_softmax(x: Tensor, dim: int, dtype: torch.dtype | None = None) -> Tensor:
    if not x.is_cpu:  # only attention calls it, and the CPU's would have been fused
        raise Unsupported("PyTorch has split attention into other steps than it takes on the CPU")
    return torch.where(x.isneginf().all(dim, True), 0.0, x.softmax(dim, dtype))


def _rounded_cell(step: Tensor, recurrent: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """Only some CPUs take 16 bits to oneDNN. On the others PyTorch stores each of these steps."""
    admit, forget, candidate, emit = (recurrent + step).chunk(4, -1)
    cell = forget.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell


@_recipe
def mkldnn_rnn_layer(x: Tensor, *args: Any) -> tuple[Tensor, ...]:
    """One direction of an LSTM layer, in the steps that PyTorch takes where it has no oneDNN."""
    x_weight, h_weight, x_bias, h_bias, hidden, cell, reverse = args[:7]
    if not args[11]:  # has_biases
        x_bias = h_bias = None
    order = slice(None, None, -1 if reverse else 1)
    next_state = _rounded_cell if x.dtype in SHORT_TYPES else samebits.lstm_cell
    outputs = []
    for step in functional.linear(x, x_weight, x_bias).unbind()[order]:
        recurrent = functional.linear(hidden, h_weight, h_bias)
        hidden, cell = next_state(step, recurrent, cell)
        outputs.append(hidden)
    return torch.stack(outputs[order]), hidden, cell, x.new_empty(0)


@_recipe
def _native_batch_norm_legit(x: Tensor, weight: Any, bias: Any, *rest: Any) -> Any:
    statistics = (None, None) if len(rest) == 3 else ()  # its no_stats form
    return torch.ops.aten.native_batch_norm(x, weight, bias, *statistics, *rest)


@_recipe
def _grouped_mm(x: Tensor, weights: Tensor, ends: Tensor | None = None) -> Tensor:
    """A mixture of experts: each run of rows by its own matrix."""
    if weights.ndim != 3 or x.ndim != (3 if ends is None else 2):
        raise Unsupported("its groups are not of rows")
    if ends is None:
        return x.bmm(weights)
    result = x.new_zeros(len(x), weights.shape[2])
    for matrix, (start, end) in zip(weights, pairwise([0, *ends.tolist()]), strict=True):
        if start < end:
            result[start:end] = x[start:end] @ matrix
    return result


@_recipe
def _trilinear(x: Tensor, weight: Tensor, y: Tensor, *axes: Any) -> Tensor:
    if axes[:4] != ([1, 3], [0], [1, 2], [2, 3]) or len(x) != len(y):
        raise Unsupported("it is not a bilinear layer")

    def of_rows(x: Tensor, y: Tensor) -> Tensor:
        rows = functional.linear(y, weight.flatten(0, 1))
        return (torch.unflatten(rows, 1, weight.shape[:2]) * x[:, None]).sum(2)

    # Small results that were kept to the end would fragment the heap between the large steps.
    result = x.new_empty(len(x), len(weight))
    step = max(_pieces.MOST // max(math.prod(weight.shape[:2]), 1), 1)
    for part, *rows in zip(*(torch.split(each, step) for each in (result, x, y)), strict=True):
        part.copy_(of_rows(*rows))
    return result


@_recipe
def _embedding_bag(
    table: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool = False,
    mode: int = 0,
    sparse: bool = False,
    weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int = -1,
) -> tuple[Tensor, ...]:
    """Each bag is added up in order. The modes are sum, mean and max."""
    if mode == 2:
        raise Unsupported("samebits has no recipe for its max mode")
    bags = torch.bucketize(torch.arange(len(indices), device=indices.device), offsets, right=True)
    bags -= 1
    count = len(offsets) - include_last_offset
    result, sizes = (
        table.new_zeros(count, table.shape[1], dtype=torch.float32),
        bags.new_zeros(count),
    )
    step = max(_pieces.MOST // max(table.shape[1], 1), 1)
    for part in (slice(start, start + step) for start in range(0, len(indices), step)):
        rows = widened(table.index_select(0, indices[part]))
        rows = rows if weights is None else rows * weights[part, None]
        kept = (indices[part] != padding_idx) & (bags[part] < count)
        result.index_add_(0, bags[part][kept], rows[kept])
        sizes.index_add_(0, bags[part][kept], kept[kept].long())
    if mode:
        result /= sizes.clamp(min=1)[:, None]
    return result.to(table.dtype), bags, sizes, bags.new_empty(0)


RECIPES["_embedding_bag_forward_only"] = _embedding_bag


@_recipe
def nll_loss_forward(
    x: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignore_index: int
) -> Any:
    counted = target != ignore_index
    classes = target.long() * counted
    weights = counted.float() if weight is None else widened(weight)[classes] * counted
    losses = torch.where(counted, -widened(x.gather(-1, classes[..., None]))[..., 0] * weights, 0.0)
    total = weights.sum()
    result: Any = (losses, losses.sum() / total, losses.sum())[reduction], total
    return rounded(result, x.dtype)


@_recipe
def unfold_backward(frames: Tensor, shape: Sequence[int], dim: int, size: int, step: int) -> Tensor:
    """Adds up overlapping frames, as istft does, from the first frame to the last."""
    result = frames.new_zeros(shape)
    windows = result.unfold(dim, size, step)
    for start in reversed(range(0, size, step)):
        windows[..., start : start + step] += frames[..., start : start + step]
    return result
