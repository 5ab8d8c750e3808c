"""Functions of each element. A Python number is first rounded to float32."""

from typing import Literal

from samebits import _native, _settings
from samebits._arrays import Array, ArrayT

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


def add(x: ArrayT | float, y: Array | float, *, out: ArrayT | None = None) -> ArrayT:
    """x + y, broadcast as in NumPy."""
    return _native.binary(_settings.context.handle, "add", x, y, out)


def subtract(x: ArrayT | float, y: Array | float, *, out: ArrayT | None = None) -> ArrayT:
    """x - y, broadcast as in NumPy."""
    return _native.binary(_settings.context.handle, "subtract", x, y, out)


def multiply(x: ArrayT | float, y: Array | float, *, out: ArrayT | None = None) -> ArrayT:
    """x * y, broadcast as in NumPy."""
    return _native.binary(_settings.context.handle, "multiply", x, y, out)


def divide(x: ArrayT | float, y: Array | float, *, out: ArrayT | None = None) -> ArrayT:
    """x / y, broadcast as in NumPy."""
    return _native.binary(_settings.context.handle, "divide", x, y, out)
