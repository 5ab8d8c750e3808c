"""samebits.onnx, as Python's users meet it."""

import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import graphs
import numpy as np
import onnxruntime
import pytest
import samebits
from graphs import SMALL, model, node, port
from samebits.onnx import InferenceSession, NodeArg, SessionOptions

FEEDS = {"x": np.array([[1, 2, 3], [4, 5, 6]], np.float32), "n": np.array([3, 4])}
Y = [[16, 22], [34, 49]]
DATA = {"small.onnx.data": SMALL.with_name("small.onnx.data").read_bytes()}


def square(size: int) -> tuple[bytes, dict[str, np.ndarray]]:
    """Large enough for threads to share."""
    x = np.random.default_rng(0).standard_normal((size, size), np.float32)
    product = model([node("y = MatMul x w")], [graphs.batched("x", x)], ["y"], {"w": x})
    return product.SerializeToString(), {"x": x}


def status(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field))


def test_the_committed_model_is_what_its_script_writes(tmp_path: Path) -> None:
    graphs.save_small(tmp_path / SMALL.name)
    for name in SMALL.name, *DATA:
        assert (tmp_path / name).read_bytes() == SMALL.with_name(name).read_bytes()


@pytest.mark.parametrize("source", [SMALL, str(SMALL), SMALL.read_bytes()], ids=type)
def test_a_model_loads_from_a_path_or_bytes(source: Any) -> None:
    session = InferenceSession(source, external_data=DATA if isinstance(source, bytes) else None)
    y, even, _ = session.run(None, FEEDS)
    del session
    assert (y.dtype, y.tolist(), even.dtype, even.tolist()) == ("f4", Y, bool, [False, True])
    assert y.flags.writeable


def test_it_describes_itself_as_onnx_runtime_does() -> None:
    ours, theirs = InferenceSession(SMALL), onnxruntime.InferenceSession(SMALL)
    assert ours.get_inputs() == [NodeArg(p.name, p.type, p.shape) for p in theirs.get_inputs()]
    assert ours.get_outputs()[0] == NodeArg("y", "tensor(float)", ["rows", 2])
    assert ours.get_modelmeta().custom_metadata_map == {"purpose": "tests"}


def test_onnx_runtimes_arguments_are_taken() -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = InferenceSession(SMALL, sess_options=options, providers=["CPUExecutionProvider"])
    even, y = session.run(["even", "y"], FEEDS, onnxruntime.RunOptions())
    assert (even.tolist(), y.tolist()) == ([False, True], Y)
    with pytest.warns(UserWarning, match="not on CUDAExecutionProvider"):
        InferenceSession(SMALL, providers=[("CUDAExecutionProvider", {})])


@pytest.mark.parametrize(
    "x",
    [
        FEEDS["x"].tolist(),
        np.asfortranarray(FEEDS["x"]),
        FEEDS["x"].astype(">f4"),
        np.frombuffer(b" " + FEEDS["x"].tobytes(), "f4", offset=1).reshape(2, 3),
        memoryview(FEEDS["x"]),
    ],
    ids=["list", "column-major", "big-endian", "unaligned", "buffer"],
)
def test_an_input_may_have_any_layout(x: Any) -> None:
    assert InferenceSession(SMALL).run(["y"], FEEDS | {"x": x})[0].tolist() == Y


@pytest.mark.parametrize(
    ("feeds", "error", "message"),
    [
        ({"x": FEEDS["x"].astype(float)}, ValueError, "float64"),
        ({"x": np.zeros((2, 4), "f4")}, ValueError, "x"),
        ({"x": np.zeros((1,) * 9, "f4")}, ValueError, "9 axes"),
        ({"x": np.ma.masked_less(FEEDS["x"], 2)}, TypeError, "mask"),
        ({"x": np.array(["a"])}, TypeError, "dtype"),
        ({"n": [1.5]}, TypeError, "float64 values"),
        ({"n": [2**63]}, ValueError, "cannot hold"),
        ({"other": FEEDS["x"]}, ValueError, "other"),
    ],
)
def test_a_bad_input_is_named(feeds: dict[str, Any], error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        InferenceSession(SMALL).run(None, FEEDS | feeds)


def test_what_is_missing_is_named(tmp_path: Path) -> None:
    with pytest.raises(FileNotFoundError):
        InferenceSession(tmp_path / "none.onnx")
    with pytest.raises(ValueError, match=r"small\.onnx\.data"):
        InferenceSession(SMALL.read_bytes())
    with pytest.raises(ValueError, match="x"):
        InferenceSession(SMALL).run(None, {"n": FEEDS["n"]})
    with pytest.raises(ValueError, match="nothing"):
        InferenceSession(SMALL).run(["nothing"], FEEDS)


def test_every_unsupported_operator_is_listed() -> None:
    nodes = [node("a = Foo x"), node("b = Relu a"), node("c = Bar b", domain=graphs.MICROSOFT)]
    with pytest.raises(NotImplementedError, match=r"(?s)(?=.*make_a)(?=.*Foo)(?=.*Bar)(?=.*21)"):
        InferenceSession(model(nodes, [port("x", "f4", [1])], ["c"]).SerializeToString())


def test_random_draws_follow_the_seed() -> None:
    session = InferenceSession(SMALL)
    first, other = (session.run(["noise"], FEEDS, seed=seed)[0] for seed in (0, 2**64 - 1))
    assert np.array_equal(InferenceSession(SMALL).run(["noise"], FEEDS)[0], first)
    assert not (first == other).any()


def test_a_session_follows_the_thread_count_and_keeps_its_isa() -> None:
    data, feeds = square(384)
    samebits.set_num_threads(1)
    session, own = InferenceSession(data), InferenceSession(data, SessionOptions(2))
    gc.collect()
    threads = status("Threads")
    (expected,) = session.run(None, feeds)
    assert status("Threads") == threads
    assert np.array_equal(own.run(None, feeds)[0], expected)
    assert status("Threads") == threads + 1
    samebits.set_num_threads(3)
    assert np.array_equal(session.run(None, feeds)[0], expected)
    assert status("Threads") == threads + 3
    samebits.set_isa(samebits.available_isas()[-1])
    assert np.array_equal(session.run(None, feeds)[0], expected)


def test_threads_share_a_session() -> None:
    data, feeds = square(128)
    session = InferenceSession(data)
    (whole,) = session.run(None, feeds)
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(lambda rows: session.run(None, {"x": feeds["x"][:rows]})[0], range(128))
    assert all(np.array_equal(part, whole[:rows]) for rows, part in enumerate(parts))


def test_python_goes_on_during_a_run() -> None:
    """With so long a switch interval, the other thread gets a turn only if a run lets go."""
    data, feeds = square(256)
    session, go, went = InferenceSession(data), threading.Event(), threading.Event()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        threading.Thread(target=lambda: go.wait() and went.set()).start()
        go.set()
        assert any(session.run(None, feeds) and went.is_set() for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)


def test_sessions_and_outputs_return_their_memory_and_threads() -> None:
    data, feeds = square(256)

    def cycle() -> tuple[int, int]:
        for _ in range(60):
            InferenceSession(data, SessionOptions(2)).run(None, feeds)
        return status("VmRSS"), status("Threads")

    (memory, threads), (later_memory, later_threads) = cycle(), cycle()
    leak_of_outputs = 60 * feeds["x"].nbytes // 1024
    assert later_memory - memory < leak_of_outputs // 2
    assert later_threads <= threads + 1  # a thread that was joined may still be listed
