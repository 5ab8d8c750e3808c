"""bfloat16 and float16: computed in float32, and rounded where PyTorch stores a result."""

import pytest
import samebits
import torch
from cases import bias, image, k, positive, q, random, seeded, v, visible, w, x, y
from probes import needs_torchscript
from samebits.torch import reproducible
from torch.nn import functional as F

each_dtype = pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
channels = bias[:6]
STORED_ONCE = {
    "linear": (F.linear, x, w, bias),
    "strided linear": (lambda x, w, bias: F.linear(x.transpose(0, 1), w, bias), x, w, bias),
    "rms norm": (lambda x, w: F.rms_norm(x, [24], w), x, w[0]),
    "linear with a tail": (F.linear, x[..., :21], w[:, :21], bias),
    "matmul": (torch.matmul, x, y.mT),
    "scaled addmm": (lambda c, a, b: torch.addmm(c, a, b, beta=0.7, alpha=1.3), bias, x[0], w.T),
    "experts": (lambda a, b: F.grouped_mm(a, b.mT), x, y[:, :8]),
    "convolution": (F.conv2d, image, random(6, 6, 3, 3), channels),
    "transposed convolution": (F.conv_transpose2d, image, random(6, 6, 3, 3), channels),
    "attention": (F.scaled_dot_product_attention, q, k, v, visible),
    "attention with a bias": (F.scaled_dot_product_attention, q, k, v, random(9, 13)),
    "layer norm": (lambda x, w: F.layer_norm(x, [24], w), x, w[0]),
    "group norm": (lambda x, w: F.group_norm(x, 3, w), image, channels),
    "batch norm": (F.batch_norm, image, channels, channels.abs()),
    "pooling": (lambda x: F.avg_pool2d(x, 3), image),
    "softmax": (lambda x: x.softmax(1), x),
    "mean": (lambda x: x.mean(-1), x),
    "variance": (lambda x: x.var(1), x),
    "gelu": (F.gelu, x),
    "in place": (lambda x: F.silu(x.clone(), inplace=True), x),
    "rsqrt": (torch.rsqrt, positive),
    "cube": (lambda x: x**3, x),
    "softplus": (F.softplus, x),
    "cumsum": (lambda x: x.cumsum(1), x),
    "bilinear": (lambda x: F.interpolate(x, (5, 7), mode="bilinear"), image),
    "add": (torch.add, x, y),
    "divide": (torch.div, x, positive),
    "add a number": (lambda x: x.clone().add_(0.3), x),
    "add with alpha": (lambda x, y: x.add(y, alpha=0.3), x, y),
    "divide by a number": (lambda x: x / 0.3, x),
}


def as_type(operands, dtype):
    return [each.to(dtype) if each.is_floating_point() else each for each in operands]


def assert_equal(actual, expected):
    assert actual.dtype is expected.dtype
    assert torch.equal(actual.float().view(torch.int32), expected.float().view(torch.int32))


@each_dtype
@pytest.mark.parametrize("name", STORED_ONCE)
def test_a_result_is_that_of_float32_rounded_once_by_every_route(name, dtype):
    function, *operands = STORED_ONCE[name]
    operands = as_type(operands, dtype)
    for gradients_off in torch.no_grad, torch.inference_mode:
        with gradients_off(), reproducible(strict=True):
            expected = function(*as_type(operands, torch.float32)).to(dtype)
            assert_equal(function(*operands), expected)
            with torch._C.DisableTorchFunction():  # as from C++, past the shortcuts
                assert_equal(function(*operands), expected)


@needs_torchscript
@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("gradients", [torch.no_grad, torch.enable_grad, torch.inference_mode])
@each_dtype
def test_torchscript_has_the_bits_of_the_plain_call(dtype, gradients):
    def steps(x, w, bias):
        heads = F.rms_norm(F.linear(x.transpose(0, 1), w, bias), [19], bias)
        return F.scaled_dot_product_attention(heads, heads[:1], heads[:1])

    operands = as_type((x, w, bias), dtype)
    scripted = torch.jit.trace(steps, operands, check_trace=False)
    with gradients(), reproducible(strict=True):
        for _ in range(3):  # it is optimised after some runs
            assert_equal(scripted(*operands), steps(*operands))


@each_dtype
@pytest.mark.parametrize(
    "call",
    [
        lambda a: a + x,
        lambda a: a * x[0, 0, 0],
        lambda a: a[0, 0, 0] - x[0, 0, 0],
        lambda a: a * torch.arange(24),
        lambda a: a.clone().mul_(x),
        lambda a: a.bfloat16() + a.half(),
        lambda a: torch.lerp(a, -a, x[0, 0, 0]),
        lambda a: torch.mul(a, 0.3, out=torch.empty(0, dtype=a.dtype)),
        lambda a: a.softmax(-1, dtype=torch.float32),
        lambda a: a.sum(1, dtype=torch.float32),
        lambda a: a.cumsum(1, dtype=torch.float32),
        lambda a: (a > 0).sum(1, dtype=a.dtype),
        lambda a: torch.arange(0, 9, 0.3, dtype=a.dtype),
        lambda a: F.layer_norm(a, [24], w[0], w[1]),
        lambda a: F.group_norm(a, 1, x[0, :, 0], x[0, :, 1]),
        lambda a: F.rms_norm(a, [24], a[0, 0]),
        lambda a: F.scaled_dot_product_attention(query=a, key=a, value=a),
    ],
)
def test_a_result_has_pytorchs_dtype_and_is_close_to_it(call, dtype):
    with reproducible(strict=True):
        result = call(x.to(dtype))
    torch.testing.assert_close(result, call(x.to(dtype)), rtol=0.02, atol=0.02)


@each_dtype
def test_multi_head_attention_is_alike_alone_in_a_batch_and_in_inference_mode(dtype):
    layer = seeded(torch.nn.MultiheadAttention(24, 4, batch_first=True)).to(dtype)

    def attend(tokens):
        return layer(tokens, tokens, tokens, need_weights=False)[0]

    with torch.no_grad(), reproducible(strict=True):
        batch = attend(x.to(dtype))
        assert_equal(attend(x[1:2].to(dtype)), batch[1:2])
        with torch.inference_mode():
            assert_equal(attend(x.to(dtype)), batch)


@each_dtype
def test_a_product_reads_its_weights_as_they_are(dtype, monkeypatch):
    weight, given, linear = w.to(dtype), [], samebits.linear
    monkeypatch.setattr(samebits, "linear", lambda *a, **kw: given.append(a[1]) or linear(*a, **kw))
    with reproducible(strict=True):
        F.linear(x.to(dtype), weight), x.to(dtype) @ weight.T
    assert [(each.dtype, each.data_ptr()) for each in given] == [(dtype, weight.data_ptr())] * 2


@pytest.mark.parametrize(
    "call",
    [
        lambda: F.linear(x, w.bfloat16()),
        lambda: x.half() @ w.T.bfloat16(),
        lambda: F.conv2d(image.bfloat16(), random(6, 6, 3, 3)),
    ],
)
def test_operands_of_different_dtypes_raise_pytorchs_own_error(call):
    with reproducible(strict=True), pytest.raises(RuntimeError, match="type") as caught:
        call()
    assert caught.type is RuntimeError
