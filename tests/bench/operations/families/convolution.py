from functools import partial

import samebits
from harness import Case, Contenders, normal
from torch.nn import functional

# Input channels, output channels, the input's size, kernel, stride, padding and groups.
TRANSPOSED = {
    "U-Net": (128, 64, (56, 56), 2, 2, 0, 1),
    "DCGAN": (256, 128, (8, 8), 4, 2, 1, 1),
    "DCGAN's image": (64, 3, (32, 32), 4, 2, 1, 1),
    "odd kernel": (64, 64, (56, 56), 3, 2, 1, 1),
    "depthwise": (64, 64, (56, 56), 4, 2, 1, 64),
    "3-D U-Net": (64, 32, (16, 16, 16), 2, 2, 0, 1),
    "FCN": (21, 21, (16, 16), 64, 32, 16, 1),
    "vocoder's last": (64, 32, (8000,), 4, 2, 1, 1),
    "vocoder's middle": (128, 64, (2000,), 10, 5, 2, 1),
    "vocoder's first": (512, 256, (100,), 16, 8, 4, 1),
    "separation": (512, 1, (2000,), 32, 16, 0, 1),
    "filter bank": (16, 16, (100,), 128, 64, 0, 1),
    "inverse STFT, short": (514, 1, (20,), 512, 256, 0, 1),
    "inverse STFT, long": (514, 1, (500,), 512, 256, 0, 1),
}


def transposed(name: str, *, packed: bool) -> Contenders:
    inputs, outputs, size, kernel, stride, padding, groups = TRANSPOSED[name]
    x, w = normal(1, inputs, *size), normal(inputs, outputs // groups, *[kernel] * len(size))
    function, rest = f"conv_transpose{len(size)}d", (normal(outputs), stride, padding, 0, groups)
    weights = samebits.pack(w, groups) if packed else w
    return {
        "samebits": partial(getattr(samebits, function), x, weights, *rest),
        "PyTorch": partial(getattr(functional, function), x, w, *rest),
    }


def pooling(function: str, window: int) -> Contenders:
    x = normal(1, 64, 224, 224)
    return {
        "samebits": partial(getattr(samebits, function), x, window),
        "PyTorch": partial(getattr(functional, function), x, window),
    }


CASES = [
    *(
        Case(
            f"transposed, stride {shape[4]}, {name}{', packed' if packed else ''}",
            partial(transposed, name, packed=packed),
            target=1.0,
        )
        for name, shape in TRANSPOSED.items()
        for packed in (True, False)
    ),
    *(
        Case(f"{function} 64×224×224 by {window}", partial(pooling, function, window), target=1.0)
        for function in ("avg_pool2d", "max_pool2d")
        for window in (2, 8, 32, 112, 224)
    ),
]
