"""Ways to tell what a thread's mode is, by what it does."""

import warnings

import pytest
import samebits
import torch
from samebits.torch import NotReproducibleError

_VALUES = torch.ones(2)
needs_torchscript = pytest.mark.skipif(
    not hasattr(torch.jit, "script"), reason="this PyTorch no longer has TorchScript"
)


def state():
    """Of the calling thread: "strict", "lenient" or "off"."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            _VALUES.lgamma()
        except NotReproducibleError:
            return "strict"
    return "lenient" if caught else "off"


def depths():
    return torch._C._len_torch_dispatch_stack(), torch._C._len_torch_function_stack()


def thread_counts():
    return torch.get_num_threads(), samebits.get_num_threads()
