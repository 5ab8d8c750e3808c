"""`scaled_dot_product_attention` on samebits' attention."""

import math

import numpy as np
from torch import Tensor, from_numpy

import samebits
from samebits.torch._reports import Unsupported


def attention(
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
    q, k, v = query.numpy(), key.numpy(), value.numpy()
    mask = None if attn_mask is None else attn_mask.numpy()
    if not q.ndim == k.ndim == v.ndim == 4 or not q.shape[0] == k.shape[0] == v.shape[0]:
        return _broadcast_attention(query, key, value, attn_mask, is_causal, scale, enable_gqa)
    if not enable_gqa and k.shape[1] not in (1, q.shape[1]):
        raise ValueError("its heads differ, without enable_gqa")
    bias = None
    if mask is not None and mask.dtype != np.bool_:
        mask, bias = None, mask
    if is_causal and q.shape[2] != k.shape[2]:  # PyTorch's queries are the first positions
        earlier = np.tri(q.shape[2], k.shape[2], dtype=np.bool_)
        mask, is_causal = earlier if mask is None else earlier & mask, False
    # With the heads in the queries' order in memory, joining them afterwards copies nothing.
    batch, heads, queries, _ = q.shape
    # PyTorch's fused kernel does the same, but it takes only dense rows of one size.
    dense = q.strides[3] == k.strides[3] == v.strides[3] == q.itemsize
    if q.strides[1] < q.strides[2] and dense and q.shape[3] == v.shape[3]:
        out = np.empty((batch, queries, heads, v.shape[3]), np.float32).transpose(0, 2, 1, 3)
    else:
        out = np.empty((batch, heads, queries, v.shape[3]), np.float32)
    samebits.attention(q, k, v, mask, bias=bias, causal=is_causal, scale=scale, out=out)
    return from_numpy(out)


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
    leading = np.broadcast_shapes(q.shape[:-2], k.shape[:-2], v.shape[:-2])

    def batched(x: Tensor, *matrix: int) -> Tensor:
        return x.expand(*leading, *matrix).reshape(math.prod(leading), 1, *matrix)

    if mask is not None:
        mask = batched(mask, q.shape[-2], k.shape[-2])
    q, k, v = (batched(each, *each.shape[-2:]) for each in (q, k, v))
    result = attention(q, k, v, mask, is_causal=causal, scale=scale)
    return result.reshape(*leading, *result.shape[-2:])
