"""The results that the C library pins, reached through the binding."""

import os
import re

import numpy as np
import pytest
import samebits
from support import ROOT, SELF_TEST_HASH, assert_same_bits, floats, python, self_test_inputs

KNOWN_ANSWERS = [
    line.split("|")
    for line in (ROOT / "tests/known-answers.txt").read_text().splitlines()
    if not line.startswith("#")
]
SELF_TEST_CASES = re.findall(
    r'product \(([\d, ]+)\)", UINT64_C\((\w+)\)',
    (ROOT / "generated/self_test_cases.c").read_text(),
)


def test_known_answers_hold_through_every_operation(isa):
    assert KNOWN_ANSWERS
    for _, *fields in KNOWN_ANSWERS:
        result, bias, x, w = map(floats, fields)
        assert_same_bits(samebits.linear(x, w[None], bias), result)
        assert_same_bits(samebits.conv1d(x[None], w[None, None], bias)[0], result)
        if not bias.any():
            assert_same_bits(samebits.matmul(x, w), result[0])


@pytest.mark.parametrize("prepare", [lambda w, groups=1: w, samebits.pack], ids=["plain", "packed"])
def test_the_pinned_hashes_are_reproduced_from_arrays(isa, prepare):
    assert SELF_TEST_CASES
    for fields, pinned in SELF_TEST_CASES:
        batch, inputs, outputs, groups, side, kernel, stride, dilation, pad, exponent, biased = map(
            int, fields.split(",")
        )
        ends = np.cumsum(
            [batch * inputs * side**2, outputs * inputs // groups * kernel**2, outputs]
        )
        x, w, bias = np.split(self_test_inputs(ends[-1], exponent), ends[:-1])
        x, w = x.reshape(batch, inputs, side, side), w.reshape(outputs, -1, kernel, kernel)
        bias = bias if biased else None
        result = samebits.conv2d(x, prepare(w, groups), bias, stride, pad, dilation, groups)
        assert samebits.array_hash(result) == int(pinned, 16)
        if side == 1:
            result = samebits.linear(x[..., 0, 0], prepare(w[..., 0, 0]), bias)
            assert samebits.array_hash(result) == int(pinned, 16)


def test_the_self_test_has_the_c_librarys_hash(isa):
    assert samebits.self_test() == int(SELF_TEST_HASH, 16)


def test_the_module_prints_one_line_that_follows_the_environment():
    isas = samebits.available_isas()
    variables = {"SAMEBITS_ISA": isas[-1].upper(), "SAMEBITS_NUM_THREADS": "3"}
    assert python("-m", "samebits", env=os.environ | variables) == (
        f"samebits {samebits.__version__} order=v1-8-fused-halving-ascending isa={isas[-1]} "
        f"isas={','.join(isas)} threads=3 self-test={SELF_TEST_HASH}\n"
    )
