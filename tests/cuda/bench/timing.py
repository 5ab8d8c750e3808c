"""Times work by replaying it from a CUDA graph, which leaves the host's overhead out."""

import itertools
from collections.abc import Callable

import torch

Work = Callable[[], object]

GRAPH_MICROSECONDS = 1500
MOST_CALLS = 100
REPLAYS = 4
LONG_MICROSECONDS = 30_000


def _least_interval(work: Work, count: int) -> float:
    events = [torch.cuda.Event(enable_timing=True) for _ in range(count + 1)]
    for event in events:
        work()  # The first is not timed. It keeps the GPU busy while the next is queued.
        event.record()
    events[-1].synchronize()
    return 1000 * min(float(start.elapsed_time(end)) for start, end in itertools.pairwise(events))


def microseconds(work: Work) -> float:
    """For one call. The current stream must not be the default one."""
    rough = _least_interval(work, 1)
    if rough > LONG_MICROSECONDS:
        return rough
    calls = max(1, min(MOST_CALLS, int(GRAPH_MICROSECONDS / rough)))
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    try:
        for _ in range(calls):
            work()
    finally:
        graph.capture_end()
    return _least_interval(graph.replay, REPLAYS) / calls


def fastest(ways: list[Work]) -> float:
    return min(microseconds(way) for way in ways)


def memory_bandwidth() -> float:
    """In bytes per microsecond: the better of reading and of copying, far beyond any cache."""
    source = torch.ones(1 << 28)
    target = torch.empty_like(source)
    reading = source.nbytes / microseconds(source.sum)
    copying = 2 * source.nbytes / microseconds(lambda: target.copy_(source))
    return max(reading, copying)
