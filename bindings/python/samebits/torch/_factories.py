"""Ranges and windows, worked out in float64 inside the mode.

Each takes the places of a piece of the result, its dtype, and then the arguments of its schema.
"""

import math
from typing import Any

import torch
from torch import Tensor

from samebits.torch._pieces import most
from samebits.torch._precision import Kernel


def fill(result: Tensor, recipe: Kernel, *args: Any) -> Tensor:
    """`result` is PyTorch's own, which has the right shape."""
    dense = result.contiguous()
    step = most(result.is_cpu) // 8  # a recipe has several float64 values for each place
    for number, piece in enumerate(torch.split(dense.view(-1), step)):
        places = torch.arange(len(piece), device=result.device).double() + number * step
        piece.copy_(recipe(places, result.dtype, *args).to(result.dtype))
    return result if dense is result else result.copy_(dense)


def _arange(places: Tensor, _dtype: torch.dtype, *bounds: float) -> Tensor:
    start, _, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    return places * step + start


def _linspace(places: Tensor, dtype: torch.dtype, start: Any, end: Any, steps: int) -> Any:
    gaps = max(steps - 1, 1)
    if dtype.is_floating_point or dtype.is_complex:
        return (1 - places / gaps) * start + places / gaps * end
    start, end = int(start), int(end)  # integers are cut off, so they need PyTorch's very steps
    step = (end - start) / gaps
    is_early = places < max(steps // 2, 1)
    return torch.where(is_early, start + step * places, end - step * (gaps - places))


def _frequencies(one_sided: bool) -> Kernel:
    def recipe(places: Tensor, _dtype: torch.dtype, n: int, spacing: float = 1) -> Tensor:
        return (places if one_sided else places - n * (2 * places >= n)) / (n * spacing)

    return recipe


def _window(shape: Kernel) -> Kernel:
    """`shape` takes each point's distance from the middle, which is 1 at the ends."""

    def recipe(
        places: Tensor, _dtype: torch.dtype, length: int, periodic: bool = True, *parameters: float
    ) -> Any:
        places, span = places.cpu(), length - 1 + periodic
        if length < 2:
            return places + 1
        return shape((2 * places - span).abs() / span, *parameters)

    return recipe


def _cosine(x: Tensor, constant: float = 0.54, amplitude: float = 0.46) -> Tensor:
    return constant + amplitude * (x * math.pi).cos()


def _kaiser(x: Tensor, beta: float = 12) -> Tensor:
    return (beta * (1 - x * x).sqrt()).i0() / x.new_tensor(beta).i0()


FACTORIES: dict[str, Kernel] = {
    "arange": _arange,
    "linspace": _linspace,
    "fft_fftfreq": _frequencies(one_sided=False),
    "fft_rfftfreq": _frequencies(one_sided=True),
    "bartlett_window": _window(lambda x: 1 - x),
    "blackman_window": _window(lambda x: _cosine(x, 0.42, 0.5) + _cosine(2 * x, 0, 0.08)),
    "hamming_window": _window(_cosine),
    "hann_window": _window(lambda x: _cosine(x, 0.5, 0.5)),
    "kaiser_window": _window(_kaiser),
}
