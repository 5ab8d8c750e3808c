"""Whole models, with seeded weights, have the CPU's bits on a GPU. A simulation gets small ones."""

import copy

import pytest
import torch
import torchvision
import transformers
from cases import random
from gpu import DEVICE, SIMULATED, assert_same, difference, moved, replayed
from samebits.torch import reproducible
from torch.overrides import TorchFunctionMode

MINILM = {"hidden_size": 384, "intermediate_size": 1536, "num_attention_heads": 12}
SMOLLM = {"hidden_size": 576, "intermediate_size": 1536, "num_attention_heads": 9}
SMOLLM |= {"num_key_value_heads": 3, "vocab_size": 8192}
TINY = {"hidden_size": 48, "intermediate_size": 40, "num_attention_heads": 6, "vocab_size": 99}
LAYERS, TOKENS, PADDING, PIXELS = (1, 11, 3, 8) if SIMULATED else (6, 45, 13, 224)

ids = (random(3, TOKENS).abs() * 40).long()


class Trace(TorchFunctionMode):
    """Keeps what each call of PyTorch's gives."""

    def __init__(self):
        self.steps = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        name = getattr(function, "__name__", "")
        if isinstance(result, torch.Tensor) and result.is_floating_point() and "empty" not in name:
            operands = [(x.dtype, *x.shape) for x in args if isinstance(x, torch.Tensor)]
            self.steps.append((f"{name} of {operands}", result.to("cpu", copy=True)))
        return result


class OnBoth:
    def __init__(self, model, **options):
        self.on_cpu, self.on_gpu = model.eval(), copy.deepcopy(model).to(DEVICE)
        self.options = options

    def run(self, function, model, *inputs):
        with torch.no_grad(), reproducible(strict=True, **self.options):
            return function(model, *inputs)

    def first_difference(self, function, *inputs):
        traces = Trace(), Trace()
        self.run(lambda *args: _traced(traces[0], function, *args), self.on_gpu, *moved(inputs))
        self.run(lambda *args: _traced(traces[1], function, *args), self.on_cpu, *inputs)
        for step, (ours, theirs) in enumerate(zip(traces[0].steps, traces[1].steps, strict=False)):
            if found := difference(ours[1], theirs[1]):
                return f"step {step} is {ours[0]} on the GPU and {theirs[0]} on the CPU: {found}"
        return "no step differs when it is traced"

    def __call__(self, function, *inputs):
        """The result on the GPU, which must be the CPU's."""
        expected = self.run(function, self.on_cpu, *inputs)
        assert expected.isfinite().all()
        assert expected.unique().numel() > 9
        result = self.run(function, self.on_gpu, *moved(inputs))
        assert result.device == DEVICE
        found = difference(result, expected)
        assert not found, f"{found}\n{self.first_difference(function, *inputs)}"
        return result


def _traced(trace, function, *args):
    with trace:
        return function(*args)


def transformer(kind, family, sizes, attention, **options):
    torch.manual_seed(0)
    sizes = sizes | TINY if SIMULATED else sizes
    config = transformers.AutoConfig.for_model(family, num_hidden_layers=LAYERS, **sizes)
    return kind.from_config(config, attn_implementation=attention, **options)


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
def test_minilm_has_the_cpus_bits_alone_and_padded_in_a_batch(attention):
    model = transformer(transformers.AutoModel, "bert", MINILM, attention)
    both = OnBoth(model, pad_invariant=attention == "eager")

    def embed(model, ids, mask):
        hidden = model(ids, attention_mask=mask).last_hidden_state
        mean = (hidden * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return torch.nn.functional.normalize(mean)

    mask = torch.ones_like(ids)
    mask[1, -PADDING:] = 0
    alone = both(embed, ids[1:2, :-PADDING], mask[1:2, :-PADDING])
    assert_same(both(embed, ids, mask)[1:2], alone)


def test_resnet50_has_the_cpus_bits_alone_in_a_batch_and_in_a_cuda_graph():
    torch.manual_seed(0)
    if SIMULATED:
        model = torchvision.models.ResNet(torchvision.models.resnet.Bottleneck, [1] * 4, 20)
        model.layer2 = model.layer3 = model.layer4 = torch.nn.Identity()
        model.fc = torch.nn.Linear(256, 20)
    else:
        model = torchvision.models.resnet50()
    for seed, norm in enumerate(x for x in model.modules() if isinstance(x, torch.nn.BatchNorm2d)):
        norm.running_mean, norm.bias.data = random(2, norm.num_features, seed=seed, divisor=9)
        norm.running_var, norm.weight.data = 1 + random(2, norm.num_features, seed=seed, divisor=5)
    both, images = OnBoth(model), random(3, 3, PIXELS, PIXELS)

    def classify(model, images):
        return model(images)

    batch = both(classify, images)
    assert_same(both(classify, images[1:2]), batch[1:2])
    image, other = moved((images[:1], images[2:]))
    captured = replayed(lambda: both.run(classify, both.on_gpu, image), lambda: image.copy_(other))
    assert_same(captured, batch[2:])


@pytest.mark.parametrize(
    ("dtype", "attention"),
    [(torch.bfloat16, "sdpa"), (torch.bfloat16, "eager"), (torch.float16, "sdpa")],
    ids=str,
)
def test_a_16_bit_decoder_has_the_cpus_bits_in_prefill_and_cached_decoding(dtype, attention):
    model = transformer(transformers.AutoModelForCausalLM, "llama", SMOLLM, attention, dtype=dtype)
    both = OnBoth(model, pad_invariant=attention == "eager")

    def prefill(model, ids, mask):
        positions = (mask.cumsum(1) - 1).clamp(min=0)
        return model(ids, attention_mask=mask, position_ids=positions).logits

    def decode(model, ids):
        steps = [model(ids[:, :-3], use_cache=True)]
        for token in ids[:, -3:].unbind(1):
            steps.append(model(token[:, None], past_key_values=steps[-1].past_key_values))
        return torch.cat([each.logits for each in steps], 1)

    mask = torch.ones_like(ids)
    mask[1, :PADDING] = 0
    alone = both(prefill, ids[1:2, PADDING:], mask[1:2, PADDING:])
    assert alone.dtype is dtype
    assert_same(both(prefill, ids, mask)[1:2, PADDING:], alone)
    assert_same(both(decode, ids[1:2, PADDING:]), alone)
