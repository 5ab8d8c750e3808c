"""Times whole models in the mode and on plain PyTorch, in alternating rounds.

ONNX Runtime is timed after them, since PyTorch is slow on some CPUs. tests/onnx/ has its models.
"""

import argparse
import contextlib
import statistics
import time
from functools import partial

import files
import samebits
import timm
import torch
import trained
import transformers
from benchmark import CASES as ONNX_CASES
from benchmark import load, prepare
from checkpoints import CHAT
from samebits.torch import reproducible

# Lets the other side's workers stop spinning: LLVM's OpenMP spins for 200 ms.
SETTLE_SECONDS = 0.25


def encoder(name, batch, length):
    model = transformers.AutoModel.from_pretrained(name).eval()
    ids = torch.from_numpy(files.tokens(batch, length)["input_ids"])
    return lambda: model(ids)


def classifier(name):
    model, image = timm.create_model(name, pretrained=True).eval(), trained.images(1)
    return lambda: model(image)


def decoder():
    model = transformers.AutoModelForCausalLM.from_pretrained(CHAT, dtype=torch.bfloat16).eval()
    ids = torch.from_numpy(files.tokens(1, 16)["input_ids"])
    return lambda: model.generate(ids, min_new_tokens=8, max_new_tokens=8, do_sample=False)


# A name that ONNX_CASES has too is the same model and input.
MODELS = {
    "MiniLM 1×20": partial(encoder, trained.MINILM, 1, 20),
    "MiniLM 16×128": partial(encoder, trained.MINILM, 16, 128),
    "BERT-base 1×256": partial(encoder, "google-bert/bert-base-uncased", 1, 256),
    "ResNet-50": partial(classifier, "resnet50.a1_in1k"),
    "MobileNetV2": partial(classifier, "mobilenetv2_100.ra_in1k"),
    "SmolLM2-135M in bfloat16, 8 tokens after 16": decoder,
}


def onnx_runtime_milliseconds(name, threads, seconds):
    if name not in ONNX_CASES:
        return "-"
    run = prepare(load("onnxruntime", ONNX_CASES[name], threads), ONNX_CASES[name])
    return f"{1e3 * seconds_per_call(run, contextlib.nullcontext, seconds):.2f}"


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
    ratio = statistics.median(ratios)
    return ratio, f"{plain:.2f} | {ours:.2f} | {ratio:.2f}× | {spread}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.5, help="of each side's round")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--only", default="", help="a part of a model's name")
    options = parser.parse_args()
    capability = torch.backends.cpu.get_cpu_capability()
    print(f"PyTorch {torch.__version__} on {capability}, samebits on {samebits.get_isa()}\n")
    print("| Model | Threads | PyTorch, ms | samebits | Speed-up | Range | ONNX Runtime |")
    print("|---|---|---|---|---|---|---|")
    ratios = []
    for name in (name for name in MODELS if options.only in name):
        run = MODELS[name]()
        for threads in options.threads:
            torch.set_num_threads(threads)
            samebits.set_num_threads(threads)
            ratio, figures = compare(run, options.rounds, options.seconds)
            ratios.append(ratio)
            peer = onnx_runtime_milliseconds(name, threads, options.seconds)
            print(f"| {name} | {threads} | {figures} | {peer} |", flush=True)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}×, lowest {min(ratios):.2f}×.")


if __name__ == "__main__":
    main()
