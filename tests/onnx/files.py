"""Model files, downloaded or exported on first use, each with inputs that suit it.

As a script, makes the named ones, or all, and saves each one's inputs beside it as NAME.npz.
"""

import os
import shutil
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from huggingface_hub import hf_hub_download

FOLDER = Path(os.environ["SAMEBITS_MODELS"])
MINILM = "Xenova/all-MiniLM-L6-v2"
PIPER = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
GPT2_LAYERS, GPT2_HEADS, GPT2_HEAD_SIZE = 6, 12, 64

Feeds = dict[str, np.ndarray]


class File(NamedTuple):
    make: Callable[[Path], None]
    feeds: Callable[[], Feeds]


def tokens(batch: int, length: int) -> Feeds:
    ids = np.random.default_rng(0).integers(1000, 20000, (batch, length))
    return {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}


def images(batch: int = 1) -> Feeds:
    return {"image": np.random.default_rng(0).random((batch, 3, 224, 224), np.float32)}


def prompt(length: int) -> Feeds:
    """With an empty cache."""
    empty = np.zeros((1, GPT2_HEADS, 0, GPT2_HEAD_SIZE), np.float32)
    ids = tokens(1, length)["input_ids"]
    return {"input_ids": ids} | {f"past_{i}": empty for i in range(2 * GPT2_LAYERS)}


def next_step(ids: np.ndarray, outputs: list[np.ndarray]) -> Feeds:
    return {"input_ids": ids} | {f"past_{i}": past for i, past in enumerate(outputs[1:])}


def phonemes(length: int = 40) -> Feeds:
    """Both noise scales are 0, since each runtime draws its own random numbers."""
    ids = np.random.default_rng(0).integers(14, 60, (1, length))
    ids[:, 1::2] = 0
    scales = np.array([0, 1, 0], np.float32)
    return {"input": ids, "input_lengths": np.array([length]), "scales": scales}


def speech() -> Feeds:
    features = np.random.default_rng(0).random((1, 80, 3000), np.float32) - np.float32(0.5)
    return {"features": features, "input_ids": np.array([[50258, 50259, 50359, 50363]])}


def download(repository: str, name: str, target: Path) -> None:
    target.symlink_to(hf_hub_download(repository, name))


def export(recipe: str, target: Path) -> None:
    import exports  # brings in PyTorch, which is slow

    getattr(exports, recipe)(target)


def optimize(target: Path) -> None:
    from onnxruntime.transformers.optimizer import optimize_model

    model = optimize_model(str(path("minilm")), "bert", num_heads=12, hidden_size=384, opt_level=0)
    model.save_model_to_file(str(target))


def halve(target: Path) -> None:
    import onnx
    from onnxruntime.transformers.onnx_model import OnnxModel

    model = OnnxModel(onnx.load(path("minilm")))
    model.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
    model.save_model_to_file(str(target))


def quantize_to_4_bits(target: Path) -> None:
    import onnx
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(onnx.load(path("minilm")), block_size=32, is_symmetric=False)
    quantizer.process()
    quantizer.model.save_model_to_file(str(target))


sentence: Callable[[], Feeds] = partial(tokens, 1, 20)
FILES = {
    "minilm": File(partial(download, MINILM, "onnx/model.onnx"), sentence),
    "minilm-quantized": File(partial(download, MINILM, "onnx/model_quantized.onnx"), sentence),
    "minilm-optimized": File(optimize, sentence),
    "minilm-float16": File(halve, sentence),
    "minilm-4-bit": File(quantize_to_4_bits, sentence),
    "piper": File(partial(download, *PIPER), phonemes),
    "distilgpt2": File(partial(export, "distilgpt2"), partial(prompt, 12)),
    "whisper-tiny": File(partial(export, "whisper_tiny"), speech),
    "resnet-50": File(partial(export, "resnet_50"), images),
    "mobilenet-v2": File(partial(export, "mobilenet_v2"), images),
    "bert-base": File(partial(export, "bert_base"), partial(tokens, 1, 256)),
    "branches": File(partial(export, "branches"), lambda: {"x": images()["image"][0, 0, :4, :32]}),
}


def path(name: str) -> Path:
    """A model has a folder of its own, which gets its name only once it is whole."""
    folder, unfinished = FOLDER / name, FOLDER / f"{name}.{os.getpid()}"
    if not (folder / "model.onnx").exists():
        shutil.rmtree(folder, ignore_errors=True)
        unfinished.mkdir(parents=True)
        with warnings.catch_warnings(action="ignore"):
            FILES[name].make(unfinished / "model.onnx")
        unfinished.rename(folder)
    return folder / "model.onnx"


def save_feeds(name: str) -> Path:
    feeds: dict[str, Any] = FILES[name].feeds()
    np.savez(FOLDER / f"{name}.npz", **feeds)
    return FOLDER / f"{name}.npz"


if __name__ == "__main__":
    for wanted in sys.argv[1:] or FILES:
        print(path(wanted), save_feeds(wanted), flush=True)
