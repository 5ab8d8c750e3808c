"""Times whole models against ONNX Runtime with all its optimisations, in alternating rounds."""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import files
import samebits

ENGINES = "onnxruntime", "samebits.onnx"
SETTLE_SECONDS = 0.05  # lets the other side's workers stop spinning
LEAST_GEOMEAN, LEAST_RATIO = 1.10, 0.90


class Case(NamedTuple):
    model: str
    feeds: Callable[[], files.Feeds]
    tokens_decoded: int = 0
    has_target: bool = True


CASES = {
    "MiniLM 1×20": Case("minilm", partial(files.tokens, 1, 20)),
    "MiniLM 16×128": Case("minilm", partial(files.tokens, 16, 128)),
    "BERT-base 1×256": Case("bert-base", partial(files.tokens, 1, 256)),
    "ResNet-50": Case("resnet-50", files.images),
    "MobileNetV2": Case("mobilenet-v2", files.images),
    "distilgpt2, tokens 129 to 144": Case("distilgpt2", partial(files.prompt, 128), 16),
    "Piper, 40 phonemes": Case("piper", files.phonemes),
    "Quantised MiniLM 1×20": Case("minilm-quantized", partial(files.tokens, 1, 20), 0, False),
    "Quantised MiniLM 16×128": Case("minilm-quantized", partial(files.tokens, 16, 128), 0, False),
}


def load(engine: str, case: Case, threads: int) -> Any:
    module = import_module(engine)
    options = module.SessionOptions()
    options.intra_op_num_threads = threads
    return module.InferenceSession(files.path(case.model), options)


def prepare(session: Any, case: Case) -> Callable[[], object]:
    """Runs the model once, and returns what is to be timed."""
    feeds = case.feeds()
    first = session.run(None, feeds)

    def decode() -> None:
        step = first
        for token in feeds["input_ids"].T[: case.tokens_decoded]:
            step = session.run(None, files.next_step(token[None], step))

    return decode if case.tokens_decoded else partial(session.run, None, feeds)


def seconds_per_call(run: Callable[[], object], seconds: float) -> float:
    time.sleep(SETTLE_SECONDS)
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def compare_speed(names: list[str], options: argparse.Namespace) -> None:
    print("| Model | Threads | ONNX Runtime, ms | samebits, ms | Ratio | Over the rounds |")
    print("|---|---|---|---|---|---|")
    counted = []
    for name in names:
        for threads in options.threads:
            runs = [prepare(load(engine, CASES[name], threads), CASES[name]) for engine in ENGINES]
            rounds = range(options.rounds)
            pairs = [[seconds_per_call(run, options.seconds) for run in runs] for _ in rounds]
            theirs, ours = (1e3 * statistics.median(side) for side in zip(*pairs, strict=True))
            ratios = sorted(peer / mine for peer, mine in pairs)
            ratio, spread = statistics.median(ratios), f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
            print(f"| {name} | {threads} | {theirs:.2f} | {ours:.2f} | {ratio:.2f}× | {spread} |")
            counted += [ratio] * CASES[name].has_target
    if len(names) == len(CASES):
        mean, least = statistics.geometric_mean(counted), min(counted)
        verdict = "met" if mean >= LEAST_GEOMEAN and least >= LEAST_RATIO else "MISSED"
        print(f"\nFloat32 models: geometric mean {mean:.2f}×, lowest {least:.2f}×.")
        print(f"The targets, {LEAST_GEOMEAN:.2f}× and {LEAST_RATIO:.2f}×, are {verdict}.")


def kilobytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field))


def measure_footprint(engine: str, case: Case) -> None:
    """Prints the milliseconds to load, and the megabytes that loading and running add."""
    import_module(engine)
    before, start = kilobytes("VmRSS"), time.perf_counter()
    session = load(engine, case, 1)
    loaded = time.perf_counter()
    prepare(session, case)()
    print(round(1e3 * (loaded - start)), (kilobytes("VmHWM") - before) // 1024)


def compare_footprints(names: list[str]) -> None:
    print("\n| Model | Load, ms: ONNX Runtime | samebits | Peak, MB: ONNX Runtime | samebits |")
    print("|---|---|---|---|---|")
    for name in names:
        files.path(CASES[name].model)
        lines = [[sys.executable, __file__, "--child", engine, name] for engine in ENGINES]
        theirs, ours = (subprocess.check_output(line, text=True).split() for line in lines)
        print(f"| {name} | {theirs[0]} | {ours[0]} | {theirs[1]} | {ours[1]} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="0 leaves speed out")
    parser.add_argument("--seconds", type=float, default=0.3, help="of each side's round")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--only", nargs="+", default=[""], help="how the models' names begin")
    parser.add_argument("--no-footprint", action="store_true", help="no load time or memory")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        return measure_footprint(options.child[0], CASES[options.child[1]])
    names = [name for name in CASES if name.startswith(tuple(options.only))]
    version = import_module("onnxruntime").__version__
    print(f"ONNX Runtime {version}, and samebits on {samebits.get_isa()}\n")
    if options.rounds:
        compare_speed(names, options)
    if not options.no_footprint:
        compare_footprints(names)


if __name__ == "__main__":
    main()
