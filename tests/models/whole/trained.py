"""Three trained models, used as their model cards do. As a script, prints their results' hashes."""

import json
from functools import cache

import numpy as np
import samebits
import timm
import torch
import transformers
from samebits.torch import reproducible

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
GPT2 = "distilbert/distilgpt2"
SENTENCE = "The order of a sum decides its last bits, and a sampled token can turn on them."

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
tokenizer = cache(transformers.AutoTokenizer.from_pretrained)


@cache
def minilm():
    return transformers.AutoModel.from_pretrained(MINILM).eval()


@cache
def gpt2():
    return transformers.AutoModelForCausalLM.from_pretrained(GPT2).eval()


@cache
def resnet():
    return timm.create_model("resnet18.a1_in1k", pretrained=True).eval()


def tokens(name, texts):
    return tokenizer(name)(texts, padding=len(texts) > 1, return_tensors="pt")


def images(count):
    """From NumPy, since PyTorch's random floats differ between its CPU capabilities."""
    return torch.from_numpy(np.random.default_rng(0).random((count, 3, 224, 224), np.float32))


def embed(batch):
    hidden, mask = minilm()(**batch).last_hidden_state, batch["attention_mask"][..., None].float()
    return torch.nn.functional.normalize((hidden * mask).sum(1) / mask.sum(1).clamp(min=1e-9))


def decode(ids, prompt):
    """The logits of a prompt of this length, and then of one token at a time against the cache."""
    steps = [gpt2()(ids[:, :prompt], use_cache=True)]
    for token in ids[:, prompt:].split(1, 1):
        steps.append(gpt2()(token, past_key_values=steps[-1].past_key_values, use_cache=True))
    return torch.cat([step.logits for step in steps], 1)


def runs():
    """Loads the models, and gives a call for each."""
    minilm(), gpt2(), resnet()
    sentence, ids, image = tokens(MINILM, [SENTENCE]), tokens(GPT2, [SENTENCE]).input_ids, images(1)
    return {
        "MiniLM": lambda: embed(sentence),
        "distilgpt2": lambda: decode(ids, 8),
        "ResNet-18": lambda: resnet()(image),
    }


def hashes():
    calls = runs()
    with torch.no_grad(), reproducible(strict=True):
        return {name: samebits.array_hash(call()) for name, call in calls.items()}


if __name__ == "__main__":
    print(json.dumps(hashes()))
