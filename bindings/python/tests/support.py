import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import torch

torch.set_num_threads(1)  # its spinning threads make small calls crawl on a busy machine

ROOT = Path(__file__).resolve().parents[3]
SELF_TEST_HASH = re.search(
    r'0x(\w{16})u, "the self-test"', (ROOT / "tests/self_test/pins.c").read_text()
)[1]


def floats(text):
    return np.array([int(word, 16) for word in text.split()], np.uint32).view(np.float32)


def assert_same_bits(actual, expected):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.dtype.type is expected.dtype.type is np.float32
    bits = [array.astype(np.float32).view(np.uint32) for array in (actual, expected)]
    np.testing.assert_array_equal(*bits, strict=True)


def assert_within_rounding(actual, exact, magnitude, terms):
    """The usual bound for a sum of `terms` products whose absolute values add up to `magnitude`."""
    actual, exact, magnitude = map(np.asarray, (actual, exact, magnitude))
    assert actual.dtype == np.float32
    assert actual.shape == exact.shape
    assert np.all(np.abs(actual - exact) <= (terms + 1) * 2.0**-24 * magnitude)


def assert_agrees(actual, reference, arguments, tolerance):
    """With PyTorch's `reference`, run in float64 and in float32."""
    assert actual.dtype == np.float32
    for dtype in (np.float64, np.float32):
        expected = reference(
            *(
                torch.from_numpy(x.astype(bool if x.dtype == bool else dtype, order="C"))
                if isinstance(x, np.ndarray)
                else x
                for x in arguments
            )
        )
        assert actual.shape == expected.shape
        np.testing.assert_allclose(actual, expected.numpy(), rtol=tolerance, atol=tolerance)


def scattered(rng, values, writable=False):
    """In a random layout. Unless it is to be written, one axis may repeat its first position."""
    values = np.array(values)
    if values.ndim == 0 or rng.random() < 0.3:
        return values
    order = rng.permutation(values.ndim - (rng.random() < 0.7)).tolist()
    order += range(len(order), values.ndim)
    shape = [values.shape[axis] for axis in order]
    whole = np.zeros([size + rng.integers(2) for size in shape], values.dtype)
    view = whole[tuple(map(slice, shape))].transpose(np.argsort(order))
    view[...] = values
    if writable or rng.random() < 0.7:
        return view
    return np.broadcast_to(view[(slice(None),) * rng.integers(view.ndim) + (slice(1),)], view.shape)


def self_test_inputs(count, exponent):
    """As sb_self_test_inputs() in runtime/self_test/runner.c."""
    state, words = 1, []
    for _ in range(count):
        state = (state * 1664525 + 1013904223) % 2**32
        fraction = state >> 4 & (0x7FF800 if state >> 27 & 1 else 0x7FFFFF)
        words.append(state & 0x80000000 | (exponent + (state >> 28 & 7)) << 23 | fraction)
    return np.array(words, np.uint32).view(np.float32)


def peak_bytes(function, *operands, **options):
    tracemalloc.start()
    try:
        function(*operands, **options)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def python(*arguments, **options):
    return run(sys.executable, *arguments, **options)
