"""Trained layers, each with the activations that its own model would feed it."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import load_file
from tokenizers import Tokenizer

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
RESNET = "timm/resnet18.a1_in1k"

TEXT = (
    "Floating-point addition is not associative, so a sum depends on its order. A library that "
    "picks the order by CPU, thread count or batch size gives one request different answers on "
    "different days. The drift is tiny, but a search index or a sampled token can turn on it."
)


@dataclass
class Linear:
    x: np.ndarray
    w: np.ndarray
    bias: np.ndarray

    def run(self, library, context, x, packed):
        return library.linear(context, x, self.w, self.bias, packed)

    def in_float64(self, each=np.positive):
        x, w, bias = (each(array.astype(np.float64)) for array in (self.x, self.w, self.bias))
        return x @ w.T + bias


@dataclass
class Conv2d:
    x: np.ndarray
    w: np.ndarray
    stride: int
    padding: int

    def run(self, library, context, x, packed):
        return library.conv2d(context, x, self.w, self.stride, self.padding, packed)

    def in_float64(self, each=np.positive):
        x, w = (each(array.astype(np.float64)) for array in (self.x, self.w))
        patches = windows(x, w.shape[2:], self.stride, self.padding)
        return np.einsum("nchwij,ocij->nohw", patches, w, optimize=True)


def windows(images, kernel, stride, padding):
    padded = np.pad(images, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    return sliding_window_view(padded, kernel, axis=(2, 3))[:, :, ::stride, ::stride]


@cache
def weights_of(model):
    return load_file(hf_hub_download(model, "model.safetensors"))


def minilm_query():
    """The first attention block's query projection, on the embeddings of TEXT."""
    weights = weights_of(MINILM)
    tokenizer = Tokenizer.from_pretrained(MINILM)
    tokenizer.padding = None
    tokens = np.array(tokenizer.compile().encode(TEXT).ids)
    x = (
        weights["embeddings.word_embeddings.weight"][tokens]
        + weights["embeddings.position_embeddings.weight"][: len(tokens)]
        + weights["embeddings.token_type_embeddings.weight"][0]
    )
    x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-12)
    x = x * weights["embeddings.LayerNorm.weight"] + weights["embeddings.LayerNorm.bias"]
    query = "encoder.layer.0.attention.self.query"
    return Linear(x, weights[f"{query}.weight"], weights[f"{query}.bias"])


def pictures(count):
    """Normalised 224×224 RGB noise with a photograph's spectrum: amplitude falls as 1/f."""
    noise = np.random.default_rng(0).standard_normal((count, 3, 224, 224))
    frequency = np.hypot(np.fft.fftfreq(224)[:, None], np.fft.rfftfreq(224))
    images = np.fft.irfft2(np.fft.rfft2(noise) / np.maximum(frequency, 1 / 224))
    return (images / images.std()).astype(np.float32)


def resnet_stem():
    return Conv2d(pictures(3), weights_of(RESNET)["conv1.weight"], stride=2, padding=3)


def resnet_3x3():
    """The first block's first layer, on the stem's output after batch norm, ReLU and pooling."""
    weights = weights_of(RESNET)
    mean, variance, scale, shift = (
        weights[f"bn1.{name}"][:, None, None]
        for name in ("running_mean", "running_var", "weight", "bias")
    )
    x = (resnet_stem().in_float64() - mean) / np.sqrt(variance + 1e-5) * scale + shift
    x = windows(np.maximum(x, 0), (3, 3), stride=2, padding=1).max(axis=(4, 5))
    x = np.ascontiguousarray(x, np.float32)
    return Conv2d(x, weights["layer1.0.conv1.weight"], stride=1, padding=1)
