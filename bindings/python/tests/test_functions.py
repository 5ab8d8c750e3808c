"""Elementwise and rowwise calls over seeded random geometries, against float64 and PyTorch."""

import numpy as np
import pytest
import samebits
import torch
from support import ROOT, assert_agrees, assert_same_bits, floats, scattered
from torch.nn import functional

# By name, the results and then the operands.
ANSWERS = {
    line.split()[0]: [floats(field) for field in line.split("|")[1:]]
    for line in (ROOT / "generated/answers.txt").read_text().splitlines()
    if not line.startswith("#")
}
UNARY = [name for name, columns in ANSWERS.items() if len(columns) == 2]
IN_PYTORCH = {
    **{n: f for n in UNARY if (f := getattr(torch, n, getattr(functional, n, None)))},
    "negate": torch.neg,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
}


def apply(name, *operands):
    """Two ops have no function of their own."""
    if name == "identity":
        return samebits.multiply(*operands, 1)
    if name == "gelu_tanh":
        return samebits.gelu(*operands, "tanh")
    assert name in samebits.__all__
    return getattr(samebits, name)(*operands)


def random_shape(rng, least_rank=0):
    rank = rng.integers(least_rank, 5)
    return tuple(
        rng.choice([0, 1, 2, 3, 9, 21], rank, p=[0.02, 0.2, 0.3, 0.3, 0.13, 0.05]).tolist()
    )


@pytest.mark.parametrize("name", ANSWERS)
def test_every_elementwise_op_gives_the_bits_of_its_recipe(name):
    results, *operands = ANSWERS[name]
    assert_same_bits(apply(name, *operands), results)


@pytest.mark.parametrize("name", IN_PYTORCH)
def test_functions_of_one_array_agree(rng, random, name):
    for _ in range(30):
        x = scattered(rng, 4 * random(*random_shape(rng, 1)))
        assert_agrees(apply(name, x), IN_PYTORCH[name], [x], 2e-6)


def test_functions_with_parameters_agree(random):
    x = 4 * random(5, 37)
    assert_agrees(samebits.clip(x, -1, 2), lambda x: x.clamp(-1, 2), [x], 0)
    assert_agrees(samebits.leaky_relu(x), functional.leaky_relu, [x], 2e-6)
    assert_agrees(samebits.celu(x, 0.7), lambda x: functional.celu(x, 0.7), [x], 2e-6)
    assert_agrees(samebits.softplus(x, 2, 3), lambda x: functional.softplus(x, 2, 3), [x], 2e-6)
    assert_agrees(samebits.elu(x, 2, 3, 0.5), lambda x: torch.ops.aten.elu(x, 2, 3, 0.5), [x], 2e-6)
    with pytest.raises(TypeError, match="beta is None"):
        samebits.clip(x, 0, None)


def test_a_chain_has_the_bits_of_the_separate_calls(random):
    x, scale = random(5, 37), random(37)
    steps = samebits.chain_steps(("multiply", 0, 1), ("elu", -1, 0, 2, 3, 0.5), ("divide", -1, -2))
    scaled = samebits.multiply(x, scale)
    expected = samebits.divide(samebits.elu(scaled, 2, 3, 0.5), scaled)
    assert_same_bits(samebits.chain(steps, x, scale), expected)
    with pytest.raises(ValueError, match="op is 'sum'"):
        samebits.chain_steps(("sum", 0))
    with pytest.raises(ValueError, match="0 numbers"):
        samebits.chain_steps(("exp",))


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide"])
def test_arithmetic_broadcasts_and_rounds_as_numpy_does(rng, random, name):
    def operand(shape):
        if rng.random() < 0.15:
            return [rng.normal(), 3, True][rng.integers(3)]
        sizes = [1 if rng.random() < 0.3 else size for size in shape]
        return scattered(rng, random(*sizes[rng.integers(0, 3) :]))

    for _ in range(500):
        shape = random_shape(rng)
        x, y = operand(shape), operand(shape)
        expected = getattr(np, name)(x, y, dtype=np.float32) + np.float32(0)
        result = getattr(samebits, name)(x, y)
        assert type(result) is type(expected)
        assert_same_bits(result, expected)
        out = scattered(rng, np.zeros_like(expected), writable=True)
        assert_same_bits(getattr(samebits, name)(x, y, out=out), expected)


def test_a_number_is_rounded_alike_when_the_thread_flushes_subnormals():
    one, expected = np.ones(1, np.float32), np.array([1e-40], np.float32)
    torch.set_flush_denormal(True)
    try:
        result = samebits.multiply(one, 1e-40)
    finally:
        torch.set_flush_denormal(False)
    assert_same_bits(result, expected)


@pytest.mark.parametrize("name", ["sum", "mean"])
def test_the_axes_of_a_reduction_form_one_row_in_the_arrays_order(rng, random, name):
    function = getattr(samebits, name)
    for _ in range(300):
        x = scattered(rng, random(*random_shape(rng)))
        axes = rng.permutation(x.ndim)[: rng.integers(x.ndim + 1)].tolist()
        given = tuple(axis - x.ndim * rng.integers(2) for axis in axes)
        given = None if len(axes) == x.ndim else given[0] if len(axes) == 1 else given
        keepdims = bool(rng.integers(2))
        result = function(x, given, keepdims=keepdims)
        length = int(np.prod([x.shape[axis] for axis in axes]))
        with np.errstate(invalid="ignore"):
            exact = x.sum(given, np.float64, keepdims=keepdims) / (length if name == "mean" else 1)
        assert result.shape == exact.shape
        np.testing.assert_allclose(result, exact, rtol=0, atol=2e-6 * length)
        rows = np.moveaxis(x, sorted(axes), range(-len(axes), 0)).reshape(exact.size, length)
        assert_same_bits(result.ravel(), function(rows.copy()))
        out = scattered(rng, np.zeros_like(result), writable=True)
        assert_same_bits(function(x, given, keepdims=keepdims, out=out), result)


@pytest.mark.parametrize(
    ("function", "reference"),
    [
        (samebits.softmax, torch.softmax),
        (samebits.log_softmax, torch.log_softmax),
        (samebits.l2_normalize, lambda x, axis: functional.normalize(x, dim=axis)),
    ],
)
def test_any_axis_gives_the_bits_of_the_last(rng, random, function, reference):
    for _ in range(150):
        x = scattered(rng, random(*random_shape(rng, 1)))
        axis = int(rng.integers(-x.ndim, x.ndim))
        result = function(x, axis)
        assert_agrees(result, reference, [x, axis], 2e-6)
        assert_same_bits(np.moveaxis(result, axis, -1), function(np.moveaxis(x, axis, -1).copy()))
        out = scattered(rng, x, writable=True)
        assert_same_bits(function(out, axis, out=out), result)


def test_l2_normalize_divides_by_no_less_than_eps():
    assert samebits.l2_normalize(np.array([3, 4], np.float32), eps=8).tolist() == [0.375, 0.5]


def test_normalisations_agree(rng, random):
    def layer_norm(x, weight, bias, eps=1e-5):
        return functional.layer_norm(x, x.shape[-1:], weight, bias, eps)

    def rms_norm(x, weight, bias, eps=1e-6):
        return functional.rms_norm(x, x.shape[-1:], weight, eps) + (0 if bias is None else bias)

    def batch_norm(x, mean, variance, weight, bias, eps=1e-5):
        return functional.batch_norm(x, mean, variance, weight, bias, eps=eps)

    for _ in range(100):
        size, eps = rng.integers(4, 40), [[], [1e-4]][rng.integers(2)]
        affine = [random(size) if rng.random() < 0.7 else None for _ in range(2)]
        # So small that a wrong eps shows.
        x = scattered(rng, random(*random_shape(rng), size) / 100)
        operands = [x, *affine, *eps]
        assert_agrees(samebits.rms_norm(*operands), rms_norm, operands, 2e-5)
        assert_agrees(samebits.layer_norm(*operands), layer_norm, operands, 2e-5)
        x = scattered(rng, random(rng.integers(1, 4), size, *random_shape(rng)[:3]) / 100)
        operands = [x, random(size) / 100, (random(size) / 100) ** 2, *affine, *eps]
        assert_agrees(samebits.batch_norm(*operands), batch_norm, operands, 2e-5)


@pytest.mark.parametrize("activation", [None, *UNARY])
@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (samebits.linear, [(2, 5, 19), (7, 19), (7,)]),
        (samebits.matmul, [(2, 2, 2, 2, 2, 3, 9), (2, 1, 2, 9, 4)]),
        (samebits.matmul, [(3, 5, 9), (9,)]),
        (samebits.conv1d, [(3, 9), (4, 3, 2)]),
        (samebits.conv2d, [(2, 3, 6, 7), (5, 3, 2, 3), (5,)]),
        (samebits.conv3d, [(1, 2, 3, 4, 5), (3, 2, 2, 2, 2)]),
    ],
)
def test_an_epilogue_has_the_bits_of_the_separate_calls(rng, random, function, shapes, activation):
    operands = [random(*shape) for shape in shapes]
    plain = function(*operands)
    for residual in (None, scattered(rng, random(*plain.shape))):
        expected = plain if residual is None else samebits.add(plain, residual)
        expected = apply(activation, expected) if activation else expected
        for out in (None, scattered(rng, np.zeros_like(plain), writable=True)):
            result = function(*operands, activation=activation, residual=residual, out=out)
            assert_same_bits(result, expected)
    out = residual.copy()
    assert_same_bits(function(*operands, activation=activation, residual=out, out=out), expected)


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("kind", ["max", "avg"])
def test_pooling_means_what_pytorchs_does(rng, random, kind, rank):
    ours, theirs = (getattr(module, f"{kind}_pool{rank}d") for module in (samebits, functional))
    for _ in range(100):
        kernel = rng.integers(1, 5, 1 if rng.random() < 0.3 else rank)
        sizes = [kernel, rng.integers(1, 4, rank), rng.integers(0, kernel // 2 + 1)]
        sizes += [rng.integers(1, 3, rank)] * (kind == "max")
        options = [size.tolist() if size.size > 1 else size.item() for size in sizes]
        options[1] = options[1] if rng.random() < 0.7 else None
        options += [bool(flag) for flag in rng.integers(2, size=1 + (kind == "avg"))]
        batch = [(), (0,), (1,), (2,)][rng.integers(4)]
        x = scattered(rng, random(*batch, rng.integers(1, 4), *rng.integers(7, 13, rank)))
        assert_agrees(ours(x, *options), theirs, [x, *options], 0 if kind == "max" else 1e-6)
