"""The router's tables: how it serves the commonest calls, without a handler in Python.

native/router.c says what each part of a rule means. It runs a route with the mode out of the way.
"""

import inspect
from typing import Any

import torch
from torch import Tensor, float32
from torch.autograd import forward_ad
from torch.nn import functional

from samebits import _native, _settings
from samebits._native import (
    ADDS,
    AS_WRITTEN,
    BUT_THE_SECOND,
    FLOAT32,
    IN_PLACE,
    KEEPS_FLOATS,
    MULTIPLIES,
    ON_CPU,
    ROUNDED_ONCE,
    UNQUANTISED,
    WIDENED,
)
from samebits.torch import _conversions, _exact, _pieces
from samebits.torch._precision import Kernel
from samebits.torch._products import PRODUCTS
from samebits.torch._reports import Unsupported
from samebits.torch._shortcuts import PLAIN, SHORTCUTS, WATCHERS, spellings
from samebits.torch._stacks import DISPATCH
from samebits.torch._tracers import CONTROL_FLOW, never_compile

Route = tuple[int, Kernel | None]

_VIEWS = """
    __getitem__ chunk clone contiguous detach expand expand_as flatten movedim narrow permute
    reshape select split squeeze t transpose unbind unflatten unsqueeze view view_as
"""
# Quantised tensors would be scaled on the way. `embedding` may also rescale its weights.
_COPIES = (_exact.MOVEMENT | _exact.COMPARISONS) - {*_conversions.SOURCES, "embedding"}
_COPIES |= {"__eq__", "__ge__", "__gt__", "__le__", "__lt__", "__ne__", "masked_fill_", "pad"}
_CONVERSIONS = "bfloat16 bool float half int long neg to type_as"  # neg is not exact if complex
_ARITHMETIC = {
    "__add__ __radd__ add": ADDS,
    "__iadd__ add_": ADDS | IN_PLACE,
    "__mul__ __rmul__ mul": MULTIPLIES,
    "__imul__ mul_": MULTIPLIES | IN_PLACE,
    "__isub__ __rsub__ __sub__ sub sub_": 0,
    "__truediv__ div div_": ON_CPU,
}
# These have two results, or one that may be far larger than the operands.
_NOT_WIDENED = """
    __matmul__ addmm addmv addr baddbmm bmm conv1d conv2d conv3d matmul mm std_mean var_mean
"""


def _power(x: Any, exponent: Any) -> Any:
    if not isinstance(x, Tensor) or x.dtype is not float32 or isinstance(exponent, Tensor):
        return NotImplemented
    return x * x if exponent == 2 else x * x * x if exponent == 3 else NotImplemented


def _dropout(input: Tensor, p: float, training: bool, inplace: bool) -> Any:
    return NotImplemented if training or not 0 <= p <= 1 else input


def _embedding(
    input: Tensor, weight: Tensor, padding_idx: int | None, max_norm: float | None, **_: Any
) -> Any:
    if padding_idx and not -len(weight) <= padding_idx < len(weight):
        return NotImplemented  # to PyTorch's error
    if max_norm is not None or (weight.requires_grad and torch.is_grad_enabled()):
        return NotImplemented
    return torch.embedding(weight, input)


def _routes(pad_invariant: bool) -> dict[Kernel, Route]:
    arithmetic = ROUNDED_ONCE | FLOAT32 | WIDENED
    by_name: dict[str, Route] = {
        **dict.fromkeys(_COPIES, (UNQUANTISED, None)),
        **dict.fromkeys(_VIEWS.split(), (AS_WRITTEN, None)),
        **dict.fromkeys(_CONVERSIONS.split(), (UNQUANTISED | KEEPS_FLOATS, None)),
        **{
            name: (arithmetic | more, None)
            for names, more in _ARITHMETIC.items()
            for name in names.split()
        },
        **dict.fromkeys(("pow", "__pow__"), (arithmetic, _power)),
    }
    routes = {each: route for name, route in by_name.items() for each in spellings(name)}
    not_widened = {each for name in _NOT_WIDENED.split() for each in spellings(name)}
    for function, kernel in SHORTCUTS[pad_invariant].items():
        rule = FLOAT32 if function in not_widened else FLOAT32 | WIDENED
        routes[function] = rule, inspect.unwrap(kernel)
    return routes | {
        functional.linear: (
            FLOAT32 | WIDENED | BUT_THE_SECOND,
            PRODUCTS[pad_invariant].common_linear,
        ),
        **{getattr(Tensor, name).__get__: (AS_WRITTEN, None) for name in ("T", "mT")},
        functional.dropout: (AS_WRITTEN, _dropout),
        functional.embedding: (AS_WRITTEN, _embedding),
        **dict.fromkeys(CONTROL_FLOW, (0, None)),
    }


def install() -> None:
    tables = _routes(False), _routes(True)
    for _, kernel in (route for table in tables for route in table.values()):
        if kernel:
            never_compile(kernel)
    refusals = Unsupported, TypeError, ValueError
    modules = forward_ad, _pieces, _settings
    stack = DISPATCH.depth, DISPATCH.pop, DISPATCH.push
    _native.set_routes(tables, PLAIN, torch.dtype, WATCHERS, refusals, *modules, *stack)
