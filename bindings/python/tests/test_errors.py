"""Bad input names its cause and its remedy, writes nothing and leaks nothing."""

import contextlib
import re
import sys

import numpy as np
import pytest
import samebits
from samebits import attention, conv1d, conv2d, linear, matmul, pack


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize(
    "dtype", ["float64", "float16", "int32", "bool", "complex64", "M8[s]", "O"]
)
def test_other_dtypes_are_refused_by_name(dtype):
    bad, good = np.zeros((2, 2), dtype), ones(2, 2)
    for name, call in {
        "x": lambda: linear(bad, good),
        "w": lambda: pack(bad),
        "bias": lambda: linear(good, good, bad[0]),
        "b": lambda: matmul(good, bad),
        "out": lambda: linear(good, good, out=bad),
    }.items():
        if dtype == "float16" and name in ("w", "b"):
            continue
        with pytest.raises(TypeError, match=rf"^{name} .*{re.escape(str(bad.dtype))}.*float32"):
            call()


@pytest.mark.parametrize("value", [[[1.0]], None, "text", 1.0, {}, np.ma.array(ones(1, 1))])
def test_what_is_no_plain_array_is_refused(value):
    with pytest.raises(TypeError, match=rf"^w .*({type(value).__name__}|masked).*pass "):
        linear(ones(1, 1), value)


X, W = ones(1, 4, 5, 5), ones(6, 4, 3, 3)
REFUSED = [
    (linear, (ones(2, 3), ones(3, 4)), {}, "x has shape (2, 3) and w has shape (3, 4), but their"),
    (linear, (ones(2, 3), pack(ones(3, 4))), {}, "pass w.T"),
    (linear, (ones(), ones(3, 1)), {}, "x has shape ()"),
    (linear, (ones(3), ones(3)), {}, "w [n, k]"),
    (linear, (ones(3), pack(W)), {}, "w has shape (6, 4, 3, 3)"),
    (linear, (ones(3), ones(4, 3), ones(3)), {}, "bias must have shape (4,)"),
    (linear, (ones(3), ones(4, 3), ones(4, 1)), {}, "bias has shape (4, 1)"),
    (matmul, (ones(2, 3), pack(ones(4, 3))), {}, "b has shape (4, 3)"),
    (matmul, (ones(3), ones()), {}, "at least one axis"),
    (matmul, (ones(2, 1, 3), ones(5, 3, 1)), {}, "2 and 5 do not broadcast"),
    (conv1d, (X, W), {}, "conv1d needs 3 axes in w"),
    (conv2d, (ones(5, 5), W), {}, "x has shape (5, 5)"),
    (conv2d, (X, pack(ones(6, 4))), {}, "conv2d needs 4 axes in w"),
    (conv2d, (X, W), {"groups": 2}, "channels (4) must be w.shape[1] times groups (2)"),
    (conv2d, (X, ones(6, 1, 3, 3)), {"groups": 4}, "a multiple of groups (4)"),
    (conv2d, (X, W), {"groups": 0}, "groups is 0"),
    (conv2d, (X, pack(W)), {"groups": -1}, "groups is -1"),
    (conv2d, (X, W), {"stride": (1, 0)}, "stride is (1, 0), but it must be at least 1"),
    (conv2d, (X, W), {"stride": (1, 1, 1)}, "a sequence of 2"),
    (conv2d, (X, W), {"dilation": 0}, "dilation is 0"),
    (conv2d, (X, W), {"dilation": 3}, "larger than the padded input"),
    (conv2d, (X, W), {"dilation": 2**70, "padding": "same"}, "overflows"),
    (conv2d, (X, W), {"padding": -1}, "padding is -1"),
    (conv2d, (X, W), {"padding": 2**40}, "too large"),
    (conv2d, (X, W), {"padding": "full"}, "'same', 'valid' or integers"),
    (conv2d, (X, W), {"padding": "same", "stride": 2}, "needs a stride of 1"),
    (conv2d, (X, ones(6, 4, 0, 3)), {}, "kernel[0] is 0"),
    (conv2d, (X, W, ones(4)), {}, "bias must have shape (6,)"),
    (conv2d, (X, W), {"activation": "add"}, "activation is 'add', but it must be one of"),
    (conv2d, (X, W), {"residual": X}, "residual has shape (1, 4, 5, 5), but it must have the"),
    (matmul, (X, X), {"residual": ones(5)}, "result's shape, (1, 4, 5, 5)"),
    (samebits.gelu, (X, "fast"), {}, "approximate is 'fast'"),
    (samebits.add, (X, W), {}, "sizes 5 and 3 do not broadcast"),
    (samebits.sum, (X, 4), {}, "axis is 4; axes run from -4 to 3"),
    (samebits.mean, (X, (1, -3)), {}, "names an axis twice"),
    (samebits.layer_norm, (X, ones(4)), {}, "weight must have shape (5,)"),
    (samebits.rms_norm, (ones(1, 6, 3, 3),), {"eps": -1}, "epsilon"),
    (samebits.batch_norm, (ones(4), ones(4), ones(4)), {}, "x [batch, channels, ...]"),
    (samebits.batch_norm, (X, ones(4), ones(5)), {}, "variance must have shape (4,)"),
    (samebits.max_pool1d, (X, 2), {}, "1d pooling needs 3 axes"),
    (samebits.max_pool2d, (X, 6), {}, "larger than the padded input"),
    (samebits.avg_pool2d, (X, 2, 0), {}, "stride is 0"),
    (attention, (X, X, ones(5)), {}, "v has shape (5,), but attention needs"),
    (attention, (X, W, W), {}, "last axes must be equal"),
    (attention, (X, X, X[:, :2]), {}, "the same heads and positions"),
    (attention, (X, X[:, :3], X[:, :3]), {}, "k's heads (3) must divide q's (4)"),
    (attention, (W, W[:2], W[:2]), {}, "6 and 2 do not broadcast"),
    (attention, (X, X, X, W > 0), {}, "broadcast to the scores' shape, (1, 4, 5, 5)"),
    (attention, (X, X, X), {"bias": X[None]}, "bias has shape (1, 1, 4, 5, 5)"),
    (attention, (X, X, X), {"window": 0}, "window is 0"),
    (attention, (X, X, X), {"scale": 0}, "scale is 0, but"),
    (attention, (X, X, X), {"scale": -1e-60}, "must not be 0 in float32"),
    (attention, (X, X, X), {"soft_cap": 0}, "for no cap, pass None"),
    (linear, (ones(3), ones(4, 3)), {}, "out has shape (1, 6, 3, 3), but it must have the result"),
]


@pytest.mark.parametrize(("function", "operands", "options", "text"), REFUSED)
def test_wrong_shapes_and_values_are_named_and_out_is_untouched(function, operands, options, text):
    out = ones(1, 6, 3, 3)
    with pytest.raises(ValueError, match=re.escape(text)):
        function(*operands, **options, out=out)
    assert np.all(out == 1)


@pytest.mark.parametrize("option", ["stride", "padding", "dilation", "groups"])
@pytest.mark.parametrize("value", [1.0, None, (1, 1.5), True, np.array(1.0), np.eye(2, dtype=int)])
@pytest.mark.parametrize("w", [W, pack(W)])
def test_sizes_must_be_integers(option, value, w):
    with pytest.raises(TypeError, match=re.escape(f"{option} is {value!r}")):
        conv2d(X, w, **{option: value})


@pytest.mark.parametrize("two", [np.int64(2), np.array(2), [2], np.array([2, 2]), (np.int8(2), 2)])
def test_sizes_may_be_integers_of_any_kind(two):
    assert conv2d(X, W, stride=two, padding=two, dilation=two).shape == (1, 6, 3, 3)
    assert samebits.max_pool2d(X, two, two).shape == (1, 4, 2, 2)


def test_an_empty_pooling_stride_is_the_default():
    assert (
        samebits.max_pool2d(X, 2, []).shape == samebits.avg_pool2d(X, 2, ()).shape == (1, 4, 2, 2)
    )


@pytest.mark.parametrize(
    ("out", "error", "text"),
    [
        (np.frombuffer(bytes(8), np.float32), ValueError, "read-only; pass a writable"),
        (np.ndarray(2, np.float32, bytearray(4), strides=(0,)), ValueError, "share memory"),
        (np.ndarray((2, 2), np.float32, bytearray(12), strides=(4, 4)), ValueError, "share memory"),
        ([0.0, 0.0], TypeError, "out is of type list"),
        (pack(ones(1, 2)), TypeError, "out is of type PackedWeights"),
    ],
)
def test_an_out_that_cannot_hold_the_result_is_refused(out, error, text):
    with pytest.raises(error, match=text):
        linear(ones(3), ones(2, 3), out=out)


def test_an_out_may_interleave_its_axes(random):
    x, out = random(3, 2), np.ndarray((3, 2), np.float32, bytearray(32), strides=(8, 12))
    assert samebits.relu(x, out=out).tobytes() == samebits.relu(x).tobytes()


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: pack(ones(3)), ValueError, "w has shape (3,)"),
        (lambda: pack(ones(*[1] * 6)), ValueError, "3 to 5 axes"),
        (lambda: pack(ones(4, 4), 2), ValueError, "groups (2) must be 1"),
        (lambda: pack(W, 4), ValueError, "a multiple of groups (4)"),
        (lambda: attention(X, X, X, X), TypeError, "mask has dtype float32, but it must be bool"),
        (lambda: attention(X, X, X, True), TypeError, "did you mean causal=True?"),
        (lambda: attention(X, X, X, np.ma.array(X > 0)), TypeError, "mask is a masked array"),
        (lambda: linear(X, None), TypeError, "it is required"),
        (lambda: attention(X, X, X, bias=X > 0), TypeError, "bias (ndarray) has dtype bool"),
        (lambda: samebits.softmax(X, (1, 2)), TypeError, "axis is (1, 2)"),
        (lambda: samebits.sum(X, True), TypeError, "axis is True"),
        (lambda: samebits.sum(X, np.array([1, 2])), TypeError, "axis is array([1, 2])"),
        (lambda: samebits.max_pool2d(X, 2, 2, 0, True), TypeError, "dilation is True"),
        (lambda: samebits.layer_norm(X, eps=None), TypeError, "eps is None"),
        (lambda: samebits.relu(1.0), TypeError, "x is of type float"),
        (lambda: linear(X, X[0, 0], activation=abs), TypeError, "activation is <built-in"),
        (lambda: samebits.set_num_threads(0), ValueError, "threads is 0"),
        (lambda: samebits.set_num_threads(2**70), ValueError, "at most 1024"),
        (lambda: samebits.set_num_threads(1.5), TypeError, "threads is 1.5"),
        (lambda: samebits.set_isa("z80"), ValueError, samebits.available_isas()[0]),
        (lambda: samebits.set_isa(2), TypeError, "isa is 2"),
    ],
)
def test_bad_options_and_settings_are_named_and_change_nothing(call, error, text):
    before = samebits.get_isa(), samebits.get_num_threads()
    with pytest.raises(error, match=re.escape(text)):
        call()
    assert (samebits.get_isa(), samebits.get_num_threads()) == before


def test_calls_leak_nothing_whether_they_succeed_or_fail():
    x, w, out = np.asfortranarray(X), W.copy(), ones(1, 6, 3, 3)[..., ::-1]

    def work():
        for _ in range(200):
            conv2d(x, pack(w), stride=[1, 1], out=out)
            matmul(w, w, out=w * 0)
            samebits.array_hash(x)
            samebits.softmax(samebits.divide(1, x), 1)
            attention(x, x, x, x > 0, bias=x)
            for function, operands, options, _ in REFUSED:
                with contextlib.suppress(ValueError):
                    function(*operands, **options, out=out)

    def references():
        return [sys.getrefcount(array) for array in (x, w, out, X, W)]

    work()
    counts, blocks = references(), sys.getallocatedblocks()
    work()
    assert references() == counts
    assert sys.getallocatedblocks() - blocks < 100
