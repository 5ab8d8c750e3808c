"""Packed copies of parameters, each kept until its parameter changes or its storage is freed."""

import weakref
from typing import NamedTuple

from torch import Tensor, strided
from torch.nn import Parameter

import samebits
from samebits._arrays import Array, FloatArray

# Writes through `.data` or NumPy leave no mark on a tensor, so its values are compared too.
_COMPARED_IN_FULL = 4096
_SAMPLES = 128


class _Entry(NamedTuple):
    state: tuple[object, ...]
    packed: samebits.PackedWeights
    # Of the storage, since a parameter with a weak reference cannot be swapped by Module.to().
    watcher: object


_entries: dict[int, _Entry] = {}


def _sample(values: FloatArray) -> bytes:
    if values.size <= _COMPARED_IN_FULL:
        return values.tobytes()
    # An odd step does not stay in a few columns when the rows' length is a power of two.
    return values.flat[:: values.size // _SAMPLES | 1].tobytes()


def packed(weight: Tensor, values: FloatArray, groups: int = 1) -> Array:
    """`values`, a view of all of `weight`: packed if it is a parameter that counts its changes."""
    if not isinstance(weight, Parameter) or weight.is_inference() or not values.size:
        return values
    address = weight.data_ptr()
    state = (weight._version, values.shape, values.strides, groups, _sample(values))
    entry = _entries.get(address)
    if entry is None or entry.state != state:
        forget = _entries.pop
        watcher = weakref.ref(weight.untyped_storage(), lambda _: forget(address, None))
        entry = _entries[address] = _Entry(state, samebits.pack(values, groups), watcher)
    return entry.packed


def forget(weight: Tensor) -> None:
    """For when `weight` is about to be written in a way that it does not count."""
    if type(weight) is Parameter and weight.layout is strided:
        _entries.pop(weight.data_ptr(), None)
