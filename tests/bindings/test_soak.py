"""Memory and the number of threads stay flat in a service that runs for long."""

import json

import drivers
import pytest

ROUNDS = max(6 * drivers.EFFORT, 120)
# Far less than a leak gives: a round has a result of 64 KiB, and weights of 256.
SLACK = {
    "native_bytes": 3 * 2**20,
    "heap_bytes": 2**19,
    "threads": 2,
    "wasm_bytes": 0,
    "memories": 1,
}
COUNTED = {
    drivers.python: {"native_bytes", "threads"},
    drivers.jvm: {"native_bytes", "heap_bytes", "threads"},
    drivers.node: {"wasm_bytes", "heap_bytes", "memories", "threads"},
}


def message(**fields):
    """In protobuf's wire format. Each keyword ends with its field's number."""

    def varint(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)

    def field(number, value):
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        return varint(number << 3 | 2) + varint(len(value)) + value

    return b"".join(
        field(int(name.rpartition("_")[2]), each)
        for name, value in fields.items()
        for each in (value if isinstance(value, list) else [value])
    )


@pytest.fixture
def model(tmp_path):
    """y = x · w, for weights of [256, 256] ones."""
    graph = message(
        node_1=message(input_1=[b"x", b"w"], output_2=b"y", op_type_4=b"MatMul"),
        initializer_5=message(dims_1=[256, 256], type_2=1, name_8=b"w", raw_9=b"\0\0\x80?" * 2**16),
        input_11=message(name_1=b"x", type_2=message(tensor_1=message(element_1=1))),
        output_12=message(name_1=b"y"),
    )
    path = tmp_path / "model.onnx"
    path.write_bytes(message(version_1=8, graph_7=graph, opset_8=message(version_2=17)))
    return path


@pytest.mark.parametrize("driver", COUNTED)
def test_nothing_grows(driver, model):
    before, after = map(json.loads, driver("soak", model, str(ROUNDS)))
    assert before.keys() == COUNTED[driver]
    assert all(after[name] - before[name] <= SLACK[name] for name in before), (before, after)
