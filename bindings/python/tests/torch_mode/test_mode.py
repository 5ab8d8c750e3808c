import contextlib
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import samebits
import torch
from cases import bias, image, q, seeded, w, x
from samebits.torch import NotReproducibleError, NotReproducibleWarning, reproducible
from support import ROOT, assert_same_bits, python
from torch.nn import functional as F
from torch.utils.flop_counter import FlopCounterMode

layer = seeded(torch.nn.Linear(24, 19))
places = torch.tensor([0, 0])
REPORTED = {
    "aten.lgamma.*no recipe": lambda: x.lgamma(),
    "aten.digamma.*no recipe": lambda: torch.arange(5).digamma(),
    "aten.index_put.*no recipe": lambda: x.index_put((places,), x[:2], accumulate=True),
    "aten.addmm.*needs gradients": lambda: layer(x),
    "aten.relu_.*needs gradients": lambda: F.relu(layer.bias * 2, inplace=True),
    "aten.mm.*float64": lambda: w.double() @ w.double().T,
    "aten.add.*float64": lambda: x[0, 0, 0].double() + x.bfloat16(),
    "aten.mul.*needs gradients": lambda: layer.bias.bfloat16() * 3,
    "aten.div.*complex64": lambda: x / torch.complex(x, x),
    "aten.addmm.*bfloat16": torch.autocast("cpu")(lambda: F.linear(x, w, bias)),
    "aten.avg_pool2d.*refuses": lambda: F.avg_pool2d(image, 2, divisor_override=3),
    "aten.native_batch_norm.*eval": lambda: torch.nn.BatchNorm2d(6, affine=False)(image),
    "aten.bernoulli": lambda: F.scaled_dot_product_attention(q, q, q, dropout_p=0.5),
}


@pytest.mark.parametrize("message", REPORTED)
def test_what_cannot_be_promised_is_an_error_when_strict_and_else_a_warning(message):
    with reproducible(strict=True), pytest.raises(NotReproducibleError, match=message):
        REPORTED[message]()
    with reproducible(), pytest.warns(NotReproducibleWarning) as caught:
        REPORTED[message]()
    assert re.search(message, str(caught[0].message))
    assert caught[0].filename == __file__


def test_tensors_without_values_are_not_reported():
    with reproducible(strict=True), torch.device("meta"):
        assert torch.nn.Linear(3, 5)(torch.randn(3) * 2 ** torch.arange(3.0)).is_meta


def test_gradients_are_right_after_the_warning():
    (expected,) = torch.autograd.grad(layer(x).tanh().sum(), layer.weight)
    with reproducible(), pytest.warns(NotReproducibleWarning):
        loss = layer(x).tanh().sum()
    torch.testing.assert_close(torch.autograd.grad(loss, layer.weight)[0], expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda: w @ w,
        lambda: torch.mm(x, w.T),
        lambda: x.sum(3),
        lambda: F.layer_norm(x, (5,)),
        lambda: x[:2].half() @ x.half().mT,
        lambda: F.scaled_dot_product_attention(x[:2], x, x),
        lambda: F.conv2d(image, image[:, :2]),
    ],
)
def test_a_wrong_call_raises_pytorchs_own_error(call):
    with pytest.raises((RuntimeError, IndexError)) as plain:
        call()
    with reproducible(strict=True), pytest.raises(plain.type) as inside:
        call()
    assert inside.type is plain.type


def test_the_innermost_block_decides_how_strict_to_be():
    with reproducible(strict=True):
        with reproducible(), pytest.warns(NotReproducibleWarning) as caught:
            x.lgamma()
        assert len(caught) == 1
        with pytest.raises(NotReproducibleError):
            x.lgamma()


def test_a_block_outlives_one_that_began_before_it():
    def stream(strict):
        with reproducible(strict=strict):
            yield

    first, second = stream(False), stream(True)
    next(first), next(second)
    first.close()
    with pytest.raises(NotReproducibleError):
        x.lgamma()
    second.close()
    assert torch._C._len_torch_dispatch_stack() == torch._C._len_torch_function_stack() == 0


def test_an_exception_leaves_nothing_behind():
    threads = torch.get_num_threads()
    samebits.set_num_threads(threads + 1)

    @reproducible(strict=True)
    def fail():
        assert samebits.get_num_threads() == threads
        x.lgamma()

    with pytest.raises(NotReproducibleError):
        fail()
    assert (torch.get_num_threads(), samebits.get_num_threads()) == (threads, threads + 1)
    assert torch._C._len_torch_dispatch_stack() == torch._C._len_torch_function_stack() == 0


@pytest.mark.filterwarnings("error")
def test_other_threads_are_outside_the_block():
    expected, threads = x.lgamma(), torch.get_num_threads()
    with reproducible(strict=True), ThreadPoolExecutor(1) as pool:
        assert_same_bits(pool.submit(x.lgamma).result(), expected)
        assert pool.submit(torch.get_num_threads).result() == threads


def test_threads_in_blocks_of_their_own_agree():
    infer = torch.no_grad()(reproducible(strict=True)(layer))
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(infer, [x] * 20):
            assert_same_bits(result, infer(x))


def test_another_mode_inside_the_block_still_sees_its_operations():
    with reproducible(strict=True), FlopCounterMode(display=False) as counter:
        result = F.linear(x, w)
    assert counter.get_total_flops() == 2 * x.numel() * len(w)
    assert_same_bits(result, samebits.linear(x, w))


def test_a_subclass_gets_the_bits_of_a_16_bit_linear():
    class Subclass(torch.Tensor):
        pass

    strided, weights = x.bfloat16().transpose(0, 1), (w.bfloat16(), bias.bfloat16())
    with torch.no_grad(), reproducible(strict=True):
        result = F.linear(strided.as_subclass(Subclass), *weights)
        assert torch.equal(result, F.linear(strided, *weights))


def test_a_compiled_model_runs_uncompiled():
    def model(x):
        return F.linear(x, w, bias).lerp(bias, 0.3) ** 3

    compiled = torch.compile(model, backend=lambda graph, _: lambda *_: pytest.fail(graph.code))
    with reproducible(strict=True):
        assert_same_bits(compiled(x), model(x))


@pytest.mark.parametrize("spelled", [np.int64, np.uint8, torch.tensor])
def test_an_axis_may_be_any_integer(spelled):
    with reproducible(strict=True):
        for call in x.sum, x.mean, x.softmax, x.var:
            assert_same_bits(call(spelled(0)), call(0))


def test_numpys_numbers_give_the_bits_of_pythons():
    with torch.no_grad(), reproducible(strict=True):
        expected = F.rms_norm(x, [24], eps=0.5)
        assert_same_bits(F.rms_norm(x, [np.int64(24)], eps=np.float32(0.5)), expected)


@pytest.mark.parametrize("bounds", [(0, 6), (-0.1, -0.0), (-torch.inf, 0.3), (0.7, 0.7)])
def test_hardtanh_has_the_same_bits_by_either_route(bounds):
    values = torch.cat([x.flatten(), torch.tensor([0.0, -0.0, torch.inf, -torch.inf, torch.nan])])
    with reproducible(strict=True):
        expected = torch.ops.aten.hardtanh(values, *bounds)
        assert_same_bits(F.hardtanh(values, *bounds), expected)
        assert F.hardtanh(values, *bounds, inplace=True) is values
    assert_same_bits(values, expected)


def test_a_complex_exponent_is_not_taken_for_a_real_one():
    with reproducible(), pytest.warns(NotReproducibleWarning):
        assert (x ** (2 + 0j)).is_complex()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    "error", [AttributeError, RuntimeError, MemoryError, TypeError, ValueError]
)
def test_a_failure_is_not_taken_for_a_refusal(monkeypatch, error, dtype):
    def fail(*_):
        raise error("planted")

    monkeypatch.setattr(samebits, "rms_norm", fail)
    with reproducible(), pytest.raises(error, match="planted"):
        F.rms_norm(x.to(dtype), [24])


def test_pytorchs_other_names_and_overloads_give_the_same_bits():
    with reproducible(strict=True):
        assert_same_bits(torch.sum(x=x, axis=1, keepdims=True), x.sum(1, True))
        assert_same_bits(torch.exp(x=x), x.exp())
        assert_same_bits(x.var(1, False), x.var(1, correction=0))
        assert_same_bits(torch.matmul(x1=x, x2=w.T), x @ w.T)


@pytest.mark.parametrize("route", [contextlib.nullcontext, torch._C.DisableTorchFunction])
def test_a_thread_that_flushes_subnormals_gets_the_same_bits(route):
    expected = x * 1e-39
    assert expected.any()
    try:
        torch.set_flush_denormal(True)
        with reproducible(strict=True), route():
            result = x * 1e-39
        assert not (x * 1e-39).any()
    finally:
        torch.set_flush_denormal(False)
    assert_same_bits(result, expected)


def test_an_old_pytorch_is_refused_on_import():
    old = "sys.modules['torch'] = types.SimpleNamespace(__version__='2.6.0+cpu')"
    with pytest.raises(AssertionError, match=r"ImportError: .* or later, but this is 2\.6\.0"):
        python("-c", f"import sys, types; {old}; import samebits.torch")


def test_the_examples_in_the_docs_run(monkeypatch, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/pytorch.md").read_text(), re.DOTALL)
    assert blocks
    monkeypatch.chdir(tmp_path)
    try:
        exec("\n".join(blocks), {})
    finally:
        samebits.torch.disable()
