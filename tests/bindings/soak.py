"""The Python driver of test_soak.py."""

import contextlib
import ctypes
import gc
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import numpy as np
import samebits
from samebits.onnx import InferenceSession, SessionOptions

X, W = np.ones((64, 256), np.float32), np.ones((256, 256), np.float32)


class MallocInfo(ctypes.Structure):
    _fields_ = (("words", ctypes.c_size_t * 10),)


def counts():
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = MallocInfo
    mapped, allocated = mallinfo2().words[4:8:3]
    threads = list(Path("/proc/self/task").iterdir())
    return {"native_bytes": mapped + allocated, "threads": len(threads)}


def serve(request):
    samebits.set_num_threads(2 + request % 2)
    packed = samebits.pack(W)
    options = SessionOptions()
    options.intra_op_num_threads = request % 3
    session = InferenceSession(sys.argv[1], options)
    results = [samebits.linear(X[::-1], packed), samebits.matmul(X, packed)]
    results += [samebits.apply("sum", W[:64]), *session.run(None, {"x": X})]
    for refused in (
        lambda: samebits.linear(X[::-1], packed, out=W),
        lambda: session.run(None, {"x": X.T}),
        lambda: InferenceSession(b"no model"),
    ):
        with contextlib.suppress(ValueError):
            results.append(refused())
    assert len(results) == 4
    assert all(np.all(result == 256) for result in results)


gc.disable()  # memory must return with the last reference
with ThreadPoolExecutor(4) as pool:
    list(pool.map(Barrier.wait, [Barrier(4)] * 4))  # starts all of its threads
    for rounds in 20, int(sys.argv[2]):
        list(pool.map(serve, range(rounds)))
        samebits.set_num_threads(1)
        print(json.dumps(counts()))
