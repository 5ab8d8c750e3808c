"""Products with a vector of probabilities, as in attention that is written out as two products.

Such a vector spans a sequence, so masked positions must not change the result. In the matmul's
order they would move terms out of the tail. The vector is told by its own values, which no batch or
layout changes, and on either side, since `einsum` swaps its operands for some shapes.
"""

from collections.abc import Callable

import torch
from torch import Tensor

import samebits
from samebits.torch import _pieces
from samebits.torch._precision import widened
from samebits.torch._reports import Refused

LANES = int(samebits.ORDER.split("-")[1])
# A softmax of 100,000 equal scores still sums to 1 within this.
_TOLERANCE = 2.0**-12
# Nearly every row of weights has a negative value this early, and need not be read further.
_FIRST_TERMS = 16


def with_probabilities_extended(
    multiply: Callable[[bool], Tensor], rows: Tensor, columns: Tensor
) -> Tensor:
    """`multiply(zero_extended)`, which is extended for the outputs that have such a vector.

    Both operands have their terms along the last axis.
    """
    if rows.shape[-1:] != columns.shape[-1:]:
        raise Refused("its operands have different numbers of terms")
    if not rows.numel() or not columns.numel():
        return multiply(False)
    chosen_rows = _probabilities(rows)
    if chosen_rows.all():
        return multiply(True)
    chosen_columns = _probabilities(columns)
    product = multiply(False)
    if chosen_rows.any() or chosen_columns.any():
        if rows.ndim > 1 and columns.ndim > 1:
            chosen_rows, chosen_columns = chosen_rows[..., None], chosen_columns[..., None, :]
        torch.where(chosen_rows | chosen_columns, multiply(True), product, out=product)
    return product


def _probabilities(x: Tensor) -> Tensor:
    # Lest an expanded operand be searched at its full size.
    x = x.detach()[tuple(slice(None if stride else 1) for stride in x.stride()[:-1])]
    chosen = x[..., :_FIRST_TERMS].amin(-1) >= 0
    count = int(chosen.count_nonzero())
    if 4 * count > chosen.numel() or count * x.shape[-1] > _pieces.MOST:  # too many to copy
        return _pieces.in_pieces(_are_probabilities, [x], [-1])
    if count:
        chosen[chosen.clone()] = _are_probabilities(x[chosen])
    return chosen


def _are_probabilities(rows: Tensor) -> Tensor:
    wide: Tensor = widened(rows)
    return (wide.amin(-1) >= 0) & ((samebits.sum(wide) - 1).abs() <= _TOLERANCE)
