"""Packed weights, and their stored form."""

import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from samebits import _native, _settings
from samebits._arrays import Array, as_array

# Pickles last for good. To store anything else, add a format and go on reading this one.
_PICKLE_FORMAT = 1
_STORED_FLOAT = np.dtype("<f4")


class PackedWeights:
    """An immutable copy of some weights, laid out for the kernels. `pack` makes one.

    It goes wherever the weights do, with the same bits, and `numpy.asarray` gives them back.
    """

    __module__ = "samebits"  # pickles name the class, so they get its public name

    def __init__(self, w: Array, groups: int = 1) -> None:
        array = as_array(w, "w")
        context = _settings.context
        self._shape: tuple[int, ...] = array.shape
        self._groups = _settings.as_count(groups, "groups")
        self._original = _native.pack(context.handle, array, self._groups, False)
        self._layouts = {(context.isa, self._groups, False): self._original}

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the weights that were packed."""
        return self._shape

    @property
    def groups(self) -> int:
        """The `groups` that they were packed for."""
        return self._groups

    def _layout(
        self, context: _settings.Context, groups: int = 1, transposed: bool = False
    ) -> "_native.Layout":
        """A native layout serves one ISA and one use, so others are made when first needed.

        Threads that race here make equal layouts, and either may be kept.
        """
        key = (context.isa, groups, transposed)
        layout = self._layouts.get(key)
        if layout is None:
            layout = _native.pack(context.handle, self.__array__(), groups, transposed)
            self._layouts[key] = layout
        return layout

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("packed weights cannot be seen as an array without a copy")
        return np.asarray(_native.unpack(self._original), dtype)

    def __repr__(self) -> str:
        return f"PackedWeights(shape={self._shape}, groups={self._groups})"

    def __getstate__(self) -> dict[str, object]:
        return {
            "format": _PICKLE_FORMAT,
            "shape": self._shape,
            "groups": self._groups,
            "weights": self.__array__(_STORED_FLOAT).tobytes(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        try:
            stored_format = operator.index(state["format"])
            if stored_format == _PICKLE_FORMAT:
                weights = np.frombuffer(state["weights"], _STORED_FLOAT).reshape(state["shape"])
                if weights.shape != state["shape"]:  # reshape() fills in a negative size
                    raise ValueError(f"the shape is {state['shape']}")
                PackedWeights.__init__(self, weights, state["groups"])
                return
            if stored_format < _PICKLE_FORMAT:
                raise ValueError(f"there is no format {stored_format}")
        except (KeyError, TypeError, ValueError) as cause:
            raise ValueError(f"these packed weights are damaged: {cause!r}") from cause
        raise ValueError(
            f"these packed weights are in format {stored_format}, but samebits "
            f"{_native.VERSION} reads only format {_PICKLE_FORMAT}; upgrade samebits"
        )


def pack(w: Array, groups: int = 1) -> PackedWeights:
    """Copy weights into the layout that the kernels read fastest, for use in place of `w`.

    `w` is a matrix, or the weights of a convolution with this many `groups`.
    """
    return PackedWeights(w, groups)
