"""The calls whose sizes and values cliffs.py varies."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from math import prod
from typing import Any, TypeAlias

import numpy as np
import samebits

Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float32]]
ELEMENT_FLOPS = 64  # about what an exponential costs


@dataclass(frozen=True)
class Job:
    flops: float
    size: int  # of its operands and result, in bytes
    prepare: Callable[[], Callable[[], object]]


@dataclass(frozen=True)
class Walk:
    name: str
    job: Callable[..., Job | None]  # None if there is no such call
    sizes: dict[str, int]  # each is walked while the others keep these values


@cache
def _pool() -> Floats:
    return np.tile(np.random.default_rng(1).standard_normal(1 << 20, np.float32), 64)


def normal(*shape: int) -> Floats:
    return _pool()[: prod(shape)].reshape(shape)


def _into_its_result(function: Callable[..., Floats], *given: Any, **options: Any) -> partial[Any]:
    return partial(function, *given, **options, out=function(*given, **options))


def matmul(layout: str, m: int, n: int, k: int) -> Job:
    def prepare() -> Callable[[], object]:
        if layout == "[k, n]":
            return _into_its_result(samebits.matmul, normal(m, k), normal(k, n))
        w = samebits.pack(normal(n, k)) if layout == "packed" else normal(n, k)
        return _into_its_result(samebits.linear, normal(m, k), w)

    return Job(2 * m * n * (k + 7), 4 * (m * k + n * k + m * n), prepare)


def linear_of(change: Callable[[Floats], Floats], size: int = 384) -> Job:
    def prepare() -> Callable[[], object]:
        return _into_its_result(samebits.linear, change(normal(size, size)), normal(size, size))

    return Job(2 * size**3, 12 * size**2, prepare)


def conv(inputs: int, outputs: int, side: int, kernel: int, groups: int = 1) -> Job:
    k = inputs // groups * kernel**2

    def prepare() -> Callable[[], object]:
        w = samebits.pack(normal(outputs, inputs // groups, kernel, kernel), groups)
        x = normal(1, inputs, side, side)
        return _into_its_result(samebits.conv2d, x, w, padding=kernel // 2, groups=groups)

    pixels = (side + 1 - kernel % 2) ** 2
    return Job(
        2 * outputs * pixels * (k + 7), 4 * ((inputs + outputs) * pixels + outputs * k), prepare
    )


def depthwise(channels: int, side: int, kernel: int) -> Job:
    return conv(channels, channels, side, kernel, channels)


def pooling(planes: int, window: int, side: int = 256) -> Job | None:
    def prepare() -> Callable[[], object]:
        return _into_its_result(samebits.avg_pool2d, normal(1, planes, side, side), window)

    return Job(2 * planes * side**2, 4 * planes * side**2, prepare) if window <= side else None


def attention(queries: int, keys: int, size: int, slope: float | None = None) -> Job:
    def prepare() -> Callable[[], object]:
        q, k = normal(1, 2, queries, size), normal(1, 2, keys, size)
        bias = None if slope is None else -slope * np.arange(keys, dtype=np.float32)[::-1]
        return _into_its_result(samebits.attention, q, k, k.copy(), bias=bias)

    return Job(
        2 * queries * keys * (4 * size + ELEMENT_FLOPS), 16 * (queries + keys) * size, prepare
    )


def of_rows(
    function: Callable[..., Floats],
    rows: int,
    columns: int,
    change: Callable[[Floats], Floats] = lambda x: x,
) -> Job:
    def prepare() -> Callable[[], object]:
        return _into_its_result(function, change(normal(rows, columns)))

    return Job(ELEMENT_FLOPS * rows * columns, 8 * rows * columns, prepare)


WALKS = [
    *(
        Walk(
            f"matmul {layout}, from {m} rows", partial(matmul, layout), {"m": m, "n": 256, "k": 512}
        )
        for layout in ("[n, k]", "[k, n]", "packed")
        for m in (2, 128)
    ),
    Walk("convolution", conv, {"inputs": 32, "outputs": 32, "side": 28, "kernel": 3}),
    Walk("depthwise", depthwise, {"channels": 32, "side": 28, "kernel": 3}),
    Walk("pooling", pooling, {"planes": 16, "window": 2}),
    Walk("attention", attention, {"queries": 32, "keys": 256, "size": 64}),
    Walk("softmax", partial(of_rows, samebits.softmax), {"rows": 64, "columns": 512}),
    Walk("layer_norm", partial(of_rows, samebits.layer_norm), {"rows": 64, "columns": 512}),
]

_CHANGES: dict[str, Callable[[Floats], Floats]] = {
    "times 10": lambda x: x * 10,
    "times 100": lambda x: x * 100,
    "times 10,000": lambda x: x * 10_000,
    "times 1e-20": lambda x: x * np.float32(1e-20),
    "99% -Inf": lambda x: np.where(x < 2.33, np.float32(-np.inf), x),
}
_FUNCTIONS = "exp", "log", "tanh", "erf", "sigmoid", "silu", "gelu", "sin", "softmax", "layer_norm"
# A call on usual values, and the same on hard ones.
HARD_VALUES = {
    f"{name}, {what}": (of_rows(function, 4, 50_000), of_rows(function, 4, 50_000, change))
    for name in _FUNCTIONS
    for function in [getattr(samebits, name)]
    for what, change in _CHANGES.items()
} | {
    "attention, ALiBi": (attention(64, 4096, 64, 0), attention(64, 4096, 64, 1 / 16)),
    "linear, after a GELU of values near -10": (
        linear_of(samebits.gelu),
        linear_of(lambda x: samebits.gelu(x * 5 - 10)),
    ),
}
