"""Operators and options beyond the standard's node tests."""

import graphs
import numpy as np
import onnx
import onnxruntime
import pytest
from graphs import batched, node
from operator_cases import CASES, TABLES, contributed, grouped, ints, octets, projected, real, scale
from samebits.onnx import InferenceSession


@pytest.mark.parametrize("name", CASES)
def test_a_node_agrees_with_onnx_runtime_and_packing_moves_no_bit(name: str) -> None:
    model, inputs = CASES[name]
    outputs = InferenceSession(model).run(None, inputs)
    expected = onnxruntime.InferenceSession(model).run(None, inputs)
    for ours, theirs in zip(outputs, expected, strict=True):
        tolerance = 1e-5 * np.abs(theirs).max() if theirs.dtype.kind == "f" else 0
        np.testing.assert_allclose(ours, theirs, 0, tolerance, strict=True)
    model, inputs = CASES[name].with_weights()
    packed = InferenceSession(model).run(None, inputs)
    assert [x.tobytes() for x in packed] == [x.tobytes() for x in outputs]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_grouped_attention_from_a_cache_has_the_bits_of_a_whole_run(dtype: type) -> None:
    packed, tables = real(1, 9, 128).astype(dtype), [table.astype(dtype) for table in TABLES]

    def run(start: int, end: int, past: list[np.ndarray]) -> list[np.ndarray]:
        arrays = packed[:, start:end], None, None, *past, ints(end - 1), np.int32(end), *tables
        options = {"num_heads": 4, "kv_num_heads": 2, "do_rotary": 1, "outputs": "y k v"}
        model, inputs = contributed("GroupQueryAttention", *arrays, **options)
        return InferenceSession(model).run(None, inputs)

    cache = [np.zeros((1, 2, 0, 16), dtype)] * 2
    whole = run(0, 9, cache)[0]
    for start, end in (0, 4), (4, 5), (5, 9):
        y, *cache = run(start, end, cache)
        assert y.tobytes() == whole[:, start:end].tobytes()


def test_a_quantised_convolution_by_row_does_not_depend_on_its_batch() -> None:
    nodes = [
        node("q scale zero = DynamicQuantizeLinear x"),
        node("sums = ConvInteger q w zero", pads=[1, 1, 1, 1]),
        node("floats = Cast sums", to=onnx.TensorProto.FLOAT),
        node("y = Mul floats scale"),
    ]
    x = real(3, 2, 4, 5) + np.float32([0, 1, -9]).reshape(3, 1, 1, 1)
    model = graphs.model(nodes, [batched("x", x)], ["y"], {"w": octets(3, 2, 3, 3)})
    (together,) = InferenceSession(model.SerializeToString(), quantize_by_row=True).run(
        None, {"x": x}
    )
    standard = InferenceSession(model.SerializeToString())
    for image, expected in zip(x, together, strict=True):
        assert standard.run(None, {"x": image[None]})[0].tobytes() == expected.tobytes()


REFUSED = {
    "do_rotary": projected(do_rotary=1),
    "smooth_softmax": grouped([5], 5, 0, smooth_softmax=1),
    "head_sink": grouped([5], 5, 0, None, None, None, None, real(4)),
    "g_idx": contributed(
        "MatMulNBits", real(1, 16), octets(1, 1, 8), scale(1), None, ints(*[0] * 16), K=16, N=1
    ),
}


@pytest.mark.parametrize("option", REFUSED)
def test_an_option_that_is_not_done_is_refused_by_name(option: str) -> None:
    model, inputs = REFUSED[option]
    with pytest.raises(NotImplementedError, match=option):
        InferenceSession(model).run(None, inputs)
