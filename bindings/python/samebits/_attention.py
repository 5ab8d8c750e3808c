"""Scaled dot-product attention."""

from samebits import _native, _settings
from samebits._arrays import Array, ArrayT


def attention(
    q: ArrayT,
    k: Array,
    v: Array,
    mask: Array | None = None,
    *,
    bias: Array | None = None,
    causal: bool = False,
    upper_left: bool = False,
    window: int | None = None,
    scale: float | None = None,
    soft_cap: float | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """softmax(scale * q·kᵀ + bias)·v, for operands of shape [..., heads, positions, size].

    If k and v have fewer heads, neighbouring heads of q share one. The boolean `mask`, where True
    attends, and `bias` broadcast to [..., heads, queries, keys]. The queries are the last
    positions, or with `upper_left` the first: `causal` hides later keys, and `window` those that
    far away or further. A query that sees no key gives zeros. The default `scale` is
    1 / sqrt(size). With `soft_cap`, a scaled product s becomes soft_cap * tanh(s / soft_cap).
    """
    handle = _settings.context.handle
    return _native.attention(
        handle, q, k, v, mask, bias, causal, upper_left, window, scale, soft_cap, out
    )
