from functools import partial

import samebits
import torch
from harness import Case, Contenders, normal


def attention(
    heads: int, kv_heads: int, queries: int, keys: int, size: int, kind: str = ""
) -> Contenders:
    q, k, v = normal(1, heads, queries, size), *normal(2, 1, kv_heads, keys, size)
    if kind == "heads last":
        q, k, v = (x.transpose(1, 2).contiguous().transpose(1, 2) for x in (q, k, v))
    behind = torch.arange(keys - queries, keys)[:, None] - torch.arange(keys)
    mask = (torch.arange(keys) < keys * 0.9).repeat(queries, 1) if kind == "padded" else None
    bias = torch.where(behind < 0, -torch.inf, behind / -16) if kind == "ALiBi" else None
    causal = kind == "causal"
    theirs = partial(torch.nn.functional.scaled_dot_product_attention, enable_gqa=heads > kv_heads)
    return {
        "samebits": partial(samebits.attention, q, k, v, mask, bias=bias, causal=causal),
        "PyTorch": partial(theirs, q, k, v, mask if bias is None else bias, is_causal=causal),
    }


def case(heads: int, kv_heads: int, queries: int, keys: int, size: int, kind: str = "") -> Case:
    step = "decoding" if queries == 1 else "prefill"
    name = f"{step} {queries}×{keys}, {heads}/{kv_heads} heads of {size} {kind}".strip()
    return Case(name, partial(attention, heads, kv_heads, queries, keys, size, kind))


# The target is a geometric mean of 1.15. To hold both to AVX2, set SAMEBITS_ISA=avx2,
# ATEN_CPU_CAPABILITY=avx2 and MKL_ENABLE_INSTRUCTIONS=AVX2.
CASES = [
    case(12, 12, 64, 64, 64),
    case(12, 12, 128, 128, 32, "padded"),
    case(12, 12, 197, 197, 64, "heads last"),
    case(8, 8, 512, 512, 64),
    case(8, 8, 512, 512, 64, "causal"),
    case(2, 2, 1500, 1500, 64, "heads last"),
    case(2, 1, 2048, 2048, 128, "causal"),
    case(2, 2, 256, 2000, 64),
    case(2, 2, 256, 2000, 64, "ALiBi"),
    case(4, 4, 16, 2000, 128),
    *(case(1, 1, 192, keys, 128) for keys in (2000, 6000, 20000)),
    *(case(12, 12, 1, keys, 64) for keys in (64, 512, 4096)),
    case(12, 12, 1, 1024, 64, "heads last"),
    *(case(4, 4, 1, keys, 128) for keys in (2000, 20000)),
    *(case(32, 8, 1, keys, 128) for keys in (256, 2000)),
    case(8, 1, 1, 20000, 128),
]
