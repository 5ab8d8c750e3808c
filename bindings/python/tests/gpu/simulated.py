"""A second PyTorch device, for the host's emulation of libsamebits_cuda to compute on.

Its memory is the host's, but NumPy cannot read its tensors and they do not mix with the CPU's. Its
kernels are PyTorch's CPU kernels, made to differ where CUDA's do. Importing this installs it.
"""

import contextlib
import ctypes
import functools
import math

import torch
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend
from torch.utils.dlpack import from_dlpack, to_dlpack

_setup_privateuseone_for_python_backend("simulated")
DEVICE = torch.device("simulated", 0)
DLPACK_CPU, DLPACK_EXTENSION = 1, 12
TENSOR = torch._C.TensorType.get()

WAIT = "_local_scalar_dense equal masked_select nonzero"
VIEWS = "set as_strided view _reshape_alias unfold view_as_real view_as_complex"
TAKE_HOST_INDICES = "index index_put _index_put_impl _pack_padded_sequence"
# Given floats, these never have the CPU's results here.
UNLIKE_THE_CPU = """
    addcdiv addcmul addmm bmm col2im convolution cumprod cumsum exp fmod histc index_add lerp log
    mean mm pow rsqrt scatter_add sqrt sum _softmax
"""
BREAK_TIES_OTHERWISE = "kthvalue median mode sort topk"

_capturing = False
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@contextlib.contextmanager
def capturing():
    """As in a CUDA graph's capture, waiting for the device is an error."""
    global _capturing
    _capturing = True
    try:
        yield
    finally:
        _capturing = False


def _wait(op):
    if _capturing:
        raise AssertionError(f"{op} waits for the device")


def _relabelled(tensor, dlpack_type):
    """The same memory, as that of another device."""
    capsule = to_dlpack(tensor)
    device = (ctypes.c_int32 * 2).from_address(_pointer_of(capsule, b"dltensor") + 8)
    device[:] = dlpack_type, 0
    return from_dlpack(capsule)


def _mapped(function, value):
    if isinstance(value, list | tuple):
        return type(value)([_mapped(function, each) for each in value])
    return function(value)


def _on_host(value):
    if isinstance(value, torch.Tensor) and not value.is_cpu:
        if not value.numel():  # so that it can grow, as an `out`
            return torch.empty_strided(value.shape, value.stride(), dtype=value.dtype, device="cpu")
        return _relabelled(value, DLPACK_CPU)
    return torch.device("cpu") if isinstance(value, torch.device) else value


def _as_cuda_would(name, op, args, kwargs, by_number):
    floats = any(isinstance(each, torch.Tensor) and each.is_floating_point() for each in args)
    if name in BREAK_TIES_OTHERWISE.split() or (floats and name in UNLIKE_THE_CPU.split()):
        raise AssertionError(f"{op} ran on the device, where it differs from the CPU's")
    if by_number and name == "div" and floats and not kwargs.get("rounding_mode"):
        return torch.mul(args[0], 1 / torch.as_tensor(args[1]), out=kwargs.get("out", args[0]))
    # In these, the first write to a place is the one that stays.
    if name == "index_copy" and args[2].ndim:
        args = *args[:2], args[2].flip(0), args[3].flip(args[1])
    if name == "scatter" and isinstance(args[3], torch.Tensor) and args[2].shape == args[3].shape:
        args = *args[:2], args[2].flip(args[1]), args[3].flip(args[1])
    if name == "_index_put_impl" and len(args[1]) == 1 and args[1][0].shape == args[2].shape[:1]:
        is_mask = args[1][0].dtype is torch.bool
        args = args if is_mask else (args[0], [args[1][0].flip(0)], args[2].flip(0), *args[3:])
    # PyTorch unwraps a number that stood for a tensor, and only some overloads take it back.
    return (op.overloadpacket if by_number else op)(*args, **kwargs)


def _kernel(op, *args, **kwargs):
    name = op._opname.removesuffix("_")
    if name in VIEWS.split():
        return op.redispatch(torch._C.DispatchKeySet(torch._C.DispatchKey.CPU), *args, **kwargs)
    if name in WAIT.split():
        _wait(op)
    originals = {}

    def on_host(value):
        is_tensor = isinstance(value, torch.Tensor)
        if is_tensor and value.is_cpu and value.ndim and name not in TAKE_HOST_INDICES.split():
            raise RuntimeError(f"Expected all tensors of {op} to be on the same device")
        stand_in = _on_host(value)
        originals[id(stand_in)] = value
        return stand_in

    def on_device(result):
        if not isinstance(result, torch.Tensor):
            return result
        original = originals.get(id(result))
        if original is None:
            return _relabelled(result, DLPACK_EXTENSION)
        if original.shape != result.shape or original.data_ptr() != result.data_ptr():
            _adopt(original, result)
        return original

    with torch._C.DisableTorchFunction():
        if name == "resize" and math.prod(args[1]) > args[0].numel():
            _adopt(args[0], _on_host(args[0]).clone().resize_(args[1]))
        host_args = _mapped(on_host, args)
        host_kwargs = {key: _mapped(on_host, value) for key, value in kwargs.items()}
        second = [each.type for each in op._schema.arguments[1 : min(len(args), 2)]]
        by_number = second == [TENSOR] and getattr(args[1], "is_cpu", True)
        return _mapped(on_device, _as_cuda_would(name, op, host_args, host_kwargs, by_number))


def _adopt(tensor, on_host):
    moved = _relabelled(on_host, DLPACK_EXTENSION)
    tensor.set_(moved.untyped_storage(), 0, moved.shape, moved.stride())


def _copy(source, target, non_blocking=False):
    if source.is_cpu or target.is_cpu:
        _wait("a copy between devices")
    _on_host(target).copy_(_on_host(source))
    return target


def _copy_and_resize(source, target):
    return _copy(source, target.resize_(source.shape))


_kernels, _fallbacks = torch.library.Library("aten", "IMPL"), torch.library.Library("_", "IMPL")
_kernels.impl("_copy_from", _copy, "PrivateUse1")
_kernels.impl("_copy_from_and_resize", _copy_and_resize, "PrivateUse1")
_fallbacks.fallback(_kernel, "PrivateUse1")
# torch.tensor() calls this past a mode that is on, and PyTorch then looks for a kernel by name.
_empty = functools.partial(_kernel, torch.ops.aten.empty_strided.default)
_kernels.impl("empty_strided", _empty, "PrivateUse1")
