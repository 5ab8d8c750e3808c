"""`scaled_dot_product_attention` on samebits' attention."""

import math
from typing import Any

import torch
from torch import Tensor

import samebits
from samebits.torch import _pieces
from samebits.torch._precision import Kernel, for_inference
from samebits.torch._reports import Refused, Unsupported


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    if dropout_p:
        raise Unsupported("it has dropout; call model.eval()")
    q_shape, k_shape, v_shape, mask = query.shape, key.shape, value.shape, attn_mask
    if not (
        len(q_shape) == len(k_shape) == len(v_shape) == 4 and q_shape[0] == k_shape[0] == v_shape[0]
    ):
        return _broadcast_attention(query, key, value, mask, is_causal, scale, enable_gqa)
    _, heads, queries, size = q_shape
    if not enable_gqa and k_shape[1] not in (1, heads):
        raise Refused("its heads differ, without enable_gqa")
    bias = out = None
    if mask is not None and mask.dtype is not torch.bool:
        mask, bias = None, mask
    # With the heads in the queries' order in memory, joining them afterwards copies nothing.
    # PyTorch's fused kernel does the same, but it takes only dense rows of one size.
    strides = query.stride()
    dense = strides[3] == key.stride(3) == value.stride(3) == 1
    if strides[1] < strides[2] and dense and size == v_shape[3]:
        out = query.new_empty_strided(q_shape, (queries * heads * size, size, heads * size, 1))
    return samebits.attention(
        query, key, value, mask, bias=bias, causal=is_causal, upper_left=True, scale=scale, out=out
    )


def _by_heads(
    whole: Kernel,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Any = None,
    *args: Any,
    **kwargs: Any,
) -> Any:
    """Large 16-bit operands are widened a few heads at a time."""
    if not _splits(query, key, value, attn_mask):
        return whole(query, key, value, attn_mask, *args, **kwargs)
    batch, shared = key.shape[:2]
    group, result = query.shape[1] // shared, torch.empty_like(query)
    size = max(query.numel(), key.numel()) // (batch * shared)
    for items, heads, every in _pieces.pieces((batch, shared, size), (0, 1), query.is_cpu):
        start, stop, _ = heads.indices(shared)
        piece = items, slice(start * group, stop * group), every, every
        operands = key[items, heads], value[items, heads], _pieces.part_of(attn_mask, piece)
        result[piece] = whole(query[piece], *operands, *args, **kwargs)
    return result


attention = for_inference(_attention, alike=3, in_parts=_by_heads)


def _splits(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None) -> bool:
    if max(q.numel(), k.numel()) <= 4 * _pieces.MOST or not q.ndim == k.ndim == 4 or 0 in k.shape:
        return False
    scores = *q.shape[:3], k.shape[2]
    return (
        (k.shape, len(k), q.shape[1] % k.shape[1]) == (v.shape, len(q), 0)
        and q.stride(3) == 1
        and (mask is None or _pieces.broadcast(mask.shape, scores) == scores)
    )


def _broadcast_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    causal: bool,
    scale: float | None,
    grouped: bool,
) -> Tensor:
    """Any other leading axes, as one batch of single heads."""
    if grouped:
        k, v = (each.repeat_interleave(q.shape[-3] // each.shape[-3], -3) for each in (k, v))
    leading = _pieces.broadcast(q.shape[:-2], k.shape[:-2], v.shape[:-2])

    def batched(x: Tensor, *matrix: int) -> Tensor:
        return x.expand(*leading, *matrix).reshape(math.prod(leading), 1, *matrix)

    if mask is not None:
        mask = batched(mask, q.shape[-2], k.shape[-2])
    q, k, v = (batched(each, *each.shape[-2:]) for each in (q, k, v))
    result = _attention(q, k, v, mask, is_causal=causal, scale=scale)
    return result.reshape(*leading, *result.shape[-2:])
