"""Unmodified PyTorch models on samebits' kernels: `with samebits.torch.reproducible():`."""

from samebits.torch._mode import reproducible
from samebits.torch._random import row_seeds
from samebits.torch._reports import NotReproducibleError, NotReproducibleWarning

__all__ = ["NotReproducibleError", "NotReproducibleWarning", "reproducible", "row_seeds"]
