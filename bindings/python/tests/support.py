import re
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[3]
SELF_TEST_HASH = re.search(
    r'0x(\w{16})u, "the self-test"', (ROOT / "tests/kernels/pins.c").read_text()
)[1]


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


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def python(*arguments, **options):
    return run(sys.executable, *arguments, **options)
