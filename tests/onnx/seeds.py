"""Writes the fuzzer's first inputs to a folder: a few small models for each operator."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import nodes
import numpy as np
import onnx
import operator_cases

MOST_BYTES, EACH_OPERATOR = 4096, 3


def with_small_inputs_inside(data: bytes, inputs: dict[str, np.ndarray]) -> onnx.ModelProto:
    """Shapes, axes and scales become weights, so that the fuzzer starts from valid ones."""
    model = onnx.load_from_string(data)
    for name, array in inputs.items():
        if array.nbytes <= 64:
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def models() -> Iterator[onnx.ModelProto]:
    for case in operator_cases.CASES.values():
        yield with_small_inputs_inside(case.model, case.inputs)
    seen: Counter[str] = Counter()
    for test in nodes.cases():
        if len(test.model) < MOST_BYTES and "expanded" not in test.name:
            model = with_small_inputs_inside(test.model, test.inputs)
            seen[model.graph.node[-1].op_type] += 1
            if seen[model.graph.node[-1].op_type] <= EACH_OPERATOR:
                yield model


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True)
    for index, seed in enumerate(models()):
        (folder / str(index)).write_bytes(seed.SerializeToString())
