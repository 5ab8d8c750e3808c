from functools import partial

import samebits
import torch
from harness import Case, Contenders, normal
from torch.nn import functional

MODES = {"nearest": "nearest-exact", "linear": "bilinear", "cubic": "bicubic"}


def resize(kind: str, shape: tuple[int, ...], size: int, channels_last: bool) -> Contenders:
    order = torch.channels_last if channels_last else torch.contiguous_format
    x, antialias = normal(*shape).to(memory_format=order), kind == "cubic"
    peer = partial(functional.interpolate, x, size, mode=MODES[kind], antialias=antialias)
    options = {"sizes": (size, size), "interpolation": kind, "antialias": antialias}
    empty = peer()
    return {
        "samebits": lambda: samebits.resize(x, **options, out=torch.empty_like(empty)),
        "PyTorch": peer,
    }


def grid_sample(shape: tuple[int, ...], points: tuple[int, ...]) -> Contenders:
    x, grid = normal(*shape), normal(shape[0], *points, len(points)).tanh()
    return {
        "samebits": partial(samebits.grid_sample, x, grid),
        "PyTorch": partial(functional.grid_sample, x, grid, align_corners=False),
    }


CASES = [
    *(
        Case(f"{kind}, {name}{', channels last' * last}", partial(resize, kind, shape, size, last))
        for kind, name, shape, size in (
            ("nearest", "features", (1, 64, 64, 64), 128),
            ("linear", "features", (1, 64, 64, 64), 128),
            ("cubic", "antialiased photo", (1, 3, 480, 640), 224),
        )
        for last in (False, True)
    ),
    Case("grid, 2-D", partial(grid_sample, (1, 32, 64, 64), (64, 64))),
    Case("grid, 3-D", partial(grid_sample, (1, 4, 24, 24, 24), (24, 24, 24))),
]
