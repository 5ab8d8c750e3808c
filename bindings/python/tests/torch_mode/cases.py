"""Calls that the mode must cover. As a script, prints the hash of each one's result."""

import json
from functools import partial

import numpy as np
import samebits
import torch
from samebits.torch import reproducible
from torch import nn
from torch.nn import functional as F


def random(*shape, seed=0, divisor=1):
    """PyTorch's own random floats differ between its CPU capabilities."""
    generator = np.random.default_rng([seed, *shape])
    return torch.as_tensor((generator.random(shape, dtype=np.float32) * 4 - 2) / divisor)


def seeded(module):
    for seed, each in enumerate(module.parameters()):
        each.data = random(*each.shape, seed=seed, divisor=each[0].numel() + 3)
    return module.eval()


def layer(module, *inputs, **options):
    return partial(seeded(module), *inputs, **options)


x, y, z = (random(3, 37, 24, seed=seed) for seed in range(3))
positive, w, bias = x.abs() + 0.1, random(19, 24), random(19)
image, volume = random(2, 6, 13, 11), random(1, 4, 5, 6, 7)
q, k, v = random(2, 4, 9, 16), random(2, 4, 13, 16), random(2, 4, 13, 16, seed=1)
visible = random(2, 1, 9, 13) > -1
padding = torch.arange(37) >= torch.tensor([[37], [20], [5]])
zeros = torch.copysign(torch.zeros(3, 37, 24), x)
attend = F.scaled_dot_product_attention
words, lstm = torch.arange(24) % 9, seeded(nn.LSTM(24, 7))
encoder_layer = nn.TransformerEncoderLayer(24, 4, 40, batch_first=True)
WINDOWS = torch.bartlett_window, torch.blackman_window, torch.hamming_window, torch.hann_window

CASES = {
    "linear": lambda: F.linear(x, w, bias),
    "linear of a strided input": lambda: F.linear(x.transpose(0, 1), w, bias),
    "matmul": lambda: x @ y.mT,
    "matmul into out": lambda: torch.matmul(x, w.T, out=torch.empty(0)),
    "matrix by vector": lambda: torch.addmv(bias, w, x[0, 0], beta=0.3),
    "dot": lambda: x[0, 0].dot(y[0, 0]),
    "einsum": lambda: torch.einsum("bik,bjk->ji", x, y),
    "addmm": lambda: torch.addmm(bias, x[0], w.T.contiguous()),
    "scaled addmm": lambda: torch.addmm(x[0, :, :1], x[0], w.T, beta=0.7, alpha=1.3),
    "baddbmm": lambda: torch.baddbmm(torch.full((1,), torch.nan), x, y.mT, beta=0, alpha=0.3),
    "add": lambda: x + y - 0.1,
    "add with alpha": lambda: torch.add(x, y, alpha=0.3).sub_(z, alpha=1.7),
    "rsub": lambda: torch.rsub(x, y, alpha=0.3) * (1 - z),
    "divide": lambda: x / 3 + 0.7 / positive + y / positive,
    "addcmul": lambda: torch.addcmul(x, y, z, value=0.3).addcdiv_(y, positive),
    "lerp": lambda: torch.lerp(x, y, 0.3) + torch.lerp(x, y, z),
    "small powers": lambda: x**2 + x.pow(3.0) + positive**-0.5 + positive**-2 + x**0,
    "other powers": lambda: positive**1.7 + 10**x + positive**y + x**11 / 100,
    "inverses": lambda: (x / 9).asin() + x.atan() + torch.atan2(x, y) + x.asinh() + x.sinh() / 9,
    "integer base": lambda: 10000 ** (torch.arange(0, 64, 2) / 64),
    "log of integers": lambda: torch.arange(1, 99).log(),
    "arange": lambda: torch.arange(0.1, 70, 0.37),
    "linspace": lambda: torch.linspace(-1.3, 2.9, 101),
    "rand": lambda: torch.rand(999, generator=torch.Generator().manual_seed(0)),
    "sum of a permuted input": lambda: x.permute(2, 0, 1).sum((2, 0)),
    "cross-entropy": lambda: F.cross_entropy(
        x[0], torch.arange(37) % 9, y[0, 0].abs(), ignore_index=2
    ),
    "allclose": lambda: x.sgn() * torch.allclose(x, x + 0.01, atol=0.1),
    "cumsum": lambda: x.cumsum(1),
    "index_add": lambda: x.index_add(1, torch.arange(37) % 5, y),
    "extremes of zeros": lambda: zeros.clamp(min=0) * zeros.maximum(-zeros) * zeros.amax(1, True),
    "in place": lambda: F.silu(x.clone().exp_(), inplace=True),
    "permuted": lambda: F.gelu(x.permute(2, 0, 1)).permute(1, 2, 0).view(-1),
    "gelu with tanh": lambda: F.gelu(x, approximate="tanh"),
    "sums": lambda: x.sum() + x.sum((0, 2)) + x.mean(-1, keepdim=True).mT + x[0, 0, 0].sum(0),
    "mean of a mask": lambda: padding.mean(1, dtype=torch.float32),
    "variance": lambda: x.var(1) + x.std(1, correction=0) + torch.var_mean(x)[1],
    "norms": lambda: F.normalize(x, dim=1) + x.norm(1, -1, True) + x.norm(),
    "cosine similarity": lambda: F.cosine_similarity(x, y),
    "softmax": lambda: x.softmax(1) + F.log_softmax(x, -1) + x.logsumexp(0),
    "layer norm": layer(nn.LayerNorm(24), x),
    "layer norm of two axes": layer(nn.LayerNorm((37, 24)), x),
    "rms norm": layer(nn.RMSNorm(24), x),
    "group norm": layer(nn.GroupNorm(3, 6), image),
    "batch norm": layer(nn.BatchNorm2d(6), image),
    "instance norm": layer(nn.InstanceNorm2d(6, affine=True), image),
    "weight norm": layer(nn.utils.parametrizations.weight_norm(nn.Conv1d(37, 5, 3)), x),
    "conv1d without a batch": layer(nn.Conv1d(37, 5, 4, padding=2), x[0]),
    "conv2d": layer(nn.Conv2d(6, 9, 3, 2, 1, groups=3, padding_mode="reflect"), image),
    "conv2d, same": layer(nn.Conv2d(6, 9, 3, padding="same", dilation=2), image),
    "conv2d, channels last": layer(
        nn.Conv2d(6, 9, 3), image.contiguous(memory_format=torch.channels_last)
    ),
    "conv3d": layer(nn.Conv3d(4, 3, 2), volume),
    "transposed conv1d": layer(nn.ConvTranspose1d(37, 4, 2, 3, 4), x),
    "transposed conv2d": layer(nn.ConvTranspose2d(6, 4, 3, (2, 3), 1, 1, 2, dilation=2), image),
    "max pool": layer(nn.MaxPool2d(3, 2, 1, ceil_mode=True), image),
    "average pool": layer(nn.AvgPool2d(3, 2, 1, count_include_pad=False), image),
    "average pool 1d": lambda: F.avg_pool1d(x, 3),
    "average pool 3d": lambda: F.avg_pool3d(volume, 2),
    "adaptive pool": lambda: F.adaptive_avg_pool2d(image, (5, 3)) + F.adaptive_avg_pool2d(image, 1),
    "nearest": lambda: F.interpolate(image, scale_factor=1.7),
    "bilinear": lambda: F.interpolate(image, scale_factor=1.7, mode="bilinear"),
    "bicubic": lambda: F.interpolate(image, (20, 7), mode="bicubic", align_corners=True),
    "attention": lambda: attend(q, k, v, visible, scale=0.3),
    "attention with a bias": lambda: attend(q, k, v, random(9, 13)),
    "causal attention, fewer queries": lambda: attend(q, k, v, is_causal=True),
    "causal attention, more queries": lambda: attend(k, q, q, is_causal=True),
    "grouped attention": lambda: attend(q, k[:, :2], v[:, :2], enable_gqa=True),
    "broadcast attention": lambda: attend(q[0], k, v[0, 0], visible),
    "multi-head attention": layer(nn.MultiheadAttention(24, 4, batch_first=True), x, x, x),
    "transformer encoder": layer(
        nn.TransformerEncoder(encoder_layer, 2, enable_nested_tensor=False),
        x,
        src_key_padding_mask=padding,
    ),
    "transformer decoder": layer(nn.TransformerDecoderLayer(24, 4, 40), x, y),
    "gru": layer(nn.GRU(24, 7), x),
    "lstm": layer(nn.LSTM(24, 7, 2, bidirectional=True), x),
    "floor division": lambda: torch.div(x, 0.3, rounding_mode="floor") + torch.arange(24) // 2.0,
    "remainders": lambda: x % y + x.fmod(0.3) + 5 % positive,
    "linear into out": lambda: F.linear(x, w, bias, out=torch.empty(0)),
    "addbmm": lambda: torch.addbmm(x[0, :, :1], x, y.mT, beta=0.7, alpha=1.3),
    "addr": lambda: torch.addr(w, bias, x[0, 0], alpha=0.3),
    "bilinear layer": layer(nn.Bilinear(24, 11, 5), x, y[..., :11]),
    "experts": lambda: F.grouped_mm(x[0], y[:, :8].mT, offs=torch.tensor([5, 5, 37]).int()),
    "histogram": lambda: x.histc(7, -1, 2),
    "distances": lambda: torch.cdist(x, w) + torch.cdist(x, w, 1) + torch.cdist(x[:, :1], w),
    "logit": lambda: (x / 2).logit(0.01),
    "logaddexp": lambda: torch.logaddexp(x, y[0]),
    "fold": lambda: F.fold(F.unfold(image, 3), (13, 11), 3),
    "embedding bag": layer(nn.EmbeddingBag(9, 5, padding_idx=2), words, torch.tensor([0, 4, 4, 9])),
    "weighted embedding bag": lambda: F.embedding_bag(
        words.view(4, 6), w, mode="sum", per_sample_weights=x[0, 0].view(4, 6)
    ),
    "exported batch norm": lambda: torch.ops.aten._native_batch_norm_legit_no_training(
        image, bias[:6], bias[6:12], x[0, 0, :6], positive[0, 0, :6], 0.1, 1e-5
    ),
    "exported instance norm": lambda: torch.ops.aten._native_batch_norm_legit(
        image, bias[:6], bias[6:12], True, 0.1, 1e-5
    ),
    "packed sequences": lambda: lstm(nn.utils.rnn.pack_padded_sequence(x, [37, 9, 2], True))[0],
    "bilinear, to the same height": lambda: F.interpolate(
        image, scale_factor=(1.05, 2), mode="bilinear"
    ),
    "antialiased bilinear": lambda: F.interpolate(image, (4, 17), mode="bilinear", antialias=True),
    "antialiased bicubic": lambda: F.interpolate(image, (20, 4), mode="bicubic", antialias=True),
    "grid sample": lambda: F.grid_sample(image, random(2, 5, 7, 2), align_corners=False),
    "cubic grid sample": lambda: F.grid_sample(
        image, random(2, 5, 7, 2), "bicubic", "reflection", False
    ),
    "grid sample of a volume": lambda: F.grid_sample(
        volume, random(1, 3, 4, 5, 3), "bilinear", "border", True
    ),
    "fft": lambda: torch.view_as_real(torch.fft.fft2(x, norm="ortho")),
    "inverse fft": lambda: torch.fft.ifft(torch.complex(x, y), 50, 1).imag,
    "real fft": lambda: torch.fft.irfft2(torch.fft.rfft2(x, norm="forward")[..., :7], (37, 15)),
    "stft": lambda: torch.stft(x.flatten(1), 24, 9, window=y[0, 0], return_complex=True).real,
    "nearest grid sample": lambda: F.grid_sample(
        image, random(2, 5, 7, 2), "nearest", "border", True
    ),
    "istft": lambda: torch.istft(torch.complex(x, y), 72, 10, window=torch.hann_window(72)),
    "spectrogram": lambda: torch.fft.rfft(x).abs() ** 2 + (torch.fft.rfft(y) / 3).angle(),
    "rotation": lambda: torch.view_as_real(torch.polar(positive, y) * torch.complex(x, z) + 2j),
    "complex exp": lambda: (1j * x + y).exp().conj_physical().mean(1).imag,
    "windows": lambda: torch.cat(
        [window(n, n % 2 == 0) for window in WINDOWS for n in (0, 1, 2, 7, 400)]
    ),
    "kaiser window": lambda: torch.kaiser_window(37, False, 5, device="cpu").to(x.device),
    "frequencies": lambda: torch.cat([torch.fft.fftfreq(38, 0.3), torch.fft.rfftfreq(37)]),
    "a resampling filter": lambda: ((t := positive.double() * 3).cos() ** 2 * t.sin() / t).float(),
    "nansum": lambda: x.log().nansum(1),
    "prod": lambda: x.prod(1) + x[0, 0].prod(),
    "special functions": lambda: x.erfc() + x.sinc() + x.i0() + (x / 2.1).erfinv() + x.hypot(y),
    "prelu": layer(nn.PReLU(6), image),
}
for name in ["sqrt", "rsqrt", "log", "log2", "log10", "log1p", "reciprocal"]:
    CASES[name] = partial(getattr(torch, name), positive)
for name in ["exp", "exp2", "expm1", "tanh", "erf", "sigmoid", "sin", "cos", "tan"]:
    CASES[name] = partial(getattr(torch, name), x * 0.7)
for name in ["relu", "relu6", "gelu", "silu", "elu", "selu", "celu", "mish", "softplus", "glu"]:
    CASES[name] = partial(getattr(F, name), x * 4)
for name in ["hardswish", "hardsigmoid", "hardtanh", "leaky_relu", "logsigmoid"]:
    CASES[name] = partial(getattr(F, name), x * 4)


def result_of(name):
    result = CASES[name]()
    return result[0] if isinstance(result, tuple) else result


def hashes():
    with torch.no_grad(), reproducible(strict=True):
        return {name: samebits.array_hash(result_of(name)) for name in CASES}


if __name__ == "__main__":
    print(json.dumps(hashes()))
