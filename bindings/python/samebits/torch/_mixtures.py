"""Products with a vector of probabilities, as in attention that is written out as two products.

Such a vector spans a sequence, so masked positions must not change the result. In the matmul's
order they would move terms out of the tail. The vector is told by its own values, which no batch or
layout changes, and on either side, since `einsum` swaps its operands for some shapes.
"""

import numpy as np
from numpy.typing import NDArray

import samebits
from samebits._arrays import Array, FloatArray
from samebits.torch import _pieces

LANES = int(samebits.ORDER.split("-")[1])
# A softmax of 100,000 equal scores still sums to 1 within this.
_TOLERANCE = 2.0**-12
# Nearly every row of weights has a negative value this early, and need not be read further.
_FIRST_TERMS = 16


def redo_without_tail(
    product: FloatArray, a: FloatArray, b: FloatArray, bias: Array | None = None
) -> None:
    """Given a @ b + bias, redoes the outputs that have such a vector, extended with zeros."""
    if not product.size:
        return
    rows, columns = np.atleast_2d(a), b.swapaxes(-1, -2) if b.ndim > 1 else b[None]
    chosen_rows, chosen_columns = _probabilities(rows), _probabilities(columns)
    if chosen_rows.any() or chosen_columns.any():
        again = samebits.matmul(rows, columns.swapaxes(-1, -2), zero_extended=True)
        again = again if bias is None else samebits.add(again, bias, out=again)
        shape = np.broadcast_shapes(rows[..., :1].shape, columns[..., None, :, 0].shape)
        chosen = chosen_rows[..., None] | chosen_columns[..., None, :]
        np.copyto(product.reshape(shape), again, where=chosen)


def _without_repeats(x: FloatArray) -> FloatArray:
    """Lest an expanded operand be searched at its full size."""
    return x[tuple(slice(None if stride else 1) for stride in x.strides[:-1])]


def _probabilities(x: FloatArray) -> NDArray[np.bool_]:
    x = _without_repeats(x)
    # NumPy is slow along short rows, and this order makes it run across them.
    chosen: NDArray[np.bool_] = np.asfortranarray(x[..., :_FIRST_TERMS]).min(-1) >= 0
    if (count := np.count_nonzero(chosen)) * x.shape[-1] > _pieces.MOST:  # too many to copy
        return _are_probabilities(x)
    if count:
        chosen[chosen] = _are_probabilities(x[chosen])
    return chosen


def _are_probabilities(rows: FloatArray) -> NDArray[np.bool_]:
    return np.logical_and(rows.min(-1) >= 0, np.abs(samebits.sum(rows) - 1) <= _TOLERANCE)
