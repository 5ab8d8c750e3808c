"""Arguments and values at which a recipe could part from PyTorch, or from itself."""

import math
import platform
from itertools import product

import numpy as np
import pytest
import torch
from cases import image, random, seeded, x
from samebits.torch import NotReproducibleError, _one_order, reproducible
from support import assert_same_bits
from torch.nn import functional as F
from torchvision.transforms.v2.functional import resize

zero, byte = np.int64(0), torch.tensor([200], dtype=torch.uint8)
infinite, ones = torch.tensor([[math.inf, 1]]), torch.ones(2, 2)
AS_IN_PYTORCH = {
    "a NumPy axis": lambda: x.sum(zero) + x.mean(zero) + x.std(zero) + x.softmax(zero)[0],
    "a tensor as an axis": lambda: x.sum(torch.tensor(0)) + x.prod([zero][0]) + x.var([zero]),
    "unbiased in the place of an axis": lambda: torch.var(x[0, 0], False) + x[0, 0].std(True),
    "NumPy sizes": lambda: F.avg_pool2d(image, np.int64(2)) + F.max_pool2d(image, np.int64(2)),
    "add of bytes": lambda: torch.add(torch.zeros(1), byte, alpha=2),
    "sub of bytes": lambda: torch.zeros(1).bfloat16().sub_(byte, alpha=2),
    "rsub of bytes": lambda: torch.rsub(byte, torch.zeros(1), alpha=2),
    "addcmul of bytes": lambda: torch.addcmul(torch.zeros(1), byte, byte),
    "addcdiv of bytes": lambda: torch.addcdiv(torch.zeros(1), byte, torch.ones(1), value=2),
    "integers into out": lambda: torch.pow(byte, 2.0, out=torch.empty(0)),
    "a remainder of integers into out": lambda: torch.remainder(
        torch.tensor([2**25 + 1]), 2, out=torch.empty(1)
    ),
    **{
        f"16-bit {each.__name__} into a wider out": lambda each=each: each(
            torch.tensor([6e4, 5e4]).half(), 0, out=torch.empty(0)
        )
        for each in (torch.sum, torch.prod, torch.nansum, torch.cumsum, torch.cumprod, torch.mean)
    },
    "float32 beside float64": lambda: (
        torch.add(ones.double() / 10, ones, alpha=-0.1)
        + ones.double().addcmul(ones, ones, value=0.1)
        - 1.1
    ),
    "a lazy conjugate": lambda: torch.tensor([1 + 2j]).conj().conj_physical(),
    "a lazy conjugate among the steps": torch.inference_mode()(
        lambda: torch.linalg.vecdot(*[torch.tensor([[1 + 2j]])] * 2)
    ),
    "a lazy negation": lambda: torch.zeros(2, dtype=torch.uint8).copy_(
        torch.tensor([-43j, -300j]).conj().imag
    ),
    "weight norm of a vector": lambda: torch._weight_norm(x[0, 0], x[0, 1], 0),
    "a range into a matrix": lambda: (
        torch.arange(0, 6, out=torch.empty(2, 3)) + torch.linspace(0, 1, 6, out=torch.empty(2, 3))
    ),
    "logaddexp": lambda: torch.logaddexp(
        torch.tensor([0, 1e-9, -20]), torch.tensor([-20, -9, 0.0])
    ),
    "logaddexp of infinities": lambda: torch.logaddexp(
        edges := torch.tensor([math.inf, -math.inf, math.nan, 0]), edges[:, None]
    ),
    "alpha of 0": lambda: torch.addmm(ones[0], infinite.repeat(40, 1), ones, alpha=0),
    "alpha of 0 in addr": lambda: torch.addr(ones, infinite[0], ones[0], alpha=0),
    "logsumexp of nothing": lambda: torch.empty(3, 0).logsumexp(1),
    "hypot out of range": lambda: torch.hypot(
        edges := torch.tensor([3e30, 4e-30, math.inf, math.nan]), edges[:, None]
    ),
    "erfinv": lambda: torch.cat(
        [x.flatten() / 2, 1 - 0.5 ** torch.arange(26), ones[0] / 1e30]
    ).erfinv(),
    "i0": lambda: (x * 30).i0(),
    "integer linspace": lambda: torch.cat(
        [torch.linspace(0.5, 299, n, dtype=torch.int64) for n in (0, 1, 2, 8, 32)]
    ),
}


@pytest.mark.parametrize("name", AS_IN_PYTORCH)
def test_an_edge_has_pytorchs_values(name):
    with reproducible(strict=True):
        result = AS_IN_PYTORCH[name]()
    slack = 1e-5 if "axis" in name or "sizes" in name else 0  # for sums that cancel
    torch.testing.assert_close(result, AS_IN_PYTORCH[name](), rtol=2e-6, atol=slack, equal_nan=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda: byte.clone().add_(ones[0, :1], alpha=2),
        lambda: torch.exp(x, out=byte.clone()),
        lambda: ones[0].clone().add_(ones[:1], alpha=2),
        lambda: x.softmax(True),
    ],
)
def test_a_call_that_pytorch_refuses_is_refused(call):
    with pytest.raises((RuntimeError, TypeError)) as plain:
        call()
    with reproducible(strict=True), pytest.raises(plain.type) as inside:
        call()
    assert inside.type is plain.type


@pytest.mark.filterwarnings("ignore:.*quantize")
@pytest.mark.parametrize(
    "call",
    [
        lambda q: torch.ops.quantized.add(q, q, 0.3, 5),
        lambda q: torch.ops.aten.cat([q, q]),
        lambda q: q.mean(),
        lambda q: q.clone().copy_(image),
        lambda q: F.avg_pool2d(q, 2),
        lambda q: F.interpolate(q, 5, mode="bilinear"),
        lambda q: q.int_repr().bernoulli_(0.3),
        lambda q: torch.logspace(0, 3, 9, dtype=torch.int64),
        lambda q: torch.ops.aten.div(image, 1 + 2j),
        lambda q: image.cumprod(0, dtype=torch.complex64),
    ],
)
def test_what_is_not_listed_as_exact_is_reported(call):
    quantised = torch.quantize_per_tensor(image, 0.1, 9, torch.quint8)
    with reproducible(strict=True), pytest.raises(NotReproducibleError):
        call(quantised)


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize("gradients_off", [torch.no_grad, torch.inference_mode])
def test_what_computes_out_of_the_dispatchers_sight_is_reported(gradients_off):
    with gradients_off(), reproducible(strict=True):
        for call in (
            torch.fbgemm_linear_fp16_weight,
            torch.fbgemm_linear_fp16_weight_fp32_activation,
        ):
            with pytest.raises(NotReproducibleError, match="fbgemm"):
                call(ones, ones, ones[0])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_a_16_bit_lstm_has_one_result_whether_or_not_the_cpu_takes_it_to_onednn(dtype, monkeypatch):
    layer, steps = seeded(torch.nn.LSTM(24, 9)).to(dtype), x.to(dtype)
    start = steps.new_zeros(steps.shape[1], 9)
    options = False, [], 2, 9, 1, True, False, False, False
    with torch.no_grad(), reproducible(strict=True):
        here = layer(steps)[0]
        by_onednn = torch.mkldnn_rnn_layer(steps, *layer.parameters(), start, start, *options)[0]
        monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
        expected = layer(steps)[0]
    assert torch.equal(here, expected)
    assert torch.equal(by_onednn, expected)


WRITES = {
    "index_put": lambda into, places, values: into.index_put((places,), values),
    "put": torch.put,
    "index_copy": lambda into, places, values: into.index_copy(
        0, places.flatten(), values.flatten()
    ),
}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", WRITES)
def test_the_last_write_to_a_place_stays_in_any_layout_and_on_any_threads(name, threads):
    order = torch.arange(300 * 700).view(300, 700)
    places, expected = order * order % 1009, torch.zeros(1009)
    expected.scatter_reduce_(0, places.flatten(), order.flatten().float(), "amax")
    before = torch.get_num_threads()
    with reproducible(strict=True):
        torch._C.set_num_threads(threads)  # which the mode does not hear of
        for lay in torch.clone, lambda each: each.T.contiguous().T:
            result = WRITES[name](torch.zeros(1009), lay(places), lay(order.float()))
            assert torch.equal(result, expected)
        torch.set_num_threads(before)


def test_complex_negation_flips_the_sign_of_zeros():
    with reproducible(strict=True):
        assert torch.view_as_real(-torch.zeros(99, dtype=torch.complex64)).signbit().all()


def test_a_product_of_bytes_does_not_saturate():
    a, b = torch.full((32, 64), 127, dtype=torch.int8), (random(64, 24) * 63).char()
    with reproducible(strict=True):
        assert torch.equal(torch._int_mm(a, b), a.int() @ b.int())


@pytest.mark.parametrize(
    ("mode", "antialias"),
    [
        *product(["bilinear", "bicubic"], [False, True]),
        *[("lanczos", True)] * hasattr(torch.ops.aten, "_upsample_lanczos2d_aa"),
    ],
)
@pytest.mark.parametrize("order", [torch.contiguous_format, torch.channels_last])
def test_an_8_bit_image_is_resized_as_in_pytorch(mode, antialias, order):
    pixels = ((random(2, 3, 37, 50) + 2) * 64).byte().to(memory_format=order)
    sizes = [{"size": each} for each in ((9, 13), (37, 71), (80, 50), (37, 50), (1, 2), (224, 224))]
    for options in (
        *sizes,
        {"scale_factor": 1.7},
        {"size": (20, 90), "align_corners": mode != "lanczos"},
    ):
        expected = F.interpolate(pixels, mode=mode, antialias=antialias, **options)
        with reproducible(strict=True):
            result = F.interpolate(pixels, mode=mode, antialias=antialias, **options)
        torch.testing.assert_close(result, expected, rtol=0, atol=0, check_stride=True)


def test_torchvision_resizes_alike_without_avx2(monkeypatch):
    monkeypatch.setattr(_one_order, "_real_capability", lambda: "DEFAULT")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    pixels = ((random(3, 37, 50) + 2) * 64).byte()
    native = F.interpolate(pixels[None], 20, mode="bilinear", antialias=True)[0]
    assert not torch.equal(resize(pixels, [20, 20]), native)
    with reproducible(strict=True):
        assert torch.equal(resize(pixels, [20, 20]), native)
        assert torch.backends.cpu.get_cpu_capability() == "DEFAULT"


@pytest.mark.filterwarnings("ignore:.*chain_matmul")
@pytest.mark.parametrize("gradients_off", [torch.no_grad, torch.inference_mode])
def test_a_chain_of_products_goes_from_the_left_in_any_batch(gradients_off):
    rows, a, b = random(200, 24), random(24, 40), random(40, 8)
    with gradients_off(), reproducible(strict=True):
        expected = rows @ a @ b
        assert_same_bits(torch.linalg.multi_dot([rows, a, b]), expected)
        assert_same_bits(torch.linalg.multi_dot([rows[0], a, b]), expected[0])
        assert_same_bits(torch.linalg.multi_dot([rows, a, b], out=torch.empty(0)), expected)
        assert_same_bits(torch.chain_matmul(rows, a, b), expected)


def test_a_lone_result_of_tensordot_is_a_product_in_any_layout():
    a, b = random(300, 2), random(300, 2, seed=1)
    with reproducible(strict=True):
        assert_same_bits(torch.tensordot(a[:, 0], b[:, 0], 1), a[:, 0] @ b[:, 0])


def test_outside_the_mode_a_chain_keeps_pytorchs_order_and_gradients():
    rows, a, b = random(200, 24), random(24, 40).requires_grad_(), random(40, 8)
    result, expected = torch.linalg.multi_dot([rows, a, b]), rows @ (a @ b)
    assert torch.equal(result, expected)
    assert torch.equal(*(torch.autograd.grad(each.sum(), a)[0] for each in (result, expected)))


def test_with_pad_invariant_attention_with_a_sink_ignores_padding():
    def attend(scores, values):
        return F.pad(scores, (0, 1), value=0.5).softmax(-1)[:, :-1] @ values

    scores, values = random(5, 21), random(21, 7)
    with reproducible(strict=True, pad_invariant=True):
        padded = attend(F.pad(scores, (6, 0), value=-math.inf), F.pad(values, (0, 0, 6, 0)))
        assert_same_bits(padded, attend(scores, values))
