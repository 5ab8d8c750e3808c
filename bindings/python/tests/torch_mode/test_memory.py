"""No call takes over twice PyTorch's memory plus 64 MiB. PyTorch needs at least the result."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from cases import k, q, random
from samebits.torch import _pieces, _reductions, reproducible
from torch.nn import functional as F

MIB = 2**20
ones = torch.ones


def short(*shape):
    return ones(shape, dtype=torch.bfloat16)


def of_planes(function, *others):
    return lambda: (function, short(1, 8, 2048, 2048), *others)


CALLS = {
    "cdist": lambda: (torch.cdist, ones(100, 256), ones(2000, 256)),
    "embedding bag": lambda: (F.embedding_bag, ones(400, 500, dtype=torch.int64), ones(9, 128)),
    "power": lambda: (torch.pow, ones(8 * MIB), 1.5),
    "causal attention": lambda: (
        lambda q, k: F.scaled_dot_product_attention(q, k, k, is_causal=True),
        ones(1, 1, 9000, 8),
        ones(1, 1, 9001, 8),
    ),
    "range": lambda: (torch.linspace, 0, 1, 8 * MIB),
    "window": lambda: (torch.hann_window, 8 * MIB),
    # PyTorch's takes a copy of the weights, so the result is made to count as that much.
    "one draw": lambda: (lambda x: x.multinomial(1).expand(4 * MIB), ones(8 * MIB)),
    "lerp": lambda: (torch.lerp, *[ones(12 * MIB)] * 3),
    "in place": lambda: (lambda x, y: x.add_(y, alpha=2)[0], ones(20 * MIB), ones(20 * MIB)),
    "norms": lambda: (lambda x: x.norm(dim=1), ones(20 * 1024, 1024)),
    "one norm": lambda: (torch.norm, ones(20 * MIB)),
    "bilinear": lambda: (F.bilinear, ones(900, 128), ones(900, 8), ones(128, 128, 8)),
    "topk": lambda: (lambda x: x.topk(3)[1], ones(2000, 4000, dtype=torch.int32)),
    "probabilities": lambda: (torch.mm, torch.full((5000, 4001), 1 / 4001), ones(4001, 8)),
    "16-bit softmax": lambda: (torch.softmax, ones(16 * 1024, 1024, dtype=torch.bfloat16), 1),
    "16-bit attention": lambda: (
        F.scaled_dot_product_attention,
        ones(1, 32, 1, 64, dtype=torch.bfloat16),
        *[ones(1, 32, 6000, 64, dtype=torch.bfloat16)] * 2,
    ),
    "16-bit linear": lambda: (F.linear, *[ones(6000, 8, dtype=torch.bfloat16)] * 2),
    "16-bit convolution": of_planes(F.conv2d, short(2, 8, 3, 3)),
    "16-bit convolution that enlarges": lambda: (
        F.conv_transpose1d,
        short(1, 8, 2**17),
        short(8, 32, 8),
        None,
        8,
    ),
    "16-bit filters": lambda: (F.conv2d, short(1, 2048, 3, 3), short(2048, 2048, 3, 3)),
    "16-bit pooling": of_planes(F.avg_pool2d, 4),
    "16-bit adaptive pooling": of_planes(F.adaptive_avg_pool2d, 3),
    "16-bit resizing": of_planes(lambda x: F.interpolate(x, 99, mode="bilinear")),
    "16-bit variance": of_planes(lambda x: x.var(-1)),
    "16-bit variance of all": of_planes(lambda x: x.mT.std()),
    "16-bit sum of all": of_planes(torch.sum),
    "16-bit norm of all": of_planes(torch.norm),
    "16-bit logsumexp": of_planes(torch.logsumexp, -1),
    "16-bit cumsum": of_planes(torch.cumsum, -1),
    "16-bit cumsum of all": of_planes(lambda x: x.flatten().cumsum(0)),
    "16-bit batch norm": of_planes(F.batch_norm, short(8), short(8)),
    "16-bit group norm": of_planes(F.group_norm, 1),
    "16-bit instance norm": of_planes(F.instance_norm),
    "16-bit matrix by vector": lambda: (torch.mv, short(2**15, 1024), short(1024)),
    "16-bit grid": of_planes(lambda x: F.grid_sample(x, short(1, 9, 9, 2), align_corners=True)),
    "16-bit index_add": lambda: (
        torch.index_add,
        short(2, 2**15),
        0,
        ones(1024).long(),
        short(1024, 2**15),
    ),
    "function in place": lambda: (lambda x: x.exp_()[0], ones(20 * MIB)),
    "strided sum": lambda: (lambda x: x.T.sum(-1), ones(20 * 1024, 1024)),
    "16-bit loss": lambda: (F.nll_loss, short(1024, 2**15), ones(1024, dtype=torch.int64)),
    "integers from NaNs": lambda: (
        lambda x, y: x.copy_(y)[0],
        ones(20 * MIB).int(),
        ones(20 * MIB) * torch.nan,
    ),
}


def resident(kind):
    return 1024 * int(re.search(rf"{kind}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


@pytest.mark.skipif(not Path("/proc/self/clear_refs").exists(), reason="it needs Linux")
@pytest.mark.parametrize("name", CALLS)
def test_a_call_takes_little_more_than_its_result(name):
    function, *operands = CALLS[name]()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident("VmRSS")
    with reproducible(strict=True):
        result = function(*operands)
    assert resident("VmHWM") - before <= 2 * result.nbytes + 64 * MIB


x, y = random(5, 37, 24), random(37, 1)
image = random(2, 6, 23, 19).half()
last, channels = image.to(memory_format=torch.channels_last), random(6).half()
filters = random(6, 6, 3, 2).half()
IN_PIECES = {
    "ranges": lambda: torch.linspace(-1, 3, 999) + torch.arange(0.5, 999) + torch.fft.fftfreq(999),
    "window": lambda: torch.kaiser_window(999),
    "broadcast": lambda: torch.lerp(x[:2], y, x[0, 0]),
    "permuted": lambda: torch.add(x.permute(2, 0, 1), y.T, alpha=3),
    "in place, overlapping": lambda: (z := x.clone()).add_(z[0], alpha=3),
    "into out": lambda: torch.addcmul(x, y, y, out=torch.empty_like(x)),
    "logsumexp": lambda: x.logsumexp(1),
    "norm": lambda: x.norm(dim=(2, 0), keepdim=True),
    "one norm": lambda: random(7, 9001).norm(dim=(0, 1), keepdim=True),
    "bilinear": lambda: F.bilinear(x[0], x[1], x[:, :24]),
    "ranks": lambda: torch.cat([x.round().topk(3, 1)[1], x.round().median(1, True)[1]], 1),
    "16-bit matmul": lambda: x.half()[:, None] @ x.half().mT[:2],
    "cdist": lambda: torch.cdist(x[:2, :9], x[0]),
    "probabilities": lambda: x.mT.softmax(-1) @ x,
    "16-bit gelu": lambda: F.gelu(x.bfloat16().mT),
    "16-bit mean": lambda: x.bfloat16().mean((0, -1)),
    "16-bit softmax": lambda: F.softmax(x.bfloat16(), dim=1),
    "16-bit layer norm": lambda: F.layer_norm(x.half(), (37, 24), x[0].half()),
    "16-bit attention": lambda: F.scaled_dot_product_attention(
        q.half(), *[k[:, :2].half()] * 2, random(4, 1, 13).half(), enable_gqa=True
    ),
    "16-bit linear": lambda: F.linear(x.half(), x[0].half(), y[:, 0].half()),
    "16-bit convolution": lambda: F.conv2d(last, filters[:4], channels[:4], (2, 1), (1, 3), (1, 2)),
    "16-bit filters": lambda: F.conv2d(image, filters, channels, padding="valid"),
    "16-bit groups": lambda: F.conv2d(image, filters.repeat(1, 1, 2, 1)[:, :2], channels, groups=3),
    "16-bit transposed": lambda: F.conv_transpose2d(
        image, filters, channels, (2, 3), (2, 0), (1, 2)
    ),
    "16-bit pooling": lambda: F.avg_pool2d(last, 3, 2, 1, True, False),
    "16-bit max pooling": lambda: F.max_pool2d(image[0], (2, 3), dilation=2, ceil_mode=True),
    "16-bit resizing": lambda: F.interpolate(last, (9, 30), mode="bicubic"),
    "16-bit variance": lambda: torch.stack(torch.var_mean(last, (0, 2))),
    "16-bit cumsum": lambda: image.cumsum(2),
    "16-bit matrix by vector": lambda: x.half() @ x[0, 0].half(),
    "16-bit grid": lambda: F.grid_sample(last, random(2, 5, 7, 2).half(), align_corners=True),
    "16-bit index_add": lambda: x.half().index_add(-2, torch.arange(37) % 3, x.half()),
    "16-bit weight norm": lambda: torch._weight_norm(filters, channels.view(6, 1, 1, 1), 0),
    "16-bit log-sigmoid": lambda: F.logsigmoid(image),
    "least magnitude": lambda: x.norm(-math.inf, (2, 0)),
    "function in place": lambda: x.clone().mT.tanh_(),
    "16-bit glu": lambda: F.glu(last, 1),
    "16-bit batch norm": lambda: F.batch_norm(last, channels, channels.abs(), None, channels),
    "16-bit group norm": lambda: F.group_norm(last, 3, channels, -channels),
    "16-bit instance norm": lambda: F.instance_norm(image, weight=channels),
    "embedding bag": lambda: F.embedding_bag((x[0] * 9).long().abs(), x[1].half(), padding_idx=3),
}


@pytest.mark.parametrize("name", IN_PIECES)
def test_pieces_change_neither_bits_nor_layout(name, monkeypatch):
    with reproducible(strict=True):
        expected = IN_PIECES[name]()
        monkeypatch.setattr(_pieces, "MOST", 50)
        result = IN_PIECES[name]()
    torch.testing.assert_close(result, expected, rtol=0, atol=0, check_stride=True)


@pytest.mark.parametrize("seed", range(40))
def test_tiles_of_any_geometry_give_the_whole_calls_bits(seed, monkeypatch):
    pick = np.random.default_rng(seed).integers
    size, stride, dilation, groups = (int(pick(1, 4)) for _ in range(4))
    padding, x = int(pick(4)), random(2, 6, int(pick(20, 60))).half()
    weight = random(6, 6 // groups, size).half()
    calls = [
        lambda: F.conv1d(x, weight, None, stride, padding, dilation, groups),
        lambda: F.conv_transpose1d(x, weight, None, stride, padding, stride - 1, groups, dilation),
        lambda: F.avg_pool1d(x, size, stride, min(padding, size // 2), bool(seed % 2), False),
    ]
    with reproducible(strict=True):
        expected = [call() for call in calls]
        monkeypatch.setattr(_pieces, "MOST", 10)
        torch.testing.assert_close([call() for call in calls], expected, rtol=0, atol=0)


OF_LONG_ROWS = {
    "sum": lambda x: x.mT.sum(dtype=torch.float32),
    "mean": lambda x: x.mean((1, 2), True, dtype=torch.float32),
    "prod": lambda x: (1 + x.clamp(-1, 1) / 64).prod(-1, dtype=torch.float32),
    "variance": lambda x: torch.stack(_reductions.spread_and_mean(x, -1, 1, False)),
    "deviation": lambda x: _reductions.spread_and_mean(x, None, 0, True, root=True)[0],
    "cumsum": lambda x: x.cumsum(-1),
    "cumprod": lambda x: (1 + x.clamp(-1, 1) / 64).cumprod(-1, dtype=torch.float32),
    "logsumexp": lambda x: x.logsumexp(-1),
    "norm": lambda x: torch.linalg.vector_norm(x, dtype=torch.float32),
    "group norm": lambda x: F.group_norm(x, 1, x[0, :, 0], x[1, :, 0], eps=0),
    "instance norm": lambda x: F.instance_norm(x, weight=x[0, :, 0], bias=x[1, :, 0], eps=1e-50),
}


@pytest.mark.parametrize("scale", [1, 1e25, 1e-30, math.inf])
@pytest.mark.parametrize("name", OF_LONG_ROWS)
def test_one_long_row_in_runs_has_the_bits_of_the_kernel(name, scale, monkeypatch):
    x = ((random(2, 3, 33001) + 1) * scale).bfloat16()
    with reproducible(strict=True):
        expected = OF_LONG_ROWS[name](x)
        monkeypatch.setattr(_pieces, "MOST", 7000)
        result = OF_LONG_ROWS[name](x)
    torch.testing.assert_close(result, expected, rtol=0, atol=0, equal_nan=True, check_stride=True)
