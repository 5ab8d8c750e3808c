"""What a family's file needs to declare its cases."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

# By name: "samebits", and then its peers. A peer that is not installed is None.
Contenders = dict[str, Callable[[], object] | None]


@dataclass(frozen=True)
class Case:
    name: str
    prepare: Callable[[], Contenders]  # called only if the case is chosen, for each thread count
    target: float | None = None  # the least speed, as a ratio to the first peer's


def normal(*shape: int) -> torch.Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def onnx_node(
    operator: str, *inputs: Any, constants: int = 0, outputs: int = 1, **attributes: Any
) -> Callable[[], object] | None:
    """One node in ONNX Runtime. The last `constants` inputs are weights, which it may pack."""
    try:
        import onnxruntime
        from onnx import helper, numpy_helper
    except ImportError:
        return None
    arrays = {f"in{i}": np.asarray(value) for i, value in enumerate(inputs) if value is not None}
    fed = dict(list(arrays.items())[: len(arrays) - constants])
    names = [f"in{i}" if value is not None else "" for i, value in enumerate(inputs)]
    results = [f"out{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(operator, names, results, **attributes)],
        operator,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in fed.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [numpy_helper.from_array(x, name) for name, x in arrays.items() if name not in fed],
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda: session.run(None, fed)
