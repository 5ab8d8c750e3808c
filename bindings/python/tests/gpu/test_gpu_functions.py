"""The package's functions, on tensors on a GPU."""

import inspect
import re
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import pytest
import samebits
import torch
from cases import random
from gpu import DEVICE, assert_same, moved, only_on_a_gpu, replayed
from samebits import _gpu
from samebits._elementwise import Activation
from support import ROOT, SELF_TEST_HASH

x, w, bias = random(2, 5, 27), random(11, 27), random(11)
line, image, volume = random(2, 4, 19), random(2, 4, 7, 6), random(1, 4, 3, 4, 5)
q, k, v = random(2, 4, 5, 8), random(2, 2, 11, 8), random(2, 2, 11, 12)
channels = random(4)
hard = torch.tensor([0, 1e-45, 1e-39, 0.5, 1, 20, 88.7, 104, 1e9, 3e38, torch.inf, torch.nan])
hard = torch.cat([hard, -hard, w[0]])


def call(name, *args, **kwargs):
    return name, args, kwargs


CPU_ONLY = "._apply", "._tensor_ops"
OF_TWO = "minimum maximum prelu atan2 power scalar_power fmod remainder floor_divide"
UNARY = [name for name in get_args(Activation) if name in samebits.__all__]
CALLS = [
    call("linear", x, w, bias),
    call("linear", x.transpose(0, 1), w.T.contiguous().T, activation="gelu"),
    call("linear", x[..., ::2], w[:, ::2], bias, residual=random(2, 5, 11), activation="relu"),
    call("linear", x[..., :0], w[:, :0], bias),
    call("linear", x[:0], w),
    call("linear", x, w.bfloat16(), bias, zero_extended=True),
    call("linear", x, w.half().T.contiguous().T),
    call("matmul", x[:, None], random(3, 27, 4)),
    call("matmul", x, random(2, 27, 8).bfloat16()[..., ::2], zero_extended=True),
    call("matmul", x[0, 0], w[0]),
    call("matmul", x[:1].expand(2, -1, -1), w.T.expand(2, -1, -1)),
    call("conv1d", line, random(6, 4, 3), random(6), padding="same", dilation=2),
    call("conv2d", image, random(6, 2, 3, 3), None, 2, 1, groups=2, activation="silu"),
    call(
        "conv2d",
        image.contiguous(memory_format=torch.channels_last),
        random(4, 4, 1, 1),
        residual=image,
    ),
    call("conv2d", image[:0], random(6, 4, 3, 3)),
    call("conv3d", volume[0], random(4, 1, 2, 2, 2), channels, groups=4),
    *[call(name, hard) for name in UNARY],
    call("gelu", x.mT, approximate="tanh"),
    call("exp", x[0, 0, 0]),
    call("exp", x[:0]),
    *[call(name, hard[:, None], hard) for name in ("add", "subtract", "multiply", "divide")],
    call("divide", x, 0.3),
    call("subtract", 1e-40, hard),
    call("multiply", 3, x[0, 0, 0]),
    call("add", random(2, 1, 2, 1, 2, 1, 2, 3), random(2, 1, 1, 1)),
    *[call(name, x, axis) for name in ("sum", "mean") for axis in (-1, (0, 2), None)],
    *[call(name, hard[:, None], hard) for name in OF_TWO.split()],
    *[call(name, hard) for name in ("leaky_relu", "elu", "celu", "softplus")],
    call("clip", hard, -0.5, 20),
    call("sum", x[..., :0], keepdims=True),
    *[
        call(name, x, axis)
        for name in ("softmax", "log_softmax", "l2_normalize")
        for axis in (-1, 1)
    ],
    call("layer_norm", x, w[0], w[1]),
    call("layer_norm", x[:0], w[0]),
    call("rms_norm", x.transpose(0, 1), w[0]),
    call("batch_norm", image, channels, channels.abs(), channels, channels),
    *[
        call(f"{kind}_pool{rank}d", values, 3, 2, 1, ceil_mode=True)
        for kind in ("max", "avg")
        for rank, values in enumerate((line, image, volume), 1)
    ],
    call("attention", q, k, v, causal=True, window=4),
    call("attention", q, k, v, random(2, 1, 5, 11) > -1, bias=random(11, 5).T, scale=0.3),
    call("attention", q.transpose(0, 1), k[:1], v[:1], random(5, 1) > 0),
    call("attention", q.expand(3, -1, -1, -1, -1), k, v),
    call("attention", q, k[:, :, :0], v[:, :, :0]),
]
each_call = pytest.mark.parametrize(("name", "args", "kwargs"), CALLS, ids=[c[0] for c in CALLS])


def test_every_function_of_arrays_has_a_call():
    functions = inspect.getmembers(samebits, inspect.isfunction)
    with_out = {name for name, each in functions if "out" in inspect.signature(each).parameters}
    tensor_ops = {name for name, each in functions if each.__module__.endswith(CPU_ONLY)}
    transposed = {f"conv_transpose{rank}d" for rank in (1, 2, 3)}
    assert {name for name, _, _ in CALLS} == with_out - tensor_ops - transposed


@pytest.mark.parametrize(
    ("name", "args", "kwargs"),
    [call("sort", x), call("apply", "exp", x), call("conv_transpose1d", line, random(4, 6, 3))],
)
def test_a_function_that_only_the_cpu_has_is_refused(name, args, kwargs):
    args, kwargs = moved((args, kwargs))
    with pytest.raises(
        (TypeError, ValueError, NotImplementedError), match=r"CPU|GPU|CUDA|\.cpu\(\)"
    ):
        getattr(samebits, name)(*args, **kwargs)


@each_call
def test_a_function_has_the_cpus_bits_however_its_result_is_placed(name, args, kwargs):
    function = getattr(samebits, name)
    expected = function(*args, **kwargs)
    args, kwargs = moved((args, kwargs))
    result = function(*args, **kwargs)
    assert result.device == DEVICE
    assert_same(result, expected)
    spaced = result.new_zeros(*expected.shape, 2)
    for out in torch.zeros_like(result), spaced[..., 0]:
        assert function(*args, **kwargs, out=out) is out
        assert_same(out, expected)
    assert not spaced[..., 1].any()


def test_a_cuda_graph_captures_every_function():
    calls = moved(CALLS)
    inputs = [each for _, args, _ in calls for each in args[:1] if isinstance(each, torch.Tensor)]

    def run(calls):
        return [getattr(samebits, name)(*args, **kwargs) for name, args, kwargs in calls]

    def halve():
        for each in inputs:
            size = each.untyped_storage().nbytes() // each.itemsize
            each.as_strided([size], [1], 0).mul_(0.5)

    halved = [
        (name, (args[0] * 0.5 if isinstance(args[0], torch.Tensor) else args[0], *args[1:]), kwargs)
        for name, args, kwargs in CALLS
    ]
    assert_same(replayed(lambda: run(calls), halve), run(halved))


@only_on_a_gpu
def test_a_call_is_queued_on_the_current_stream_and_does_not_wait():
    values, stream = moved(x), torch.cuda.Stream()
    samebits.exp(values * 2)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        samebits.exp(values * 2)  # so that the allocator has memory for this stream
        torch.cuda._sleep(400_000_000)
        result = samebits.exp(values.mul_(2))
        assert not stream.query()
    stream.synchronize()
    assert_same(result, samebits.exp(x * 2))


@pytest.mark.parametrize("options", [{}, {"top_k": 9, "top_p": 0.8}, {"temperature": 0}], ids=str)
def test_sampling_draws_the_cpus_tokens_in_a_cuda_graph_too(options):
    def draw(logits, seeds):
        return samebits.sample(logits, seeds=seeds, steps=3, **{"temperature": 0.7} | options)

    seeds = torch.arange(10).view(2, 5)
    logits, seeds_there = moved((x, seeds))
    assert_same(draw(logits, seeds_there), draw(x, seeds))
    assert_same(replayed(lambda: draw(logits, seeds_there), logits.neg_), draw(-x, seeds))


def test_a_new_thread_can_call():
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(samebits.linear, *moved((x, w))).result()
    assert_same(result, samebits.linear(x, w))


def test_an_operand_may_be_the_out():
    values = moved(x)
    samebits.softmax(samebits.exp(values, out=values), 1, out=values)
    assert_same(values, samebits.softmax(samebits.exp(x), 1))
    square = moved(w[:, :11].contiguous())
    assert_same(samebits.matmul(square, square, out=square), samebits.matmul(w[:, :11], w[:, :11]))


def test_a_hash_is_the_cpus():
    assert samebits.array_hash(moved(x.mT)) == samebits.array_hash(x.mT)


@only_on_a_gpu
def test_the_self_test_gives_the_cpus_hash():
    assert f"{samebits.self_test('cuda'):016x}" == SELF_TEST_HASH


def test_a_lost_gradient_is_a_warning():
    with pytest.warns(UserWarning, match="w requires grad"):
        result = samebits.linear(moved(x), moved(w).requires_grad_())
    assert_same(result, samebits.linear(x, w))


@pytest.mark.parametrize(
    ("wrong", "error", "text"),
    [
        (lambda: samebits.linear(moved(x), w), TypeError, "x is on cuda:0 and w is on the CPU"),
        (lambda: samebits.add(x.numpy(), moved(x)), TypeError, "x is on the CPU and y is on cuda"),
        (lambda: samebits.attention(*moved((q, k, v)), bias > 0), TypeError, "mask is on the CPU"),
        (lambda: samebits.exp(moved(x), out=x.clone()), TypeError, "out is on the CPU"),
        (lambda: samebits.exp(x, out=moved(x)), TypeError, "out is on cuda:0"),
        (lambda: samebits.linear(moved(x), samebits.pack(w)), TypeError, "w is packed.*the CPU"),
        (lambda: samebits.pack(moved(w)), TypeError, r"w.cpu\(\)"),
        (lambda: samebits.pack(moved(w.bfloat16())), TypeError, r"w.cpu\(\)"),
        (lambda: samebits.exp(moved(x).double()), TypeError, r"x.float\(\)"),
        (lambda: samebits.exp(moved(x), out=moved(x[0].expand(2, -1, -1))), ValueError, "share"),
        (lambda: samebits.rms_norm(moved(x), eps=-1), ValueError, "epsilon"),
        (lambda: samebits.self_test("cpu"), ValueError, "must be a CUDA device"),
    ],
)
def test_a_wrong_call_is_refused_with_the_cause(wrong, error, text):
    with pytest.raises(error, match=text):
        wrong()


def test_a_missing_library_or_one_of_another_order_is_refused(monkeypatch, tmp_path):
    load = _gpu._library.__wrapped__
    monkeypatch.setattr(samebits._native, "ORDER", "v1-4-fused-halving-ascending")
    with pytest.raises(
        RuntimeError, match=f"has the order {samebits.ORDER}, but samebits has v1-4"
    ):
        load()
    monkeypatch.setattr(_gpu, "LIBRARY", tmp_path / "absent.so")
    with pytest.raises(TypeError, match=r"built without CUDA.*SAMEBITS_BUILD_CUDA=ON"):
        load()


@only_on_a_gpu
@pytest.mark.parametrize("page", ["python.md", "pytorch.md"])
def test_the_examples_in_the_docs_run(page):
    blocks = re.findall(r"```python gpu\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
