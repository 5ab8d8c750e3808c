"""What the node tests leave out: casts at their edges, functions, loops and sequences."""

from typing import Any

import numpy as np
import onnx
import pytest
from graphs import model, node, port
from onnx import helper
from samebits.onnx import InferenceSession, SessionOptions
from test_bad_files import graph

NUMBERS = ["f2", "f4", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]


def run(file: onnx.ModelProto, x: np.ndarray) -> list[Any]:
    data = file.SerializeToString()
    plain = InferenceSession(data, SessionOptions(graph_optimization_level=0)).run(None, {"x": x})
    fast = InferenceSession(data).run(None, {"x": x})
    assert [y.tobytes() for y in fast] == [y.tobytes() for y in plain]
    return list(fast)


def run_nodes(
    nodes: list[onnx.NodeProto], x: np.ndarray, outputs: str = "y", **weights: Any
) -> Any:
    arrays = {name: np.asarray(value) for name, value in weights.items()}
    return run(model(nodes, [port("x", x.dtype, None)], outputs.split(), arrays), x)


def saturated(value: float, dtype: str) -> int:
    bounds = np.iinfo(dtype)
    return 0 if np.isnan(value) else int(min(max(value, bounds.min), bounds.max))


@pytest.mark.parametrize("source", NUMBERS)
def test_casts_round_to_even_wrap_or_saturate(source: str) -> None:
    random = np.random.default_rng(0)
    bits = random.integers(0, 2**64, 300, "u8") >> random.integers(0, 64, 300, "u8")
    ties = np.array([2**p + odd for p in (11, 24, 53) for odd in (1, 3)], "u8")
    with np.errstate(all="ignore"):
        edges = np.array(
            [0, -0.0, 0.9, -0.9, -128.5, 255.5, 65520, 2**31, -(2**63), np.inf, np.nan]
        )
        x = np.concatenate(
            [bits.view(source)[:600], *(v.astype(source) for v in (bits, ties, edges))]
        )
        for target in NUMBERS:
            to = helper.np_dtype_to_tensor_dtype(np.dtype(target))
            (y,) = run_nodes([node("y = Cast x", to=to)], x)
            truncates = source[0] == "f" and target[0] != "f"
            wanted = [saturated(v, target) for v in x.tolist()] if truncates else x.astype(target)
            np.testing.assert_array_equal(y, np.array(wanted, target), err_msg=target, strict=True)


def test_a_function_takes_attributes_by_reference_or_by_default() -> None:
    def referring(text: str, name: str, reference: str, **more: Any) -> onnx.NodeProto:
        made = node(text, **more)
        made.attribute.add(name=name, ref_attr_name=reference, type=onnx.AttributeProto.FLOAT)
        return made

    calls = [node("a = Outer x", slope=0.5), node("b = Outer x"), node("c = Inner x")]
    file = model(calls, [port("x", "f4", [1])], ["a", "b", "c"])
    default = helper.make_attribute("leak", 0.25)
    inner = [referring("t = LeakyRelu x", "alpha", "leak"), node("y = Clip t low")]
    file.functions.extend(
        helper.make_function("", name, inputs, ["y"], body, file.opset_import, [], defaults)
        for name, inputs, body, defaults in [
            ("Inner", ["x", "low"], inner, [default]),
            ("Outer", ["x"], [referring("y = Inner x", "leak", "slope")], []),
        ]
    )
    assert np.concatenate(run(file, np.float32([-8]))).tolist() == [-4, -2, -2]


def test_nested_graphs_read_outer_values_that_fusion_must_not_overwrite() -> None:
    branch = graph([node("sum = Add v outer"), node("r = Relu sum")], "", "r")
    step = [node("next = If c", then_branch=branch, else_branch=graph([], "", "v"))]
    nodes = [
        node("outer = Neg x"),
        node("y steps = Loop three - outer", body=graph(step, "i c v", "c next v")),
    ]
    y, steps = run_nodes(nodes, np.float32([-1, 2]), "y steps", three=3)
    assert (y.tolist(), steps.tolist()) == ([4, 0], [[1, -2], [2, 0], [3, 0]])


def test_each_trip_and_node_draws_its_own_numbers() -> None:
    draws = [node("a = RandomUniformLike x"), node("b = RandomUniformLike x")]
    loop = node("y z = Loop three -", body=graph(draws, "i c", "c a b"))
    assert np.unique(run_nodes([loop], np.zeros(4, "f4"), "y z", three=3)).size == 24


def test_a_loop_builds_a_sequence() -> None:
    body = [node("row = SequenceAt rows i"), node("more = SequenceInsert so_far row zero")]
    nodes = [
        node("negated = Neg x"),
        node("rows = SplitToSequence negated", keepdims=0),
        node("count = SequenceLength rows"),
        node("none = SequenceEmpty"),
        node("all = Loop count - none", body=graph(body, "i c so_far", "c more")),
        node("fewer = SequenceErase all"),
        node("y = ConcatFromSequence fewer", axis=1, new_axis=1),
    ]
    (y,) = run_nodes(nodes, np.float32([[1, 2], [3, 4], [5, 6]]), zero=0)
    assert y.tolist() == [[-5, -3], [-6, -4]]


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 1, 6, 5)]),
        ("...ij,j...->i...", [(2, 3, 4), (4, 2)]),
        ("ab,bc,cd", [(2, 3), (3, 4), (4, 5)]),
        ("iij,k->jk", [(3, 3, 2), (4,)]),
        ("Ba,ac->", [(2, 3), (3, 4)]),
    ],
)
def test_einsum_agrees_with_numpy(equation: str, shapes: list[tuple[int, ...]]) -> None:
    x, *rest = (np.random.default_rng(0).integers(-9, 9, shape).astype("f4") for shape in shapes)
    weights = {f"w{i}": w for i, w in enumerate(rest)}
    (y,) = run_nodes(
        [node(f"y = Einsum x {' '.join(weights)}", equation=equation)], x, "y", **weights
    )
    np.testing.assert_array_equal(y, np.einsum(equation, x, *rest), strict=True)
