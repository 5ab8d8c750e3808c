from functools import partial

import samebits
import torch
from harness import Case, Contenders, normal
from torch.nn import functional

# PyTorch's names, where they differ.
PEERS = {"variance": "var", "product": "prod", "cumulative_sum": "cumsum"}


def along(op: str, shape: tuple[int, ...], axis: int) -> Contenders:
    x, option = normal(*shape), "axis" if op in ("cumulative_sum", "sort") else "axes"
    return {
        "samebits": partial(samebits.apply, op, x, **{option: axis}),
        "PyTorch": partial(getattr(torch, PEERS.get(op, op)), x, axis),
    }


def top_k(shape: tuple[int, ...], k: int) -> Contenders:
    x = normal(*shape)
    return {"samebits": partial(samebits.top_k, x, k=k), "PyTorch": partial(x.topk, k)}


def masked_softmax() -> Contenders:
    x = normal(250000).masked_fill(torch.arange(250000) % 100 != 0, -torch.inf)
    return {"samebits": partial(samebits.softmax, x), "PyTorch": partial(x.softmax, 0)}


def image_norm(op: str, layout: torch.memory_format) -> Contenders:
    x, w = normal(1, 320, 64, 64).contiguous(memory_format=layout), normal(320)
    groups = {"groups": 32} if op == "group_norm" else {}
    return {
        "samebits": partial(getattr(samebits, op), x, w, w, out=torch.empty_like(x), **groups),
        "PyTorch": partial(getattr(functional, op), x, *groups.values(), weight=w, bias=w),
    }


OPS = "sum amax argmax product variance cumulative_sum softmax log_softmax sort"
CASES = [
    *(
        Case(f"{op} {shape} axis {axis}", partial(along, op, shape, axis))
        for op in OPS.split()
        for shape, axis in (((256, 768), 1), ((256, 768), 0), ((1000000,), 0))
    ),
    *(
        Case(f"top {k} of {shape}", partial(top_k, shape, k))
        for shape, k in (((1, 150000), 50), ((512, 64), 8))
    ),
    Case("softmax of 250000, 99% masked", masked_softmax),
    *(
        Case(f"{op} 320x64x64, channels {where}", partial(image_norm, op, layout))
        for op in ("group_norm", "instance_norm")
        for where, layout in (("first", torch.contiguous_format), ("last", torch.channels_last))
    ),
]
