"""samebits.apply() and the functions that are generated with it."""

import inspect
import math

import numpy as np
import pytest
import samebits
import torch
from samebits._tensor_ops import SIGNATURES
from support import ROOT, assert_same_bits, peak_bytes

PINS = [
    line for path in sorted(ROOT.glob("tests/pins/*.txt")) for line in path.read_text().splitlines()
]
HEADER = (ROOT / "include/samebits.h").read_text().partition("struct samebits_apply_desc {")[2]


def option_value(name, text):
    words = text.split(",") if text else []
    items = [w if w[0].islower() else int(w) if w.strip("-").isdigit() else float(w) for w in words]
    return items if len(items) != 1 or f" {name}[" in HEADER.partition("}")[0] else items[0]


def pinned_call(line):
    """As tests/pins/README.md describes it."""
    _, op, *words = line.split()
    inputs, state = [], 1
    for word in (word for word in words if "=" not in word):
        if word == "-":
            inputs.append(None)
            continue
        dtype, low, high, sizes = word.split(":")
        shape = [int(size) for size in sizes.split(",") if size]
        states = [state := (state * 1664525 + 1013904223) % 2**32 for _ in range(math.prod(shape))]
        values = float(low) + (float(high) - float(low)) * (np.array(states) / 2**32)
        inputs.append((np.floor(values) if "int" in dtype else values).astype(dtype).reshape(shape))
    pairs = (word.split("=") for word in words if "=" in word)
    options = {name: option_value(name, text) for name, text in pairs}
    return op, inputs, options | dict.fromkeys(filter(None, SIGNATURES[op][2]), True)


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def hash_of(results):
    value = 0xCBF29CE484222325
    for result in as_tuple(results):
        is_bfloat16 = result.dtype is torch.bfloat16
        for byte in np.asarray(result.view(torch.int16) if is_bfloat16 else result).tobytes():
            value = (value ^ byte) * 0x100000001B3 % 2**64
    return f"{value:016x}"


def reversed_and_transposed(array):
    return np.flip(np.array(np.flip(array), order="F")) if array.ndim else array


def unaligned_and_swapped(array):
    copy = np.ndarray(array.shape, array.dtype.newbyteorder(), bytearray(array.nbytes + 1), 1)
    copy[...] = array
    return copy


@pytest.mark.parametrize(
    "form", [np.asarray, torch.from_numpy, reversed_and_transposed, unaligned_and_swapped]
)
def test_every_pinned_call_has_its_hash(form):
    for line in PINS:
        op, inputs, options = pinned_call(line)
        results = samebits.apply(op, *[x if x is None else form(x) for x in inputs], **options)
        assert hash_of(results) == line.split()[0], line
        is_tensor = form is torch.from_numpy and bool(inputs)
        assert all(torch.is_tensor(result) == is_tensor for result in as_tuple(results)), line


def test_the_named_functions_write_their_outs():
    for line in PINS:
        op, inputs, options = pinned_call(line)
        if inspect.getmodule(getattr(samebits, op, None)) is samebits._tensor_ops:
            results = as_tuple(samebits.apply(op, *inputs, **options))
            outs = tuple(reversed_and_transposed(np.zeros_like(result)) for result in results)
            given = getattr(samebits, op)(*inputs, **options, out=outs if outs[1:] else outs[0])
            assert all(a is b for a, b in zip(as_tuple(given), outs, strict=True)), line
            assert hash_of(outs) == line.split()[0], line


def test_out_may_overlap_an_input():
    for line in PINS:
        op, inputs, options = pinned_call(line)
        first, *others = as_tuple(samebits.apply(op, *inputs, **options))
        if inputs and (inputs[0].dtype, inputs[0].shape) == (first.dtype, first.shape):
            for view in np.asarray, np.flip:
                x = inputs[0].copy()
                out = (view(x), *[None] * len(others)) if others else view(x)
                results = samebits.apply(op, x, *inputs[1:], **options, out=out)
                assert hash_of(results) == line.split()[0], line


def test_a_strided_tensor_is_written_in_place_and_its_version_rises():
    out = torch.zeros(300, 400).T
    version = out._version
    assert peak_bytes(samebits.random_normal, shape=out.shape, seed=-1, out=out) < 10000
    assert out._version > version
    assert_same_bits(out, samebits.random_normal(shape=(400, 300), seed=2**64 - 1))


def test_a_slice_of_random_numbers_can_be_made_alone():
    whole = samebits.random_uniform(shape=(5, 77), seed=3, stream=4)
    assert_same_bits(samebits.random_uniform(shape=[77], seed=3, stream=4, offset=154), whole[2])


ZEROS = np.zeros(3, np.float32)


@pytest.mark.parametrize(
    ("error", "message", "changes"),
    [
        (TypeError, "seed is True", {"seed": True}),
        (TypeError, "seed is 1.0", {"seed": 1.0}),
        (TypeError, "seed is None", {"seed": None}),
        (ValueError, "does not fit 64 bits", {"seed": 2**64}),
        (TypeError, "shape is 3, but it must be a sequence", {"shape": 3}),
        (ValueError, "at least 0", {"shape": (-3,)}),
        (ValueError, "at most 8", {"shape": (1,) * 9}),
        (TypeError, "no option sead", {"sead": 1}),
        (TypeError, "out has dtype float64", {"out": np.zeros(3)}),
        (TypeError, "out is of type list", {"out": [0, 0, 0]}),
        (TypeError, "masked", {"out": np.ma.masked_array(ZEROS)}),
        (ValueError, r"the result's shape, \(3,\)", {"out": ZEROS[:2]}),
        (ValueError, "read-only", {"out": np.broadcast_to(ZEROS, 3)}),
        (ValueError, "overlap", {"out": torch.zeros(1).expand(3)}),
        (ValueError, "requires grad", {"out": torch.zeros(3, requires_grad=True)}),
        (ValueError, "aligned", {"out": unaligned_and_swapped(ZEROS)}),
    ],
)
def test_a_bad_argument_is_named(error, message, changes):
    with pytest.raises(error, match=message):
        samebits.apply("random_uniform", **{"shape": (3,), "seed": 1} | changes)
    assert not ZEROS.any()


CUBE = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def test_defaults_numbers_and_axes_mean_what_they_do_in_numpy():
    assert_same_bits(samebits.amax(CUBE), CUBE.max(-1))
    assert_same_bits(samebits.amax(CUBE, axes=(-1, 0)), CUBE.max((0, 2)))
    assert samebits.argmax(CUBE, axes=None) == 23
    assert_same_bits(samebits.apply("subtract", 0.1, CUBE), np.float32(0.1) - CUBE)
    assert samebits.apply("subtract", 0.1, np.ones(1))[0] == 0.1 - 1
    assert samebits.variance(CUBE, return_mean=True)[1][0, 0] == 1.5


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "needs an axis", lambda: samebits.amax(CUBE, axes=())),
        (ValueError, "has 3 axes", lambda: samebits.amax(CUBE, axes=3)),
        (ValueError, "repeats", lambda: samebits.amax(CUBE, axes=(2, -1))),
        (ValueError, "ascending", lambda: samebits.resize(CUBE, axes=(2, 1), sizes=(1, 2))),
        (ValueError, "one of 'linear'", lambda: samebits.resize(CUBE, interpolation="area")),
        (TypeError, "must be a number", lambda: samebits.instance_norm(CUBE, epsilon=False)),
        (TypeError, "needs the option k", lambda: samebits.apply("top_k", CUBE)),
        (TypeError, "tuple of 2", lambda: samebits.sort(CUBE, out=CUBE)),
        (TypeError, "x has dtype int32", lambda: samebits.amax(np.zeros(2, np.int32))),
        (TypeError, "x is of type list", lambda: samebits.amax([1.0])),
        (TypeError, "x is of type NoneType", lambda: samebits.amax(None)),
        (TypeError, "masked", lambda: samebits.amax(np.ma.masked_array(CUBE))),
        (ValueError, "the most is 8", lambda: samebits.amax(CUBE[(None,) * 6])),
    ],
)
def test_a_bad_input_or_option_is_named(error, message, call):
    with pytest.raises(error, match=message):
        call()
