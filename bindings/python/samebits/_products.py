"""Matrix products."""

from samebits import _native, _settings
from samebits._arrays import Array, ArrayT
from samebits._elementwise import Activation
from samebits._weights import PackedWeights


def linear(
    x: ArrayT,
    w: Array,
    bias: Array | None = None,
    *,
    activation: Activation | None = None,
    residual: Array | None = None,
    out: ArrayT | None = None,
    zero_extended: bool = False,
) -> ArrayT:
    """activation(x·wᵀ + bias + residual), for x [..., k], w [n, k] and bias [n].

    The result is [..., n]. It is `out` if that is given, a tensor if x is one, and otherwise a
    NumPy array. w may be bfloat16 or float16, which gives the bits of its float32 copy. With
    `zero_extended`, the sum has no tail, so zeros before or after the terms change nothing.
    """
    context = _settings.context
    weights = w._layout(context) if isinstance(w, PackedWeights) else w
    return _native.linear(
        context.handle, x, weights, activation, residual, out, zero_extended, bias
    )


def matmul(
    a: ArrayT,
    b: Array,
    *,
    activation: Activation | None = None,
    residual: Array | None = None,
    out: ArrayT | None = None,
    zero_extended: bool = False,
) -> ArrayT:
    """activation(a @ b + residual), with NumPy's broadcasting and its rules for vectors.

    `matmul(x, w.T)` has the bits of `linear(x, w)`. The result is `out` if that is given, a tensor
    if a is one, and otherwise a NumPy array. b's dtype and `zero_extended` are as in `linear`.
    """
    context = _settings.context
    weights: object = b
    if isinstance(b, PackedWeights) and len(b._shape) == 2:
        weights = b._layout(context, 1, True)
    return _native.matmul(context.handle, a, weights, activation, residual, out, zero_extended)
