"""Times calls so small that nearly all the time is overhead, the C library's own included."""

import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
import samebits
import torch

CALLS = [
    "samebits.linear(x, w)",
    "samebits.linear(x, w, bias)",
    "samebits.linear(x, packed, bias)",
    "samebits.linear(x, w, bias, out=out)",
    "samebits.matmul(x, w)",
    "samebits.conv2d(image, filters, bias)",
    "samebits.conv2d(image, packed_filters, bias, (1, 1), 'same')",
    "samebits.relu(x)",
    "samebits.add(x, bias)",
    "samebits.multiply(x, 0.5)",
    "samebits.layer_norm(x, bias, bias)",
    "samebits.max_pool2d(image, 1)",
    "samebits.attention(image, image, image)",
]


def microseconds(statement: str, names: dict[str, object]) -> float:
    number = 100  # many short runs, so that some are undisturbed
    return min(timeit.repeat(statement, number=number, repeat=500, globals=names)) / number * 1e6


def operands(ones: Callable[[tuple[int, ...]], Any]) -> dict[str, object]:
    names = {"x": ones((1, 4)), "w": ones((4, 4)), "bias": ones((4,)), "out": ones((1, 4))}
    names |= {"image": ones((1, 1, 1, 1)), "filters": ones((4, 1, 1, 1))}
    names["packed"] = samebits.pack(names["w"])
    names["packed_filters"] = samebits.pack(names["filters"])
    return names | {"samebits": samebits}


def main() -> None:
    arrays = operands(lambda shape: np.ones(shape, np.float32))
    tensors = operands(torch.ones)
    print(f"{'Microseconds a call':62}{'arrays':>8}{'tensors':>9}")
    for call in [*CALLS, "x @ w"]:
        print(f"{call:62}{microseconds(call, arrays):8.2f}{microseconds(call, tensors):9.2f}")


if __name__ == "__main__":
    main()
