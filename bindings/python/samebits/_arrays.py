"""Arguments as NumPy arrays, unless they are on a GPU.

The extension calls this for whatever is not a plain float32 array.
PyTorch is never imported here: whoever holds a tensor has imported it already.
"""

import sys
import warnings
from collections.abc import Sequence
from mmap import mmap
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from samebits import _gpu

FLOAT32 = np.dtype(np.float32)
FLOAT16 = np.dtype(np.float16)
# By their numbers in samebits.h. NumPy has no bfloat16, so a float16 array holds those bits too.
DTYPES = "float32", "bfloat16", "float16", "int64", "float64", "int32", "int8", "uint8"
WEIGHT_DTYPES = DTYPES[:3]
FloatArray = NDArray[np.float32]
transpose = np.ndarray.transpose


class Array(Protocol):
    """A float32 NumPy array or tensor, or whatever else NumPy can see as one."""

    def __array__(self) -> Any: ...


ArrayT = TypeVar("ArrayT", bound=Array)


def as_array(value: Any, name: str) -> FloatArray:
    """`value` in either byte order and any layout, with no copy and no change of type."""
    if _is_tensor(value):
        if not value.is_cpu:
            raise _not_on_cpu(value, name)
        view: FloatArray = _tensor_view(value, name)
        return view
    if value is None:  # NumPy would convert it to NaN
        raise TypeError(f"{name} is of type NoneType, but it is required; pass a float32 array")
    conversion = f"numpy.asarray({name}, dtype=numpy.float32)"
    if isinstance(value, list | tuple | str | int | float):
        raise TypeError(
            f"{name} is of type {type(value).__name__}, but samebits takes float32 arrays and "
            f"tensors; {_remedy(name, _innermost_type(value), conversion)}"
        )
    array = unmasked(value, name)
    if array.dtype.type is not np.float32:
        if isinstance(value, bytes | bytearray | memoryview | mmap) and _is_raw(array):
            remedy = f"for the bytes of floats, pass numpy.frombuffer({name}, numpy.float32)"
        else:
            remedy = _remedy(name, array.dtype.name, conversion)
        raise TypeError(
            f"{name} ({type(value).__name__}) has dtype {array.dtype}, but samebits takes only "
            f"float32 and never converts; {remedy}"
        )
    return array


def unmasked(value: object, name: str) -> NDArray[Any]:
    """As `numpy.asarray`, which would drop a mask, even one behind `__array__`."""
    array = np.asanyarray(_alias(value) if _is_tensor(value) else value)
    if type(array) is np.ndarray:  # asking about a mask imports numpy.ma
        return array
    if isinstance(array, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array; masks are not read, so pass {name}.filled(0)")
    return np.asarray(array)


def as_input(value: Any, name: str) -> Any:
    """As `as_array`, or a tensor on a GPU. Warns where autograd would expect to follow the call."""
    if not _is_tensor(value):
        return as_array(value, name)
    array = _tensor_view(value, name)
    _warn_of_gradient(value, name)
    return array


def as_weights(value: Any, name: str, *, for_packing: bool = False) -> tuple[Any, int]:
    """As `as_input`, or `as_array` for packing, but of any of WEIGHT_DTYPES. It says which."""
    if not _is_tensor(value):
        if isinstance(value, np.ndarray) and value.dtype.type is np.float16:
            return unmasked(value, name), WEIGHT_DTYPES.index("float16")
        return as_array(value, name), 0
    if for_packing and not value.is_cpu:
        raise _not_on_cpu(value, name)
    dtype = str(value.dtype).removeprefix("torch.")
    number = WEIGHT_DTYPES.index(dtype) if dtype in WEIGHT_DTYPES else 0
    array = _tensor_values(value, name) if number else _tensor_view(value, name)
    if not for_packing:
        _warn_of_gradient(value, name)
    return array, number


def as_mask(value: Any, name: str) -> Any:
    """`value` as an array of booleans, with no copy and no change of type."""
    if _is_tensor(value):
        if not value.is_cpu and not _gpu.holds(value):
            raise _not_on_cpu(value, name)
        is_boolean = value.dtype is sys.modules["torch"].bool
    elif isinstance(value, bool):
        raise TypeError(f"{name} is {value}, but it must be an array; did you mean causal={value}?")
    else:
        value = unmasked(value, name)
        is_boolean = value.dtype.type is np.bool_
    if not is_boolean:
        raise TypeError(
            f"{name} has dtype {value.dtype}, but it must be bool, with True to attend; "
            f"pass ones and zeros as {name} != 0, and numbers to be added to the scores as bias="
        )
    return _gpu.plain(value, name) if is_on_gpu(value) else unmasked(value, name)


def as_output(out: Any) -> Any:
    """A view through which every element of `out` can be written."""
    is_tensor = _is_tensor(out)
    if not is_tensor and not isinstance(out, np.ndarray):
        raise TypeError(f"out is of type {type(out).__name__}; pass a float32 array or tensor")
    if out.dtype != sys.modules["torch"].float32 if is_tensor else out.dtype.type is not np.float32:
        raise TypeError(
            f"out has dtype {out.dtype}, but the result is float32; allocate it as such"
        )
    array = _tensor_view(out, "out") if is_tensor else as_array(out, "out")
    if not is_tensor and not array.flags.writeable:
        raise ValueError("out is read-only; pass a writable array, such as out.copy(), or omit it")
    strides = [step * FLOAT32.itemsize for step in out.stride()] if is_tensor else array.strides
    if _overlaps_itself(array.shape, strides):
        raise ValueError(
            "out is broadcast or made of windows, so its elements share memory; "
            "pass a copy, or omit it"
        )
    if is_tensor:
        _announce_write(out)
    return array


def _distinct(array: NDArray[Any], axes: int) -> NDArray[Any]:
    """A view that has size 1 along those of the first `axes` that are broadcast."""
    return array[*[slice(None if step else 1) for step in array.strides[: max(axes, 0)]], ...]


def distinct_copy(array: NDArray[Any], axes: int) -> NDArray[Any]:
    """An aligned copy in C order and this CPU's byte order. The first `axes` may stay broadcast."""
    copy = np.array(_distinct(array, axes), array.dtype.type, order="C")
    return copy if copy.shape == array.shape else np.broadcast_to(copy, array.shape)


def expanded_copy(array: FloatArray, shape: tuple[int, ...]) -> FloatArray:
    """A dense copy, broadcast to `shape`."""
    copy = np.empty(shape, FLOAT32)
    copy[...] = array
    return copy


def collapsed_copy(array: NDArray[Any], columns: int) -> NDArray[Any]:
    """A dense copy with `columns` columns, and size 1 along every other broadcast axis."""
    kept = _distinct(array, array.ndim)
    copy = np.empty((*kept.shape[:-1], columns), array.dtype.type)
    copy[...] = kept
    return copy


def zero_unless(array: FloatArray, kept: NDArray[np.bool_]) -> None:
    np.copyto(array, 0, where=~kept)


def result_like(result: FloatArray, first_operand: object) -> object:
    """A tensor for a tensor. Otherwise an array or, as NumPy has it, a scalar if it has no axes."""
    if _is_tensor(first_operand):
        return tensor_of(result)
    return result if result.ndim else result[()]


def tensor_of(result: NDArray[Any]) -> Any:
    """A copy, whose storage can grow. An older PyTorch would need that for every result."""
    torch = sys.modules["torch"]
    tensor = torch.from_numpy(result)
    is_recent = hasattr(tensor, "__dlpack_c_exchange_api__")
    return tensor.clone(memory_format=torch.contiguous_format) if is_recent else tensor


def torch_exchange() -> tuple[object, ...] | None:
    """What native/tensor.c needs of PyTorch, once that is imported."""
    torch = sys.modules.get("torch")
    if torch is None:
        return None
    return (
        torch.Tensor.__dlpack_c_exchange_api__,
        torch.Tensor,
        torch.nn.Parameter,
        torch._C._dynamo.guards._empty_strided_cpu,
        tuple(getattr(torch, name) for name in DTYPES),
        torch.is_grad_enabled,
        torch.autograd.graph.increment_version,
        torch.Tensor.is_neg,
        "requires_grad",
    )


def _alias(tensor: Any) -> Any:
    """Its memory in another storage, since one that NumPy has seen can never grow."""
    torch = sys.modules["torch"]
    is_plain = type(tensor).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
    if not is_plain or not tensor.is_cpu or tensor.layout is not torch.strided:
        return tensor
    values = tensor.detach().resolve_conj().resolve_neg()
    return torch.from_dlpack(torch.to_dlpack(values)) if values.data_ptr() else values.clone()


def tensor_as_array(tensor: Any) -> Any:
    """A view of a CPU tensor that has been accepted."""
    torch = sys.modules["torch"]
    if tensor.dtype is torch.bfloat16:
        tensor = tensor.detach().resolve_neg().view(torch.float16)
    return _alias(tensor).numpy(force=True)


def is_on_gpu(value: object) -> bool:
    return _is_tensor(value) and _gpu.holds(value)


def _overlaps_itself(shape: Sequence[int], strides: Sequence[int]) -> bool:
    if 0 in shape:
        return False
    axes = sorted(
        (abs(stride), size) for stride, size in zip(strides, shape, strict=True) if size > 1
    )
    covered = FLOAT32.itemsize
    for stride, size in axes:
        if stride < covered:
            break
        covered += stride * (size - 1)
    else:
        return False
    if axes[0][0] < FLOAT32.itemsize:
        return True
    # No slice or transpose interleaves its axes like this, so listing every offset is rare.
    offsets = np.zeros(1, np.intp)
    for stride, size in axes:
        offsets = np.add.outer(np.arange(size) * stride, offsets).ravel()
    return bool(np.diff(np.sort(offsets)).min() < FLOAT32.itemsize)


def _is_raw(array: NDArray[Any]) -> bool:
    return array.itemsize == 1 or array.dtype.kind == "S"


def _innermost_type(value: object) -> str:
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return type(value).__name__


def _remedy(name: str, dtype: str, conversion: str) -> str:
    """Converting is no help where it would give a plausible, wrong result."""
    if name == "bias" and dtype.startswith(("bool", "int", "uint")):
        return f"to hide keys in attention, pass bools as mask=, and otherwise pass {conversion}"
    if dtype.startswith("complex"):
        return f"pass {name}.real and {name}.imag separately"
    return f"pass {conversion}"


def _is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _tracks_gradient(tensor: Any) -> bool:
    return bool(tensor.requires_grad and sys.modules["torch"].is_grad_enabled())


def _warn_of_gradient(tensor: Any, name: str) -> None:
    if _tracks_gradient(tensor):
        warnings.warn(
            f"{name} requires grad, but samebits computes no gradients and its result is "
            f"detached; call it under torch.no_grad(), or pass {name}.detach()",
            stacklevel=4,
        )


def _not_on_cpu(tensor: Any, name: str) -> TypeError:
    return TypeError(f"{name} is on {tensor.device}, but samebits needs {name}.cpu()")


def _tensor_view(tensor: Any, name: str) -> Any:
    if tensor.dtype is not sys.modules["torch"].float32:
        remedy = _remedy(name, str(tensor.dtype).removeprefix("torch."), f"{name}.float()")
        raise TypeError(
            f"{name} has dtype {tensor.dtype}, but samebits takes only float32 and never converts; "
            + remedy
        )
    return _tensor_values(tensor, name)


def _tensor_values(tensor: Any, name: str) -> Any:
    if not tensor.is_cpu and not _gpu.holds(tensor):
        raise _not_on_cpu(tensor, name)
    if tensor.layout is not sys.modules["torch"].strided:
        raise TypeError(f"{name} has layout {tensor.layout}, but samebits needs {name}.to_dense()")
    return tensor_as_array(tensor) if tensor.is_cpu else _gpu.plain(tensor, name)


def _announce_write(out: Any) -> None:
    if _tracks_gradient(out):
        raise ValueError("out requires grad, but samebits computes no gradients; pass out.detach()")
    if out.is_neg():  # what stands for it is a copy, so the result would be lost
        raise ValueError("out is a lazily negated view; pass out.resolve_neg(), or omit it")
    # Autograd, and whatever caches a tensor's packed form, notice changes by this counter.
    sys.modules["torch"].autograd.graph.increment_version(out)
