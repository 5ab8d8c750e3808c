"""What people really pass is read as meant, or refused with advice that works."""

import re

import numpy as np
import pytest
import samebits
import torch
from support import assert_same_bits, peak_bytes

X, V = np.ones((1, 2, 2, 2), np.float32), np.ones(2, np.float32)


class Wrapped:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


@pytest.mark.parametrize("flag", [False, True, np.False_])
@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("eps", lambda flag: samebits.batch_norm(X, V, V, V, V, flag)),
        ("eps", lambda flag: samebits.layer_norm(X, V, V, flag)),
        ("eps", lambda flag: samebits.conv2d(X, X, batch_norm=(V[:1], V[:1], None, None, flag))),
        ("scale", lambda flag: samebits.attention(X, X, X, scale=flag)),
        ("temperature", lambda flag: samebits.sample(V, temperature=flag, seeds=0, steps=0)),
        ("correction", lambda flag: samebits.variance(X, correction=flag)),
    ],
)
def test_a_flag_is_no_number(name, call, flag):
    with pytest.raises(TypeError, match=f"{name} is .*must be a number"):
        call(flag)


def test_a_bool_is_a_number_where_it_is_in_pytorch():
    assert_same_bits(samebits.add(V, True), V * 2)
    assert_same_bits(samebits.leaky_relu(-V, True), -V)


def test_a_string_is_no_flag():
    with pytest.raises(TypeError, match="causal is 'false', but it must be a bool"):
        samebits.attention(X, X, X, causal="false")


@pytest.mark.parametrize(
    ("values", "call"),
    [
        (X, samebits.relu),
        (X, samebits.pack),
        (X, samebits.amax),
        (X, samebits.array_hash),
        (X > 0, lambda mask: samebits.attention(X, X, X, mask)),
        (np.arange(2), lambda seeds: samebits.sample(X[0, 0], temperature=1, seeds=seeds, steps=0)),
    ],
)
def test_a_mask_behind_the_array_protocol_is_not_lost(values, call):
    call(Wrapped(values))
    with pytest.raises(TypeError, match="is a masked array"):
        call(Wrapped(np.ma.masked_array(values, True)))


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"bias": X > 0}, "pass bools as mask="),
        ({"bias": torch.ones(2, dtype=torch.bool)}, "pass bools as mask="),
        ({"bias": np.ones(2, np.int64)}, "pass bools as mask="),
        ({"bias": [[True, False]]}, "pass bools as mask="),
        ({"mask": np.ones(2, np.int64)}, "as mask != 0"),
        ({"bias": bytes(8)}, "numpy.frombuffer(bias, numpy.float32)"),
        ({"bias": bytearray(8)}, "numpy.frombuffer(bias, numpy.float32)"),
        ({"bias": memoryview(bytes(8))}, "numpy.frombuffer(bias, numpy.float32)"),
        ({"bias": memoryview(np.ones(2))}, "numpy.asarray(bias, dtype=numpy.float32)"),
        ({"bias": V * 1j}, "bias.real and bias.imag"),
    ],
)
def test_advice_gives_the_values_that_were_meant(options, advice):
    with pytest.raises(TypeError, match=re.escape(advice)):
        samebits.attention(X, X, X, **options)


@pytest.mark.parametrize(
    "call",
    [
        lambda a, row, **out: samebits.matmul(row, a, **out),
        lambda a, row, **out: samebits.linear(a, row, **out),
        lambda a, row, **out: samebits.attention(row[None], a[:, None], a[:, None], **out),
        lambda a, row, **out: samebits.attention(np.tile(row, (50, 1, 1)), a, a, **out),
        lambda a, row, **out: samebits.sum(a, **out),
        lambda a, row, **out: samebits.subtract(row, a, **out),
    ],
)
def test_a_copy_does_not_repeat_what_is_broadcast(random, call):
    matrix, row = random(128, 256)[:, ::2], random(1, 128)
    batch = np.broadcast_to(matrix, (50, 128, 128))
    expected = call(batch.copy(), row)
    out = np.empty_like(expected)
    assert peak_bytes(call, batch, row, out=out) < 4 * matrix.nbytes
    assert_same_bits(out, expected)


@pytest.mark.parametrize("causal", [False, True])
def test_a_mask_of_whole_queries_is_not_spelt_out_for_each_key(random, causal):
    q, (k, v), mask = random(2, 1, 400, 4), random(2, 500, 4), random(2, 1, 400, 1) > 0
    q[~mask[..., 0]] = np.nan
    expected = samebits.attention(q, k, v, np.repeat(mask, 500, -1), causal=causal)
    out = np.empty_like(expected)
    assert peak_bytes(samebits.attention, q, k, v, mask, causal=causal, out=out) < 400 * 50
    assert_same_bits(out, expected)


def test_a_mask_may_have_no_queries():
    assert samebits.attention(X[:, :, :0], X, X, (X > 0)[:, :, :0]).shape == (1, 2, 0, 2)
