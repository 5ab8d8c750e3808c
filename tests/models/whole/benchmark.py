"""Times whole models in the mode and on plain PyTorch, in alternating rounds."""

import argparse
import contextlib
import statistics
import time

import samebits
import torch
import trained
import transformers
from samebits.torch import reproducible

# Lets the other side's workers stop spinning: LLVM's OpenMP spins for 200 ms.
SETTLE_SECONDS = 0.25


def modernbert_large():
    torch.manual_seed(0)
    config = transformers.ModernBertConfig(
        hidden_size=1024, intermediate_size=2624, num_hidden_layers=28, num_attention_heads=16
    )
    model, ids = transformers.ModernBertModel(config).eval(), torch.randint(50000, (1, 63))
    return lambda: model(ids).last_hidden_state


def seconds_per_call(run, block, seconds):
    """The median of a round. Entering and leaving the block are timed too."""
    time.sleep(SETTLE_SECONDS)
    times = []
    while len(times) < 2 or sum(times[1:]) < seconds:
        start = time.perf_counter()
        with torch.inference_mode(), block():
            run()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def compare(run, rounds, seconds):
    blocks = contextlib.nullcontext, lambda: reproducible(strict=True)
    pairs = [[seconds_per_call(run, block, seconds) for block in blocks] for _ in range(rounds)]
    plain, ours = (statistics.median(side) * 1e3 for side in zip(*pairs, strict=True))
    ratios = [theirs / mine for theirs, mine in pairs]
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    return f"{plain:.2f} | {ours:.2f} | {statistics.median(ratios):.2f}× | {spread}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.5, help="of each side's round")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--only", default="", help="a part of a model's name")
    options = parser.parse_args()
    runs = trained.runs()
    if options.only in "ModernBERT-large":
        runs["ModernBERT-large"] = modernbert_large()
    capability = torch.backends.cpu.get_cpu_capability()
    print(f"PyTorch {torch.__version__} on {capability}, samebits on {samebits.get_isa()}\n")
    print("| Model | Threads | PyTorch, ms | samebits, ms | Speed-up | Over the rounds |")
    print("|---|---|---|---|---|---|")
    for name in (name for name in runs if options.only in name):
        for threads in options.threads:
            torch.set_num_threads(threads)
            samebits.set_num_threads(threads)
            figures = compare(runs[name], options.rounds, options.seconds)
            print(f"| {name} | {threads} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
