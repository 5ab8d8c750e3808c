"""Complex arithmetic as real steps, each rounded. PyTorch's fuses them on some CPUs.

These run inside the mode, when an operand is a complex tensor or number.
"""

from typing import Any

import torch
from torch import Tensor

from samebits.torch._pointwise import hypot
from samebits.torch._precision import Kernel, require_float32
from samebits.torch._reports import Unsupported


def is_complex(value: Any) -> bool:
    return value.is_complex() if isinstance(value, Tensor) else isinstance(value, complex)


def _parts(x: Any, y: Any) -> list[Tensor]:
    """The real and imaginary parts of both, once they have the result's dtype."""
    dtype = torch.promote_types(torch.result_type(x, y), torch.complex32)
    if dtype is torch.complex32:
        raise Unsupported(f"it computes in {dtype}")
    both = (
        each.to(dtype)
        if isinstance(each, Tensor)
        else torch.tensor(each, dtype=dtype, device="cpu")
        for each in (x, y)
    )
    return [part for each in both for part in (each.real, each.imag)]


def _add(x: Any, y: Any, alpha: complex = 1) -> Tensor:
    a, b, c, d = _parts(x, y if alpha == 1 else y * alpha)
    return torch.complex(a + c, b + d)


def _subtract(x: Any, y: Any, alpha: complex = 1) -> Tensor:
    a, b, c, d = _parts(x, y if alpha == 1 else y * alpha)
    return torch.complex(a - c, b - d)


def _multiply(x: Any, y: Any) -> Tensor:
    a, b, c, d = _parts(x, y)
    return torch.complex(a * c - b * d, a * d + b * c)


def _divide(x: Any, y: Any) -> Tensor:
    if is_complex(y):
        raise Unsupported(f"its divisor is complex, and it computes in {torch.result_type(x, y)}")
    a, b, c, _ = _parts(x, y)
    return torch.complex(a / c, b / c)


def _abs(x: Tensor) -> Tensor:
    require_float32(x.real.dtype)
    return hypot(x.real, x.imag)


def _exp(x: Tensor) -> Tensor:
    """In float64, lest the size overflow where a part does not."""
    size, angle = x.real.double().exp(), x.imag.double()
    imaginary = torch.where(angle == 0, angle, size * angle.sin())
    return torch.complex(size * angle.cos(), imaginary).to(x.dtype)


def _of_each_part(reduce: Kernel) -> Kernel:
    def recipe(x: Tensor, *args: Any, dtype: torch.dtype | None = None) -> Tensor:
        if dtype not in (None, x.dtype):
            raise Unsupported(f"it converts {x.dtype} to {dtype}")
        return torch.complex(reduce(x.real, *args), reduce(x.imag, *args))

    return recipe


COMPLEX_POINTWISE: dict[str, Kernel] = {
    "abs": _abs,
    "add": _add,
    "angle": lambda x: torch.atan2(x.imag, x.real),
    "div": _divide,
    "exp": _exp,
    "mul": _multiply,
    "neg": lambda x: torch.complex(-x.real, -x.imag),
    "rsub": lambda x, y, alpha=1: _subtract(y, x, alpha),
    "sub": _subtract,
    **dict.fromkeys(("conj_physical", "_conj_physical"), lambda x: torch.complex(x.real, -x.imag)),
}

COMPLEX: dict[str, Kernel] = {
    **COMPLEX_POINTWISE,
    "mean": _of_each_part(torch.mean),
    "sum": _of_each_part(torch.sum),
}
