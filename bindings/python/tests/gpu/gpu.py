"""The device under test: a GPU or, given EMULATED_CUDA_LIBRARY, a simulated one."""

import contextlib
import os
from pathlib import Path

import pytest
import torch
from samebits import _gpu
from torch.utils._pytree import tree_leaves, tree_map_only

SIMULATED = "EMULATED_CUDA_LIBRARY" in os.environ
only_on_a_gpu = pytest.mark.skipif(SIMULATED, reason="it needs a real GPU")

if SIMULATED:
    import simulated

    DEVICE = simulated.DEVICE
    _gpu.DEVICE_TYPE, _gpu.LIBRARY = DEVICE.type, Path(os.environ["EMULATED_CUDA_LIBRARY"])
    torch._C._cuda_getCurrentRawStream = lambda index: 0
    torch.cuda.device = contextlib.nullcontext
elif torch.cuda.is_available():
    DEVICE = torch.device("cuda", 0)
else:
    pytest.exit(f"PyTorch {torch.__version__} finds no CUDA device", returncode=1)


def moved(values):
    """Each tensor in the same layout on the device."""

    def move(tensor):
        whole = tensor.as_strided([tensor.untyped_storage().nbytes() // tensor.itemsize], [1], 0)
        return whole.to(DEVICE).as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())

    return tree_map_only(torch.Tensor, move, values)


def _bits(tensor, any_nan):
    tensor = tensor.detach().cpu()
    tensor = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    if not tensor.is_floating_point():
        return tensor
    tensor = tensor.masked_fill(tensor.isnan(), torch.nan) if any_nan else tensor
    return tensor.view({2: torch.int16, 4: torch.int32, 8: torch.int64}[tensor.itemsize])


def difference(actual, expected, any_nan=False):
    """How two results differ, in words, or None."""
    pairs = zip(tree_leaves(actual), tree_leaves(expected), strict=True)
    for number, (ours, theirs) in enumerate(pairs):
        if not isinstance(theirs, torch.Tensor):
            if repr(ours) != repr(theirs):
                return f"result {number} is {ours}, not {theirs}"
        elif (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            return (
                f"result {number} is {ours.dtype} {ours.shape}, not {theirs.dtype} {theirs.shape}"
            )
        elif (unequal := _bits(ours, any_nan) != _bits(theirs, any_nan)).any():
            place = tuple(unequal.nonzero()[0].tolist()[: theirs.ndim])
            return (
                f"{int(unequal.sum())} of result {number}'s {list(theirs.shape)} differ; at "
                f"{place} is {ours.cpu()[place].item()!r}, not {theirs.cpu()[place].item()!r}"
            )
    return None


def assert_same(actual, expected, any_nan=False):
    found = difference(actual, expected, any_nan)
    assert not found, found


def replayed(function, change_inputs):
    """What a CUDA graph of `function` gives once the inputs have changed."""
    function()  # loads the kernels
    if SIMULATED:
        change_inputs()
        with simulated.capturing():
            return function()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = function()
    change_inputs()
    graph.replay()
    torch.cuda.synchronize()
    return result
