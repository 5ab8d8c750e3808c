"""Drawing tokens from logits."""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from samebits import _native, _settings
from samebits._arrays import Array, as_input, is_on_gpu, result_like, unmasked

Integers = int | Sequence[int] | Array


def _signed(value: object, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} has {value!r}, but it must hold integers")
    if not -(2**63) <= int(value) < 2**64:
        raise ValueError(f"{name} has {value}, which does not fit 64 bits")
    return (int(value) + 2**63) % 2**64 - 2**63


def _new_integers(logits: Any, shape: tuple[int, ...]) -> Any:
    if is_on_gpu(logits):
        return logits.new_empty(shape, dtype=sys.modules["torch"].int64)
    return np.empty(shape, np.int64)


def _per_row(given: Any, name: str, logits: Any, *, may_be_shared: bool) -> Any:
    """Dense int64 values on the device of `logits`."""
    shape = tuple(logits.shape[:-1])
    if given is None:
        raise TypeError(f"{name} is required, unless temperature is 0")
    if is_on_gpu(given) or (is_on_gpu(logits) and not isinstance(given, int | np.integer)):
        beside = is_on_gpu(given) and is_on_gpu(logits) and given.device == logits.device
        if not beside or given.dtype is not sys.modules["torch"].int64:
            raise TypeError(f"{name} must be an int, or an int64 tensor on the device of logits")
        values = given
    else:
        if hasattr(given, "__array__"):
            given = unmasked(given, name)
        # As objects, since NumPy would make floats of a list that has both -1 and 2**63.
        objects = np.array(given.tolist() if hasattr(given, "tolist") else given, dtype=object)
        values = np.array([_signed(each, name) for each in objects.flat], np.int64)
        values = values.reshape(objects.shape)
    if tuple(values.shape) != shape and (values.ndim or not may_be_shared):
        raise ValueError(
            f"{name} has shape {tuple(values.shape)}, but it must have one value for each row of "
            f"logits: {shape}"
        )
    dense = _new_integers(logits, shape)
    if is_on_gpu(logits):
        return dense.copy_(values) if is_on_gpu(values) else dense.fill_(int(values))
    dense[...] = values
    return dense


def _address(integers: Any) -> int:
    return int(integers.data_ptr() if is_on_gpu(integers) else integers.ctypes.data)


def sample(
    logits: Array,
    *,
    temperature: float,
    seeds: Integers | None = None,
    steps: Integers | None = None,
    top_k: int = 0,
    top_p: float = 1.0,
) -> Any:
    """An int64 token for each row of `logits` [..., tokens], by softmax(logits / temperature).

    A row's token depends only on its logits, seed and step, and on the options. Give each sequence
    its own seed, and advance its step for each token; `steps` may be one number for all rows.
    Temperature 0 takes the largest logit, and needs neither. `top_k`, unless 0, keeps so many of
    the largest logits, and then `top_p` the fewest that have this share of their probability.
    A row that has a NaN, or nothing above -inf, gives -1.
    """
    values = as_input(logits, "logits")
    if values.ndim == 0:
        raise ValueError("logits has shape (), but it must be [..., tokens]")
    shape = tuple(values.shape[:-1])
    held, addresses = [], [0, 0]
    if temperature != 0:
        held.append(_per_row(seeds, "seeds", values, may_be_shared=False))
        held.append(_per_row(steps, "steps", values, may_be_shared=True))
        addresses = [_address(each) for each in held]
    rows, tokens = values.reshape(math.prod(shape), values.shape[-1]), _new_integers(values, shape)
    _native.sample(
        _settings.context.handle, rows, addresses[0], addresses[1], _address(tokens),
        temperature, top_k, top_p,
    )  # fmt: skip
    return tokens if is_on_gpu(tokens) else result_like(tokens, logits)
