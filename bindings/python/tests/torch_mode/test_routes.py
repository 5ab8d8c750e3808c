"""The router serves the common calls by itself, with the results of the long way round."""

import functools

import pytest
import samebits
import torch
from cases import bias, image, k, q, random, v, visible, w, x, y
from samebits.torch import _mode, _shortcuts, reproducible
from torch.nn import functional as F

last, channels = image.to(memory_format=torch.channels_last), bias[:6].abs()
COMMON = {
    "views": (lambda x: x.transpose(0, 1)[1:].reshape(-1), x),
    "copies": (lambda x, y: torch.cat([x, -y]).masked_fill(torch.cat([x, y]) > 0, 1), x, y),
    "conversions": (lambda x: x.to(torch.float64).float(), x),
    "arithmetic": (lambda x, y: (1 - x * y).div_(0.3) + 0.3 * y.mT.mT, x, y),
    "square": (lambda x: x.pow(2), x),
    "linear": (F.linear, x.transpose(0, 1), w, bias),
    "attention": (
        F.scaled_dot_product_attention,
        q.transpose(1, 2).contiguous().transpose(1, 2),
        k,
        v,
        visible,
    ),
    "layer norm": (lambda x, w: F.layer_norm(x, (24,), w, w), x, w[0]),
    "batch norm": (F.batch_norm, image, channels, channels),
    "batch norm, channels last": (F.batch_norm, last, channels, channels),
    "group norm": (lambda x, w: F.group_norm(x, 3, w), last, channels),
    "pooling": (torch.nn.Sequential(torch.nn.MaxPool2d(2), torch.nn.AvgPool2d(2)), last),
    "softmax of a slice": (lambda x: x[:, ::2].softmax(-1), x),
    "mean": (lambda x: x.mean(-1, keepdim=True), x),
    "gelu": (F.gelu, last),
    "in place": (lambda x: F.relu6(F.silu(x.clone(), inplace=True), inplace=True), last),
    "hardtanh": (torch.nn.ReLU6(), last),
    "dropout": (torch.nn.Dropout().eval(), x),
    "embedding": (F.embedding, torch.arange(5), w),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize("name", COMMON)
def test_a_common_call_meets_no_handler_in_python(name, dtype, monkeypatch):
    function, *given = COMMON[name]
    operands = [each.to(dtype) if each.is_floating_point() else each for each in given]
    with torch.inference_mode(), reproducible(strict=True):
        with torch._C.DisableTorchFunction():
            expected = function(*operands)
        with monkeypatch.context() as patch:
            patch.setattr(_shortcuts.Shortcuts, "in_general", None)
            patch.setattr(_mode.Dispatcher, "__torch_dispatch__", None)
            result = function(*operands)
    torch.testing.assert_close(result, expected, rtol=0, atol=0, check_stride=True)


@pytest.mark.parametrize("name", ["add", "add_", "mul", "mul_"])
def test_threads_share_a_large_sum_or_product_with_pytorchs_bits(name, request):
    request.addfinalizer(functools.partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(3)
    samebits.set_num_threads(3)
    a, b = random(7, 20011).round(), random(7, 20011, seed=1).trunc()  # with zeros of both signs
    for other in b, b[0], b.T.contiguous().T:
        expected, target = getattr(a.clone(), name)(other), a.clone()
        with reproducible(strict=True):
            result = getattr(target, name)(other)
        assert torch.equal(result.view(torch.int32), expected.view(torch.int32))
        assert (result is target, target._version) == (name.endswith("_"),) * 2


GROWN = {
    "an operand that was copied": lambda: (
        F.linear(given := x.clone().mT, w[:, :1].expand(19, 37)),
        given,
    )[1],
    "a searched operand": lambda: ((given := x[..., :21].softmax(-1)) @ y[:, :21], given)[1],
    "small weights": lambda: (
        F.conv2d(image, given := torch.nn.Parameter(random(4, 6, 3, 3).clone(), False)),
        given,
    )[1],
    "a mask": lambda: (
        F.scaled_dot_product_attention(q, k, v, given := visible.mT.clone().mT),
        given,
    )[1],
    "a result": lambda: F.linear(x, w),
    "a 16-bit result": lambda: F.gelu(x.half()),
    "an empty result": lambda: x[:0].exp(),
    "a result of many axes": lambda: x.view(3, 37, 2, 2, 2, 3, 1).exp(),
    "indices": lambda: x.topk(2)[1],
    "a variance": lambda: x.var(1),
    "bytes": lambda: F.interpolate(image.abs().byte(), 5, mode="bilinear"),
}


@pytest.mark.parametrize("name", GROWN)
def test_a_tensor_that_samebits_has_read_or_made_can_grow(name):
    with reproducible(strict=True):
        tensor = GROWN[name]()
    assert tensor.resize_(100_000).untyped_storage().nbytes() >= 100_000


def test_an_embedding_refuses_the_padding_that_pytorch_refuses():
    with reproducible(strict=True), pytest.raises(AssertionError, match="Padding_idx"):
        F.embedding(torch.arange(2), w[:2], padding_idx=7)
