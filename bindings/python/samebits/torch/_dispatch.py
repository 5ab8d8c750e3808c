"""The mode that sees every ATen operation, and lets none through that is not known to be exact."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._python_dispatch import TorchDispatchMode

from samebits.torch import _exact
from samebits.torch._kernels import KERNELS, Kernel, require_float32
from samebits.torch._recipes import RECIPES, transposed_convolution
from samebits.torch._reports import Unsupported, report

Args = tuple[Any, ...]
Options = dict[str, Any]
Route = Callable[["Dispatcher", OpOverload, Args, Options], Any]

# TorchDispatchMode's own `with` also keeps flags that all threads share.
push: Callable[[Any], None] = torch._C._push_on_torch_dispatch_stack
pop: Callable[[None], Any] = torch._C._pop_torch_dispatch_stack

_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
_COUNTING = torch._C.DispatchKey.ADInplaceOrView
_PLAIN_DISPATCH = Tensor.__torch_dispatch__
_IEEE_TYPES = torch.float32, torch.float64
_RANGES = "arange", "linspace"


class Dispatcher(TorchDispatchMode):
    def __init__(self, strict: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.strict = strict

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
        push(self)
        try:
            return function(*args, **kwargs)
        finally:
            pop(None)


def _name(op: OpOverload) -> str:
    """Outside ATen, a name that is in no table."""
    return op._opname.removesuffix("_") if op.namespace == "aten" else str(op)


@functools.cache
def _route(op: OpOverload) -> Route:
    route = _route_by_kind(op)
    writes_or_views = any(each.alias_info for each in op._schema.arguments)
    if writes_or_views and not op.has_kernel_for_dispatch_key(_COUNTING):
        return functools.partial(_with_writes_counted, route)
    return route


def _with_writes_counted(route: Route, *call: Any) -> Any:
    """For an operation whose steps update tensors' versions, which PyTorch stops in a mode."""
    with torch._C._SetExcludeDispatchKeyGuard(_COUNTING, False):
        return route(*call)


def _route_by_kind(op: OpOverload) -> Route:
    name = _name(op)
    if name in _exact.MOVEMENT | _exact.COMPARISONS | _exact.RANDOM:
        return _unchanged
    if name in KERNELS:
        return _replaced
    if op.has_kernel_for_dispatch_key(_COMPOSITE):
        return _decomposed
    if op.is_view:
        return _unchanged
    if name in _exact.EXTREMES:
        return _with_positive_zeros
    if name in _exact.ARITHMETIC:
        return _arithmetic
    return _scatter if name in _exact.SCATTERS else _replaced


def _tensors(*values: Any) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors(*value)


def _floats(*values: Any) -> list[Tensor]:
    return [each for each in _tensors(*values) if each.is_floating_point() or each.is_complex()]


def _unchanged(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    return op(*args, **kwargs)


def _decomposed(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """Autograd does this before an operation gets here, except in inference mode."""
    return mode.inside(op._op_dk, _COMPOSITE, *args, **kwargs)


def _with_positive_zeros(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    result = op(*args, **kwargs)
    for each in _floats(result):
        each.add_(0.0)
    return result


def _arithmetic(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    plain = (
        kwargs.get("alpha", 1) == 1
        and (op._overloadname != "Scalar" or args[2:] in ((), (1,)))  # its alpha is positional
        and kwargs.get("rounding_mode") != "floor"
        and not kwargs.get("decimals")
        and all(each.dtype in _IEEE_TYPES and each.is_cpu for each in _floats(args))
    )
    return op(*args, **kwargs) if plain else _replaced(mode, op, args, kwargs)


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
        reason_refused = f"samebits refuses its arguments: {refusal}"
    result = op(*args, **kwargs)  # if they are simply wrong, PyTorch says so in its own words
    report(op, reason_refused, mode.strict)
    return result


def _from_integers(mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options) -> Any:
    """Only the result shows whether an operation with no floating-point input is one."""
    result = op(*args, **kwargs)
    floats = _floats(result)
    if all(each.is_meta for each in floats):
        return result
    if _name(op) in _RANGES:
        return result.copy_(mode.inside(RECIPES[_name(op)], *args, like=result))
    if _name(op) in RECIPES or _name(op) in KERNELS:
        dtype = floats[0].dtype
        args = tuple(each.to(dtype) if isinstance(each, Tensor) else each for each in args)
        if _floats(args):
            return _replaced(mode, op, args, kwargs)
    report(op, "samebits has no recipe for it", mode.strict)
    return result


def _compute(
    mode: Dispatcher, op: OpOverload, args: Args, kwargs: Options, floats: list[Tensor]
) -> Any:
    name = _name(op)
    for each in floats:
        require_float32(each.dtype)
        if not each.is_cpu or each.layout is not torch.strided or each.is_nested:
            raise Unsupported("samebits takes only dense CPU tensors")
    if name not in RECIPES and name not in KERNELS:
        raise Unsupported("samebits has no recipe for it")
    if torch.is_grad_enabled() and any(each.requires_grad for each in floats):
        raise Unsupported("it needs gradients; use torch.no_grad() or torch.inference_mode()")
    options = dict(kwargs)
    out = options.pop("out", None)
    if name == "convolution" and args[6]:  # transposed
        result = mode.inside(transposed_convolution, *args[:6], *args[7:])
    elif name in RECIPES:
        result = mode.inside(RECIPES[name], *args, **options)
    else:
        # Under TorchScript the shortcuts are still on, and a weight's .numpy() would unpack it.
        with torch._C.DisableTorchFunction():
            result = KERNELS[name](*args, **options)
    if out is not None:
        return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)
    return args[0].copy_(result) if op._opname.endswith("_") else result
