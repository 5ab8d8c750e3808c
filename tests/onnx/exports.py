"""Exports from PyTorch: by the default exporter, and by the older one that made most downloads."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import files
import torch
from torch import Tensor


class Wrapper(torch.nn.Module):
    """Gives a model plain tensors in and out."""

    def __init__(self, model: torch.nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self.call = model, call

    def forward(self, *inputs: Tensor) -> Any:
        return self.call(self.model, *inputs)


def export(model: torch.nn.Module, feeds: files.Feeds, target: Path, **options: Any) -> None:
    inputs = tuple(torch.tensor(array) for array in feeds.values())
    with torch.no_grad():
        torch.onnx.export(
            model.eval(), inputs, target, input_names=list(feeds), verbose=False, **options
        )


def trace(model: torch.nn.Module, feeds: files.Feeds, target: Path, axes: dict[str, Any]) -> None:
    export(model, feeds, target, dynamo=False, opset_version=17, dynamic_axes=axes)


def resnet_50(target: Path) -> None:
    import timm

    export(timm.create_model("resnet50.a1_in1k", pretrained=True), files.images(), target)


def mobilenet_v2(target: Path) -> None:
    import timm

    model = timm.create_model("mobilenetv2_100.ra_in1k", pretrained=True)
    trace(model, files.images(), target, {"image": {0: "batch"}})


def bert_base(target: Path) -> None:
    from transformers import AutoModel

    model = AutoModel.from_pretrained("google-bert/bert-base-uncased", attn_implementation="eager")
    feeds = files.tokens(2, 8)
    feeds["attention_mask"][1, 5:] = 0

    def call(bert: Any, *inputs: Tensor) -> Any:
        return bert(**dict(zip(feeds, inputs, strict=True))).last_hidden_state

    trace(Wrapper(model, call), feeds, target, {name: {0: "batch", 1: "n"} for name in feeds})


def distilgpt2(target: Path) -> None:
    from transformers import AutoModelForCausalLM, DynamicCache

    def call(gpt2: Any, ids: Tensor, *past: Tensor) -> Any:
        cache = DynamicCache()
        for layer in range(files.GPT2_LAYERS):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = gpt2(ids, past_key_values=cache, use_cache=True).logits
        return logits, *(tensor for one in cache.layers for tensor in (one.keys, one.values))

    name = "distilbert/distilgpt2"
    model = AutoModelForCausalLM.from_pretrained(name, attn_implementation="eager")
    past = torch.zeros(1, files.GPT2_HEADS, 5, files.GPT2_HEAD_SIZE).numpy()
    feeds = files.next_step(files.tokens(1, 3)["input_ids"], [past] * (1 + 2 * files.GPT2_LAYERS))
    length, cached = torch.export.Dim("length", max=512), torch.export.Dim("cached", max=512)
    shapes = ({1: length}, *[{2: cached}] * 2 * files.GPT2_LAYERS)
    export(Wrapper(model, call), feeds, target, dynamic_shapes=(shapes,))


def whisper_tiny(target: Path) -> None:
    from transformers import WhisperForConditionalGeneration

    def call(whisper: Any, features: Tensor, ids: Tensor) -> Any:
        return whisper(features, decoder_input_ids=ids, use_cache=False).logits

    model = WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    export(Wrapper(model, call), files.speech(), target)


def branches(target: Path) -> None:
    """Has an If, whose branches read weights from outside."""

    def call(layers: Any, x: Tensor) -> Any:
        paths = (lambda y: layers[0](y).tanh()), (lambda y: layers[1](y).softmax(-1))
        return torch.cond(x.sum() > 0, *paths, (x,))

    torch.manual_seed(0)
    layers = torch.nn.ModuleList(torch.nn.Linear(32, 16) for _ in range(2))
    export(Wrapper(layers, call), files.FILES["branches"].feeds(), target)
