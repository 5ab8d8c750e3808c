"""PyTorch's own arithmetic, on a thread that flushes subnormal numbers to zero.

`torch.set_flush_denormal` does that, and so can loading a library that was built with fast math.
"""

import struct
from typing import Any

import torch

from samebits.torch._precision import Kernel
from samebits.torch._reports import NotReproducibleError

# From its bits, since reading it from text may flush it. On such a thread `TINY * 1.0` is 0.
TINY: float = struct.unpack("<d", struct.pack("<Q", 1))[0]


def without_flushing(function: Kernel, *args: Any) -> Any:
    try:
        torch.set_flush_denormal(False)
        if not TINY * 1.0:
            raise NotReproducibleError("this thread flushes subnormals, and PyTorch cannot stop it")
        return function(*args)
    finally:
        torch.set_flush_denormal(True)
