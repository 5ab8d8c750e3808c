"""Refuses, on import, a PyTorch whose operations the mode does not know."""

import re

import torch

_OLDEST = 2, 11

if tuple(map(int, re.findall(r"\d+", torch.__version__)[:2])) < _OLDEST:
    raise ImportError(
        f"samebits.torch needs PyTorch {_OLDEST[0]}.{_OLDEST[1]} or later, but this is "
        f"{torch.__version__}; upgrade PyTorch, or call samebits' own functions on your tensors"
    )
