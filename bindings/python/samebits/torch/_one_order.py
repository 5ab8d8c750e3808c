"""Steps that PyTorch or torchvision would choose by shape, layout or CPU, before the mode sees any.

Importing this installs the hooks that make those choices. Outside the mode they change nothing.
"""

import functools
import math
import sys
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from samebits.torch._on_gpu import tensors
from samebits.torch._presence import is_on, running_mode
from samebits.torch._reports import report
from samebits.torch._tracers import has_tangent

COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
aten = torch.ops.aten


def _from_the_left(op: OpOverload, matrices: Sequence[Tensor], **options: Any) -> Any:
    """The cheapest order depends on the number of rows."""
    if len(matrices) > 2 and all(each.ndim == 2 for each in matrices[1:-1]):
        first = matrices[0]
        if first.ndim == 2 or (first.ndim == 1 and "multi_dot" in op._opname):
            matrices = functools.reduce(torch.matmul, matrices[:-1]), matrices[-1]
    return op._op_dk(COMPOSITE, matrices, **options)


def _einsum(op: OpOverload, *args: Any, path: Any = None) -> Any:
    """With no path it goes from the left. opt_einsum, if installed, picks one by the sizes."""
    return op._op_dk(COMPOSITE, *args)


def _tensordot(op: OpOverload, a: Tensor, b: Tensor, *axes: Sequence[int]) -> Any:
    """For a lone result from strided operands, PyTorch would add up rounded products."""
    terms = math.prod(a.shape[axis] for axis in axes[0] if -a.ndim <= axis < a.ndim)
    if a.numel() == b.numel() == terms:
        a, b = a.contiguous(), b.contiguous()
    return op._op_dk(COMPOSITE, a, b, *axes)


def _out_of_sight(op: OpOverload, *args: Any, **kwargs: Any) -> Any:
    """Autograd takes it for a series of steps, but it computes by itself."""
    if mode := running_mode():
        report(op, "it computes in a library of PyTorch's", mode.strict)
    return op._op_dk(COMPOSITE, *args, **kwargs)


_UNSEEN = """
    _choose_qparams_per_tensor _wrapped_quantized_linear_prepacked choose_qparams_optimized
    fbgemm_linear_fp16_weight fbgemm_linear_fp16_weight_fp32_activation fbgemm_linear_int8_weight
    fbgemm_linear_int8_weight_fp32_activation fbgemm_linear_quantize_weight
"""
_packets = [getattr(aten, name) for name in _UNSEEN.split() if hasattr(aten, name)]

# Each takes the operation and its arguments, and runs in the mode.
IN_ONE_ORDER: dict[OpOverload, Any] = {
    aten.linalg_multi_dot.default: _from_the_left,
    aten.linalg_multi_dot.out: _from_the_left,
    aten.chain_matmul.default: _from_the_left,
    aten.chain_matmul.out: _from_the_left,
    aten.tensordot.default: _tensordot,
    **{getattr(each, name): _out_of_sight for each in _packets for name in each.overloads()},
    **({aten.einsum.default: _einsum} if torch.backends.opt_einsum.is_available() else {}),
}


def _instead_of_autograd(op: OpOverload, *args: Any, **kwargs: Any) -> Any:
    """Autograd would split the operation, and still follows each step."""
    with torch._C.DisableTorchFunction():
        if is_on():
            return IN_ONE_ORDER[op](op, *args, **kwargs)
        return op._op_dk(COMPOSITE, *args, **kwargs)


_library = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]
for _op in IN_ONE_ORDER:
    for _key in "AutogradCPU", "AutogradCUDA":
        _library.impl(_op, functools.partial(_instead_of_autograd, _op), _key)  # type: ignore[no-untyped-call]


def _in_one_form(q: Tensor, k: Tensor, v: Tensor, *rest: Any) -> tuple[Any, ...]:
    """PyTorch would split attention whose rows are strided, or whose batch is broadcast."""
    if any(each.ndim != 4 or each.is_nested for each in (q, k, v)):
        return q, k, v, *rest
    batch = max(each.size(0) for each in (q, k, v))

    def in_form(x: Tensor) -> Tensor:
        dense = x if x.stride()[-1] == 1 else x.contiguous()
        return dense.expand(batch, -1, -1, -1) if len(x) == 1 < batch else dense

    return in_form(q), in_form(k), in_form(v), *rest


def _whole_unless_float32(
    op: OpOverload, snapshot: Any, keys: Any, *args: Any, **kwargs: Any
) -> Any:
    """Autograd would split it into steps that round to 16 bits, or that a GPU does in its own way.

    Only a dispatch mode brings a call here, so this costs nothing outside the mode.
    """
    with torch._C.DisableTorchFunction():
        first, operands = args[0], list(tensors(args, *kwargs.values()))
        is_followed = any(map(has_tangent, operands)) or (
            torch.is_grad_enabled() and any(each.requires_grad for each in operands)
        )
        is_usual = first.is_cpu and first.dtype is torch.float32
        if not is_usual and not is_followed and is_on():
            keys = functools.reduce(torch._C.DispatchKeySet.remove, _AUTOGRAD, keys)
        elif op is aten.scaled_dot_product_attention.default and not is_followed and is_on():
            args = _in_one_form(*args)
        return snapshot.call_boxed(keys, *args, **kwargs)


_SNAPSHOT = "PythonTLSSnapshot"
_AUTOGRAD = torch._C.DispatchKey.AutogradFunctionality, torch._C.DispatchKey.AutogradOther
for _op in aten.linear.default, aten.rms_norm.default, aten.scaled_dot_product_attention.default:
    _hook = functools.partial(_whole_unless_float32, _op, torch.library.get_kernel(_op, _SNAPSHOT))
    _library.impl(_op, _hook, _SNAPSHOT, with_keyset=True)  # type: ignore[no-untyped-call]

_real_capability = torch._C._get_cpu_capability


def _capability() -> str:
    """On an x86 CPU without AVX2, torchvision would resize an 8-bit image as floats."""
    caller = sys._getframe(1).f_back  # of torch.backends.cpu.get_cpu_capability
    from_torchvision = caller and caller.f_globals.get("__name__", "").startswith("torchvision.")
    return "AVX2" if from_torchvision and is_on() else _real_capability()


torch._C._get_cpu_capability = _capability
