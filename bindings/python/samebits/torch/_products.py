"""Matrix products with PyTorch's arguments. 16-bit weights are read as they are."""

import math
from typing import Any

from torch import Tensor, float32

import samebits
from samebits._arrays import Array
from samebits.torch import _pieces
from samebits.torch._mixtures import LANES, with_probabilities_extended
from samebits.torch._packing import packed
from samebits.torch._precision import (
    SHORT_TYPES,
    Kernel,
    refuse_gradients,
    require_float32,
    rounded,
    widened,
)
from samebits.torch._reports import Refused, Unsupported


def _rows(weight: Tensor, transposed: bool = False) -> Array:
    """Dense [n, k] weights are read about as fast as packed ones, so they are not copied.

    Misaligned ones, as a mapped safetensors file may hold, would be copied on every call.
    """
    rows = weight.T if transposed else weight
    return (
        rows if rows.is_contiguous() and not rows.data_ptr() % 4 else packed(weight, 1, transposed)
    )


def _of_ranks(ranks: tuple[int, int], a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    if (a.ndim, b.ndim) != ranks or a.shape[:-2] != b.shape[:-2]:
        raise Refused(f"its operands have shapes {a.shape} and {b.shape}")
    return a, b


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
            raise Refused("its operands' dtypes differ")
        if dtype not in SHORT_TYPES:
            require_float32(dtype)
        searched = self._must_be_searched(a)
        if dtype is not float32:
            a, bias = widened(a), widened(bias)

        def multiply(zero_extended: bool) -> Tensor:
            if by_rows or b.ndim == 2:
                return samebits.linear(a, _rows(b, not by_rows), bias, zero_extended=zero_extended)
            return samebits.matmul(a, b, zero_extended=zero_extended)

        if not searched:
            return multiply(self._extended)
        return with_probabilities_extended(multiply, a, b if by_rows or b.ndim < 2 else b.mT)

    def _rounded(
        self, a: Tensor, b: Tensor, bias: Tensor | None = None, by_rows: bool = False
    ) -> Tensor:
        """That product in a's dtype. In 16 bits, a large one is widened some rows at a time."""
        if a.dtype is not float32 and b.ndim == 1 < a.ndim and a.numel() > _pieces.MOST:
            return _pieces.in_pieces(
                lambda rows: rounded(self._product(rows, b, bias, by_rows), a.dtype), [a], [-1]
            )
        if a.dtype is float32 or a.ndim < 2 or b.ndim < 2:
            return rounded(self._product(a, b, bias, by_rows), a.dtype)
        leading = a.shape[:-2] if b.ndim == 2 else _pieces.broadcast(a.shape[:-2], b.shape[:-2])
        n = b.shape[-2 if by_rows else -1]
        # Pieces are four times the usual size, since each reads all of b.
        sizes = *leading, a.shape[-2], max(a.shape[-1], n) // 4
        if math.prod(sizes) <= _pieces.MOST:
            return rounded(self._product(a, b, bias, by_rows), a.dtype)
        result = a.new_empty(*sizes[:-1], n)
        for piece in _pieces.pieces(sizes, range(len(sizes) - 1), a.is_cpu):
            matrices = b if b.ndim == 2 else _pieces.part_of(b, (*piece[:-2], *[slice(None)] * 2))
            result[piece] = self._product(_pieces.part_of(a, piece), matrices, bias, by_rows)
        return result

    def linear(self, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        return self._rounded(input, weight, bias, True)

    def common_linear(self, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Any:
        """For the router, which has made `input` and `bias` float32."""
        n, k = weight.shape
        is_large = weight.dtype is not float32 and input.numel() * n > 4 * _pieces.MOST * k
        if is_large or (k % LANES and not self._extended):
            return NotImplemented
        return samebits.linear(input, _rows(weight), bias, zero_extended=self._extended)

    def matmul(self, input: Tensor, other: Tensor) -> Tensor:
        return self._rounded(input, other)

    def _matmul(self, *ranks: Any) -> Kernel:
        return lambda a, b: self._rounded(*_of_ranks(ranks, a, b))

    def _plus_product(self, *ranks: Any, as_blas: bool = True) -> Kernel:
        """beta·input + alpha·(a @ b), with each step rounded to float32.

        `as_blas`, an alpha of 0 leaves out the product's infinities and NaNs.
        """

        def kernel(
            input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1
        ) -> Tensor:
            is_linear = beta == alpha == 1 and ranks == (2, 2) == (mat1.ndim, mat2.ndim)
            if is_linear and input.shape == mat2.shape[1:]:
                return self._rounded(mat1, mat2, input)
            refuse_gradients(input)
            if input.dtype is not mat1.dtype:
                raise Refused("its operands' dtypes differ")
            result = self._product(*_of_ranks(ranks, mat1, mat2), None)
            if alpha == 0 and as_blas:
                result.nan_to_num_(0, 0, 0)
            if alpha != 1:
                result.mul_(alpha)
            return rounded(result.add_(widened(input) * beta) if beta else result, mat1.dtype)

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
