"""The `samebits` command."""

import json
from pathlib import Path
from typing import Any

import graphs
import ml_dtypes
import numpy as np
import onnx
import pytest
import samebits
from conftest import Command
from graphs import batched, node

X = np.random.default_rng(0).standard_normal((3, 8), np.float32)
W = np.random.default_rng(1).standard_normal((8, 8), np.float32)


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def save(*nodes: onnx.NodeProto, x: np.ndarray = X, **weights: np.ndarray) -> tuple[str, str]:
    onnx.save(graphs.model(nodes, [batched("x", x)], ["y"], weights), "model.onnx")
    np.save("input.npy", x)
    return "model.onnx", "input.npy"


def layer(x: np.ndarray = X, w: np.ndarray = W) -> tuple[str, str]:
    return save(node("a = Relu x"), node("b = MatMul a w"), node("y = Tanh b"), x=x, w=w)


def test_run_prints_each_outputs_hash(command: Command) -> None:
    expected = samebits.array_hash(samebits.tanh(samebits.matmul(samebits.relu(X), W)))
    assert command("run", *layer()).stdout == f"{expected:016x}  y float32[3,8]\n"
    assert "MatMul" in command("run", *layer(), "--profile", "--unoptimized").stdout


@pytest.mark.parametrize("dtype", [*"?bBhHiIqQefd", ">f4", ">i8", ml_dtypes.bfloat16])
def test_every_type_and_layout_comes_back(command: Command, dtype: Any) -> None:
    values = np.arange(24).reshape(2, 3, 4).astype(dtype)
    native = values.astype(values.dtype.newbyteorder("="))
    for x in values, values.T, values[:0], values[1, 1, 1, ...]:
        save(node("y = Identity x"), x=x.astype(native.dtype))
        np.save("input.npy", x)
        command("run", "model.onnx", "input.npy", "--save", "out.npz")
        assert np.array_equal(np.load("out.npz")["y"].view(native.dtype), x)


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_an_archive_may_be_compressed(command: Command, write: Any) -> None:
    """These make zlib write fixed, dynamic and stored blocks, and matches of every length."""
    rng = np.random.default_rng(0)
    runs = np.repeat(rng.integers(0, 256, 600, np.uint8), np.arange(600))
    noise = rng.integers(0, 256, 100_000, np.uint8)
    for x in noise[:3], noise, runs, np.tile(noise[:30_000], 3):
        save(node("y = Identity x"), x=x)
        write("input.npz", x=x)
        command("run", "model.onnx", "input.npz", "--save", "out.npz")
        assert np.array_equal(np.load("out.npz")["y"], x)


def test_inputs_are_named_by_file_or_by_argument(command: Command) -> None:
    np.save("x.npy", X[:, :3])
    np.save("a=b.npy", np.array([1]))
    np.savez("both.npz", x=X[:, :3], n=np.array([1]))
    printed = command("run", graphs.SMALL, "./x.npy", "n=a=b.npy").stdout
    assert printed == command("run", graphs.SMALL, "both.npz").stdout
    assert printed != command("run", graphs.SMALL, "both.npz", "--seed", 1).stdout


@pytest.mark.parametrize("name", ["input.npy", "input.npz"])
def test_a_damaged_input_is_never_misread(command: Command, name: str) -> None:
    expected = command("run", *layer()).stdout
    np.savez_compressed("input.npz", x=X)
    whole = Path(name).read_bytes()
    for length in range(0, len(whole), 7):
        Path("bad").write_bytes(whole[:length])
        assert "bad" in command("run", "model.onnx", "bad", status=2).stderr
    compressed = range(70, len(whole) - 80, 3) if name.endswith("z") else ()
    for at in compressed:
        Path("bad").write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        assert "damaged" in command("run", "model.onnx", "bad", status=2).stderr
    assert command("run", "model.onnx", name).stdout == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "usage"),
        ("walk", "no command 'walk'"),
        ("run", "takes a model"),
        ("run model.onnx", "x"),
        ("run none.onnx", "none.onnx"),
        ("run model.onnx none.npy", "cannot read none.npy"),
        ("run model.onnx text.npy", "<U1"),
        ("run model.onnx input.npy --threads -1", "--threads cannot be '-1'"),
        ("run model.onnx input.npy --isa", "--isa needs a value"),
        ("run model.onnx input.npy --isa z80", "z80"),
        ("run model.onnx input.npy --trace none/trace", "cannot write none/trace"),
        ("check model.onnx --trace t", "check has no option --trace"),
        ("diff model.onnx model.onnx", "not a trace"),
    ],
)
def test_a_mistake_is_explained(command: Command, line: str, message: str) -> None:
    layer()
    np.save("text.npy", np.array(["a"]))
    assert message in command(*line.split(), status=2).stderr


def test_a_trace_has_a_hash_for_every_node(command: Command) -> None:
    product = node("y = Gemm a w -")
    product.name = 'a "name"\\\n'
    command("run", *save(node("a = Relu x"), product, w=W), "--trace", "trace")
    first, relu, last = map(json.loads, Path("trace").read_text().splitlines())
    assert first == {"format": 1, "order": samebits.ORDER}
    assert (last["name"], last["op"], last["inputs"][0]) == (product.name, "Gemm", *relu["outputs"])
    weight = {"dtype": "float32", "shape": [8, 8], "hash": f"{samebits.array_hash(W):016x}"}
    assert last["inputs"][1] == weight | {"weight": True}


def test_diff_names_the_first_difference(command: Command) -> None:
    def against_first(status: int) -> str:
        return command("diff", "first", "second", status=status).stdout

    command("run", *layer(), "--trace", "first")
    command("run", *layer(), "--trace", "second", "--isa", "scalar", "--threads", 3)
    assert "agree in all 3 steps" in against_first(0)
    command("run", *layer(w=-W), "--trace", "second")
    assert 'step 2, MatMul "make_b".\nInput 1 differs, and it is a weight' in against_first(1)
    command("run", *layer(x=-X), "--trace", "second")
    assert 'step 1, Relu "make_a".\nInput 0 differs, and no earlier step' in against_first(1)

    lines = [json.loads(line) for line in Path("first").read_text().splitlines()]
    Path("second").write_text("\n".join(json.dumps(line, sort_keys=True) for line in lines))
    assert "agree" in against_first(0)
    lines[3]["outputs"][0]["hash"] = "0" * 16
    Path("second").write_text("\n".join(map(json.dumps, lines)))
    assert '"make_y".\nOutput 0 differs, from equal inputs' in against_first(1)
    Path("second").write_text("\n".join(map(json.dumps, lines[:3])))
    assert "different nodes at step 3" in against_first(1)
    Path("second").write_text(Path("first").read_text()[:-20])
    assert "step 3 of second is cut short" in command("diff", "first", "second", status=2).stderr


def test_check_runs_every_isa_and_other_batches(command: Command) -> None:
    printed = command("check", *layer()).stdout
    expected = command("run", *layer()).stdout[:16]
    assert all(f"{expected}  {isa}, " in printed for isa in samebits.available_isas())
    assert "alone and in batches of 3 and 4" in printed


@pytest.mark.parametrize("x", [X, X[:1]], ids=["given rows", "an invented row"])
def test_check_names_the_node_that_mixes_rows(command: Command, x: np.ndarray) -> None:
    nodes = ["a = Transpose x", "b = Softmax a", "y = Transpose b"]
    printed = command("check", *save(*map(node, nodes), x=x), status=1).stdout
    assert "(Softmax make_b) is the first that mixes the rows" in printed


def test_check_names_dynamic_quantisation_unless_it_is_by_row(command: Command) -> None:
    nodes = [
        node("q scale zero = DynamicQuantizeLinear x"),
        node("p = MatMulInteger q w zero"),
        node("f = Cast p", to=onnx.TensorProto.FLOAT),
        node("y = Mul f scale"),
    ]
    arguments = save(*nodes, w=(W * 30).astype(np.int8))
    printed = command("check", *arguments, status=1).stdout
    assert "(DynamicQuantizeLinear make_q) takes one range" in printed
    assert "(DynamicQuantizeLinear make_q) is the first that mixes" in printed
    assert "same bits alone" in command("check", *arguments, "--quantize-by-row").stdout


def test_check_names_the_first_node_that_is_not_finite(command: Command) -> None:
    nodes = map(node, ["a = Relu x", "b = Log a", "y = Neg b"])
    printed = command("check", *save(*nodes), status=1).stdout
    assert "(Log make_b) is the first whose output is not finite" in printed
