"""Packed copies of parameters, each kept until its parameter changes or its storage is freed.

A write through `.data` or NumPy leaves no mark on a tensor. So a copy is used only if every value
is still the same, or if the user has promised not to write.
"""

import ctypes
import weakref
from dataclasses import dataclass
from typing import TypeVar

from torch import Tensor, float32, strided
from torch.nn import Module, Parameter

import samebits
from samebits._arrays import Array, tensor_as_array

Model = TypeVar("Model", bound=Module)

# With more values, to compare them costs as much as to compute from them where they lie.
_MOST_COMPARED = 8192


@dataclass
class _Entry:
    # Of the storage, since a parameter with a weak reference cannot be swapped by Module.to().
    watcher: object
    frozen: bool = False
    # What was packed, and the result. One attribute, so that threads see both or neither.
    copy: tuple[object, samebits.PackedWeights] | None = None


_entries: dict[int, _Entry] = {}


def _new_entry(weight: Tensor) -> _Entry:
    address, forget = weight.data_ptr(), _entries.pop
    watcher = weakref.ref(weight.untyped_storage(), lambda _: forget(address, None))
    entry = _entries[address] = _Entry(watcher)
    return entry


def packed(weight: Tensor, groups: int = 1, transposed: bool = False) -> Array:
    """`weight` or its transpose: packed if it is a small or frozen float32 parameter on the CPU."""
    contents = _contents(weight) if isinstance(weight, Parameter) else None
    if contents is None:
        return weight.T if transposed else weight
    entry = _entries.get(weight.data_ptr()) or _new_entry(weight)
    state, copy = (contents, weight.shape, weight.stride(), groups, transposed), entry.copy
    if copy is None or copy[0] != state:
        copy = entry.copy = state, samebits.pack(weight.T if transposed else weight, groups)
    return copy[1]


def _contents(weight: Tensor) -> object:
    """What changes whenever its values do, or None if it is not to be packed."""
    address, count = weight.data_ptr(), weight.numel()
    is_frozen = address in _entries and _entries[address].frozen
    if not (is_frozen or 0 < count <= _MOST_COMPARED):
        return None
    if weight.dtype is not float32 or not weight.is_cpu or weight.is_neg() or not address:
        return None
    if is_frozen:
        return 0 if weight.is_inference() else weight._version
    if weight.is_contiguous():
        return ctypes.string_at(address, count * float32.itemsize)
    return tensor_as_array(weight).tobytes()


def _packable(model: Module) -> list[Parameter]:
    if not isinstance(model, Module):
        raise TypeError(f"model is a {type(model).__name__}, but it must be a torch.nn.Module")
    plain = (each for each in model.parameters() if type(each) is Parameter)
    return [each for each in plain if each.is_cpu and each.layout is strided and each.numel()]


def freeze(model: Model) -> Model:
    """Promise not to write to the model's parameters, so that each is packed once. Returns it.

    That changes no bit, and takes up to as much memory again. `unfreeze` undoes it.
    """
    for weight in _packable(model):
        _new_entry(weight).frozen = True
    return model


def unfreeze(model: Model) -> Model:
    """Free the model's packed weights, and notice every write again. Returns it."""
    for weight in _packable(model):
        _entries.pop(weight.data_ptr(), None)
    return model
