from functools import partial

import numpy as np
import samebits
import torch
from harness import Case, Contenders


def numbers(kind: str, count: int) -> Contenders:
    out, generator = torch.empty(count), np.random.Generator(np.random.Philox(1))
    fill = generator.random if kind == "uniform" else generator.standard_normal
    return {
        "samebits": partial(getattr(samebits, f"random_{kind}"), shape=(count,), seed=1, out=out),
        "PyTorch": getattr(out, f"{kind}_"),
        "NumPy": partial(fill, dtype=np.float32, out=out.numpy()),
    }


CASES = [
    Case(f"{kind} {count}", partial(numbers, kind, count), target=1.0)
    for kind in ("uniform", "normal")
    for count in (1000, 1000000)
]
