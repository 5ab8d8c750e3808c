"""The mode that sees every ATen operation, and lets none through that is not known to be exact."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._python_dispatch import TorchDispatchMode

from samebits import _gpu
from samebits.torch import _exact
from samebits.torch._fourier import FOURIER
from samebits.torch._kernels import KERNELS, OF_FLOAT64
from samebits.torch._on_gpu import ADAPTERS, Args, Options, gpu_of, tensors
from samebits.torch._precision import (
    SHORT_TYPES,
    Kernel,
    in_float32,
    refuse_gradients,
    require_float32,
)
from samebits.torch._products import PRODUCTS
from samebits.torch._recipes import RECIPES, ROUNDED_ONCE
from samebits.torch._reductions import SPREADS, ranked
from samebits.torch._reports import Unsupported, report
from samebits.torch._resampling import nearest, rounds_positions

Route = Callable[["Dispatcher", OpOverload, Args, Options], Any]

# TorchDispatchMode's own `with` also keeps flags that all threads share.
push: Callable[[Any], None] = torch._C._push_on_torch_dispatch_stack
pop: Callable[[None], Any] = torch._C._pop_torch_dispatch_stack

_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
_COUNTING = torch._C.DispatchKey.ADInplaceOrView
_PLAIN_DISPATCH = Tensor.__torch_dispatch__
_IEEE_TYPES = torch.float32, torch.float64
_RANGES = "arange", "linspace"
_UNCHANGED = _exact.MOVEMENT | _exact.COMPARISONS | _exact.CHOICES
_ARITHMETIC = _exact.ARITHMETIC | _exact.DIVISION | _exact.CHAINS


class Dispatcher(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.strict = self.pad_invariant = False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise the first operation imports the compiler, and each one pays for a wrapper."""
        return False

    def __torch_dispatch__(
        self, op: OpOverload, types: Any, args: Args = (), kwargs: Options | None = None
    ) -> Any:
        if types and any(each.__torch_dispatch__ is not _PLAIN_DISPATCH for each in types):
            return NotImplemented  # the subclass goes first, and its plain operations come back
        return _route(op)(self, op, args, kwargs or {})

    def inside(self, function: Kernel, /, *args: Any, **kwargs: Any) -> Any:
        """Calls `function` in the mode, which PyTorch suspends while it handles an operation."""
        try:
            push(self)  # in here, since a KeyboardInterrupt can come as it returns
            return function(*args, **kwargs)
        finally:
            pop(None)


def _is_composite(op: OpOverload) -> bool:
    """PyTorch's own test also counts the compiler's decompositions, which cannot be called."""
    return torch._C._dispatch_has_kernel_for_dispatch_key(op._name, _COMPOSITE)


def _name(op: OpOverload) -> str:
    """Outside ATen, a name that is in no table."""
    if op.namespace != "aten":
        return str(op)
    return op._opname if op._opname.endswith("__") else op._opname.removesuffix("_")


@functools.cache
def _route(op: OpOverload) -> Route:
    route = _route_by_kind(op)
    if _name(op) in ADAPTERS and not _is_composite(op):
        route = functools.partial(_adapted_on_gpu, ADAPTERS[_name(op)], route)
    writes_or_views = any(each.alias_info for each in op._schema.arguments)
    if writes_or_views and not op.has_kernel_for_dispatch_key(_COUNTING):
        return functools.partial(_with_writes_counted, route)
    return route


def _with_writes_counted(route: Route, *call: Any) -> Any:
    """For an operation whose steps update tensors' versions, which PyTorch stops in a mode."""
    with torch._C._SetExcludeDispatchKeyGuard(_COUNTING, False):
        return route(*call)


def _adapted_on_gpu(
    adapter: Kernel, route: Route, mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options
) -> Any:
    if not gpu_of(*args):
        return route(mode, op, args, kwargs)
    return adapter(lambda args, kwargs, op=op: route(mode, op, args, kwargs), op, args, kwargs)


def _route_by_kind(op: OpOverload) -> Route:
    name = _name(op)
    is_composite = _is_composite(op)
    if name == "topk":
        return _top_k
    if name in _UNCHANGED and not (is_composite and name in ADAPTERS):
        return _unchanged
    if name in _exact.RANDOM:
        return _random
    if name in KERNELS[False] and not (is_composite and name in SPREADS):  # as var(x, unbiased)
        return _replaced
    if is_composite:
        return _linear if op is torch.ops.aten.linear.default else _decomposed
    if op.is_view:
        return _unchanged
    if name in _exact.EXTREMES | _exact.POOLED_EXTREMES:
        return _with_positive_zeros
    if name in _ARITHMETIC:
        return _arithmetic
    if name in _exact.NEAREST:
        return _nearest
    if name in _exact.SCATTERS:
        return _scatter
    return _replaced


def _floats(*values: Any) -> list[Tensor]:
    return [each for each in tensors(*values) if each.is_floating_point() or each.is_complex()]


def _is_covered(tensor: Tensor) -> bool:
    return tensor.is_cpu or _gpu.holds(tensor)


def _unchanged(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    return op(*args, **kwargs)


def _decomposed(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """Autograd does this before an operation gets here, except in inference mode."""
    return mode.inside(op._op_dk, _COMPOSITE, *args, **kwargs)


def _linear(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """PyTorch's steps round a 16-bit product before its bias, but only in some layouts."""
    if args[0].dtype in SHORT_TYPES and args[0].layout is torch.strided and args[1].ndim == 2:
        return _replaced(mode, op, args, kwargs)
    return _decomposed(mode, op, args, kwargs)


def _random(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    result = op(*args, **kwargs)
    if gpu_of(result):
        report(op, "a GPU has another generator; draw on the CPU, and move the result", mode.strict)
    return result


def _with_positive_zeros(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    result = op(*args, **kwargs)
    for each in _floats(result):
        each.add_(0.0)
    return result


def _arithmetic(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    plain = (
        kwargs.get("alpha", 1) == 1
        and (not op._overloadname.startswith("Scalar") or args[2:] in ((), (1,)))  # their alpha
        and kwargs.get("rounding_mode") != "floor"
        and not kwargs.get("decimals")
        and all(each.dtype in _IEEE_TYPES and _is_covered(each) for each in _floats(args))
    )
    return op(*args, **kwargs) if plain else _replaced(mode, op, args, kwargs)


def _top_k(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """Which of equal values PyTorch picks depends on k and on the length."""
    x, k = args[:2]
    dim = args[2] if args[2:] else -1
    ranks = x.is_cpu and not x.is_quantized and not x.is_complex() and x.dtype is not torch.bool
    if not ranks or not -x.ndim <= dim < x.ndim or not 0 <= k <= x.shape[dim]:
        return op(*args, **kwargs)  # which has nothing to choose, or says what is wrong
    with torch._C.DisableTorchFunction():
        indices = ranked(*args)
    results = x.gather(dim, indices), indices
    outs = kwargs.get("values"), kwargs.get("indices")
    return tuple(map(_stored, results, outs))


def _nearest(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """It only copies, so it takes any dtype and leaves gradients to PyTorch."""
    if args[0].is_meta or not rounds_positions(*args):
        return op(*args, **kwargs)
    try:
        with torch._C.DisableTorchFunction():
            result = nearest("exact" in op._opname, *args)
    except (TypeError, ValueError) as refusal:
        return _refused(mode, op, args, kwargs, str(refusal))
    return _stored(result, kwargs.get("out"))


def _scatter(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    if "reduce" in kwargs or ("put" in op._opname and any(args[3:4])):
        return _replaced(mode, op, args, kwargs)
    return op(*args, **kwargs)


def _replaced(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    floats = _floats(args, *kwargs.values())
    if not floats or _name(op) in _RANGES:
        return _from_integers(mode, op, args, kwargs)
    if all(each.is_meta for each in floats):  # no values, as while a checkpoint's model is built
        return op(*args, **kwargs)
    try:
        return _compute(mode, op, args, kwargs, floats)
    except Unsupported as reason:
        report(op, str(reason), mode.strict)
        return op(*args, **kwargs)
    except (TypeError, ValueError, KeyError) as refusal:
        reason_refused = str(refusal)
    return _refused(mode, op, args, kwargs, reason_refused)


def _refused(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options, reason: str) -> Any:
    result = op(*args, **kwargs)  # if they are simply wrong, PyTorch says so in its own words
    report(op, f"samebits refuses its arguments: {reason}", mode.strict)
    return result


def _stored(result: Any, out: Tensor | None) -> Any:
    if out is None:
        return result
    return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)


def _from_integers(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """Only the result shows whether an operation with no floating-point input is one."""
    result = op(*args, **kwargs)
    floats = _floats(result)
    if not floats and gpu_of(result, *args) and _name(op) not in _exact.OF_INTEGERS:
        report(op, "it is not known to give the CPU's results on a GPU", mode.strict)
    if all(each.is_meta for each in floats):
        return result
    if _name(op) in _RANGES:
        return result.copy_(mode.inside(RECIPES[_name(op)], *args, like=result))
    if _name(op) in RECIPES or _name(op) in KERNELS[False]:
        dtype = floats[0].dtype
        args = tuple(each.to(dtype) if isinstance(each, Tensor) else each for each in args)
        if _floats(args):
            return _replaced(mode, op, args, kwargs)
    report(op, "samebits has no recipe for it", mode.strict)
    return result


def _refuse_autocast(dtype: torch.dtype) -> None:
    """PyTorch turns it off while it handles an operation, so this looks at the caller's state."""
    with torch._C._RestorePythonTLSSnapshot():  # type: ignore[attr-defined]
        if torch._C._is_any_autocast_enabled():
            raise Unsupported(f"it has {dtype} under autocast, whose choices depend on the device")


def _promoted(name: str, floats: list[Tensor]) -> torch.dtype:
    """The result's dtype. A norm's weights may be wider than it, and so may a tensor of no axes."""
    deciding = floats[:1] if name.startswith("native_") else [x for x in floats if x.ndim] or floats
    return functools.reduce(torch.promote_types, (each.dtype for each in deciding))


def _takes_as_it_is(name: str, x: Tensor) -> bool:
    """Whether the operation has a recipe for x's dtype, besides that for float32."""
    if x.dtype is torch.complex64:
        return name in FOURIER
    return name in OF_FLOAT64 and x.dtype is torch.float64 and x.is_cpu


def _compute(
    mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options, floats: list[Tensor]
) -> Any:
    name, short = _name(op), None
    for each in floats:
        if each.dtype in SHORT_TYPES:
            short = each.dtype
        elif not _takes_as_it_is(name, each):
            require_float32(each.dtype)
        if not _is_covered(each) or each.layout is not torch.strided or each.is_nested:
            raise Unsupported("samebits takes only dense tensors, on the CPU or a CUDA device")
    kernel = KERNELS[mode.pad_invariant].get(name)
    recipe = RECIPES.get(name)
    if short:
        _refuse_autocast(short)
        if name in _ARITHMETIC:
            recipe = getattr(torch.ops.aten, name)
        elif op is torch.ops.aten.linear.default:
            kernel, recipe = PRODUCTS[mode.pad_invariant].linear, None
    if not kernel and not recipe:
        raise Unsupported("samebits has no recipe for it")
    refuse_gradients(*floats)
    options = dict(kwargs)
    out = options.pop("out", None)
    if recipe and short and name not in ROUNDED_ONCE:
        dtype = _promoted(name, _floats(args, *options.values()) or floats)
        result = in_float32(functools.partial(mode.inside, recipe), dtype, *args, **options)
    elif recipe:
        result = mode.inside(recipe, *args, **options)
    elif kernel:
        # Under TorchScript the shortcuts are still on, and a weight's .numpy() would unpack it.
        with torch._C.DisableTorchFunction():
            result = kernel(*args, **options)
    return args[0].copy_(result) if op._opname.endswith("_") else _stored(result, out)
