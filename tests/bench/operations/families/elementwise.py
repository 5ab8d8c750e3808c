from collections.abc import Callable
from functools import partial
from typing import Any

import samebits
import torch
from harness import Case, Contenders, normal

COUNT = 1 << 16  # the operands fit the second-level cache
ATEN = torch.ops.aten
Values = Callable[[torch.Tensor], torch.Tensor]

DOMAINS: dict[str, Values] = {
    **dict.fromkeys(("rsqrt", "log1p", "log2", "log10", "power"), torch.abs),
    **dict.fromkeys(("asin", "acos", "atanh"), torch.sin),
    "acosh": lambda x: x.abs() + 1,
}
OF_ONE = """
    abs acos acosh asin asinh atan atanh ceil celu cos cosh elu exp exp2 expm1 floor gelu
    hardsigmoid hardswish leaky_relu log10 log1p log2 mish reciprocal round rsqrt sigmoid sign sin
    sinh softplus tan trunc
"""
OF_TWO = "atan2 floor_divide fmod maximum power remainder"
# The shapes of x and y, in memory. A third item reorders y's axes.
LAYOUTS: dict[str, tuple[Any, ...]] = {
    "tiny": ((8,), (8,)),
    "dense": ((256, 256), (256, 256)),
    "beyond the cache": ((2048, 2048), (2048, 2048)),
    "row": ((256, 384), (384,)),
    "short row": ((30000, 3), (3,)),
    "column": ((256, 384), (256, 1)),
    "outer": ((256, 1), (1, 384)),
    "channel": ((2, 512, 7, 7), (512, 1, 1)),
    "transposed": ((512, 384), (384, 512), (1, 0)),
}


def function(name: str, deviation: float, operands: int) -> Contenders:
    x = DOMAINS.get(name, torch.clone)(normal(COUNT) * deviation)
    given, out = (x, normal(COUNT).flip(0))[:operands], torch.empty(COUNT)
    theirs = getattr(torch, {"power": "pow"}.get(name, name), None)
    if name in ("celu", "elu", "gelu", "leaky_relu", "softplus") or not theirs:
        theirs = getattr(ATEN, name).out
    return {
        "samebits": partial(getattr(samebits, name), *given, out=out),
        "PyTorch": partial(theirs, *given, out=out),
    }


def scalar_power(exponent: float) -> Contenders:
    x, out = normal(COUNT).abs(), torch.empty(COUNT)
    return {
        "samebits": partial(samebits.scalar_power, x, exponent, out=out),
        "PyTorch": partial(torch.pow, x, exponent, out=out),
    }


def subtract(x_shape: tuple[int, ...], y_shape: tuple[int, ...], order: Any = None) -> Contenders:
    x, y = normal(*x_shape), normal(*y_shape)
    y = y.permute(order) if order else y
    out = torch.empty(torch.broadcast_shapes(x.shape, y.shape))
    return {
        "samebits": partial(samebits.apply, "subtract", x, y, out=out),
        "PyTorch": partial(torch.sub, x, y, out=out),
    }


def float64(name: str) -> Contenders:
    x = normal(COUNT).double().abs()
    out = torch.empty_like(x)
    return {
        "samebits": partial(samebits.apply, name, x, out=out),
        "PyTorch": partial(getattr(torch, name), x, out=out),
    }


def chain(rows: int) -> Contenders:
    """relu(x * scale + shift + x)"""
    x, scale, shift, out = normal(rows, 1024), normal(1024), normal(1024), torch.empty(rows, 1024)
    steps = samebits.chain_steps(("multiply", 0, 1), ("add", -1, 2), ("add", -1, 0), ("relu", -1))
    return {
        "samebits": partial(samebits.chain, steps, x, scale, shift, out=out),
        "PyTorch": lambda: torch.mul(x, scale, out=out).add_(shift).add_(x).relu_(),
    }


CASES = [
    *(
        Case(f"{name} at {deviation}", partial(function, name, deviation, operands), target=1.0)
        for operands, names in enumerate((OF_ONE, OF_TWO), 1)
        for name in names.split()
        for deviation in (1, 10, 10000)
    ),
    *(Case(f"power {y}", partial(scalar_power, y), target=1.0) for y in (2, 3, -1, -0.5, 1.5)),
    *(Case(f"{name}", partial(subtract, *each), target=1.0) for name, each in LAYOUTS.items()),
    *(Case(f"float64 {name}", partial(float64, name)) for name in ("exp", "log", "sin")),
    *(Case(f"chain of {rows} rows", partial(chain, rows)) for rows in (64, 4096)),
]
