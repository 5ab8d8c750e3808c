import json
import os

import cases
import numpy as np
import pytest
import samebits
import torch
from cases import CASES, result_of
from probes import needs_torchscript
from samebits.torch import reproducible
from support import assert_same_bits, python
from torch.nn import functional as F

# Otherwise PyTorch splits the first two into other steps, and fuses the last two.
WHOLE_ONLY_FROM_PYTHON = (
    "rms norm",
    "broadcast attention",
    "multi-head attention",
    "transformer encoder",
)


@pytest.mark.parametrize("name", CASES)
def test_a_call_is_close_to_pytorchs_and_has_the_same_bits_by_every_route(name):
    with torch.no_grad():
        plain = result_of(name)
    results = []
    for gradients_off in torch.no_grad, torch.inference_mode:
        with gradients_off(), reproducible(strict=True):
            results.append(result_of(name))
            if name not in WHOLE_ONLY_FROM_PYTHON:
                with torch._C.DisableTorchFunction():  # as from C++, past the shortcuts
                    results.append(result_of(name))
    torch.testing.assert_close(results[0], plain, rtol=1e-5, atol=3e-6 * plain.abs().max().item())
    for result in results[1:]:
        assert_same_bits(result, results[0])


@pytest.mark.parametrize(("capability", "isa", "threads"), [("default", -1, 1), ("avx2", 0, 3)])
def test_no_call_depends_on_pytorchs_cpu_capability(capability, isa, threads):
    settings = {
        "ATEN_CPU_CAPABILITY": capability,
        "ONEDNN_MAX_CPU_ISA": "AVX2",
        "SAMEBITS_ISA": samebits.available_isas()[isa],
        "SAMEBITS_NUM_THREADS": str(threads),
        "OMP_NUM_THREADS": str(threads),
    }
    assert json.loads(python(cases.__file__, env=os.environ | settings)) == cases.hashes()


def test_arithmetic_is_one_correctly_rounded_operation_at_a_time():
    x, y = cases.positive, cases.y
    a, b, third = x.numpy(), y.numpy(), np.float32(0.3)
    with reproducible(strict=True):
        assert_same_bits(x / 0.3, a / third)
        assert_same_bits(x * 0.3, a * third)
        assert_same_bits(x.rsqrt(), 1 / np.sqrt(a))
        assert_same_bits(x.add(y, alpha=0.3), a + b * third)
        assert_same_bits(x**3, a * a * a)


def test_powers_and_logarithms_are_float64s_rounded():
    edges = [0, 0.5, 1, 2, 3, 10, 1000, 1e-40, 3e38, np.inf, np.nan]
    values = torch.cat([torch.tensor(edges), -torch.tensor(edges), cases.w[0] * 9])
    for call in torch.log2, torch.log10, torch.exp2, lambda x: x[:, None] ** x:
        expected = call(values.double()).float()
        with reproducible(strict=True):
            result = call(values)
        torch.testing.assert_close(result, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("name", ["cos", "exp", "log", "sin", "sqrt"])
def test_the_functions_for_tables_take_float64(name):
    x = cases.positive.double().mT
    with reproducible(strict=True):
        result = getattr(torch, name)(x)
    assert torch.equal(result, samebits.apply(name, x))
    torch.testing.assert_close(result, getattr(torch, name)(x), rtol=1e-15, atol=0)


def test_a_function_of_two_keeps_the_memory_format():
    image = cases.image.contiguous(memory_format=torch.channels_last)
    slopes = torch.full((image.shape[1],), 0.25)
    with reproducible(strict=True):
        results = F.prelu(image, slopes), image % 3, 2**image
    assert {each.stride() for each in results} == {image.stride()}


@pytest.mark.parametrize("name", ["fmod", "remainder", "floor_divide"])
def test_remainders_and_floor_division_are_numpys(name):
    edges = torch.tensor([0, 0.1, 1, 2, 3, 7, 1e-30, 1e9, 3e38, np.inf, np.nan])
    values = torch.cat([edges, -edges, cases.w[0] * 9])
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(values[:, None].numpy(), values.numpy())
    with reproducible(strict=True):
        result = getattr(torch, name)(values[:, None], values)
    np.testing.assert_array_equal(result.numpy(), expected)


def test_products_have_the_bits_of_the_direct_calls():
    expected = samebits.linear(cases.x, cases.w, cases.bias)
    with reproducible(strict=True):
        assert_same_bits(result_of("linear"), expected)
        assert_same_bits(result_of("addmm"), expected[0])


MIXTURES = {
    "batched": lambda p, v: p @ v.expand(len(p), -1, -1),
    "einsum": lambda p, v: torch.einsum("hqk,kd->qhd", p, v),
    "einsum that swaps": lambda p, v: torch.einsum("hqk,kd->dhq", p, v),
    "expanded": lambda p, v: p[:1, :1].expand(2, 3, -1) @ v[None, :, :1].expand(2, -1, 4),
    "linear": lambda p, v: F.linear(p, v.T, cases.bias[:7]),
    "linear, expanded": lambda p, v: F.linear(p, v[:, 0].expand(7, -1), cases.bias[:7]),
    "matrix": lambda p, v: p @ v,
    "on the right": lambda p, v: v.T @ p.mT,
    "one column": lambda p, v: p @ v[:, 0],
    "one row": lambda p, v: p[0, 0] @ v,
    "vectors": lambda p, v: p[0, 0] @ v[:, 0],
}


@pytest.mark.parametrize("name", MIXTURES)
@pytest.mark.parametrize("padding", [(0, 1), (0, 11), (3, 0), (5, 14)])
def test_masked_keys_do_not_change_attention_that_is_written_out(name, padding):
    scores, v = cases.random(3, 5, 21), cases.random(21, 7)
    with reproducible(strict=True):
        expected = MIXTURES[name](scores.softmax(-1), v)
        masked = F.pad(scores, padding, value=torch.finfo().min).softmax(-1)
        assert_same_bits(MIXTURES[name](masked, F.pad(v, (0, 0, *padding), value=9)), expected)
    torch.testing.assert_close(expected, MIXTURES[name](scores.softmax(-1), v))


@pytest.mark.parametrize("name", MIXTURES)
def test_with_pad_invariant_zeros_change_no_product(name):
    p, v, product = cases.random(3, 5, 21), cases.random(21, 7), MIXTURES[name]
    with reproducible(strict=True, pad_invariant=True):
        padded = product(F.pad(p, (5, 14)), F.pad(v, (0, 0, 5, 14), value=9))
        assert_same_bits(padded, product(p, v))


def test_the_innermost_block_decides_whether_products_are_extended():
    a, b = cases.random(6, 37), cases.random(37, 70)
    plain, extended = samebits.matmul(a, b), samebits.matmul(a, b, zero_extended=True)
    assert not torch.equal(plain, extended)
    with reproducible(pad_invariant=True):
        with reproducible():
            assert_same_bits(a @ b, plain)
        assert_same_bits(a @ b, extended)
        with torch._C.DisableTorchFunction():
            assert_same_bits(a @ b, extended)


def test_only_rows_of_probabilities_are_extended():
    rows, v = cases.random(6, 37).softmax(-1), cases.random(37, 70)
    rows[1] *= 1.001
    rows[4, -2:] += torch.tensor([1, -1])
    expected = samebits.matmul(F.pad(rows, (0, 11)), F.pad(v, (0, 0, 0, 11)))
    expected[[1, 4]] = samebits.matmul(rows[[1, 4]], v)
    with reproducible(strict=True):
        assert_same_bits(rows @ v, expected)
        assert_same_bits(v.T @ rows.T, expected.T)


@pytest.mark.parametrize("axes", [(0, 1), (1, 0)])
def test_out_may_be_the_input(axes):
    x = cases.random(5, 5).permute(axes)
    expected = samebits.exp(x)
    with reproducible(strict=True):
        assert torch.exp(x, out=x) is x
    assert_same_bits(x, expected)


def test_a_channels_last_image_stays_so():
    with torch.no_grad(), reproducible(strict=True):
        assert result_of("conv2d, channels last").is_contiguous(memory_format=torch.channels_last)


IMAGES = {
    "contiguous": cases.image,
    "channels last": cases.random(2, 13, 11, 6).permute(0, 3, 1, 2),
    "a slice of channels last": cases.random(2, 13, 11, 9).permute(0, 3, 1, 2)[:, :6],
    "one channel, last": cases.random(2, 13, 11, 1).permute(0, 3, 1, 2),
}
ON_IMAGES = {
    "convolution": lambda x: F.conv2d(x, cases.random(4, x.shape[1], 3, 3)),
    "transposed convolution": lambda x: F.conv_transpose2d(x, cases.random(x.shape[1], 4, 3, 3)),
    "group norm": lambda x: F.group_norm(x, 1),
    "average pool 1d": lambda x: F.avg_pool1d(x.flatten(2), 2),
    "adaptive pool": lambda x: F.adaptive_avg_pool2d(x, 3),
    "bilinear": lambda x: F.interpolate(x, (5, 7), mode="bilinear"),
    "attention": lambda x: F.scaled_dot_product_attention(x, x, x),
}


@pytest.mark.parametrize("image", IMAGES)
@pytest.mark.parametrize("name", ON_IMAGES)
def test_a_result_is_laid_out_as_pytorchs(name, image):
    plain = ON_IMAGES[name](IMAGES[image])
    with reproducible(strict=True):
        result = ON_IMAGES[name](IMAGES[image])
    torch.testing.assert_close(
        result.squeeze(), plain.squeeze(), rtol=0, atol=1e-4, check_stride=True
    )


def test_a_distance_is_the_same_in_any_batch():
    with reproducible(strict=True):
        assert_same_bits(torch.cdist(cases.x[0], cases.w)[:2], torch.cdist(cases.x[0, :2], cases.w))


def test_the_default_transformer_encoder_does_not_take_its_nested_path():
    encoder = cases.seeded(torch.nn.TransformerEncoder(cases.encoder_layer, 2))
    with torch.no_grad(), reproducible(strict=True):
        batch = encoder(cases.x, src_key_padding_mask=cases.padding)
        assert_same_bits(batch[2, :5], encoder(cases.x[2:, :5])[0])


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@needs_torchscript
def test_torchscript_gives_the_bits_of_the_module():
    module = cases.seeded(torch.nn.Sequential(torch.nn.Conv1d(37, 5, 3), torch.nn.LayerNorm(22)))
    traced = torch.jit.trace(module, cases.x)
    with torch.no_grad(), reproducible(strict=True):
        for _ in range(3):  # it is optimised after the first runs
            assert_same_bits(traced(cases.x), module(cases.x))
