"""Ways to tell whether two machines agree."""

from typing import Any, Final

from samebits import _gpu, _native, _settings
from samebits._arrays import Array, as_array, is_on_gpu

__version__: Final = _native.VERSION

ORDER: Final = _native.ORDER
"""The name of the summation order. Builds with the same order give the same bits."""


def array_hash(values: Array) -> int:
    """The 64-bit FNV-1a of the values' little-endian bytes in C order, as `samebits_hash` in C."""
    given: Any = values
    return _native.hash(as_array(given.cpu() if is_on_gpu(given) else given, "values"))


def self_test(device: object = None) -> int:
    """Run fixed problems through every kernel form on the ISA in use, and return their hash.

    With a CUDA `device`, they run there instead. Raises RuntimeError if a result differs from the
    one pinned for `ORDER`.
    """
    return _native.self_test(
        _settings.context.handle, -1 if device is None else _gpu.index_of(device)
    )
