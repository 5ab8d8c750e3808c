"""Seeded random geometries, against float64 and PyTorch."""

import functools

import numpy as np
import pytest
import samebits
import torch
from support import assert_same_bits, assert_within_rounding


def check(actual, reference, operands, terms):
    tensors = [torch.from_numpy(operand) for operand in operands]
    exact = reference(*(tensor.double() for tensor in tensors))
    magnitude = reference(*(tensor.double().abs() for tensor in tensors))
    assert_within_rounding(actual, exact, magnitude, terms)
    assert_within_rounding(actual, reference(*tensors), magnitude, 2 * terms + 1)


def test_linear_agrees_for_any_leading_axes(rng, random):
    for _ in range(200):
        n, k = rng.integers(0, 40, 2)
        x = random(*rng.integers(1, 4, rng.integers(0, 8)), k)
        w, bias = random(n, k), random(n)
        result = samebits.linear(x, w, bias)
        check(result, torch.nn.functional.linear, (x, w, bias), k)
        assert_same_bits(samebits.linear(x, samebits.pack(w), bias), result)


def test_matmul_broadcasts_as_numpy_does(rng, random):
    def operand(batch, matrix, k):
        if rng.random() < 0.15:
            return random(k)
        sizes = np.where(rng.random(len(batch)) < 0.3, 1, batch)
        return random(*sizes[rng.integers(0, 3) :], *matrix)

    for _ in range(400):
        m, n, k = rng.integers(0, 20, 3)
        batch = rng.choice(4, rng.integers(0, 8), p=[0.02, 0.18, 0.6, 0.2])
        a, b = operand(batch, (m, k), k), operand(batch, (k, n), k)
        result = samebits.matmul(a, b)
        assert type(result) is type(a @ b)
        check(result, torch.matmul, (a, b), k)


def test_each_matrix_of_a_deep_batch_has_the_bits_it_has_alone(random):
    a, b = random(2, 1, 3, 2, 1, 2, 5, 27), random(2, 1, 2, 3, 2, 27, 7)
    result = samebits.matmul(a, b)
    a, b = (np.broadcast_to(x, result.shape[:-2] + x.shape[-2:]) for x in (a, b))
    for index in np.ndindex(result.shape[:-2]):
        assert_same_bits(result[index], samebits.linear(a[index], b[index].T.copy()))


def random_options(rng, rank):
    def sizes(least, most):
        values = rng.integers(least, most + 1, rank).tolist()
        return [values[0], values[:1], values, tuple(values)][rng.integers(4)]

    padding = ["same", "valid", sizes(0, 4), sizes(0, 1)][rng.integers(4)]
    return {
        "stride": 1 if padding == "same" else sizes(1, 3),
        "padding": padding,
        "dilation": sizes(1, 3),
        "groups": int(rng.integers(1, 4)),
    }


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_convolutions_mean_and_refuse_what_pytorchs_do(rng, random, rank):
    ours, theirs = (getattr(module, f"conv{rank}d") for module in (samebits, torch.nn.functional))
    refused = 0
    for _ in range(150):
        options = random_options(rng, rank)
        groups, (inputs, outputs) = options["groups"], rng.integers(1, 6, 2)
        batch = [(), (0,), (1,), (2,), (3,)][rng.integers(5)]
        x = random(*batch, groups * inputs, *rng.integers(1, 12, rank))
        w = random(groups * outputs, inputs, *rng.integers(1, 5, rank))
        bias = random(len(w))

        def reference(*tensors, options=options):
            return theirs(*tensors, **options)

        try:
            reference(torch.from_numpy(x), torch.from_numpy(w))
        except RuntimeError:
            refused += 1
            with pytest.raises(ValueError, match="larger than the padded input"):
                ours(x, w, **options)
            continue
        result = ours(x, w, bias, **options)
        check(result, reference, (x, w, bias), w[0].size)
        assert_same_bits(ours(x, samebits.pack(w, groups), bias, **options), result)
    assert 0 < refused < 75


def random_transposed(rng, random):
    rank, groups = int(rng.integers(1, 4)), int(rng.integers(1, 3))
    stride, dilation = rng.integers(1, 5, rank), rng.integers(1, 3, rank)
    options = {
        "stride": stride.tolist(),
        "padding": rng.integers(0, 2, rank).tolist(),
        "output_padding": rng.integers(0, stride).tolist(),
        "groups": groups,
        "dilation": dilation.tolist(),
    }
    w = random(groups * rng.integers(1, 4), rng.choice([1, 3, 17]), *rng.integers(1, 5, rank))
    x = random(*[2][: rng.integers(2)], len(w), *rng.integers(3, 6, rank))
    return rank, (x, w, random(groups * w.shape[1])), options


def test_transposed_convolutions_agree_and_take_packed_weights(rng, random):
    for _ in range(30):
        rank, (x, w, bias), options = random_transposed(rng, random)
        ours = functools.partial(getattr(samebits, f"conv_transpose{rank}d"), **options)
        theirs = getattr(torch.nn.functional, f"conv_transpose{rank}d")
        result = ours(x, w, bias)
        check(result, functools.partial(theirs, **options), (x, w, bias), w[:, 0].size)
        assert_same_bits(ours(x, samebits.pack(w, options["groups"]), bias), result)


@pytest.mark.parametrize("layouts", [True, (True, False), (False, True)])
@pytest.mark.parametrize("batch", [(), (2,)])
def test_channels_last_has_the_bits_of_channels_first(random, layouts, batch):
    x, w = random(*batch, 5, 6, 7), random(5, 5, 3, 2)
    x_last, out_last = layouts if isinstance(layouts, tuple) else (layouts, layouts)
    given = np.moveaxis(x, -3, -1) if x_last else x
    for function, argument in (
        (samebits.conv2d, w),
        (samebits.conv_transpose2d, w),
        (samebits.max_pool2d, 2),
        (samebits.avg_pool2d, 3),
    ):
        expected = function(x, argument)
        result = function(given, argument, channels_last=layouts)
        assert_same_bits(result, np.moveaxis(expected, -3, -1) if out_last else expected)


def test_a_convolutions_batch_norm_has_the_bits_of_the_separate_call(random):
    x, w, residual = random(2, 3, 9), random(4, 3, 2), random(2, 4, 8)
    norm = random(4), random(4) ** 2, random(4), None, 1e-3
    expected = samebits.relu(
        samebits.add(samebits.batch_norm(samebits.conv1d(x, w), *norm), residual)
    )
    result = samebits.conv1d(x, w, batch_norm=norm, residual=residual, activation="relu")
    assert_same_bits(result, expected)
    with pytest.raises(TypeError, match="batch_norm must be a tuple"):
        samebits.conv1d(x, w, batch_norm=norm[:4])
    with pytest.raises(ValueError, match=r"mean must have shape \(4,\)"):
        samebits.conv1d(x, w, batch_norm=(random(3), *norm[1:]))
    with pytest.raises(TypeError, match="channels_last is 1"):
        samebits.conv1d(x, w, channels_last=1)
