"""The mode that sees every ATen operation, and lets none through that is not known to be exact."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from samebits.torch import _conversions, _exact, _exact_on_cpu
from samebits.torch._kernels import KERNELS
from samebits.torch._on_gpu import ADAPTERS, Args, Options, gpu_of, tensors
from samebits.torch._one_order import COMPOSITE, IN_ONE_ORDER
from samebits.torch._precision import (
    SHORT_TYPES,
    Kernel,
)
from samebits.torch._presence import Mode
from samebits.torch._random import ANOTHER_GENERATOR, DRAWS, has_row_seeds
from samebits.torch._reductions import SPREADS
from samebits.torch._replacing import (
    ARITHMETIC,
    attempted,
    floats_in,
    is_covered,
    is_under_autocast,
    name_of,
    plainly,
    replaced,
)
from samebits.torch._reports import Unsupported, report
from samebits.torch._resampling import nearest, rounds_positions
from samebits.torch._ties import WITH_TIES
from samebits.torch._writes import with_one_winner

Route = Callable[["Dispatcher", OpOverload, Args, Options], Any]

_COUNTING = torch._C.DispatchKey.ADInplaceOrView
_CONJUGATE, _NEGATIVE = torch._C.DispatchKey.Conjugate, torch._C.DispatchKey.Negative
_exclude = torch._C._dispatch_tls_set_dispatch_key_excluded
_PLAIN_DISPATCH = Tensor.__torch_dispatch__
_IEEE_TYPES = torch.float32, torch.float64
_UNCHANGED = _exact.MOVEMENT | _exact.COMPARISONS | _exact.CHOICES | _exact_on_cpu.COPIES


class Dispatcher(Mode):  # type: ignore[no-untyped-call]
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise the first operation imports the compiler, and each one pays for a wrapper."""
        return False

    def __torch_dispatch__(
        self, op: OpOverload, types: Any, args: Args = (), kwargs: Options | None = None
    ) -> Any:
        if types and any(each.__torch_dispatch__ is not _PLAIN_DISPATCH for each in types):
            return NotImplemented  # the subclass goes first, and its plain operations come back
        # PyTorch turns these off until this returns, as if no step could meet a lazy view.
        _exclude(_CONJUGATE, False)
        _exclude(_NEGATIVE, False)
        route = _quantised if _has_quantised(args) else _route(op)
        return route(self, op, args, kwargs or {})


def _is_composite(op: OpOverload) -> bool:
    """PyTorch's own test also counts the compiler's decompositions, which cannot be called."""
    return torch._C._dispatch_has_kernel_for_dispatch_key(op._name, COMPOSITE)


@functools.cache
def _route(op: OpOverload) -> Route:
    route = _route_by_kind(op)
    if name_of(op) in ADAPTERS and not _is_composite(op):
        route = functools.partial(_adapted_on_gpu, ADAPTERS[name_of(op)], route)
    if name_of(op) in _conversions.SOURCES and not _is_composite(op):
        route = functools.partial(_converting, _conversions.SOURCES[name_of(op)], route)
    writes_or_views = any(each.alias_info for each in op._schema.arguments)
    if writes_or_views and not op.has_kernel_for_dispatch_key(_COUNTING):
        return functools.partial(_with_writes_counted, route)
    return route


def _with_writes_counted(route: Route, *call: Any) -> Any:
    """For an operation whose steps update tensors' versions, which PyTorch stops in a mode."""
    with torch._C._SetExcludeDispatchKeyGuard(_COUNTING, False):
        return route(*call)


def _converting(
    place: int, route: Route, mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options
) -> Any:
    try:
        with torch._C.DisableTorchFunction():
            args = _conversions.with_safe_source(op, place, args, kwargs)
    except Unsupported as reason:
        report(op, str(reason), mode.strict)
    return route(mode, op, args, kwargs)


def _adapted_on_gpu(
    adapter: Kernel, route: Route, mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options
) -> Any:
    if not gpu_of(*args):
        return route(mode, op, args, kwargs)
    return adapter(lambda args, kwargs, op=op: route(mode, op, args, kwargs), op, args, kwargs)


def _route_by_kind(op: OpOverload) -> Route:
    name = name_of(op)
    is_composite = _is_composite(op)
    if name in WITH_TIES and not is_composite:
        return _with_ties if len(op._schema.returns) > 1 else _with_positive_zeros
    if name == "neg":
        return _negation
    if op in IN_ONE_ORDER:
        return _in_one_order
    if name in _UNCHANGED and not (is_composite and name in ADAPTERS):
        return _unchanged
    if name in _exact.RANDOM | _exact_on_cpu.RANDOM_INTEGERS and not is_composite:
        return _exact_draw
    if op.namespace == "aten" and op._opname in DRAWS and not is_composite:
        return _draw
    if name in KERNELS[False] and not (is_composite and name in SPREADS):  # as var(x, unbiased)
        return replaced
    if is_composite:
        return _linear if op is torch.ops.aten.linear.default else _decomposed
    if op.is_view:
        return _unchanged
    if name in _exact.EXTREMES | _exact.POOLED_EXTREMES:
        return _with_positive_zeros
    if name in ARITHMETIC:
        return _arithmetic
    if name in _exact.NEAREST:
        return _nearest
    if name in _exact.SCATTERS:
        return _scatter
    return replaced


def _has_quantised(values: Any) -> bool:
    for value in values:
        if isinstance(value, Tensor):
            if value.is_quantized:
                return True
        elif type(value) is list and _has_quantised(value):
            return True
    return False


def _unchanged(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    return op(*args, **kwargs)


def _decomposed(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """Autograd does this before an operation gets here, except in inference mode."""
    return mode.inside(op._op_dk, COMPOSITE, *args, **kwargs)


def _in_one_order(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    return mode.inside(IN_ONE_ORDER[op], op, *args, **kwargs)


def _quantised(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    has_kernel = op.has_kernel_for_dispatch_key(torch._C.DispatchKey.QuantizedCPU)
    if _is_composite(op) and not has_kernel:
        return _decomposed(mode, op, args, kwargs)
    copies = name_of(op) in _exact_on_cpu.OF_QUANTISED and not floats_in(args)
    if not op.is_view and not copies:
        report(op, "it computes with quantised tensors", mode.strict)
    return op(*args, **kwargs)


def _linear(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """PyTorch's steps round a 16-bit product before its bias, but only in some layouts."""
    is_short = args[0].dtype in SHORT_TYPES and args[0].layout is torch.strided
    if is_short and args[1].ndim == 2 and not is_under_autocast():
        return replaced(mode, op, args, kwargs)
    return _decomposed(mode, op, args, kwargs)


def _exact_draw(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    of_integers = name_of(op) in _exact_on_cpu.RANDOM_INTEGERS
    if has_row_seeds(kwargs.get("generator")):
        if not of_integers:
            return _draw(mode, op, args, kwargs)
        report(op, "it does not follow row_seeds; pass it a generator", mode.strict)
    result = op(*args, **kwargs)
    if gpu_of(result):
        unknown = "its draws on a GPU are not known to be the CPU's"
        report(op, unknown if of_integers else ANOTHER_GENERATOR, mode.strict)
    return result


def _draw(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    options = dict(kwargs)
    out = options.pop("out", None)
    devices = [each.device for each in tensors(args, out)] + [options.get("device")]
    if torch.device("meta") in devices:
        return op(*args, **kwargs)
    if out is not None and not any(isinstance(each, Tensor) for each in args):
        options |= {"dtype": out.dtype, "device": out.device}
    return attempted(mode, op, args, kwargs, plainly, DRAWS[op._opname], args, options, out)


def _with_positive_zeros(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    result = op(*args, **kwargs)
    for each in floats_in(result):
        each.add_(0.0)
    return result


def _arithmetic(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    plain = (
        kwargs.get("alpha", 1) == 1
        and (not op._overloadname.startswith("Scalar") or args[2:] in ((), (1,)))  # their alpha
        and kwargs.get("rounding_mode") != "floor"
        and not kwargs.get("decimals")
        and not getattr(kwargs.get("dtype"), "is_complex", False)
        and not any(isinstance(each, complex) for each in args)
        and all(each.dtype in _IEEE_TYPES and is_covered(each) for each in floats_in(args))
    )
    return op(*args, **kwargs) if plain else replaced(mode, op, args, kwargs)


def _negation(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """On some CPUs PyTorch subtracts a complex number from zero, which loses a zero's sign."""
    return replaced(mode, op, args, kwargs) if args[0].is_complex() else op(*args, **kwargs)


def _with_ties(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    with torch._C.DisableTorchFunction():
        return WITH_TIES[op._opname](op, args, kwargs)


def _nearest(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """It only copies, so it takes any dtype and leaves gradients to PyTorch."""
    if args[0].is_meta or not rounds_positions(*args):
        return op(*args, **kwargs)
    kernel = functools.partial(nearest, "exact" in op._opname)
    return attempted(mode, op, args, kwargs, plainly, kernel, args, {}, kwargs.get("out"))


def _scatter(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    if "reduce" in kwargs or ("put" in op._opname and any(args[3:4])):
        return replaced(mode, op, args, kwargs)
    with torch._C.DisableTorchFunction():
        args = with_one_winner(name_of(op), args) if args[0].is_cpu else args
    return op(*args, **kwargs)
