"""Functions of each element. A number is first rounded to float32."""

from typing import Any, Literal, overload

import numpy as np

from samebits import _native, _settings
from samebits._arrays import Array, ArrayT

Number = float | np.integer[Any] | np.float32
Activation = Literal[
    "identity",
    "relu",
    "relu6",
    "sqrt",
    "exp",
    "log",
    "tanh",
    "erf",
    "sigmoid",
    "silu",
    "sin",
    "cos",
    "gelu",
    "gelu_tanh",
]


def relu(x: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
    """max(x, 0), which keeps a NaN."""
    return _native.unary(_settings.context.handle, "relu", x, out)


def relu6(x: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
    """min(max(x, 0), 6), which keeps a NaN."""
    return _native.unary(_settings.context.handle, "relu6", x, out)


def sqrt(x: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
    """The square root, correctly rounded."""
    return _native.unary(_settings.context.handle, "sqrt", x, out)


def exp(x: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
    """e to the power of x."""
    return _native.unary(_settings.context.handle, "exp", x, out)


def log(x: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
    """The natural logarithm."""
    return _native.unary(_settings.context.handle, "log", x, out)


def tanh(x: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
    """The hyperbolic tangent."""
    return _native.unary(_settings.context.handle, "tanh", x, out)


def erf(x: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
    """The error function."""
    return _native.unary(_settings.context.handle, "erf", x, out)


def sigmoid(x: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
    """1 / (1 + exp(-x))."""
    return _native.unary(_settings.context.handle, "sigmoid", x, out)


def silu(x: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
    """x / (1 + exp(-x))."""
    return _native.unary(_settings.context.handle, "silu", x, out)


def sin(x: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
    """The sine of x radians."""
    return _native.unary(_settings.context.handle, "sin", x, out)


def cos(x: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
    """The cosine of x radians."""
    return _native.unary(_settings.context.handle, "cos", x, out)


def gelu(
    x: ArrayT, approximate: Literal["none", "tanh"] = "none", *, out: ArrayT | None = None
) -> ArrayT:
    """x times the normal distribution function of x, or PyTorch's approximation with tanh."""
    if approximate not in ("none", "tanh"):
        raise ValueError(f"approximate is {approximate!r}, but it must be 'none' or 'tanh'")
    op = "gelu" if approximate == "none" else "gelu_tanh"
    return _native.unary(_settings.context.handle, op, x, out)


@overload
def add(x: Number, y: ArrayT, *, out: ArrayT | None = None) -> ArrayT: ...
@overload
def add(x: ArrayT, y: Array | Number, *, out: ArrayT | None = None) -> ArrayT: ...
def add(x: Array | Number, y: Array | Number, *, out: Array | None = None) -> Array:
    """x + y, broadcast as in NumPy."""
    return _native.binary(_settings.context.handle, "add", x, y, out)


@overload
def subtract(x: Number, y: ArrayT, *, out: ArrayT | None = None) -> ArrayT: ...
@overload
def subtract(x: ArrayT, y: Array | Number, *, out: ArrayT | None = None) -> ArrayT: ...
def subtract(x: Array | Number, y: Array | Number, *, out: Array | None = None) -> Array:
    """x - y, broadcast as in NumPy."""
    return _native.binary(_settings.context.handle, "subtract", x, y, out)


@overload
def multiply(x: Number, y: ArrayT, *, out: ArrayT | None = None) -> ArrayT: ...
@overload
def multiply(x: ArrayT, y: Array | Number, *, out: ArrayT | None = None) -> ArrayT: ...
def multiply(x: Array | Number, y: Array | Number, *, out: Array | None = None) -> Array:
    """x * y, broadcast as in NumPy."""
    return _native.binary(_settings.context.handle, "multiply", x, y, out)


@overload
def divide(x: Number, y: ArrayT, *, out: ArrayT | None = None) -> ArrayT: ...
@overload
def divide(x: ArrayT, y: Array | Number, *, out: ArrayT | None = None) -> ArrayT: ...
def divide(x: Array | Number, y: Array | Number, *, out: Array | None = None) -> Array:
    """x / y, broadcast as in NumPy."""
    return _native.binary(_settings.context.handle, "divide", x, y, out)
