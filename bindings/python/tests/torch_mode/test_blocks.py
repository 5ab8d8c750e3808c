"""Blocks and decorators, with generators, coroutines, threads and interruptions."""

import asyncio
import contextlib
import inspect
import itertools
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import samebits
import torch
from probes import depths, state, thread_counts
from samebits.torch import NotReproducibleError, NotReproducibleWarning, reproducible
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode
from torch.utils.flop_counter import FlopCounterMode

strictly = reproducible(strict=True)
INTERRUPTS = 20 * int(os.environ.get("EFFORT", "100"))


@pytest.fixture(autouse=True)
def _nothing_is_left():
    counts = thread_counts()
    yield
    assert (state(), depths(), torch.get_num_threads()) == ("off", (0, 0), counts[0])


def hidden(function):
    return lambda *args: function(*args)


@pytest.mark.parametrize("inner", [lambda function: function, hidden, torch.inference_mode()])
def test_a_decorated_generator_is_in_the_mode_and_its_caller_is_not(inner):
    ended = []

    @strictly
    @inner
    def stream():
        try:
            given = yield state()
            yield given, state()
        except KeyError:
            yield "caught", state()
        finally:
            ended.append(state())
        return 7

    sent, thrown = stream(), stream()
    assert (next(sent), next(thrown), state()) == ("strict", "strict", "off")
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(sent.send, 5).result() == (5, "strict")
    assert thrown.throw(KeyError()) == ("caught", "strict")
    thrown.close()
    with pytest.raises(StopIteration, match="7"):
        next(sent)
    assert ended == ["strict", "strict"]


async def later():
    await asyncio.sleep(0)
    return state()


@pytest.mark.parametrize("inner", [lambda function: function, hidden])
def test_a_decorated_coroutine_and_its_tasks_are_in_the_mode_and_other_tasks_are_not(inner):
    async def work():
        return await later(), *await asyncio.gather(later())

    async def main():
        return await asyncio.gather(strictly(inner(work))(), later(), reproducible()(work)())

    assert asyncio.run(main()) == [("strict", "strict"), "off", ("lenient", "lenient")]


def test_overlapping_tasks_each_keep_their_own_blocks_options():
    async def work(strict):
        with reproducible(strict=strict):
            return await later()

    async def main():
        return await asyncio.gather(work(True), work(False))

    assert asyncio.run(main()) == ["strict", "lenient"]


@pytest.mark.parametrize("inner", [lambda function: function, hidden])
def test_a_decorated_async_generator_is_in_the_mode_and_its_caller_is_not(inner):
    seen = []

    @strictly
    @inner
    async def stream():
        try:
            seen.append((yield await later()))
            yield
        except KeyError:
            yield await later()
        finally:
            seen.append(await later())

    async def main():
        steps = stream()
        seen.extend([await anext(steps), state()])
        await steps.asend(5)
        seen.append(await steps.athrow(KeyError()))
        await steps.aclose()
        seen.extend([each async for each in stream()])
        await anext(unfinished := stream())
        return unfinished

    asyncio.run(main())
    assert seen[:5] == ["strict", "off", 5, "strict", "strict"]
    assert seen[5:] == [None, "strict", "strict", None, "strict"]


def test_a_decorated_function_keeps_its_kind_and_name():
    def generator():
        yield

    async def async_generator():
        yield

    assert inspect.isgeneratorfunction(strictly(generator))
    assert inspect.isasyncgenfunction(strictly(async_generator))
    assert inspect.iscoroutinefunction(strictly(later))
    assert strictly(later).__name__ == "later"


def with_a_block():
    with reproducible(strict=True):
        yield state()
        yield state()


def test_a_block_that_goes_on_in_another_thread_is_reported():
    steps = with_a_block()
    next(steps)
    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(NotReproducibleError, match=r"another.*decorate the generator"):
            pool.submit(list, steps).result()
        assert pool.submit(depths).result() == (0, 0)


def test_threads_may_share_one_object():
    with ThreadPoolExecutor(1) as pool:
        with strictly:
            pool.submit(strictly.__enter__).result()
        assert (state(), pool.submit(state).result()) == ("off", "strict")
        pool.submit(strictly.__exit__, None, None, None).result()


def test_a_block_may_be_closed_by_another_thread():
    steps = with_a_block()
    next(steps)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(steps.close).result()


def test_a_block_may_outlast_inference_mode_or_end_in_it():
    assert list(torch.inference_mode()(with_a_block)()) == ["strict", "strict"]
    steps = with_a_block()
    next(steps)
    with torch.inference_mode():
        steps.close()


def test_a_block_may_end_inside_another_mode():
    steps = with_a_block()
    next(steps)
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        steps.close()
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).is_meta
    assert counter.get_total_flops() == 16


def test_a_block_may_begin_inside_a_device_block_and_outlast_it():
    with contextlib.ExitStack() as stack:
        with torch.device("meta"):
            stack.enter_context(strictly)
        assert (torch.ones(1).is_cpu, depths(), state()) == (True, (1, 1), "strict")


def test_a_block_follows_a_new_thread_count():
    before = torch.get_num_threads()
    with strictly:
        torch.set_num_threads(1)
        fewer = samebits.get_num_threads()
        torch.set_num_threads(before)
    assert fewer == 1


def test_a_decorated_class_is_reported():
    with pytest.warns(NotReproducibleWarning, match="class Linear .* decorate its methods"):
        strictly(torch.nn.Linear)


def test_a_block_changes_no_other_threads_counts():
    samebits.set_num_threads(torch.get_num_threads() + 1)
    expected, entered, read = thread_counts(), threading.Event(), threading.Event()

    @strictly
    def hold():
        entered.set()
        read.wait()
        return samebits.get_num_threads()

    with ThreadPoolExecutor(1) as pool:
        inside = pool.submit(hold)
        entered.wait()
        counts = thread_counts()
        read.set()
    assert (counts, inside.result()) == (expected, expected[0])


@pytest.fixture
def interrupted(rng):
    """Repeats a call until a KeyboardInterrupt comes, at a random moment."""

    def interrupt(*_):
        came.append(True)
        raise KeyboardInterrupt

    def repeat(call):
        came.clear()
        with contextlib.suppress(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-5, 1e-3))
            while not came:  # Python drops one that comes while it frees a generator
                call()

    came, usual = [], signal.signal(signal.SIGALRM, interrupt)
    yield repeat
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, usual)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_an_interrupt_in_a_block_leaves_it_on(interrupted):
    x = torch.ones(2, 8)

    def step():
        F.layer_norm(x + x, [8]).view(-1).lerp(x[0, 0], 0.3).fmod(2)

    with strictly:
        step()
        for _ in range(INTERRUPTS):
            interrupted(step)
            assert (depths(), state()) == ((1, 1), "strict")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_an_interrupt_in_python_code_that_pytorch_calls_is_not_lost(dtype):
    class Interrupting(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if not next(countdown):
                came.append(True)
                raise KeyboardInterrupt
            return function(*args, **kwargs or {})

    x, out = torch.ones(2, 8, dtype=dtype), torch.empty(2, 8)
    for moment in itertools.count():
        came, caught, countdown = [], [], itertools.count(-moment)
        try:
            with Interrupting():
                samebits.exp(out, out=out), samebits.apply("erfc", out, out=out)
                with strictly:
                    F.layer_norm(x, [8]).erfc() @ x.T
        except KeyboardInterrupt:
            caught.append(True)
        assert caught == came, moment
        if not came:
            break
    assert moment > 9


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_an_interrupt_on_entry_or_exit_leaves_it_off(interrupted):
    def enter_and_leave():
        with reproducible():
            pass

    for _ in range(INTERRUPTS):
        interrupted(enter_and_leave)
        assert depths() == (0, 0)
