"""Tensors on an NVIDIA GPU, and the library that computes on them.

Nothing here waits for the GPU or copies from the host, so a CUDA graph can capture every call.
"""

import functools
import importlib
import sys
from pathlib import Path
from typing import Any

DEVICE_TYPE = "cuda"
LIBRARY = Path(__file__).with_name(
    "samebits_cuda.dll" if sys.platform == "win32" else "libsamebits_cuda.so"
)
_INSTALL = "pip install . -C cmake.define.SAMEBITS_BUILD_CUDA=ON"


@functools.cache
def _library() -> Any:
    import ctypes

    from samebits._native import ORDER

    if not LIBRARY.exists():
        raise TypeError(
            f"this samebits was built without CUDA; pass tensor.cpu(), or build it by `{_INSTALL}`"
        )
    library = ctypes.CDLL(str(LIBRARY))
    library.samebits_cuda_order.restype = ctypes.c_char_p
    order = library.samebits_cuda_order().decode()
    if order != ORDER:
        raise RuntimeError(
            f"{LIBRARY} has the order {order}, but samebits has {ORDER}, so their bits would "
            f"differ; build both by `{_INSTALL}`"
        )
    return library


def function_address(name: str) -> int | None:
    import ctypes

    return ctypes.cast(_library()[f"samebits_cuda_{name}"], ctypes.c_void_p).value


def enter(index: int) -> tuple[Any, int]:
    """Makes that GPU current. Gives the guard whose exit undoes this, and PyTorch's stream."""
    torch = sys.modules["torch"]
    stream = torch._C._cuda_getCurrentRawStream(index)
    guard = torch.cuda.device(index)
    guard.__enter__()
    return guard, stream


def holds(tensor: Any) -> bool:
    return bool(tensor.device.type == DEVICE_TYPE)


def index_of(device: Any) -> int:
    """Of the GPU that PyTorch knows by that name."""
    tensor = importlib.import_module("torch").empty(0, device=device)
    if not holds(tensor):
        raise ValueError(f"device is {device!r}, but it must be a CUDA device, or None for the CPU")
    return int(tensor.get_device())


def plain(tensor: Any, name: str) -> Any:
    """`tensor` as one whose memory holds its values, and that autograd does not follow."""
    torch = sys.modules["torch"]
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter):
        if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            raise TypeError(f"{name} is a {type(tensor).__name__}, whose values are not in memory")
        tensor = tensor.as_subclass(torch.Tensor)
    if tensor.requires_grad and torch.is_grad_enabled():
        tensor = tensor.detach()
    return tensor.resolve_neg() if tensor.is_neg() else tensor


def describe(tensor: Any) -> tuple[int, int, tuple[int, ...], tuple[int, ...]]:
    if tensor.ndim > 64:
        raise ValueError(f"a tensor has {tensor.ndim} axes, but samebits takes at most 64")
    return tensor.get_device(), tensor.data_ptr(), tensor.shape, tensor.stride()


def empty_beside(tensor: Any, shape: tuple[int, ...]) -> Any:
    return tensor.new_empty(shape, dtype=sys.modules["torch"].float32)


def number_beside(tensor: Any, bits: int) -> Any:
    torch = sys.modules["torch"]
    return tensor.new_full((), bits, dtype=torch.int32).view(torch.float32)


# The rest are their namesakes in _arrays.py, for tensors.


def transpose(tensor: Any, order: tuple[int, ...]) -> Any:
    return tensor.permute(order)


def _distinct(tensor: Any, axes: int) -> Any:
    return tensor[tuple(slice(None if step else 1) for step in tensor.stride()[: max(axes, 0)])]


def distinct_copy(tensor: Any, axes: int) -> Any:
    kept = _distinct(tensor, axes)
    return expanded_copy(kept, kept.shape).expand(tensor.shape)


def expanded_copy(tensor: Any, shape: tuple[int, ...]) -> Any:
    return tensor.new_empty(shape).copy_(tensor)


def collapsed_copy(tensor: Any, columns: int) -> Any:
    kept = _distinct(tensor, tensor.ndim)
    return expanded_copy(kept, (*kept.shape[:-1], columns))


def zero_unless(tensor: Any, kept: Any) -> None:
    tensor.masked_fill_(~kept, 0)
