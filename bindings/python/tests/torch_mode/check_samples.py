"""PyTorch's own sample calls, and the lists of exact operations, through the mode."""

import contextlib
import functools
import json
import os
import pickle

import listed
import pytest
import replay
import samebits
import torch
from cases import random
from opinfo import EFFORT, OPERATIONS, calls_of, copied, reversed_in_memory, spaced, widened
from replay import REPORTED, Recorder, digest, outcome
from samebits.torch import reproducible
from support import assert_same_bits, python
from torch.utils._pytree import tree_leaves

pytestmark = pytest.mark.filterwarnings("ignore")  # PyTorch's, on old operations
TOLERANCES = {torch.bfloat16: 3e-2, torch.float16: 4e-3, torch.float64: 1e-12}
# PyTorch's capability, the place of samebits' ISA in its list, and the threads.
SETTINGS = [("default", -1, 2), ("avx2", 0, 3)]
# These draw other numbers than PyTorch's. An older sample of rand_like calls randn_like.
OWN_DRAWS = "normal", "normal.in_place", "normal.number_mean", "randn", "randn_like"
if "rand_like" in OPERATIONS and "randn_like" in OPERATIONS["rand_like"].op.__code__.co_names:
    OWN_DRAWS += ("rand_like",)
# Among equal values these pick another index than PyTorch does.
OWN_TIES = "kthvalue", "median", "mode", "nanmedian", "sort", "topk"
# The mode leaves its second result empty, since that is for gradients.
FIRST_RESULTS = *OWN_TIES, "torch.ops.aten._scaled_dot_product_flash_attention_for_cpu"


def plainly(function, operands):
    torch.default_generator.manual_seed(0)
    with torch.no_grad():
        return function(*operands[0], **operands[1])


@functools.cache
def accepted(name):
    """The calls that PyTorch accepts, with its results; and the ATen calls that they come to."""
    found, recorder = [], Recorder()
    for label, function, operands in calls_of(name):
        given = copied(operands)
        with contextlib.suppress(RuntimeError, TypeError), recorder:
            found.append((label, function, operands, plainly(function, given)))
    return found, recorder.calls


def assert_close(name, ours, theirs):
    ours, theirs = tree_leaves(ours), tree_leaves(theirs)
    for actual, expected in list(zip(ours, theirs, strict=True))[
        : 1 if name in FIRST_RESULTS else None
    ]:
        if not isinstance(expected, torch.Tensor):
            assert actual == expected
        elif name in OWN_DRAWS:
            assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        elif expected.is_floating_point() or expected.is_complex():
            sizes = expected.to_dense().cdouble().abs().nan_to_num(0, 0, 0).flatten()
            tolerance = TOLERANCES.get(expected.dtype, 2e-5)
            slack = tolerance * max(sizes.max().item() if len(sizes) else 0, 0.1)
            torch.testing.assert_close(actual, expected, rtol=0, atol=slack, equal_nan=True)
        else:
            torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def check(name, function, operands, expected):
    args, kwargs = copied(operands)
    result = outcome(function, *args, **kwargs)
    if result is REPORTED:
        return
    try:
        assert_close(name, result, expected)
    except AssertionError:
        if getattr(result, "dtype", None) not in (torch.bfloat16, torch.float16):
            raise
        # Some of PyTorch's kernels round each step to 16 bits, positions included.
        assert_close(name, result, plainly(function, copied(operands, widened)).to(result.dtype))
    for layout in spaced, reversed_in_memory:
        args, kwargs = copied(operands, layout)
        try:
            same = digest(outcome(function, *args, **kwargs)) == digest(result)
        except RuntimeError:
            same = False
        if not same:
            # Only if PyTorch too refuses this layout or reads it as another call, as in as_strided.
            with pytest.raises((AssertionError, RuntimeError)):
                assert_close(name, plainly(function, copied(operands, layout)), expected)


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_sample_is_reported_or_close_to_pytorch_with_one_hash_in_any_layout(name):
    faults = []
    for label, *call in accepted(name)[0]:
        try:
            check(name, *call)
        except (Exception, pytest.fail.Exception) as fault:
            faults.append(f"{label}: {fault!r:.300}")
    assert not faults, "\n".join(faults[:5])


@pytest.mark.parametrize("gradients_off", [torch.no_grad, torch.inference_mode])
def test_opt_einsum_does_not_pick_the_order(gradients_off):
    assert torch.backends.opt_einsum.is_available()
    rows, a, b = random(200, 24), random(24, 40), random(40, 8)
    with gradients_off(), reproducible(strict=True):
        assert_same_bits(torch.einsum("ij,jk,kl->il", rows, a, b), rows @ a @ b)


@pytest.fixture(scope="module")
def of_the_lists():
    calls = listed.recorded()
    return calls, replay.digests(calls)


@pytest.fixture(scope="module")
def of_both(of_the_lists, tmp_path_factory):
    calls = list(dict.fromkeys(call for name in OPERATIONS for call in accepted(name)[1]))
    digests = replay.digests(calls)
    assert 0 < digests.count(REPORTED) < len(digests) / 3
    pairs = zip(calls + of_the_lists[0], digests + of_the_lists[1], strict=True)
    calls, digests = zip(*(pair for pair in pairs if pair[1] is not REPORTED), strict=True)
    path = tmp_path_factory.mktemp("samples") / "calls"
    path.write_bytes(pickle.dumps(calls))
    return path, [name for name, _ in calls], digests


def test_each_listed_operation_is_compared(of_the_lists):
    pairs = zip(*of_the_lists, strict=True)
    ran = {name.split(".")[1] for (name, _), found in pairs if found is not REPORTED}
    left = listed.NAMES - ran - {name.removesuffix("_") for name in ran}
    assert not " ".join(sorted(name for name in left if not listed.has_no_values(name)))


@pytest.mark.parametrize(
    ("capability", "isa", "threads"), SETTINGS if EFFORT >= 100 else SETTINGS[:1]
)
def test_no_sample_depends_on_the_cpu_or_the_threads(of_both, capability, isa, threads):
    path, names, expected = of_both
    settings = {
        "ATEN_CPU_CAPABILITY": capability,
        "ONEDNN_MAX_CPU_ISA": "AVX2",
        "SAMEBITS_ISA": samebits.available_isas()[isa],
        "SAMEBITS_NUM_THREADS": str(threads),
        "OMP_NUM_THREADS": str(threads),
    }
    found = json.loads(python(replay.__file__, path, env=os.environ | settings))
    each = enumerate(zip(names, found, expected, strict=True))
    assert [(number, name) for number, (name, theirs, ours) in each if theirs != ours] == []
