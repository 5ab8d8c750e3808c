"""Seeded random geometries, against float64 and PyTorch."""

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
