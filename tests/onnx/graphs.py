"""Small models for tests. As a script, rewrites small.onnx, which other languages' tests load."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

SMALL = Path(__file__).with_name("small.onnx")
MICROSOFT = "com.microsoft"


def port(name: str, dtype: Any, shape: Sequence[int | str | None] | None) -> onnx.ValueInfoProto:
    number = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, number, shape)


def batched(name: str, array: np.ndarray) -> onnx.ValueInfoProto:
    return port(name, array.dtype, ["batch", *array.shape[1:]] if array.ndim else [])


def node(text: str, **attributes: Any) -> onnx.NodeProto:
    """From "y z = Op a - c", where a dash is an absent operand."""
    outputs, call = (side.split() for side in text.split("="))
    blank = [[name.replace("-", "") for name in names] for names in (call[1:], outputs)]
    return helper.make_node(call[0], *blank, name=f"make_{outputs[0]}", **attributes)


def model(
    nodes: Sequence[onnx.NodeProto],
    inputs: Sequence[onnx.ValueInfoProto],
    outputs: Sequence[str | onnx.ValueInfoProto],
    weights: dict[str, np.ndarray] | None = None,
    opset: int = 21,
) -> onnx.ModelProto:
    ports = [helper.make_empty_tensor_value_info(o) if isinstance(o, str) else o for o in outputs]
    tensors = [numpy_helper.from_array(array, name) for name, array in (weights or {}).items()]
    graph = helper.make_graph(nodes, "test", inputs, ports, tensors)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid(MICROSOFT, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def save_small(path: Path) -> None:
    """y = x·w, with w = [[0, 1], [2, 3], [4, 5]] in a second file; even = n % 2 == 0; and noise."""
    nodes = [
        node("y = MatMul x w"),
        node("rest = Mod n two"),
        node("odd = Cast rest", to=onnx.TensorProto.BOOL),
        node("even = Not odd"),
        node("noise = RandomUniformLike x"),
    ]
    inputs = [port("x", np.float32, ["rows", 3]), port("n", np.int64, [None])]
    outputs = [
        port("y", np.float32, ["rows", 2]),
        port("even", bool, [None]),
        port("noise", np.float32, None),
    ]
    weights = {"w": np.arange(6, dtype=np.float32).reshape(3, 2), "two": np.array(2)}
    small = model(nodes, inputs, outputs, weights)
    helper.set_model_props(small, {"purpose": "tests"})
    data = path.with_name(path.name + ".data")
    data.unlink(missing_ok=True)
    onnx.external_data_helper.set_external_data(small.graph.initializer[0], data.name)
    onnx.save(small, path)


if __name__ == "__main__":
    save_small(SMALL)
