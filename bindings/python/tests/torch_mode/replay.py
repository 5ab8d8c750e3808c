"""ATen calls as bytes, so that another process repeats them on the very same operands.

As a script, prints the outcome in the mode of each call in a file.
"""

import hashlib
import json
import pickle
import sys
import warnings
from functools import reduce
from pathlib import Path

import torch
from samebits.torch import NotReproducibleError, reproducible
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

REPORTED = "reported"
UNINITIALISED = "empty", "resize", "set_"


class Recorder(TorchDispatchMode):
    """Keeps each call that PyTorch accepts, but for views."""

    def __init__(self):
        super().__init__()
        self.calls = []

    @classmethod
    def _should_skip_dynamo(cls):
        return False

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if op.is_view or any(word in op._opname for word in UNINITIALISED):
            return op(*args, **kwargs)
        with torch._C._DisableTorchDispatch():
            call = str(op), pickle.dumps((args, kwargs))
        result = op(*args, **kwargs)
        self.calls.append(call)
        return result


def _bytes(value):
    """PyTorch's own steps leave the bits of a NaN to the CPU."""
    if not isinstance(value, torch.Tensor):
        return repr(value).encode()
    x = value.int_repr() if value.is_quantized else value.detach().to_dense().resolve_conj()
    x = torch.view_as_real(x) if x.is_complex() else x
    if x.is_floating_point():
        x = x.double().masked_fill(x.isnan(), torch.nan)
    return f"{value.dtype} {value.shape}".encode() + x.numpy(force=True).tobytes()


def outcome(function, *args, **kwargs):
    """The result in strict mode, or REPORTED."""
    torch.default_generator.manual_seed(0)
    try:
        with torch.no_grad(), reproducible(strict=True):
            return function(*args, **kwargs)
    except NotReproducibleError:
        return REPORTED


def digest(result):
    if result is REPORTED:
        return result
    return hashlib.sha256(b"".join(map(_bytes, tree_leaves(result)))).hexdigest()[:16]


def digests(calls):
    found = []
    for name, operands in calls:
        args, kwargs = pickle.loads(operands)
        found.append(digest(outcome(reduce(getattr, name.split("."), torch.ops), *args, **kwargs)))
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(digests(pickle.loads(Path(sys.argv[1]).read_bytes()))))
