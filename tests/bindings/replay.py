"""Makes a drawn call in Python, and describes its results as the other drivers do."""

import hashlib

import numpy as np
import samebits

from gen.operations import APPLIED

OPTIONAL = {op.name: [out.name for out in op.outputs if out.optional] for op in APPLIED}


def _apply(op, *inputs, **options):
    return samebits.apply(op, *inputs, **options, **{f"return_{out}": True for out in OPTIONAL[op]})


def _elementwise(op, *inputs):
    return getattr(samebits, op)(*inputs) if op in samebits.__all__ else samebits.apply(op, *inputs)


def _rowwise(op, *inputs, epsilon=None):
    options = {"keepdims": True} if op in ("sum", "mean") else {}
    return getattr(samebits, op)(*inputs, **options, **{} if epsilon is None else {"eps": epsilon})


def _batch_norm(_, *inputs, epsilon):
    return samebits.batch_norm(*inputs, epsilon)


def _linear(activation, x, w, bias, residual, pack, **options):
    w = samebits.pack(w) if pack else w
    return samebits.linear(x, w, bias, activation=activation, residual=residual, **options)


def _matmul(activation, a, b):
    return samebits.matmul(a, b, activation=activation)


def _conv(activation, x, w, bias, transposed, pack, **options):
    conv = getattr(samebits, f"conv{'_transpose' * transposed}{x.ndim - 2}d")
    w = samebits.pack(w, options["groups"]) if pack else w
    return conv(x, w, bias, activation=activation, **options)


def _pooling(op, x, kernel, dilation, **options):
    if op == "max_pool":
        return getattr(samebits, f"max_pool{x.ndim - 2}d")(x, kernel, dilation=dilation, **options)
    average = getattr(samebits, f"avg_pool{x.ndim - 2}d")
    return average(x, kernel, count_include_pad=op == "average_pool", **options)


def _attention(_, q, k, v, mask, bias, keys, **options):
    return samebits.attention(q, k[:, :, :keys], v[:, :, :keys], mask, bias=bias, **options)


def _sample(_, logits, seeds, steps, **options):
    return samebits.sample(logits, seeds=seeds, steps=steps, **options)


def replay(call):
    inputs = [each and each.array() for each in call.inputs]
    try:
        results = globals()[f"_{call.route}"](call.op, *inputs, **call.options)
    except (TypeError, ValueError, NotImplementedError):
        return "refused"
    return " ".join(
        f"{each.dtype}:{','.join(map(str, each.shape))}:{hashlib.md5(each.tobytes()).hexdigest()}"
        for each in map(np.asarray, results if isinstance(results, tuple) else [results])
    )
