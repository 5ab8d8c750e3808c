"""The self-test's chains of operations, step for step as in gen/self_test/released.py."""

import re

import numpy as np
import pytest
import samebits as sb
import torch
from support import ROOT, self_test_inputs

PINNED = dict(
    re.findall(
        r'\{"(\w+)", UINT64_C\((\w+)\)\}', (ROOT / "generated/self_test_cases.c").read_text()
    )
)
EPS = 2.0**-17


def encoder(take):
    x = take(11, 24)
    normal = sb.layer_norm(x, take(24), take(24), EPS)
    qkv = sb.linear(normal, take(48, 24), take(48))
    heads = qkv.reshape(11, 8, 6).swapaxes(0, 1)
    mask = np.arange(11) != 2
    attended = sb.attention(heads[:4], heads[4:6], heads[6:], mask, causal=True, window=9)
    attended = attended.swapaxes(0, 1).reshape(11, 24)
    middle = sb.linear(attended, take(24, 24), take(24), residual=x)
    scaled = sb.rms_norm(middle, take(24), take(24), EPS)
    wide = sb.linear(scaled, take(37, 24), take(37), activation="gelu")
    y = sb.linear(wide, take(24, 37), take(24), residual=middle)
    rows = [sb.sum(y), sb.mean(y), sb.softmax(y), sb.log_softmax(y), sb.l2_normalize(y, eps=EPS)]
    return [normal, qkv, attended, middle, scaled, wide, y, *rows]


def convolution(take):
    stem = sb.conv2d(take(1, 3, 9, 9), take(5, 3, 3, 3), take(5), padding=1, activation="silu")
    variance = sb.exp(take(5))
    normal = sb.batch_norm(stem, take(5), variance, take(5), take(5), EPS)
    y = sb.conv2d(normal, take(5, 5, 3, 3), take(5), padding=1, activation="relu6", residual=stem)
    averages = [sb.avg_pool2d(y, 3, 2, 1, count_include_pad=counts) for counts in (True, False)]
    return [stem, variance, normal, y, sb.max_pool2d(y, 3, 2, 1), *averages]


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
@pytest.mark.parametrize("block", [encoder, convolution])
def test_a_block_has_the_c_librarys_hash(isa, block, wrap):
    stream = iter(self_test_inputs(5000, 120))
    results = block(lambda *shape: wrap(np.fromiter(stream, "f4", np.prod(shape)).reshape(shape)))
    values = np.concatenate([np.asarray(result).ravel() for result in results])
    assert sb.array_hash(values) == int(PINNED[block.__name__], 16)
