import ctypes
import os
import subprocess
from pathlib import Path

import files
import numpy as np
import pytest
from graphs import model, node, port
from samebits.onnx import InferenceSession, SessionOptions

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    "name", ["minilm", "minilm-quantized", pytest.param("mobilenet-v2", marks=pytest.mark.full)]
)
def test_a_repeated_run_allocates_nothing_once_its_outputs_are_freed(name, tmp_path):
    library = Path(os.environ["BUILD"], "python/library")
    sources = HERE / "allocations.c", library / "libsamebits_onnx.a", library / "libsamebits.a"
    flags = f"-I{HERE}/../../include", "-pthread", "-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc"
    subprocess.run(["cc", *flags, *sources, "-o", tmp_path / "count"], check=True)
    first, *later = map(
        int, subprocess.check_output([tmp_path / "count", files.path(name)]).split()
    )
    assert first > 0
    assert later == [0] * 7


class HeapInfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def allocated_bytes():
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = HeapInfo
    counts = mallinfo2().counts
    return counts[4] + counts[7]  # mapped, and in the heap


@pytest.mark.parametrize(
    "product",
    [[node("t = Transpose table"), node("y = MatMul x t")], [node("y = Gemm x table", transB=1)]],
)
def test_a_table_that_a_lookup_and_a_product_share_is_held_once(product):
    table = np.random.default_rng(0).standard_normal((8192, 512), np.float32)
    nodes = [node("x = Gather table ids"), *product]
    file = model(nodes, [port("ids", np.int64, [3])], ["y"], {"table": table}).SerializeToString()
    feeds = {"ids": np.array([5, 0, 8191])}
    before = allocated_bytes()
    session = InferenceSession(file)
    (logits,) = session.run(None, feeds)
    assert table.nbytes <= allocated_bytes() - before < 1.5 * table.nbytes
    plain = InferenceSession(file, SessionOptions(graph_optimization_level=0))
    assert logits.tobytes() == plain.run(None, feeds)[0].tobytes()
