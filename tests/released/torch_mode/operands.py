"""Tensors of five kinds of values, made from SHAKE's bytes with integer and exact operations."""

import functools
import hashlib
import math
from dataclasses import dataclass

import numpy as np
import torch

KINDS = "ordinary", "round", "tiny", "large", "special"
SCALARS = dict(zip(KINDS, [1.7, -0.0, 1e-40, 3e30, -math.inf], strict=True))

# Zeros, ties, and the places where activations change branch. Each comes with either sign.
ROUND = [0, 0, 0, 0.5, 1, 1.5, 2, 2.5, 3, 5, 6, 8, 20, 1000]
SPECIAL = [0, 1e-45, 0.5, 1, 2, 3, 20, 88.7, 104, 3.4028234e38, math.inf, math.nan]
# Elementwise operands have this shape, and meet every exponent and every pair of special values.
FULL_RANGE = 3, 37, 2 * len(SPECIAL)
FULL_EXPONENTS = {"tiny": (-150, 0), "large": (0, 128)}
# In other shapes a sum of products stays finite, and a tiny one is often subnormal.
EXPONENTS = {"ordinary": (-3, 2), "special": (-3, 2), "tiny": (-80, -60), "large": (30, 55)}


@dataclass(frozen=True)
class Floats:
    """Stands for a tensor until the kind of its values is known."""

    shape: tuple[int, ...]
    positive: bool = False
    probabilities: bool = False  # each row adds up to 1
    only: str | None = None  # the kind, where others would test nothing

    def tensor(self, kind: str, name: str) -> torch.Tensor:
        values = _values(self.shape, self.only or kind, name)
        if self.positive or self.probabilities:
            values = np.abs(values)
        if self.probabilities:
            values = values / np.apply_along_axis(math.fsum, -1, values)[..., None]
        return torch.from_numpy(values.astype(np.float32))


@functools.cache
def _values(shape: tuple[int, ...], kind: str, name: str) -> np.ndarray:
    stream = hashlib.shake_128(f"{shape} {kind} {name}".encode()).digest(12 * math.prod(shape))
    bits, choice, rare = np.frombuffer(stream, "<u4").astype(np.int64).reshape(3, *shape)
    sign = 1.0 - 2 * (bits >> 31)
    if kind == "round":
        return sign * np.array(ROUND)[choice % len(ROUND)]
    low, high = (EXPONENTS | FULL_EXPONENTS if shape == FULL_RANGE else EXPONENTS)[kind]
    values = sign * np.ldexp(bits % 2**23 + 2.0**23, low + choice % (high - low) - 23)
    if kind == "special":  # few, lest every sum be a NaN
        sprinkled = sign * np.array([0, math.inf, math.inf, math.nan])[choice // 8 % 4]
        values = np.where(rare % 97 == 0, sprinkled, values)
        if shape == FULL_RANGE:
            both = np.array(SPECIAL + [-float(each) for each in SPECIAL])
            values[0, : len(both)] = both if name == "self" else both[:, None]
    return values
