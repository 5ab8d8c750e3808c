"""Replacing an ATen operation by its kernel or recipe, or else reporting it."""

import functools
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from samebits import _gpu
from samebits.torch import _exact, _exact_on_cpu
from samebits.torch._binary import OF_TWO
from samebits.torch._bytes import OF_BYTES
from samebits.torch._complex import COMPLEX, COMPLEX_POINTWISE, is_complex
from samebits.torch._factories import FACTORIES, fill
from samebits.torch._fourier import FOURIER
from samebits.torch._in_parts import IN_PARTS
from samebits.torch._kernels import FUNCTIONS, KERNELS, OF_FLOAT64
from samebits.torch._on_gpu import Args, Options, gpu_of, tensors
from samebits.torch._pieces import in_pieces
from samebits.torch._pointwise import IN_ANY_PRECISION, POINTWISE, power_of_float64
from samebits.torch._precision import (
    SHORT_TYPES,
    Kernel,
    in_float32,
    refuse_gradients,
    require_float32,
    widened,
)
from samebits.torch._presence import Mode
from samebits.torch._products import PRODUCTS
from samebits.torch._recipes import RECIPES, TAKE_16_BITS
from samebits.torch._reductions import REDUCTIONS, SPREADS
from samebits.torch._reports import Unsupported, report

_BYTES = torch.uint8, torch.int8
ARITHMETIC = _exact.ARITHMETIC | _exact.DIVISION | _exact.CHAINS
_ELEMENTWISE = {*POINTWISE, *COMPLEX_POINTWISE, *OF_TWO} | _exact.ARITHMETIC
_OF_FLOAT64 = {*OF_FLOAT64, *IN_ANY_PRECISION, "pow", "unfold_backward"}
_IN_THE_DTYPE_OF_OUT = {*REDUCTIONS, *SPREADS, "cumprod", "cumsum", "nansum", "norm"}
_NO_RECIPE = "samebits has no recipe for it"


def name_of(op: OpOverload) -> str:
    """Outside ATen, a name that is in no table."""
    if op.namespace != "aten":
        return str(op)
    return op._opname if op._opname.endswith("__") else op._opname.removesuffix("_")


def floats_in(*values: Any) -> list[Tensor]:
    return [each for each in tensors(*values) if each.is_floating_point() or each.is_complex()]


def is_covered(tensor: Tensor) -> bool:
    return tensor.is_cpu or _gpu.holds(tensor)


def plainly(kernel: Kernel, args: Args, options: Options, out: Tensor | None) -> Any:
    # Under TorchScript the shortcuts are still on.
    with torch._C.DisableTorchFunction():
        return stored(kernel(*args, **options), out)


def replaced(mode: Mode, op: OpOverload, args: Args, kwargs: Options) -> Any:
    name, floats = name_of(op), floats_in(args, *kwargs.values())
    if name in OF_BYTES and args[0].dtype in _BYTES and args[0].is_cpu:
        return attempted(
            mode, op, args, kwargs, plainly, OF_BYTES[name], args, {}, kwargs.get("out")
        )
    if name in _ELEMENTWISE and floats_in(kwargs.get("out")) and not floats_in(args):
        options = {key: each for key, each in kwargs.items() if key != "out"}
        result = mode.inside(op.overloadpacket, *args, **options)  # which may be of integers
        with torch._C.DisableTorchFunction():
            return stored(result, kwargs["out"])
    if not floats or name in FACTORIES:
        return _from_integers(mode, op, args, kwargs)
    if all(each.is_meta for each in floats):  # no values, as while a checkpoint's model is built
        return op(*args, **kwargs)
    return attempted(mode, op, args, kwargs, _compute, mode, op, args, kwargs, floats)


def attempted(
    mode: Mode, op: OpOverload, args: Args, kwargs: Options, ours: Kernel, *given: Any
) -> Any:
    """ours(*given), or else a report and PyTorch's result."""
    try:
        return ours(*given)
    except Unsupported as reason:
        report(op, str(reason), mode.strict)
        return op(*args, **kwargs)
    except (TypeError, ValueError, KeyError) as refusal:
        reason_refused = str(refusal)
    result = op(*args, **kwargs)  # if they are simply wrong, PyTorch says so in its own words
    report(op, f"samebits refuses its arguments: {reason_refused}", mode.strict)
    return result


def stored(result: Any, out: Tensor | None, may_resize: bool = True) -> Any:
    if out is None or out is result:
        return result
    if not torch.can_cast(result.dtype, out.dtype):
        raise TypeError(f"its result is {result.dtype}, and is to be stored as {out.dtype}")
    if out.shape != result.shape and not may_resize:
        raise ValueError(f"its result has shape {result.shape}, and its target {out.shape}")
    return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)


def _from_integers(mode: Mode, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """Only the result shows whether an operation with no floating-point input is one."""
    name, result = name_of(op), op(*args, **kwargs)
    involved, floats = list(tensors(args, result, *kwargs.values())), floats_in(result)
    if all(each.is_meta for each in involved) or (floats and floats[0].is_meta):
        return result
    if name in FACTORIES and (floats or name == "linspace"):
        return mode.inside(fill, result, FACTORIES[name], *args)
    if floats:
        if name in RECIPES or name in KERNELS[False] or name in COMPLEX:
            args = _converted(args, floats[0].dtype)
            if floats_in(args):
                return replaced(mode, op, args, kwargs)
        report(op, _NO_RECIPE, mode.strict)
    elif gpu_of(involved):
        if name not in _exact.OF_INTEGERS:
            report(op, "it is not known to give the CPU's results on a GPU", mode.strict)
    elif name not in _exact_on_cpu.OF_INTEGERS and name not in _exact_on_cpu.OF_QUANTISED:
        report(op, "it is not known to be exact on integers", mode.strict)
    return result


def _converted(args: Args, dtype: torch.dtype) -> Args:
    """With each tensor of integers as `dtype`, and for float64 each of float32 too."""

    def is_narrow(x: Tensor) -> bool:
        return not floats_in(x) or (x.dtype, dtype) == (torch.float32, torch.float64)

    return tuple(x.to(dtype) if isinstance(x, Tensor) and is_narrow(x) else x for x in args)


def is_under_autocast() -> bool:
    """PyTorch turns it off while it handles an operation, so this looks at the caller's state."""
    with torch._C._RestorePythonTLSSnapshot():  # type: ignore[attr-defined]
        return torch._C._is_any_autocast_enabled()


def _promoted(name: str, floats: list[Tensor]) -> torch.dtype:
    """The result's dtype. A norm's weights may be wider than it, and so may a tensor of no axes."""
    deciding = floats[:1] if name.startswith("native_") else [x for x in floats if x.ndim] or floats
    return functools.reduce(torch.promote_types, (each.dtype for each in deciding))


def _takes_as_it_is(name: str, x: Tensor) -> bool:
    """Whether the operation has a recipe for x's dtype, besides that for float32."""
    if x.dtype is torch.complex64:
        return name in FOURIER
    return name in _OF_FLOAT64 and x.dtype is torch.float64


def _compute(mode: Mode, op: OpOverload, args: Args, kwargs: Options, floats: list[Tensor]) -> Any:
    name, short = name_of(op), None
    of_complex = name in COMPLEX and any(map(is_complex, args))
    for each in floats:
        if of_complex:
            pass  # its real steps say what they cannot take
        elif each.dtype in SHORT_TYPES:
            short = each.dtype
        elif not _takes_as_it_is(name, each):
            require_float32(each.dtype)
        if not is_covered(each) or each.layout is not torch.strided or each.is_nested:
            raise Unsupported("samebits takes only dense tensors, on the CPU or a CUDA device")
    kernel = KERNELS[mode.pad_invariant].get(name)
    recipe = COMPLEX[name] if of_complex else RECIPES.get(name)
    has_float64 = any(each.dtype is torch.float64 for each in floats)
    if short:
        if is_under_autocast():
            raise Unsupported(f"it has {short} under autocast, whose choices depend on the device")
        if has_float64:
            require_float32(torch.float64)
        if name in ARITHMETIC:
            recipe = getattr(torch.ops.aten, name)
        elif op is torch.ops.aten.linear.default:
            kernel, recipe = PRODUCTS[mode.pad_invariant].linear, None
    elif has_float64 and name == "pow":
        recipe = power_of_float64
    if not kernel and not recipe:
        raise Unsupported(_NO_RECIPE)
    refuse_gradients(*floats)
    options = dict(kwargs)
    in_place = op._opname.endswith("_")
    target = args[0] if in_place else options.pop("out", None)
    if name in _IN_THE_DTYPE_OF_OUT and target is not None and target.dtype is torch.float32:
        args, short = (widened(args[0]), *args[1:]), None
    if not recipe:
        assert kernel
        with torch._C.DisableTorchFunction():
            if name in FUNCTIONS and target is not None:
                result = in_pieces(lambda x: kernel(x, *args[1:], **options), args[:1], (), target)
            else:
                result = kernel(*args, **options)
        return stored(result, target, not in_place)
    recipe = functools.partial(mode.inside, recipe)
    dtype = _promoted(name, floats_in(args, *options.values()) or floats)
    if short and name not in TAKE_16_BITS:
        recipe = functools.partial(in_float32, recipe, dtype)
        if name in IN_PARTS:
            recipe = functools.partial(IN_PARTS[name], recipe)
    if name not in _ELEMENTWISE:
        return stored(recipe(*args, **options), target, not in_place)

    def of_part(*parts: Any) -> Any:
        """Integers become floats first, lest a step among them wrap around."""
        wide = torch.promote_types(dtype, torch.float32)
        return recipe(*(parts if of_complex else _converted(parts, wide)), **options)

    with torch._C.DisableTorchFunction():
        return stored(in_pieces(of_part, args, target=target), target, not in_place)
