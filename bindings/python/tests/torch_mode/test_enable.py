import _thread
import multiprocessing
import queue
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
import samebits
import torch
from probes import depths, state, thread_counts
from samebits.torch import NotReproducibleWarning, disable, enable, reproducible
from support import assert_same_bits
from torch.utils.flop_counter import FlopCounterMode

values = np.linspace(-9, 9, 1001, dtype=np.float32)
pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")


@pytest.fixture(autouse=True)
def _disabled():
    before = torch.get_num_threads(), torch.nn.Module.__call__
    yield
    disable()
    assert (state(), depths()) == ("off", (0, 0))
    assert (torch.get_num_threads(), torch.nn.Module.__call__) == before


def test_blocks_overrule_it_and_outlast_it():
    enable(strict=True)
    with reproducible():
        assert state() == "lenient"
    assert state() == "strict"
    with reproducible():
        disable()
        assert state() == "lenient"


def test_old_and_new_threads_follow_each_change():
    with ThreadPoolExecutor(1) as old, ThreadPoolExecutor(1) as new:
        counts = old.submit(thread_counts).result()
        for change, expected in [
            (lambda: enable(strict=True), "strict"),
            (enable, "lenient"),
            (disable, "off"),
        ] * 2:
            change()
            assert [pool.submit(state).result() for pool in (old, new)] == [expected] * 2
        assert old.submit(depths).result() == (0, 0)
        assert old.submit(thread_counts).result() == counts


@pytest.mark.parametrize(
    "around",
    [torch.inference_mode, lambda: torch.device("cpu"), lambda: FlopCounterMode(None, 0, False)],
)
def test_a_thread_joins_and_leaves_in_the_middle_of_a_function(around):
    x, orders, results = torch.from_numpy(values), queue.SimpleQueue(), queue.SimpleQueue()

    def work():
        for _ in range(2):
            with around():
                results.put("waiting")
                orders.get()
                results.put(x.exp())
            results.put(state())

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    plain = x.exp()
    for change, exp, expected in [(enable, samebits.exp(x), "lenient"), (disable, plain, "off")]:
        assert results.get(timeout=60) == "waiting"
        change()
        orders.put(None)
        assert_same_bits(results.get(timeout=60), exp)
        assert results.get(timeout=60) == expected
    thread.join()


def test_busy_threads_survive_many_changes():
    x, stop = torch.nn.Parameter(torch.ones(4, 8), requires_grad=False), threading.Event()

    def work():
        while not stop.is_set():
            with torch.inference_mode():
                torch.nn.functional.layer_norm(x, [8]).lerp(x, 0.3)
            x.sum()
        return state(), depths()

    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(2) as pool:
        ends = [pool.submit(work) for _ in range(2)]
        try:
            for _ in range(200):
                disable()
                x.exp()
                enable(strict=True)
                x.exp()
        finally:
            stop.set()
            sys.setswitchinterval(usual)
    assert [each.result() for each in ends] == [("strict", (1, 1))] * 2


def test_a_thread_that_threading_did_not_start_joins_at_its_first_module():
    class Model(torch.nn.Module):
        def forward(self):
            results.put(state())

    results = queue.SimpleQueue()
    enable(strict=True)
    _thread.start_new_thread(Model(), ())
    assert results.get(timeout=60) == "strict"


def test_a_thread_leaves_the_mode_as_it_ends():
    class Last:
        def __del__(self):
            seen.append(depths())

    def work():
        seen.append(depths())
        later.last = Last()  # freed after what the thread had before

    seen, later = [], threading.local()
    enable()
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert seen == [(1, 1), (0, 0)]


def test_pytorchs_thread_count_may_be_set_afterwards():
    usual = torch.get_num_threads()
    samebits.set_num_threads(8)
    enable()
    try:
        for threads in 1, 3:
            torch.set_num_threads(threads)
            assert samebits.get_num_threads() == threads
        disable()
        assert thread_counts() == (3, 8)
    finally:
        torch.set_num_threads(usual)


def in_a_worker():
    with ThreadPoolExecutor(1) as pool:
        return state(), pool.submit(state).result(), np.exp(values).tobytes()


# A fork server's workers get the mode as spawned ones do.
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_workers_are_in_the_mode(method):
    enable(strict=True, numpy=True)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        result = pool.submit(in_a_worker).result(timeout=300)
    assert result == ("strict", "strict", samebits.exp(values).tobytes())


def test_workers_that_began_earlier_are_named_and_import_nothing():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert not pool.submit(eval, "'torch' in __import__('sys').modules").result()
        with pytest.warns(NotReproducibleWarning, match="outside the mode: SpawnProcess"):
            enable()


def test_numpy_is_changed_only_if_asked_and_until_disabled():
    plain = np.exp(values)
    enable()
    assert_same_bits(np.exp(values), plain)
    enable(numpy=True)
    assert_same_bits(np.exp(values), samebits.exp(values))
    disable()
    assert_same_bits(np.exp(values), plain)
