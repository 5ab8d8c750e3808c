"""A seeded sample of the calls with which PyTorch tests its own operations."""

import os
import random
import zlib

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map_only

EFFORT = int(os.environ.get("EFFORT", "100"))  # the percentage of operations; above 100, more calls
# How many calls of an operation to take.
CALLS = {torch.float32: 6, torch.bfloat16: 2, torch.int64: 2, torch.complex64: 1, torch.float64: 1}
CALLS |= dict.fromkeys([torch.float16, torch.uint8, torch.bool] if EFFORT > 100 else [], 1)

OPERATIONS = {
    each.full_name: each
    for each in op_db
    if zlib.crc32(each.full_name.encode()) % 100 < EFFORT
    and "empty" not in each.name  # whose results are uninitialised
    and "jiterator" not in each.name  # which needs a GPU
}


def _is_small(sample):
    leaves = tree_leaves((sample.input, sample.args))
    return sum(each.numel() for each in leaves if isinstance(each, torch.Tensor)) < 10_000


def calls_of(name):
    """A label, a function, its arguments and its keywords for each."""
    info, chooser = OPERATIONS[name], random.Random(name)
    for dtype, count in CALLS.items():
        if dtype in info.supported_dtypes("cpu"):
            torch.default_generator.manual_seed(0)
            samples = list(enumerate(info.sample_inputs_func(info, "cpu", dtype, False)))
            samples = [each for each in samples if _is_small(each[1])]
            count = min(count * max(EFFORT // 100, 1), len(samples))
            for number, sample in chooser.sample(samples, count):
                operands = (sample.input, *sample.args), sample.kwargs
                yield f"{dtype} sample {number}", info.op, operands
                if info.inplace_variant and number % 3 == 0:
                    yield f"{dtype} sample {number}, in place", info.inplace_variant, operands


def copied(operands, layout=torch.clone):
    return tree_map_only(torch.Tensor, layout, operands)


def widened(x):
    return x.float() if x.dtype in (torch.bfloat16, torch.float16) else x.clone()


def spaced(x):
    """With a gap after each element."""
    return torch.stack([x, x], -1)[..., 0] if x.layout is torch.strided else x.clone()


def reversed_in_memory(x):
    order = list(reversed(range(x.ndim)))
    return (
        x.permute(order).clone(memory_format=torch.contiguous_format).permute(order)
        if x.layout is torch.strided
        else x.clone()
    )
