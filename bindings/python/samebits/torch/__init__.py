"""Unmodified PyTorch models on samebits' kernels: `samebits.torch.enable(strict=True)`."""

from samebits.torch import _version  # noqa: F401 - before what an old PyTorch would fail on

# isort: split
from samebits.torch import _patches
from samebits.torch._blocks import reproducible
from samebits.torch._check import Difference, check
from samebits.torch._packing import freeze, unfreeze
from samebits.torch._process import disable, enable
from samebits.torch._random import row_seeds
from samebits.torch._reports import NotReproducibleError, NotReproducibleWarning
from samebits.torch._trace import trace

__all__ = [
    "Difference",
    "NotReproducibleError",
    "NotReproducibleWarning",
    "check",
    "disable",
    "enable",
    "freeze",
    "reproducible",
    "row_seeds",
    "trace",
    "unfreeze",
]

_patches.apply_lasting_patches()
