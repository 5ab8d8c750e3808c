"""samebits' recipes for those float32 functions of NumPy whose bits depend on the CPU."""

import importlib

import numpy as np

from samebits import _native

_NAMED_ALIKE = "cos cosh exp exp2 expm1 log log10 log1p log2 power sin sinh tan tanh"
_INVERSES = "cos cosh sin sinh tan tan2 tanh"
OPS: dict[np.ufunc, str] = {
    **{getattr(np, name): name for name in _NAMED_ALIKE.split()},
    **{getattr(np, f"arc{name}"): f"a{name}" for name in _INVERSES.split()},
}


def replace_loops(replaced: bool) -> None:
    """For the whole process. False gives NumPy its own loops back."""
    core = "core" if np.__version__.startswith("1.") else "_core"
    api = importlib.import_module(f"numpy.{core}._multiarray_umath")._UFUNC_API
    for slot, (ufunc, op) in enumerate(OPS.items()):
        _native.replace_loop(api, slot, ufunc, op if replaced else None)
