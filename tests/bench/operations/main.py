"""Times tensor operations against their peers. Each file in families/ has a list of CASES."""

import argparse
import importlib
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import samebits
import torch
from harness import Case

ROUNDS = 5


def seconds_per_call(call: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def compare(case: Case, seconds: float, speeds: list[float]) -> str:
    """The contenders take turns, so that a drifting clock rate favours none. Adds the speed
    against the first peer to `speeds`."""
    contenders = case.prepare()
    present = {name: call for name, call in contenders.items() if call}
    rounds = [
        {name: seconds_per_call(call, seconds / ROUNDS) for name, call in present.items()}
        for _ in range(ROUNDS)
    ]
    ratios = {name: statistics.median(r[name] / r["samebits"] for r in rounds) for name in present}
    peers = [name for name in contenders if name != "samebits"]
    figures = (f"{ratios[n]:.2f}× {n}" if n in ratios else f"{n} not installed" for n in peers)
    speeds += [ratios[name] for name in peers[:1] if name in ratios]
    missed = case.target and peers[0] in ratios and ratios[peers[0]] < case.target
    target = f"{case.target}×{', missed' if missed else ''}" if case.target else ""
    ours = statistics.median(r["samebits"] for r in rounds) * 1e6
    return f"{ours:.1f} | {', '.join(figures)} | {target}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="searched for in 'family/case'")
    parser.add_argument("--seconds", type=float, default=0.05, help="for each contender")
    parser.add_argument("--threads", type=int, nargs="+", default=[1])
    options = parser.parse_args()
    print(f"PyTorch {torch.__version__}, samebits on {samebits.get_isa()}\n")
    print("| Case | Threads | samebits, µs | Speed | Target |\n|---|---|---|---|---|")
    speeds: list[float] = []
    for path in sorted(Path(__file__).parent.glob("families/*.py")):
        for case in importlib.import_module(f"families.{path.stem}").CASES:
            name = f"{path.stem}/{case.name}"
            for threads in options.threads if re.search(options.pattern, name) else ():
                torch.set_num_threads(threads)
                samebits.set_num_threads(threads)
                with torch.inference_mode():
                    figures = compare(case, options.seconds, speeds)
                print(f"| {name} | {threads} | {figures} |", flush=True)
    if speeds:
        print(f"\nGeometric mean against the first peer: {statistics.geometric_mean(speeds):.2f}×")


if __name__ == "__main__":
    main()
