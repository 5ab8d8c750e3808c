"""16-bit weights, and the zero-extended order."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import samebits
import torch
from support import assert_same_bits, peak_bytes, scattered

HALVES = pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
# Never regenerate it: it stands for the files that users hold.
FORMAT_2 = Path(__file__).with_name("packed-format-2.pickle")
FORMAT_2_WEIGHTS = (torch.arange(48) / 4 - 3).reshape(8, 6).bfloat16()


@HALVES
@pytest.mark.parametrize("rows", [1, 7])
def test_a_tensor_gives_the_bits_of_its_float32_copy(isa, random, dtype, rows):
    x, w = random(rows, 37), torch.from_numpy(random(37, 37)).to(dtype)
    for view in w, w.T, w[::2], w[:1].expand(5, 37), torch._neg_view(w), w.repeat(1, 2)[:, ::2]:
        expected = samebits.linear(x, view.float())
        assert_same_bits(samebits.linear(x, view), expected)
        assert_same_bits(samebits.linear(x, samebits.pack(view)), expected)
        assert_same_bits(samebits.matmul(x, view.T), expected)
        assert_same_bits(samebits.matmul(x, samebits.pack(view.T)), expected)


def test_a_float16_array_may_have_any_layout_and_batch(rng, random):
    for rank in [1, 2, 3, 4, 7] * 8:
        b = scattered(rng, random(*[2] * (rank - 2), *(9, 5)[:rank]).astype(np.float16))
        a = random(3, 9)
        for form in b, b[::-1], b.astype(">f2"):
            assert_same_bits(samebits.matmul(a, form), samebits.matmul(a, form.astype(np.float32)))


def test_weights_are_not_copied_to_widen_them(random):
    w = random(512, 512).astype(np.float16)
    assert peak_bytes(samebits.linear, random(1, 512), w) < w.nbytes / 8


@HALVES
def test_every_pattern_but_a_nans_survives_pickling_to_another_isa(dtype):
    w = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype).reshape(256, 256)
    stored = pickle.dumps(samebits.pack(w))
    samebits.set_isa(samebits.available_isas()[-1])
    loaded = pickle.loads(stored)
    assert len(stored) < w.nbytes + 1000
    assert f"torch.{loaded.stored_as}" == str(dtype)
    assert_same_bits(loaded, w.float().masked_fill(w.isnan(), float("nan")))


def test_a_format_2_pickle_loads_and_is_what_every_isa_writes(isa):
    assert_same_bits(pickle.loads(FORMAT_2.read_bytes()), FORMAT_2_WEIGHTS.float())
    assert pickle.dumps(samebits.pack(FORMAT_2_WEIGHTS), protocol=4) == FORMAT_2.read_bytes()


@pytest.mark.parametrize("dtype", [None, "float32", 1])
def test_a_pickle_with_a_bad_dtype_is_damaged(dtype):
    state = samebits.pack(FORMAT_2_WEIGHTS).__getstate__() | {"dtype": dtype}
    with pytest.raises(ValueError, match="damaged"):
        object.__new__(samebits.PackedWeights).__setstate__(state)


def test_only_a_products_weights_may_have_16_bits(random):
    filters = random(2, 2, 2).astype(np.float16)
    with pytest.raises(TypeError, match=r"^w .*float16.*float32"):
        samebits.conv1d(random(2, 5), filters)
    with pytest.raises(ValueError, match="only a matrix packs in 16 bits"):
        samebits.pack(filters)
    for integers in torch.int16, torch.uint16:
        with pytest.raises(TypeError, match=r"^w .*int16"):
            samebits.linear(random(2), torch.zeros(2, 2, dtype=integers))


def test_a_16_bit_parameter_warns_of_its_gradient_at_the_callers_line(random):
    w = torch.nn.Parameter(FORMAT_2_WEIGHTS.clone())
    with pytest.warns(UserWarning, match="w requires grad") as caught:
        assert_same_bits(samebits.linear(x := random(6), w), samebits.linear(x, samebits.pack(w)))
    assert [warning.filename for warning in caught] == [__file__]


def test_a_zero_extended_product_ignores_zeros_around_its_terms(isa, random):
    x, w = random(6, 21), random(19, 21)
    expected = samebits.linear(*(np.pad(a, [(0, 0), (0, 3)]) for a in (x, w)))
    assert not np.array_equal(samebits.linear(x, w), expected)
    for padding in (0, 0), (0, 2), (5, 9):
        a, b = (np.pad(a, [(0, 0), padding]) for a in (x, w))
        assert_same_bits(samebits.linear(a, b, zero_extended=True), expected)
        assert_same_bits(samebits.linear(a, samebits.pack(b), zero_extended=True), expected)
        assert_same_bits(samebits.matmul(a, b.T, zero_extended=True), expected)
