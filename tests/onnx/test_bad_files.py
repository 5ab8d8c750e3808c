"""A bad or hostile file gets an error that names the cause."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from graphs import SMALL, model, node, port
from onnx import TensorProto, helper
from samebits.onnx import InferenceSession

X = [port("x", "f4", [2])]
FEEDS = {"x": np.array([1, 2], "f4")}
W = np.array([10, 20], "f4")
REFUSALS = ValueError, NotImplementedError, MemoryError


def run(source: onnx.ModelProto | Path) -> list[Any]:
    given = source if isinstance(source, Path) else source.SerializeToString()
    return list(InferenceSession(given).run(None, FEEDS))


def graph(nodes: list[onnx.NodeProto], inputs: str, outputs: str) -> onnx.GraphProto:
    ports = [
        [*map(helper.make_empty_tensor_value_info, side.split())] for side in (inputs, outputs)
    ]
    return helper.make_graph(nodes, "inner", ports[0], ports[1])


def with_functions(bodies: dict[str, list[onnx.NodeProto]]) -> onnx.ModelProto:
    result = model([node("y = F0 x")], X, ["y"])
    for name, body in bodies.items():
        result.functions.append(
            helper.make_function("", name, ["x"], ["y"], body, result.opset_import)
        )
    return result


def with_weight(**fields: Any) -> onnx.ModelProto:
    result = model([node("y = Add x w")], X, ["y"])
    result.graph.initializer.add(
        **{"name": "w", "data_type": TensorProto.FLOAT, "dims": [2]} | fields
    )
    return result


def save_external(path: Path, **entries: str) -> Path:
    pairs = [onnx.StringStringEntryProto(key=key, value=value) for key, value in entries.items()]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(with_weight(data_location=1, external_data=pairs).SerializeToString())
    return path


def test_every_truncation_is_refused() -> None:
    data = model([node("y = Add x w")], X, ["y"], {"w": W})
    del data.opset_import[1]  # it is last and unused, so the file is whole without it
    whole = data.SerializeToString()
    for length in range(len(whole)):
        with pytest.raises(ValueError, match=r"truncated|empty|no opset"):
            InferenceSession(whole[:length])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "Git LFS"),
        (b"<!DOCTYPE html><html></html>", "not an ONNX model"),
        (b"\x08" + b"\xff" * 20, "too long"),
        (SMALL.read_bytes(), "was not given"),
    ],
    ids=["pointer", "page", "number", "external"],
)
def test_other_bytes_are_named(data: bytes, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        InferenceSession(data)


@pytest.mark.parametrize(
    ("nodes", "weight", "message"),
    [
        ([node("y = Relu z"), node("z = Add x y")], 0, "cycle"),
        ([node("y = Relu z")], 0, "'z' is used, but nothing defines it"),
        ([node("y = Relu x"), node("y = Neg x")], 0, "'y' is defined twice"),
        ([node("y = Add x")], 0, "input 1 is missing"),
        ([node("y = Relu x x")], 0, "with 2 inputs"),
        ([node("y z = Relu x")], 0, "output 1"),
        ([node("y = Relu x", alpha=1.0)], 0, "with attribute alpha"),
        ([node("y = Softmax x", axis=1.0)], 0, "axis is a float"),
        ([node("y = Softmax x", axis=1)], 0, "axis 1 is out of range"),
        ([node("y = Add x w")], [1, 2], "make_y.*Add.*float32 and int64"),
        ([node("y = Add x w")], np.ones(3, "f4"), r"\[3\] does not broadcast to .*\[2\]"),
        ([node("y = MatMul x w")], np.ones((3, 2), "f4"), "cannot be multiplied"),
        ([node("y = Gather x w")], [2], "index 2 is out of range"),
        ([node("y = Reshape x w")], [3], "cannot be reshaped"),
        ([node("y = Reshape x w")], [1] * 8 + [2], "the limit is 8"),
        ([node("y = Div w w")], [0], "divided by zero"),
        ([node("y = ConstantOfShape w")], [2**31, 2**31, 4], "limit"),
        ([node("y = ConstantOfShape w")], [2**32, 0, 2**32], "limit"),
        ([node("y = ConstantOfShape w")], [-1], "negative"),
        ([node("y = Tile x w")], [2**63 - 1], "limit"),
        ([node("y = Pad x w")], [2**63 - 1, 1], "limit"),
        ([node("s = SequenceConstruct x"), node("y = Relu s")], 0, "is a sequence"),
        ([node("y = Loop - - x", body=graph([], "i c v", "c v"))], 0, "limit of 1000000 trips"),
    ],
)
def test_a_bad_graph_is_named(nodes: list[onnx.NodeProto], weight: Any, message: str) -> None:
    with pytest.raises(REFUSALS, match=message):
        run(model(nodes, X, ["y"], {"w": np.asarray(weight)}))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"raw_data": bytes(7)}, "holds 7 bytes"),
        ({"float_data": [1, 2, 3]}, "holds 12 bytes"),
        ({"dims": [2**31]}, "holds 0 bytes"),
        ({"dims": [2**32, 2**32]}, "limit"),
        ({"dims": [-2]}, "negative"),
        ({"data_type": TensorProto.STRING}, "type string"),
        ({"data_type": 31}, "type unknown"),
    ],
)
def test_a_bad_weight_is_named(fields: dict[str, Any], message: str) -> None:
    with pytest.raises(REFUSALS, match=message):
        run(with_weight(**fields))


def test_functions_cannot_recurse_or_multiply_without_end() -> None:
    with pytest.raises(NotImplementedError, match="calls itself"):
        run(with_functions({"F0": [node("y = F0 x")]}))
    doubling = {f"F{i}": [node(f"t = F{i + 1} x"), node(f"y = F{i + 1} t")] for i in range(30)}
    with pytest.raises(NotImplementedError, match="limit"):
        run(with_functions(doubling | {"F30": [node("y = Neg x")]}))
    with pytest.raises(ValueError, match="does not define"):
        run(with_functions({"F0": [node("t = Neg x")]}))


def test_what_only_a_branch_not_taken_gets_wrong_does_no_harm() -> None:
    wrong = graph([node("q = Div zero zero"), node("huge = ConstantOfShape size")], "", "q")
    choice = node("y = If yes", then_branch=graph([], "", "x"), else_branch=wrong)
    weights = {"yes": np.array(True), "zero": np.array(0), "size": np.array([2**31])}
    assert run(model([choice], X, ["y"], weights))[0].tolist() == [1, 2]


def test_external_data_stays_in_the_models_folder(tmp_path: Path) -> None:
    path = tmp_path / "model" / "model.onnx"
    outside = tmp_path / "model-secret"
    outside.write_bytes(W.tobytes())
    path.parent.mkdir()
    path.with_name("link").symlink_to(outside)
    path.with_name("up").symlink_to(tmp_path)
    for location in "../model-secret", str(outside), "link", "up/model-secret":
        with pytest.raises(ValueError, match="outside the model's folder"):
            run(save_external(path, location=location))


def test_a_download_cache_of_links_is_followed(tmp_path: Path) -> None:
    blob = save_external(tmp_path / "blobs" / "1", location="data", offset="4", length="8")
    blob.with_name("2").write_bytes(bytes(4) + W.tobytes())
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot" / "model.onnx").symlink_to("../blobs/1")
    (tmp_path / "snapshot" / "data").symlink_to("../blobs/2")
    assert run(tmp_path / "snapshot" / "model.onnx")[0].tolist() == [11, 22]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"offset": "1"}, "too few"),
        ({"offset": "-1"}, "not a size"),
        ({"offset": "9" * 30}, "not a size"),
        ({"length": "4"}, "has 4 bytes"),
        ({"location": "absent"}, "cannot open"),
        ({"location": "pipe"}, "cannot open"),
    ],
)
def test_bad_external_data_is_named(entries: dict[str, str], message: str, tmp_path: Path) -> None:
    (tmp_path / "data").write_bytes(W.tobytes())
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match=message):
        run(save_external(tmp_path / "model.onnx", **{"location": "data"} | entries))
