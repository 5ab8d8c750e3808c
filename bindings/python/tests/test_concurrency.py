import itertools
import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import samebits
from support import assert_same_bits, python


def test_each_setting_leaves_the_other_alone_and_none_restores_it():
    isa, threads = samebits.get_isa(), samebits.get_num_threads()
    slowest = samebits.available_isas()[-1]
    samebits.set_num_threads(threads + 1)
    samebits.set_isa(slowest.upper())
    assert (samebits.get_isa(), samebits.get_num_threads()) == (slowest, threads + 1)
    samebits.set_num_threads(None)
    assert (samebits.get_isa(), samebits.get_num_threads()) == (slowest, threads)
    samebits.set_isa(None)
    assert samebits.get_isa() == isa


@pytest.mark.parametrize(
    ("function", "shape"), [(samebits.linear, (256, 256)), (samebits.conv1d, (64, 64, 64))]
)
def test_another_thread_runs_during_a_call(random, function, shape):
    x, go, ran = random(*shape), threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    out = function(x, x)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so the GIL changes hands only when it is given up
    try:
        other.start()
        go.set()
        for _ in range(5000):
            if not ran:
                function(x, x, out=out)
        ran_during_a_call = bool(ran)
    finally:
        sys.setswitchinterval(interval)
        other.join()
    assert ran_during_a_call


def test_settings_may_change_while_other_threads_are_in_calls(random):
    x, w = random(40, 200), random(200, 200)
    packed, expected = samebits.pack(w), samebits.linear(x, w)

    def work(weights):
        for _ in range(100):
            assert_same_bits(samebits.linear(x, weights), expected)

    settings = itertools.cycle(itertools.product((1, 2, 5), samebits.available_isas()))
    with ThreadPoolExecutor(4) as pool:
        callers = [pool.submit(work, weights) for weights in (w, packed) * 2]
        while not all(caller.done() for caller in callers):
            threads, isa = next(settings)
            samebits.set_num_threads(threads)
            samebits.set_isa(isa)
    for caller in callers:
        caller.result()


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_calls_and_packed_weights_survive_multiprocessing(random, method):
    samebits.set_num_threads(3)
    x, packed = random(128, 300), samebits.pack(random(200, 300))
    expected = samebits.linear(x, packed)  # the pool is running when the fork comes
    with multiprocessing.get_context(method).Pool(1) as pool:
        for threads in (3, 2):
            pool.apply_async(samebits.set_num_threads, (threads,)).get(60)
            parts = pool.starmap_async(samebits.linear, [(half, packed) for half in np.split(x, 2)])
            assert_same_bits(np.concatenate(parts.get(60)), expected)
    assert_same_bits(samebits.linear(x, packed), expected)


def test_python_exits_while_a_daemon_thread_is_in_a_call():
    script = """if True:
        import threading, numpy, samebits
        x, started = numpy.ones((500, 500), numpy.float32), threading.Event()
        def work():
            while True:
                samebits.linear(x, x)
                started.set()
        threading.Thread(target=work, daemon=True).start()
        print(started.wait())
    """
    assert python("-c", script) == "True\n"
