"""The mode that sees every ATen operation, and lets none through that is not known to be exact."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from samebits import _gpu
from samebits.torch import _exact, _exact_on_cpu
from samebits.torch._binary import OF_TWO
from samebits.torch._bytes import OF_BYTES
from samebits.torch._complex import COMPLEX, COMPLEX_POINTWISE, is_complex
from samebits.torch._factories import FACTORIES
from samebits.torch._fourier import FOURIER
from samebits.torch._kernels import KERNELS, OF_FLOAT64
from samebits.torch._on_gpu import ADAPTERS, Args, Options, gpu_of, tensors
from samebits.torch._one_order import COMPOSITE, IN_ONE_ORDER
from samebits.torch._pieces import in_pieces
from samebits.torch._pointwise import IN_ANY_PRECISION, POINTWISE, power_of_float64
from samebits.torch._precision import (
    SHORT_TYPES,
    Kernel,
    in_float32,
    refuse_gradients,
    require_float32,
)
from samebits.torch._presence import Mode
from samebits.torch._products import PRODUCTS
from samebits.torch._random import ANOTHER_GENERATOR, DRAWS, has_row_seeds
from samebits.torch._recipes import RECIPES, ROUNDED_ONCE
from samebits.torch._reductions import SPREADS, first_of_equals, ranked
from samebits.torch._reports import Unsupported, report
from samebits.torch._resampling import nearest, rounds_positions

Route = Callable[["Dispatcher", OpOverload, Args, Options], Any]

# TorchDispatchMode's own `with` also keeps flags that all threads share.
push: Callable[[Any], None] = torch._C._push_on_torch_dispatch_stack
pop: Callable[[None], Any] = torch._C._pop_torch_dispatch_stack

_COUNTING = torch._C.DispatchKey.ADInplaceOrView
_PLAIN_DISPATCH = Tensor.__torch_dispatch__
_IEEE_TYPES = torch.float32, torch.float64
_BYTES = torch.uint8, torch.int8
_RANKED = "kthvalue", "median", "nanmedian"
_UNCHANGED = _exact.MOVEMENT | _exact.COMPARISONS | _exact.CHOICES | _exact_on_cpu.COPIES
_ARITHMETIC = _exact.ARITHMETIC | _exact.DIVISION | _exact.CHAINS
_ELEMENTWISE = {*POINTWISE, *COMPLEX_POINTWISE, *OF_TWO} | _exact.ARITHMETIC
_OF_FLOAT64 = {*OF_FLOAT64, *IN_ANY_PRECISION, "pow", "unfold_backward"}
_NO_RECIPE = "samebits has no recipe for it"


class Dispatcher(Mode):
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
        route = _quantised if _has_quantised(args) else _route(op)
        return route(self, op, args, kwargs or {})

    def inside(self, function: Kernel, /, *args: Any, **kwargs: Any) -> Any:
        """Calls `function` in the mode, which PyTorch suspends while it handles an operation."""
        try:
            push(self)  # in here, since a KeyboardInterrupt can come as it returns
            return function(*args, **kwargs)
        finally:
            pop(None)


def _is_composite(op: OpOverload) -> bool:
    """PyTorch's own test also counts the compiler's decompositions, which cannot be called."""
    return torch._C._dispatch_has_kernel_for_dispatch_key(op._name, COMPOSITE)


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
    if name in _RANKED and not is_composite:
        return _first_of_equals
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


def _has_quantised(values: Any) -> bool:
    for value in values:
        if isinstance(value, Tensor):
            if value.is_quantized:
                return True
        elif type(value) is list and _has_quantised(value):
            return True
    return False


def _is_covered(tensor: Tensor) -> bool:
    return tensor.is_cpu or _gpu.holds(tensor)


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
    copies = _name(op) in _exact_on_cpu.OF_QUANTISED and not _floats(args)
    if not op.is_view and not copies:
        report(op, "it computes with quantised tensors", mode.strict)
    return op(*args, **kwargs)


def _linear(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """PyTorch's steps round a 16-bit product before its bias, but only in some layouts."""
    if args[0].dtype in SHORT_TYPES and args[0].layout is torch.strided and args[1].ndim == 2:
        return _replaced(mode, op, args, kwargs)
    return _decomposed(mode, op, args, kwargs)


def _exact_draw(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    of_integers = _name(op) in _exact_on_cpu.RANDOM_INTEGERS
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
    return _attempted(mode, op, args, kwargs, _plainly, DRAWS[op._opname], args, options, out)


def _plainly(kernel: Kernel, args: Args, options: Options, out: Tensor | None) -> Any:
    # Under TorchScript the shortcuts are still on, and a weight's .numpy() would unpack it.
    with torch._C.DisableTorchFunction():
        return _stored(kernel(*args, **options), out)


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
        and not getattr(kwargs.get("dtype"), "is_complex", False)
        and not any(isinstance(each, complex) for each in args)
        and all(each.dtype in _IEEE_TYPES and _is_covered(each) for each in _floats(args))
    )
    return op(*args, **kwargs) if plain else _replaced(mode, op, args, kwargs)


def _negation(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """On some CPUs PyTorch subtracts a complex number from zero, which loses a zero's sign."""
    return _replaced(mode, op, args, kwargs) if args[0].is_complex() else op(*args, **kwargs)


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


def _first_of_equals(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """Which of equal values PyTorch picks depends on the length, and on the C++ library."""
    if len(op._schema.returns) == 1:
        return _with_positive_zeros(mode, op, args, kwargs)
    result = op(*args, **kwargs)
    dim = args[2 if op._opname == "kthvalue" else 1 :]
    with torch._C.DisableTorchFunction():
        first_of_equals(args[0], dim[0] if dim else -1, *result)
    return result


def _nearest(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """It only copies, so it takes any dtype and leaves gradients to PyTorch."""
    if args[0].is_meta or not rounds_positions(*args):
        return op(*args, **kwargs)
    kernel = functools.partial(nearest, "exact" in op._opname)
    return _attempted(mode, op, args, kwargs, _plainly, kernel, args, {}, kwargs.get("out"))


def _scatter(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    if "reduce" in kwargs or ("put" in op._opname and any(args[3:4])):
        return _replaced(mode, op, args, kwargs)
    return op(*args, **kwargs)


def _replaced(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    name, floats = _name(op), _floats(args, *kwargs.values())
    if name in OF_BYTES and args[0].dtype in _BYTES and args[0].is_cpu:
        return _attempted(
            mode, op, args, kwargs, _plainly, OF_BYTES[name], args, {}, kwargs.get("out")
        )
    if not floats or name in FACTORIES:
        return _from_integers(mode, op, args, kwargs)
    if all(each.is_meta for each in floats):  # no values, as while a checkpoint's model is built
        return op(*args, **kwargs)
    return _attempted(mode, op, args, kwargs, _compute, mode, op, args, kwargs, floats)


def _attempted(
    mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options, ours: Kernel, *given: Any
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


def _stored(result: Any, out: Tensor | None, may_resize: bool = True) -> Any:
    if out is None or out is result:
        return result
    if not torch.can_cast(result.dtype, out.dtype):
        raise TypeError(f"its result is {result.dtype}, and is to be stored as {out.dtype}")
    if out.shape != result.shape and not may_resize:
        raise ValueError(f"its result has shape {result.shape}, and its target {out.shape}")
    return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)


def _from_integers(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """Only the result shows whether an operation with no floating-point input is one."""
    name, result = _name(op), op(*args, **kwargs)
    involved, floats = list(tensors(args, result, *kwargs.values())), _floats(result)
    if all(each.is_meta for each in involved) or (floats and floats[0].is_meta):
        return result
    if name in FACTORIES and (floats or name == "linspace"):
        return result.copy_(mode.inside(FACTORIES[name], result, *args).to(result.dtype))
    if floats:
        if name in RECIPES or name in KERNELS[False] or name in COMPLEX:
            args = _converted(args, floats[0].dtype)
            if _floats(args):
                return _replaced(mode, op, args, kwargs)
        report(op, _NO_RECIPE, mode.strict)
    elif gpu_of(involved):
        if name not in _exact.OF_INTEGERS:
            report(op, "it is not known to give the CPU's results on a GPU", mode.strict)
    elif name not in _exact_on_cpu.OF_INTEGERS and name not in _exact_on_cpu.OF_QUANTISED:
        report(op, "it is not known to be exact on integers", mode.strict)
    return result


def _converted(args: Args, dtype: torch.dtype) -> Args:
    """With each tensor of integers as `dtype`."""
    return tuple(
        each.to(dtype) if isinstance(each, Tensor) and not _floats(each) else each for each in args
    )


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
    return name in _OF_FLOAT64 and x.dtype is torch.float64


def _compute(
    mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options, floats: list[Tensor]
) -> Any:
    name, short = _name(op), None
    of_complex = name in COMPLEX and any(map(is_complex, args))
    for each in floats:
        if of_complex:
            pass  # its real steps say what they cannot take
        elif each.dtype in SHORT_TYPES:
            short = each.dtype
        elif not _takes_as_it_is(name, each):
            require_float32(each.dtype)
        if not _is_covered(each) or each.layout is not torch.strided or each.is_nested:
            raise Unsupported("samebits takes only dense tensors, on the CPU or a CUDA device")
    kernel = KERNELS[mode.pad_invariant].get(name)
    recipe = COMPLEX[name] if of_complex else RECIPES.get(name)
    has_float64 = any(each.dtype is torch.float64 for each in floats)
    if short:
        _refuse_autocast(short)
        if has_float64:
            require_float32(torch.float64)
        if name in _ARITHMETIC:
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
    if not recipe:
        result = _plainly(kernel, args, options, None)  # type: ignore[arg-type]
        return _stored(result, target, not in_place)
    recipe = functools.partial(mode.inside, recipe)
    dtype = _promoted(name, _floats(args, *options.values()) or floats)
    if short and name not in ROUNDED_ONCE:
        recipe = functools.partial(in_float32, recipe, dtype)
    if name not in _ELEMENTWISE:
        return _stored(recipe(*args, **options), target, not in_place)

    def of_part(*parts: Any) -> Any:
        """Integers become floats first, lest a step among them wrap around."""
        wide = torch.promote_types(dtype, torch.float32)
        return recipe(*(parts if of_complex else _converted(parts, wide)), **options)

    with torch._C.DisableTorchFunction():
        return _stored(in_pieces(of_part, args, target=target), target, not in_place)
