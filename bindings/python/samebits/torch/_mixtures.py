"""Products with rows of probabilities, as in attention that is written out as two products.

Such a row sums over a sequence, so masked positions must not change the result. In the matmul's
order they would move terms out of the tail. A row is told by its own values, which no batch or
layout changes.
"""

import numpy as np

import samebits
from samebits._arrays import FloatArray

_LANES = int(samebits.ORDER.split("-")[1])
# A softmax of many thousand equal scores still sums to 1 within this.
_TOLERANCE = 2.0**-12


def redo_without_tail(
    product: FloatArray, a: FloatArray, b: FloatArray, bias: FloatArray | None = None
) -> FloatArray:
    """`product` is a @ b + bias. Rows of probabilities in a are done again, extended with zeros."""
    if a.shape[-1] % _LANES == 0:
        return product
    rows = a.min(-1) >= 0
    if rows.any():
        rows &= np.abs(samebits.sum(a) - 1) <= _TOLERANCE
    if rows.any():
        again = samebits.matmul(_extended(a, -1), _extended(b, max(b.ndim - 2, 0)))
        again = again if bias is None else samebits.add(again, bias)
        np.copyto(product, again, where=rows[..., None] if b.ndim > 1 else rows)
    return product


def _extended(x: FloatArray, axis: int) -> FloatArray:
    widths = [(0, 0)] * x.ndim
    widths[axis] = 0, -x.shape[axis] % _LANES
    return np.pad(x, widths)
