"""Looks for cliffs: a step in size, or a change of values, that makes a call over twice as slow for
its work. Each size is walked by doubling, and by one on either side of each doubling."""

import argparse
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
import samebits
from walks import HARD_VALUES, WALKS, Job, Walk, normal

CLIFF = 2
LEAST_SECONDS = 20e-6  # a shorter call is mostly its overhead
MOST_FLOPS, MOST_BYTES = 4e9, 1 << 27
TRIES = 3  # before a step is flagged, since other tenants only ever add time


def seconds(call: Callable[[], object]) -> float:
    call()
    times: list[float] = []
    while sum(times) < 2e-3:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


@cache
def seconds_per_flop() -> float:
    x, w = normal(96, 512), samebits.pack(normal(192, 512))
    return min(seconds(lambda: samebits.linear(x, w)) for _ in range(20)) / (2 * 96 * 192 * 512)


@cache
def seconds_per_byte(power: int) -> float:
    """From whichever cache holds that many."""
    values = np.ones(1 << power >> 2, np.float32)
    return min(seconds(values.max) for _ in range(5)) / values.nbytes


def slowness(job: Job) -> float:
    """Its time, against that of its arithmetic and one pass over its operands."""
    work = job.flops * seconds_per_flop() + job.size * seconds_per_byte(job.size.bit_length())
    return max(seconds(job.prepare()), LEAST_SECONDS) / max(work, LEAST_SECONDS)


def step(before: Job, after: Job) -> float:
    best = [np.inf, np.inf]
    for _ in range(TRIES):
        best = [min(old, slowness(job)) for old, job in zip(best, (before, after), strict=True)]
    return best[1] / best[0]


def sizes_of(walk: Walk, name: str) -> Iterator[tuple[int, Job]]:
    for size in sorted({max(1, (1 << power) + more) for power in range(24) for more in (-1, 0, 1)}):
        job = walk.job(**walk.sizes | {name: size})
        if job is None or job.flops > MOST_FLOPS or job.size > MOST_BYTES:
            return
        yield size, job


def walk_size(walk: Walk, name: str) -> tuple[float, str]:
    """The worst step, from the last size or from half of this one."""
    worst = 0.0, ""
    seen: dict[int, tuple[Job, float]] = {}
    for size, job in sizes_of(walk, name):
        own = slowness(job)
        for earlier in seen.keys() & {size - 1, size // 2}:
            ratio = own / seen[earlier][1]
            ratio = step(seen[earlier][0], job) if ratio > CLIFF else ratio
            worst = max(worst, (ratio, f"{earlier} to {size}"))
        seen[size] = job, own
    return worst


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="searched for in each row's name")
    pattern = re.compile(parser.parse_args().pattern)
    samebits.set_num_threads(1)
    print(f"samebits on {samebits.get_isa()}\n\n| Walk | Worst step | Slower by |\n|---|---|---|")

    def report(name: str, ratio: float, where: str) -> bool:
        print(f"| {name} | {where} | {ratio:.2f}×{', a cliff' * (ratio > CLIFF)} |", flush=True)
        return ratio > CLIFF

    cliffs = 0
    for walk in WALKS:
        for size in walk.sizes:
            if pattern.search(name := f"{walk.name}: {size}"):
                cliffs += report(name, *walk_size(walk, size))
    for name, (usual, hard) in HARD_VALUES.items():
        if pattern.search(name := f"values: {name}"):
            cliffs += report(name, step(usual, hard), "from usual values")
    sys.exit(f"Cliffs: {cliffs}" if cliffs else 0)


if __name__ == "__main__":
    main()
