"""Random graphs, in which views, layouts, fusion and reused memory meet in every order."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
import pytest
from graphs import model, node, port
from samebits.onnx import InferenceSession, SessionOptions

UNOPTIMIZED = SessionOptions(graph_optimization_level=0)
MOST_ELEMENTS = 30_000


class Graph:
    """Every tensor is float32 and has four axes."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.shapes = {
            "x": [self.pick(1, 2), self.pick(1, 3, 16), self.pick(1, 5), self.pick(4, 17)]
        }
        self.nodes: list[Any] = []
        self.weights: dict[str, np.ndarray] = {}

    def pick(self, *choices: Any) -> Any:
        return choices[self.random.integers(len(choices))]

    def weight(self, values: Any) -> str:
        self.weights[f"w{len(self.weights)}"] = np.asarray(values)
        return f"w{len(self.weights) - 1}"

    def reals(self, *shape: int, low: float = -1, high: float = 1) -> str:
        return self.weight(self.random.uniform(low, high, shape).astype("f4"))

    def add(self, call: str, shape: list[int] | None, **attributes: Any) -> str:
        name = f"t{len(self.nodes)}"
        self.nodes.append(node(f"{name} = {call}", **attributes))
        if shape:
            self.shapes[name] = shape
        return name

    def partner(self, shape: list[int]) -> str:
        """An earlier tensor of this shape, or a weight that broadcasts to it."""
        alike = [name for name, other in self.shapes.items() if other == shape]
        sizes = [self.pick(1, size) for size in shape][self.pick(0, 1, 3, 3, 4) :]
        return str(self.pick(self.pick(*alike), self.reals(*sizes)))


def resized(shape: list[int], axis: int, size: int) -> list[int]:
    return [*shape[:axis], size, *shape[axis + 1 :]]


def convolve(g: Graph, x: str, shape: list[int], _: int) -> str:
    groups, size = g.pick(1, shape[1]), g.pick(1, 3)
    channels = shape[1] if groups > 1 else g.pick(shape[1], 3, 16, 20)
    w = g.reals(channels, shape[1] // groups, size, size, low=-0.3, high=0.3)
    call = f"Conv {x} {w} {g.pick('', g.reals(channels))}"
    y = g.add(call, resized(shape, 1, channels), group=groups, pads=[size // 2] * 4)
    statistics = " ".join(g.reals(channels, low=0.5) for _ in range(4))
    return g.add(f"BatchNormalization {y} {statistics}", g.shapes[y]) if g.pick(0, 1) else y


def multiply(g: Graph, x: str, shape: list[int], _: int) -> str:
    if g.pick(0, 1):
        columns = g.pick(shape[3], 1, 19)
        w = g.reals(*g.pick([], [shape[1]]), shape[3], columns, low=-0.4, high=0.4)
        return g.add(f"MatMul {x} {w}", resized(shape, 3, columns))
    other = g.add(f"Transpose {g.add(f'Sigmoid {x}', None)}", None, perm=[0, 1, 3, 2])
    return g.add(f"MatMul {x} {other}", resized(shape, 3, shape[2]))


def transpose(g: Graph, x: str, shape: list[int], _: int) -> str:
    order = g.pick([0, 2, 1, 3], g.random.permutation(4).tolist())
    return g.add(f"Transpose {x}", [shape[axis] for axis in order], perm=order)


def slice_(g: Graph, x: str, shape: list[int], axis: int) -> str:
    start, step = int(g.random.integers(shape[axis])), g.pick(1, 2, -1)
    lists = " ".join(g.weight([each]) for each in (start, 9999 * step, axis, step))
    return g.add(f"Slice {x} {lists}", resized(shape, axis, len(range(shape[axis])[start::step])))


def reshape(g: Graph, x: str, shape: list[int], axis: int) -> str:
    merged = resized(resized(shape, axis, 1), (axis + 1) % 4, shape[axis] * shape[(axis + 1) % 4])
    shape = g.pick(merged, shape[::-1])
    return g.add(f"Reshape {x} {g.weight(shape)}", shape)


def pad(g: Graph, x: str, shape: list[int], axis: int) -> str:
    pads = g.weight(resized([0] * 4, axis, 1) * 2)
    mode = g.pick("constant", "edge")
    return g.add(f"Pad {x} {pads}", resized(shape, axis, shape[axis] + 2), mode=mode)


def clip(g: Graph, x: str, shape: list[int], _: int) -> str:
    low, high = (g.weight(np.float32(bound)) for bound in g.pick((0, 6), (-0.0, 6), (-0.5, 0.5)))
    return g.add(f"Clip {x} {low} {high}", shape)


def combine(g: Graph, x: str, shape: list[int], _: int) -> str:
    operands = " ".join([x, g.partner(shape)][:: g.pick(1, -1)])
    return g.add(f"{g.pick('Add', 'Add', 'Add', 'Sub', 'Mul', 'Max')} {operands}", shape)


def activate(g: Graph, x: str, shape: list[int], _: int) -> str:
    names = "Relu Neg Tanh Erf Gelu HardSwish HardSigmoid LeakyRelu Softsign Softplus Identity"
    return g.add(f"{g.pick(*names.split())} {x}", shape)


def centre(g: Graph, x: str, shape: list[int], axis: int) -> str:
    reduced = g.add(f"{g.pick('ReduceMean', 'ReduceMax')} {x} {g.weight([axis])}", None)
    return g.add(g.pick(f"Sub {x} {reduced}", f"Expand {reduced} {g.weight(shape)}"), shape)


def choose(g: Graph, x: str, shape: list[int], _: int) -> str:
    other = g.partner(shape)
    return g.add(f"Where {g.add(f'Less {x} {other}', None)} {x} {other}", shape)


STEPS: list[Callable[[Graph, str, list[int], int], str]] = [
    *[convolve, multiply, combine, activate] * 3,
    *[transpose, slice_, reshape, pad, clip, centre, choose],
    lambda g, x, s, axis: g.add(f"Softmax {x}", s, axis=axis),
    lambda g, x, s, axis: g.add(f"Concat {x} {x}", resized(s, axis, 2 * s[axis]), axis=axis),
    lambda g, x, s, axis: g.add(f"Gather {x} {g.weight([-1, 0])}", resized(s, axis, 2), axis=axis),
    lambda g, x, s, _: g.add(f"MaxPool {x}", s, kernel_shape=[3, 3], pads=[1] * 4),
    lambda g, x, s, _: g.add(f"AveragePool {x}", s, kernel_shape=[3, 3], pads=[1] * 4),
]


@pytest.mark.parametrize("seed", range(100))
def test_optimisation_moves_no_bit_and_onnx_runtime_agrees(seed: int) -> None:
    g, last = Graph(seed), "x"
    while len(g.nodes) < 20 and np.prod(g.shapes[last]) < MOST_ELEMENTS:
        source = g.pick(*[last] * 9, g.pick(*g.shapes))
        last = g.pick(*STEPS)(g, source, g.shapes[source], g.pick(0, 1, 2, 3))
    outputs = sorted({last, g.pick(*[*g.shapes][1:])})
    inputs = [port("x", "f4", g.shapes["x"])]
    data = model(g.nodes, inputs, outputs, g.weights).SerializeToString()
    x = g.random.uniform(-1, 1, g.shapes["x"]).astype("f4")
    feeds = {"x": x.copy()}

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    theirs = onnxruntime.InferenceSession(data, options).run(None, feeds)
    plain = InferenceSession(data, UNOPTIMIZED).run(None, feeds)
    for ours, expected in zip(plain, theirs, strict=True):
        np.testing.assert_allclose(ours, expected, atol=2e-5 * max(1, abs(expected).max()))

    g.random.shuffle(g.nodes)  # files need not be sorted
    for file in data, model(g.nodes, inputs, outputs, g.weights).SerializeToString():
        session = InferenceSession(file)
        for results in [session.run(None, feeds) for _ in range(2)]:
            assert [y.tobytes() for y in results] == [y.tobytes() for y in plain]
    assert np.array_equal(feeds["x"], x)


@pytest.mark.parametrize("dtype", ["f4", "f2"])
@pytest.mark.parametrize("kept", [["y"], ["y", "weights"]], ids=["sliced", "scores wanted"])
@pytest.mark.parametrize(("batch", "heads", "length"), [(5, 7, 90), (3, 2, 211), (1, 1, 530)])
def test_attention_in_slices_moves_no_bit(
    batch: int, heads: int, length: int, kept: list[str], dtype: str
) -> None:
    nodes = [
        node("keys = Transpose k", perm=[0, 1, 3, 2]),
        node("scores = MatMul q keys"),
        node("scaled = Mul scores scale"),
        node("masked = Add mask scaled"),
        node("weights = Softmax masked"),
        node("empty = IsNaN weights"),
        node("safe = Where empty zero weights"),
        node("heads = MatMul safe v"),
        node("y = Transpose heads", perm=[0, 2, 1, 3]),
    ]
    shapes = {
        "q": (batch, heads, length, 4),
        "k": (batch, 1, length, 4),
        "v": (heads, length, 3),
        "mask": (batch, 1, length, length),
    }
    random = np.random.default_rng(0)
    feeds = {name: random.standard_normal(shape).astype(dtype) for name, shape in shapes.items()}
    feeds["mask"][:, :, 1] = -np.inf
    inputs = [port(name, dtype, shape) for name, shape in shapes.items()]
    weights = {"scale": np.array(0.3, dtype), "zero": np.array(0, dtype)}
    data = model(nodes, inputs, kept, weights).SerializeToString()
    fast, plain = (
        InferenceSession(data, o).run(None, feeds) for o in (SessionOptions(1), UNOPTIMIZED)
    )
    assert [y.tobytes() for y in fast] == [y.tobytes() for y in plain]
    assert fast[0][:, 0].all()
    assert not fast[0][:, 1].any()
