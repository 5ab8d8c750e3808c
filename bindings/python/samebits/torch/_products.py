"""Matrix products with PyTorch's arguments. 16-bit weights are read as they are."""

from typing import Any

from torch import Tensor, float32

import samebits
from samebits._arrays import Array
from samebits.torch import _pieces
from samebits.torch._mixtures import LANES, redo_without_tail
from samebits.torch._packing import packed
from samebits.torch._precision import Kernel, refuse_gradients, widened
from samebits.torch._reports import Unsupported


def _rows(weight: Tensor, transposed: bool) -> Array:
    """Dense [n, k] weights are read about as fast as packed ones, so they are not copied.

    Misaligned ones, as a mapped safetensors file may hold, would be copied on every call.
    """
    if weight.dtype is not float32 or not weight.is_cpu:
        return weight.T if transposed else weight
    rows = weight.numpy().T if transposed else weight.numpy()
    flags = rows.flags
    return rows if flags.c_contiguous and flags.aligned else packed(weight, rows)


def _stored(result: Tensor, like: Tensor) -> Tensor:
    return result if like.dtype is float32 else result.to(like.dtype)


class Products:
    """With `zero_extended` no product has a tail. Otherwise only those of probabilities lack it."""

    def __init__(self, zero_extended: bool) -> None:
        self._extended = zero_extended

    def _must_be_searched(self, a: Tensor) -> bool:
        """A lone term gives the same bits in a lane and in the tail."""
        k = a.shape[-1] if a.ndim else 0
        if self._extended or k % LANES == 0 or k == 1:
            return False
        if not a.is_cpu:
            raise Unsupported(
                f"its k ({k}) is no multiple of {LANES}, so its bits on the CPU depend on a search "
                "of its values; pass pad_invariant=True on both devices"
            )
        return True

    def _product(self, a: Tensor, b: Tensor, bias: Tensor | None, by_rows: bool = False) -> Tensor:
        """a @ b + bias in float32, or a @ b.T + bias `by_rows`."""
        refuse_gradients(a, b, bias)
        dtype = a.dtype
        if b.dtype is not dtype or (bias is not None and bias.dtype is not dtype):
            raise TypeError("its operands' dtypes differ")
        searched = self._must_be_searched(a)
        if dtype is not float32:
            a, bias = widened(a), widened(bias)
        if by_rows or b.ndim == 2:
            product = samebits.linear(a, _rows(b, not by_rows), bias, zero_extended=self._extended)
        else:
            product = samebits.matmul(a, b, zero_extended=self._extended)
        if searched:
            values = widened(b).numpy()
            redo_without_tail(product.numpy(), a.numpy(), values.T if by_rows else values, bias)
        return product

    def linear(self, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        def of_rows(rows: Tensor) -> Tensor:
            return _stored(self._product(rows, weight, bias, True), input)

        if input.dtype is float32 or input.ndim < 2 or weight.ndim != 2:
            return of_rows(input)
        step = max(4 * _pieces.MOST // max(*weight.shape, 1), 1)  # as each piece reads all weights
        if input.numel() <= step * input.shape[-1]:
            return of_rows(input)
        rows = input.flatten(0, -2)
        result = rows.new_empty(len(rows), len(weight))
        for start in range(0, len(rows), step):
            result[start : start + step] = of_rows(rows[start : start + step])
        return result.view(*input.shape[:-1], -1)

    def matmul(self, input: Tensor, other: Tensor) -> Tensor:
        return _stored(self._product(input, other, None), input)

    def _of_ranks(self, ranks: tuple[int, int], a: Tensor, b: Tensor) -> Tensor:
        if (a.ndim, b.ndim) != ranks or a.shape[:-2] != b.shape[:-2]:
            raise ValueError(f"its operands have shapes {a.shape} and {b.shape}")
        return self._product(a, b, None)

    def _matmul(self, *ranks: Any) -> Kernel:
        return lambda a, b: _stored(self._of_ranks(ranks, a, b), a)

    def _plus_product(self, *ranks: Any, as_blas: bool = True) -> Kernel:
        """beta·input + alpha·(a @ b), with each step rounded to float32.

        `as_blas`, an alpha of 0 leaves out the product's infinities and NaNs.
        """

        def kernel(
            input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1
        ) -> Tensor:
            is_linear = beta == alpha == 1 and ranks == (2, 2) == (mat1.ndim, mat2.ndim)
            if is_linear and input.shape == mat2.shape[1:]:
                return _stored(self._product(mat1, mat2, input), mat1)
            refuse_gradients(input)
            if input.dtype is not mat1.dtype:
                raise TypeError("its operands' dtypes differ")
            result = self._of_ranks(ranks, mat1, mat2)
            if alpha == 0 and as_blas:
                result.nan_to_num_(0, 0, 0)
            if alpha != 1:
                result.mul_(alpha)
            return _stored(result.add_(widened(input) * beta) if beta else result, mat1)

        return kernel

    def by_aten_name(self) -> dict[str, Kernel]:
        outer = self._plus_product(2, 2, as_blas=False)
        return {
            "mm": self._matmul(2, 2),
            "bmm": self._matmul(3, 3),
            "mv": self._matmul(2, 1),
            "dot": self._matmul(1, 1),
            "vdot": self._matmul(1, 1),
            "addmm": self._plus_product(2, 2),
            "addmv": self._plus_product(2, 1),
            "addr": lambda x, a, b, **scales: outer(x, a.unsqueeze(1), b.unsqueeze(0), **scales),
            "baddbmm": self._plus_product(3, 3),
        }


# Indexed by `pad_invariant`.
PRODUCTS = Products(zero_extended=False), Products(zero_extended=True)
