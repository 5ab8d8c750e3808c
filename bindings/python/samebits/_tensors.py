"""The operands of samebits_apply(), of any dtype, as NumPy arrays.

The extension calls this for whatever is not a plain array or tensor of a dtype that the op takes.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samebits import _arrays
from samebits._arrays import DTYPES

NUMPY_TYPES = tuple(np.dtype(name.removeprefix("b")) for name in DTYPES)
_MAX_RANK = 8


def _view(value: Any, name: str, allowed: list[str]) -> tuple[NDArray[Any], int]:
    """With no copy and no change of type."""
    is_tensor = _arrays._is_tensor(value)
    if is_tensor and not value.is_cpu:
        raise _arrays._not_on_cpu(value, name)
    if not is_tensor:
        if not hasattr(value, "__array__"):
            raise TypeError(
                f"{name} is of type {type(value).__name__}, but it must be an array or a tensor "
                f"of {' or '.join(allowed)}"
            )
        value = _arrays.unmasked(value, name)
    dtype = str(value.dtype).removeprefix("torch.") if is_tensor else value.dtype.name
    if dtype not in allowed or (dtype == "bfloat16" and not is_tensor):
        raise TypeError(
            f"{name} has dtype {dtype}, but it must be {' or '.join(allowed)}; "
            "samebits never converts"
        )
    if value.ndim > _MAX_RANK:
        raise ValueError(f"{name} has {value.ndim} axes, but the most is {_MAX_RANK}")
    array = _arrays._tensor_values(value, name) if is_tensor else value
    return array, DTYPES.index(dtype)


def _number(value: Any, name: str, dtype: str) -> NDArray[Any]:
    if dtype == "float64":
        return np.array(float(value))
    if "int" in dtype and isinstance(value, int | np.integer):
        limits = np.iinfo(dtype)
        if limits.min <= value <= limits.max:
            return np.array(value, dtype)
    raise ValueError(f"{name} is {value!r}, but it must be of {dtype}")


def as_input(value: Any, name: str, dtypes: int, copy: bool) -> tuple[NDArray[Any], int]:
    """An aligned array in this CPU's byte order, and its dtype, which has its bit in `dtypes`."""
    allowed = [dtype for number, dtype in enumerate(DTYPES) if dtypes >> number & 1]
    if isinstance(value, int | float | np.integer):
        return _number(value, name, allowed[0]), DTYPES.index(allowed[0])
    array, dtype = _view(value, name, allowed)
    if _arrays._is_tensor(value):
        _arrays._warn_of_gradient(value, name)
    if copy or not (array.flags.aligned and array.dtype.isnative):
        array = _arrays.distinct_copy(array, array.ndim)
    return array.view(NUMPY_TYPES[dtype]), dtype


def as_output(out: Any, name: str, dtype: int, shape: tuple[int, ...]) -> NDArray[Any]:
    if not _arrays._is_tensor(out) and not isinstance(out, np.ndarray):
        raise TypeError(f"{name} is of type {type(out).__name__}; pass an array or a tensor")
    array, _ = _view(out, name, [DTYPES[dtype]])
    if array.shape != shape:
        raise ValueError(
            f"{name} has shape {array.shape}, but it must have the result's shape, {shape}"
        )
    if not array.flags.writeable:
        raise ValueError(f"{name} is read-only; pass a writable array, or omit it")
    if _arrays._is_tensor(out):
        _arrays._announce_write(out)
    return array


def result_like(result: NDArray[Any], dtype: int, first_operand: object) -> object:
    if DTYPES[dtype] != "bfloat16":
        return _arrays.result_like(result, first_operand)
    if not _arrays._is_tensor(first_operand):
        raise TypeError("the result is bfloat16, which NumPy does not have; pass tensors")
    return _arrays.tensor_of(result).view(sys.modules["torch"].bfloat16)


def listed(out: object, wanted: tuple[bool, ...]) -> tuple[object, ...]:
    """For _native.apply(): `out` has an array or None for each result that is wanted."""
    count = sum(wanted)
    given = out if isinstance(out, tuple) else (out,) * (count if out is None else 1)
    if len(given) != count:
        raise TypeError(f"out must be a tuple of {count}: an array or None for each result")
    arrays = iter(given)
    return tuple(next(arrays) if each else False for each in wanted)
