"""Each operation as docs/operations.md defines it, on flat lists."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import NamedTuple, TypeAlias

from gen.functions.evaluate import MATH, apply
from gen.order import output, sequence_sum, zero_extended
from gen.spec import Spec

Values: TypeAlias = Sequence[float]


def split(values: Values, size: int) -> list[Values]:
    return [values[first : first + size] for first in range(0, len(values), size)]


class Window(NamedTuple):
    """On both axes of a square plane."""

    side: int
    kernel: int
    stride: int = 1
    dilation: int = 1
    pad: int = 0

    def patches(self, planes: Sequence[Values]) -> Iterator[list[float | None]]:
        """None stands for padding."""
        taps = range(0, self.kernel * self.dilation, self.dilation)
        origins = range(-self.pad, self.side + self.pad - taps[-1], self.stride)
        for top, left in product(origins, origins):
            places = [(top + down, left + across) for down, across in product(taps, taps)]
            yield [
                plane[y * self.side + x] if 0 <= y < self.side and 0 <= x < self.side else None
                for plane, (y, x) in product(planes, places)
            ]


@dataclass(frozen=True)
class Layers:
    spec: Spec

    def map(self, name: str, *operands: Values | float) -> list[float]:
        """A number is broadcast."""
        count = max(len(o) for o in operands if isinstance(o, Sequence))
        rows = [o if isinstance(o, Sequence) else [o] * count for o in operands]
        return [apply(self.spec, name, *values) for values in zip(*rows, strict=True)]

    def linear(self, x: Values, w: Values, bias: Values) -> list[float]:
        k = len(w) // len(bias)
        columns = list(zip(split(w, k), bias, strict=True))
        return [output(self.spec, MATH, row, *column) for row in split(x, k) for column in columns]

    def conv(
        self, image: Values, w: Values, bias: Sequence[float | None], window: Window
    ) -> list[float]:
        planes = split(image, window.side**2)
        depth = len(w) // len(bias) // window.kernel**2
        results = []
        for channel, weights in enumerate(split(w, len(w) // len(bias))):
            first = channel * (len(planes) // depth) // len(bias) * depth
            for patch in window.patches(planes[first : first + depth]):
                terms = [0.0 if term is None else term for term in patch]
                results.append(output(self.spec, MATH, terms, weights, bias[channel]))
        return results

    def pool(self, image: Values, window: Window, join: Callable[[Values], float]) -> list[float]:
        """`join` gets the values inside the image."""
        patches = (p for plane in split(image, window.side**2) for p in window.patches([plane]))
        return [MATH.canonical(join([v for v in patch if v is not None])) for patch in patches]

    def average(self, values: Values, count: int = 0) -> float:
        return MATH.divide(reduce(MATH.add, values), count or len(values))

    def sum(self, row: Values, *, squares: bool = False) -> float:
        return sequence_sum(self.spec, MATH, row, squares=squares)

    def mean(self, row: Values, *, squares: bool = False) -> float:
        return MATH.canonical(MATH.divide(self.sum(row, squares=squares), len(row)))

    def softmax(self, row: Values) -> list[float]:
        weights = self.map("exp", self.map("subtract", row, max(row)))
        return self.map("divide", weights, self.sum(weights))

    def log_softmax(self, row: Values) -> list[float]:
        shifted = self.map("subtract", row, max(row))
        return self.map(
            "subtract", shifted, apply(self.spec, "log", self.sum(self.map("exp", shifted)))
        )

    def rescale(
        self, row: Values, variance: float, epsilon: float, *affine: Values | float
    ) -> list[float]:
        return self.map(
            "rescale", row, apply(self.spec, "inverse_deviation", variance, epsilon), *affine
        )

    def rms_norm(self, row: Values, epsilon: float, weight: Values, bias: Values) -> list[float]:
        return self.rescale(row, self.mean(row, squares=True), epsilon, weight, bias)

    def layer_norm(self, row: Values, epsilon: float, weight: Values, bias: Values) -> list[float]:
        return self.rms_norm(self.map("subtract", row, self.mean(row)), epsilon, weight, bias)

    def l2_normalize(self, row: Values, epsilon: float) -> list[float]:
        return self.map("divide", row, max(MATH.sqrt(self.sum(row, squares=True)), epsilon))

    def attend(
        self, query: Values, keys: Sequence[Values | None], values: Sequence[Values]
    ) -> list[float]:
        """A hidden key is None."""
        scale = MATH.divide(1, MATH.sqrt(len(query)))
        scores = [
            -math.inf
            if key is None
            else MATH.multiply(output(self.spec, MATH, query, key, None), scale)
            for key in keys
        ]
        weights = zero_extended(
            self.spec, MATH, self.map("exp", self.map("subtract", scores, max(scores)))
        )
        columns = (zero_extended(self.spec, MATH, column) for column in zip(*values, strict=True))
        sums = [output(self.spec, MATH, weights, column, None) for column in columns]
        return self.map("divide", sums, self.sum(weights))
