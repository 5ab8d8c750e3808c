"""Packed weights, and their stored form."""

import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from samebits import _native, _settings
from samebits._arrays import WEIGHT_DTYPES, Array, as_weights

# Pickles last for good. To store anything else, add a format and go on reading these.
_FLOAT32_FORMAT = 1
_HALF_FORMAT = 2  # adds "dtype"
_STORED: dict[int, np.dtype[Any]] = {
    _FLOAT32_FORMAT: np.dtype("<f4"),
    _HALF_FORMAT: np.dtype("<f2"),
}


class PackedWeights:
    """An immutable copy of some weights, laid out for the kernels. `pack` makes one.

    It goes wherever the weights do, with the same bits, and `numpy.asarray` gives them back as
    float32.
    """

    __module__ = "samebits"  # pickles name the class, so they get its public name

    def __init__(self, w: Array, groups: int = 1) -> None:
        self._pack(*as_weights(w, "w", for_packing=True), groups)

    def _pack(self, array: NDArray[Any], dtype: int, groups: int) -> None:
        context = _settings.context
        self._dtype = dtype
        self._shape: tuple[int, ...] = array.shape
        self._groups = _settings.as_count(groups, "groups")
        self._original = _native.pack(context.handle, array, dtype, self._groups, False)
        self._layouts = {(context.isa, self._groups, False): self._original}

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the weights that were packed."""
        return self._shape

    @property
    def groups(self) -> int:
        """The `groups` that they were packed for."""
        return self._groups

    @property
    def stored_as(self) -> str:
        """The type that they are kept in: "float32", "bfloat16" or "float16"."""
        return WEIGHT_DTYPES[self._dtype]

    def _layout(
        self, context: _settings.Context, groups: int = 1, transposed: bool = False
    ) -> "_native.Layout":
        """A native layout serves one ISA and one use, so others are made when first needed.

        Threads that race here make equal layouts, and either may be kept.
        """
        key = (context.isa, groups, transposed)
        layout = self._layouts.get(key)
        if layout is None:
            weights = _native.unpack(self._original, self._dtype)
            layout = _native.pack(context.handle, weights, self._dtype, groups, transposed)
            self._layouts[key] = layout
        return layout

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("packed weights cannot be seen as an array without a copy")
        return np.asarray(_native.unpack(self._original, 0), dtype)

    def __repr__(self) -> str:
        stored_as = f", stored_as={self.stored_as!r}" if self._dtype else ""
        return f"PackedWeights(shape={self._shape}, groups={self._groups}{stored_as})"

    def __getstate__(self) -> dict[str, object]:
        stored_format = _HALF_FORMAT if self._dtype else _FLOAT32_FORMAT
        weights = _native.unpack(self._original, self._dtype)
        return {
            "format": stored_format,
            "shape": self._shape,
            "groups": self._groups,
            "weights": np.asarray(weights, _STORED[stored_format]).tobytes(),
            **({"dtype": self.stored_as} if self._dtype else {}),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        try:
            stored_format = operator.index(state["format"])
            if stored_format in _STORED:
                dtype = 0 if stored_format == _FLOAT32_FORMAT else _half_dtype(state["dtype"])
                weights = np.frombuffer(state["weights"], _STORED[stored_format]).reshape(
                    state["shape"]
                )
                if weights.shape != state["shape"]:  # reshape() fills in a negative size
                    raise ValueError(f"the shape is {state['shape']}")
                self._pack(weights, dtype, state["groups"])
                return
            if stored_format < _FLOAT32_FORMAT:
                raise ValueError(f"there is no format {stored_format}")
        except (KeyError, TypeError, ValueError) as cause:
            raise ValueError(f"these packed weights are damaged: {cause!r}") from cause
        raise ValueError(
            f"these packed weights are in format {stored_format}, but samebits "
            f"{_native.VERSION} reads only formats up to {max(_STORED)}; upgrade samebits"
        )


def _half_dtype(name: str) -> int:
    if name not in WEIGHT_DTYPES[1:]:
        raise ValueError(f"the dtype is {name!r}")
    return WEIGHT_DTYPES.index(name)


def pack(w: Array, groups: int = 1) -> PackedWeights:
    """Copy weights into the layout that the kernels read fastest, for use in place of `w`.

    `w` is a matrix, or the weights of a convolution with this many `groups`. A bfloat16 or
    float16 matrix stays in 16 bits.
    """
    return PackedWeights(w, groups)
