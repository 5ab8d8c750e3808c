"""Arrays on their way to and from the engine."""

from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samebits import _native
from samebits._arrays import unmasked

_MOST_TYPES = 32
_NUMBERS = {name: n for n in range(_MOST_TYPES) if (name := _native.onnx_type_name(n))}


def type_text(number: int) -> str:
    """As ONNX spells it: tensor(float)."""
    name = _native.onnx_type_name(number) or "undefined"
    return f"tensor({ {'float32': 'float', 'float64': 'double'}.get(name, name) })"


@cache
def dtype_of(number: int) -> np.dtype[Any]:
    name = _native.onnx_type_name(number)
    if name == "bfloat16":
        try:
            import_module("ml_dtypes")  # teaches NumPy the name
        except ImportError:
            raise TypeError("a bfloat16 input or output needs the ml_dtypes package") from None
    return np.dtype(name)


@cache
def _number_of(dtype: np.dtype[Any]) -> int | None:
    return _NUMBERS.get(dtype.name)


def _from_numbers(name: str, value: Any, declared: int) -> NDArray[Any]:
    """Python's numbers have no type of their own, so they take the input's."""
    given, dtype = np.asarray(value), dtype_of(declared)
    kinds = "b" if dtype.kind == "b" else "iu" if dtype.kind in "iu" else "iuf"
    if given.size and given.dtype.kind not in kinds:
        raise TypeError(f"input '{name}' holds {given.dtype} values, but the model takes {dtype}")
    array = given.astype(dtype)
    if dtype.kind in "iu" and not np.array_equal(array, given):
        raise ValueError(f"input '{name}' has a value that {dtype} cannot hold")
    return array


def as_feed(name: str, value: Any, declared: int) -> tuple[str, int, NDArray[Any]]:
    """`declared` is the input's type, or 0. The engine compares it with an array's own."""
    if type(value) is np.ndarray:
        array = value
    elif declared and type(value) in (list, tuple, bool, int, float):
        array = _from_numbers(name, value, declared)
    else:
        array = unmasked(value, f"input_feed[{name!r}]")
    number = _number_of(array.dtype)
    if number is None:
        raise TypeError(f"input '{name}' has dtype {array.dtype}, which is not supported")
    flags = array.flags
    if not (flags.c_contiguous and flags.aligned and array.dtype.isnative):
        array = np.array(array, array.dtype.newbyteorder("="), order="C")
    return name, number, array
