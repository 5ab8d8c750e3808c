from functools import partial

import numpy as np
import samebits
import torch
from harness import Case, Contenders, normal, onnx_node


def product(m: int, n: int, k: int) -> Contenders:
    generator = torch.Generator().manual_seed(1)
    a = torch.randint(0, 256, (m, k), generator=generator, dtype=torch.uint8)
    b = torch.randint(-128, 128, (k, n), generator=generator, dtype=torch.int8)
    zero_point, packed = torch.tensor(3, dtype=torch.uint8), samebits.integer_pack(b)
    return {
        "samebits": partial(samebits.integer_matmul, a, packed, zero_point, packed=True),
        "ONNX Runtime": onnx_node("MatMulInteger", a, b, zero_point, constants=2),
    }


def conversion(operator: str) -> Contenders:
    x = normal(128, 1536).numpy()
    levels, *parameters = samebits.dynamic_quantize(x)
    call, inputs = {
        "DynamicQuantizeLinear": (samebits.dynamic_quantize, [x]),
        "QuantizeLinear": (samebits.quantize, [x, *parameters]),
        "DequantizeLinear": (samebits.dequantize, [levels, *parameters]),
    }[operator]
    outputs = 3 if len(inputs) == 1 else 1
    return {
        "samebits": partial(call, *inputs),
        "ONNX Runtime": onnx_node(operator, *map(np.asarray, inputs), outputs=outputs),
    }


SHAPES = (1, 4096, 4096), (8, 3072, 768), (45, 384, 384), (128, 1536, 384), (512, 768, 3072)
CASES = [
    *(Case(f"matmul {m}×{n}×{k}", partial(product, m, n, k), target=1.0) for m, n, k in SHAPES),
    *(
        Case(operator, partial(conversion, operator))
        for operator in ("DynamicQuantizeLinear", "QuantizeLinear", "DequantizeLinear")
    ),
]
