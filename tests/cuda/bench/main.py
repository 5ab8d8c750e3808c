"""Times libsamebits_cuda beside cuBLAS, cuDNN and PyTorch's own kernels, all in float32.

Times are in microseconds, and a ratio above 1 means that samebits is faster.
"""

import argparse
import csv
import itertools
import statistics
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import cases
import shapes
import torch
from cases import Case, Library
from timing import fastest, memory_bandwidth, microseconds

BEYOND_CACHE_BYTES = 1 << 29
wrong_cases: list[str] = []


def check(case: Case, tile: int = cases.PLANNED) -> None:
    if not case.is_right(tile):
        wrong_cases.append(case.name if tile == cases.PLANNED else f"{case.name} on tile {tile}")


def summarize(title: str, ratios: dict[str, float], target: str) -> None:
    lowest = min(ratios, key=ratios.__getitem__)
    print(
        f"== {title}: geomean {statistics.geometric_mean(ratios.values()):.2f}, "
        f"lowest {ratios[lowest]:.2f} ({lowest}); target {target}",
        flush=True,
    )


def race(
    title: str, each: Iterable[Case], target: str, more: Callable[[Case], str] = lambda _: ""
) -> None:
    ratios = {}
    for case in each:
        check(case)
        theirs, ours = fastest([*case.peers]), microseconds(case.on())
        ratios[case.name] = theirs / ours
        print(f"{case.name:<27} {ours:8.1f} {theirs:8.1f} {theirs / ours:5.2f}{more(case)}")
        torch.cuda.empty_cache()
    summarize(title, ratios, target)


def tf32_and_drift(case: Case) -> str:
    torch.backends.cuda.matmul.allow_tf32 = True
    with_tf32 = fastest([*case.peers])
    torch.backends.cuda.matmul.allow_tf32 = False
    x, w = case.operands
    if len(x) == 1:
        return f" {with_tf32:8.1f}"
    rows = sorted({0, len(x) // 2, len(x) - 1})
    alone = torch.cat([x[row : row + 1] @ w.T for row in rows])
    return f" {with_tf32:8.1f} {(alone != (x @ w.T)[rows]).float().mean().item():4.0%}"


def matmuls(library: Library) -> None:
    print("m x n x k: samebits, cuBLAS, ratio, cuBLAS with TF32, and the share of cuBLAS's float32")
    print("outputs that change between a row alone and in the batch")
    each = (cases.matmul(library, shape) for shape in shapes.SIX + shapes.SWEEP)
    race("matmul", each, "geomean 1.0, none below 0.80", tf32_and_drift)


def one_row_microseconds(library: Library, shape: tuple[int, ...], dtype: int) -> float:
    """Each call reads another copy of the weights, so that none comes from the cache."""
    _, n, k = shape
    copies = [
        cases.matmul(library, shape, 0, dtype) for _ in range(BEYOND_CACHE_BYTES // (2 * n * k))
    ]
    check(copies[0])
    return microseconds(lambda: [case.on()() for case in copies]) / len(copies)


def bandwidth(library: Library) -> None:
    peak = memory_bandwidth()
    print(f"One row, 16-bit weights: samebits, GB/s, share of the measured {peak / 1000:.0f} GB/s")
    shares = {}
    for shape, dtype in itertools.product(shapes.ONE_ROW, (1, 2)):
        time = one_row_microseconds(library, shape, dtype)
        rate = 2 * shape[1] * shape[2] / time
        name = "x".join(map(str, shape)) + ":" + str(cases.DTYPES[dtype]).removeprefix("torch.")
        shares[name] = rate / peak
        print(f"{name:<27} {time:8.1f} {rate / 1000:8.0f} {rate / peak:5.2f}")
    summarize("bandwidth", shares, "0.85")


def convolutions(library: Library) -> None:
    print("ResNet-50, images:in:out:input:kernel:stride: samebits, cuDNN, ratio")
    for images in shapes.IMAGES:
        each = (cases.conv(library, images, shape) for shape in shapes.RESNET_50)
        race(f"conv, batch {images}", each, "geomean 0.8")


def attention(library: Library) -> None:
    print("batch x heads/of k and v x queries x keys x head size: samebits, PyTorch, ratio")
    race("attention", (cases.attention(library, shape) for shape in shapes.ATTENTION), "0.9")


def rows(library: Library) -> None:
    print("rows x columns: samebits, PyTorch, ratio")
    for op in ("layer_norm", "rms_norm", "softmax"):
        sizes = shapes.SOFTMAX if op == "softmax" else shapes.NORMS
        race(op, (cases.along_rows(library, op, shape) for shape in sizes), "0.9")


def products(library: Library, suites: list[str]) -> Iterator[Case]:
    if "matmul" in suites:
        yield from (cases.matmul(library, shape) for shape in shapes.SIX + shapes.SWEEP)
        for shape, (layout, dtype) in itertools.product(shapes.VARIED, [(1, 0), (0, 1), (1, 1)]):
            yield cases.matmul(library, shape, layout, dtype)
    if "conv" in suites:
        for images, shape in itertools.product(shapes.IMAGES, shapes.RESNET_50):
            yield cases.conv(library, images, shape)


def time_tiles(library: Library, suites: list[str], path: Path) -> None:
    plans, bests = {}, {}
    with path.open("w", newline="", buffering=1) as file:
        table = csv.writer(file)
        table.writerow(["shape", "tile", "microseconds", "planned", "peer"])
        for case in products(library, suites):
            planned, peer = microseconds(case.on()), fastest([*case.peers])
            times = []
            for tile, name in enumerate(library.tiles):
                try:
                    check(case, tile)
                except cases.UnsupportedError:
                    continue
                times.append(microseconds(case.on(tile)))
                table.writerow([case.name, name, *(f"{t:.2f}" for t in (times[-1], planned, peer))])
            plans[case.name], bests[case.name] = min(times) / planned, peer / min(times)
            torch.cuda.empty_cache()
    summarize("the plan against the best tile", plans, "1")
    summarize("the best tile against the peer", bests, "1")


SUITES = {
    "matmul": matmuls,
    "bandwidth": bandwidth,
    "conv": convolutions,
    "attention": attention,
    "rows": rows,
}


def run_suite(library: Library, suite: str) -> None:
    try:
        SUITES[suite](library)
    except RuntimeError:
        traceback.print_exc()
        wrong_cases.append(f"all of {suite}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="libtested_cuda.so")
    parser.add_argument("--suite", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument(
        "--tiles", type=Path, metavar="CSV", help="time each product on every tile instead"
    )
    options = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("This PyTorch sees no GPU. Set CUDA_PYTHON to a Python whose PyTorch has CUDA.")
    library = Library(options.library)
    torch.set_default_device("cuda")
    torch.manual_seed(1)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, CUDA {torch.version.cuda}")
    with torch.cuda.stream(torch.cuda.Stream()), torch.no_grad():
        if options.tiles:
            time_tiles(library, options.suite, options.tiles)
        else:
            for suite in options.suite:
                run_suite(library, suite)
    if wrong_cases:
        sys.exit("These failed, so their times mean nothing: " + ", ".join(wrong_cases))


if __name__ == "__main__":
    main()
