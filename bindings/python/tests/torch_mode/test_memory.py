"""No call takes over twice PyTorch's memory plus 64 MiB. PyTorch needs at least the result."""

import re
from pathlib import Path

import pytest
import torch
from cases import k, q, random
from samebits.torch import _pieces, reproducible
from torch.nn import functional as F

MIB = 2**20
ones = torch.ones
CALLS = {
    "cdist": lambda: (torch.cdist, ones(100, 256), ones(2000, 256)),
    "embedding bag": lambda: (F.embedding_bag, ones(400, 500, dtype=torch.int64), ones(9, 128)),
    "power": lambda: (torch.pow, ones(8 * MIB), 1.5),
    "causal attention": lambda: (
        lambda q, k: F.scaled_dot_product_attention(q, k, k, is_causal=True),
        ones(1, 1, 9000, 8),
        ones(1, 1, 9001, 8),
    ),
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
IN_PIECES = {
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
    "embedding bag": lambda: F.embedding_bag((x[0] * 9).long().abs(), x[1].half(), padding_idx=3),
}


@pytest.mark.parametrize("name", IN_PIECES)
def test_pieces_change_neither_bits_nor_layout(name, monkeypatch):
    with reproducible(strict=True):
        expected = IN_PIECES[name]()
        monkeypatch.setattr(_pieces, "MOST", 50)
        result = IN_PIECES[name]()
    torch.testing.assert_close(result, expected, rtol=0, atol=0, check_stride=True)
