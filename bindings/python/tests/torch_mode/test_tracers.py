"""PyTorch's tracers and transforms give a right result in the mode, or a report."""

import pytest
import torch
from cases import random, seeded, x, y
from probes import needs_torchscript
from samebits.torch import NotReproducibleError, NotReproducibleWarning, reproducible
from support import assert_same_bits
from torch import nn
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")
model = seeded(nn.Sequential(nn.Linear(24, 16), nn.GELU(), nn.LayerNorm(16))).requires_grad_(False)
strictly = reproducible(strict=True)

TRACERS = {
    "jit": lambda: torch.jit.trace(model, x),
    "fx": lambda: torch.fx.symbolic_trace(model),
    "make_fx before dispatch": lambda: make_fx(model, pre_dispatch=True)(x),
    "export": lambda: torch.export.export(model, (x,)).module(),
}


@pytest.mark.parametrize(
    "tracer", [pytest.param("jit", marks=needs_torchscript), *list(TRACERS)[1:]]
)
def test_a_trace_holds_the_operations_and_not_their_results(tracer):
    with strictly:
        assert_same_bits(TRACERS[tracer]()(y), model(y))


def test_make_fx_is_reported_and_its_trace_is_right():
    with strictly, pytest.raises(NotReproducibleError, match="tracer"):
        make_fx(model)(x)
    with reproducible(), pytest.warns(NotReproducibleWarning, match="tracer"):
        traced = make_fx(model)(x)
    with strictly:
        assert_same_bits(traced(y), model(y))


def test_a_block_in_a_traced_function_is_reported():
    with pytest.raises(NotReproducibleError, match="tracer"):
        make_fx(strictly(lambda x: model(x)))(x)


@needs_torchscript
def test_torchscript_gives_the_report():
    class Model(nn.Module):
        def forward(self, x):
            return x.lgamma()

    for scripted in torch.jit.script(Model()), torch.jit.trace(torch.lgamma, x):
        with strictly:
            with pytest.raises(NotReproducibleError, match=r"aten\.lgamma.*no recipe"):
                scripted(x)
            with pytest.raises(RuntimeError, match="missing value"):
                scripted()


def products(a, b, scale: float = 0.137):
    constant = (torch.arange(16).float() * 0.137).exp().sin()
    return (a.mm(b) + b.mm(a) + a.mm(a) + b.mm(b)) * constant * scale


class Subclass(torch.Tensor):
    pass


class Products(nn.Module):
    def forward(self, a, b, scale: float = 0.137):
        return products(a, b, scale)


@needs_torchscript
@pytest.mark.parametrize("written", [products, Products()], ids=["function", "module"])
def test_torchscript_runs_as_written_whatever_ran_before(written):
    scripted, (a, b) = torch.jit.script(written), random(2, 16, 16)
    for _ in range(3):
        with strictly:
            for _ in range(3):
                assert_same_bits(scripted(a, b), written(a, b))
                assert_same_bits(scripted(a.as_subclass(Subclass), b), written(a, b))
                assert_same_bits(scripted(b, scale=3.0, b=a), written(b, a, 3.0))
        scripted(a, b)


class Forking(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, a, b):
        futures = [torch.jit.fork(self.inner, a, b)]
        return torch.jit.wait(futures[0])


@needs_torchscript
def test_a_fork_runs_as_written_and_a_nested_one_is_reported():
    once, twice = (torch.jit.script(Forking(each)) for each in (Products(), Forking(Products())))
    a, b = random(2, 16, 16)
    with strictly:
        for _ in range(3):
            assert_same_bits(once(a, b), products(a, b))
        with pytest.raises(NotReproducibleError, match="nested fork"):
            twice(a, b)


@needs_torchscript
def test_a_call_by_an_interface_is_reported():
    @torch.jit.interface
    class Layer(nn.Module):
        def forward(self, input: torch.Tensor) -> torch.Tensor:
            pass

    class Model(nn.Module):
        layer: Layer

        def __init__(self):
            super().__init__()
            self.layer = nn.GELU()

        def forward(self, x):
            return self.layer.forward(x)

    scripted = torch.jit.script(Model())
    with strictly, pytest.raises(NotReproducibleError, match="interface"):
        scripted(x)


@needs_torchscript
@pytest.mark.filterwarnings("ignore:.*quantize")
def test_torchscript_takes_in_the_mode_what_it_takes_outside():
    def narrowed(x):
        with torch.autocast("cpu", dtype=torch.bfloat16):
            return x.mm(x.t())

    class Caller(nn.Module):
        def forward(self, x):
            return sine(x)

    scripted, narrowed = torch.jit.script(model), torch.jit.script(narrowed)
    sine, pooled = torch.jit.trace(torch.sin, x), torch.jit.script(nn.functional._max_pool2d)
    quantised = torch.ao.nn.quantized.Conv2d(2, 2, 1, stride=3)
    with strictly:
        assert type(scripted(x.as_subclass(Subclass))) is Subclass
        assert_same_bits(scripted(x.as_subclass(Subclass)), model(x))
        assert narrowed(x[0]).dtype is torch.bfloat16
        assert_same_bits(pooled(x, 2), nn.functional.max_pool2d(x, 2))
        assert quantised._packed_params.stride() == [3, 3]
        assert_same_bits(torch.export.export(Caller(), (x,)).module()(x), x.sin())


def test_attention_as_a_graph_calls_it_has_one_result_in_any_layout_and_batch():
    attend = torch.ops.aten.scaled_dot_product_attention.default
    query, keys = random(1, 2, 9, 16), random(3, 2, 9, 16, seed=1)
    with torch.no_grad(), strictly:
        alone = attend(query, keys[:1], keys[:1])
        assert_same_bits(attend(query, keys, keys)[:1], alone)
        assert_same_bits(attend(query.mT.contiguous().mT, keys[:1], keys[:1]), alone)


@pytest.mark.parametrize("gradients_off", [torch.no_grad, torch.inference_mode])
def test_cond_runs_its_branch_in_the_mode(gradients_off):
    with gradients_off(), strictly:
        assert_same_bits(torch.cond(torch.tensor(True), model, torch.lgamma, (x,)), model(x))
        with pytest.raises(NotReproducibleError, match="lgamma"):
            torch.cond(torch.tensor(False), model, torch.lgamma, (x,))


def test_while_loop_runs_its_steps_in_the_mode():
    def step(count, x):
        return count + 1, nn.functional.rms_norm(x, [24])

    with strictly:
        _, result = torch.while_loop(lambda count, _: count < 2, step, (torch.tensor(0), x))
        assert_same_bits(result, step(*step(0, x))[1])


def test_another_operator_of_functions_is_reported():
    with strictly, pytest.raises(NotReproducibleError, match=r"map.*cannot see the steps"):
        torch._higher_order_ops.map(torch.tanh, x)


def test_a_tangent_is_reported_and_right():
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, y)
        expected = forward_ad.unpack_dual(model(dual)).tangent
        with strictly, pytest.raises(NotReproducibleError, match=r"linear.*forward-mode"):
            model(dual)
        with reproducible(), pytest.warns(NotReproducibleWarning):
            tangent = forward_ad.unpack_dual(model(dual)).tangent
    torch.testing.assert_close(tangent, expected)


def test_vmap_gives_the_bits_of_a_batch():
    with strictly:
        assert_same_bits(torch.vmap(model[:2])(x), model[:2](x))


def test_a_subclass_cannot_hide_its_operations():
    class Wrapper(torch.Tensor):
        def __new__(cls):
            return cls._make_wrapper_subclass(cls, x.shape)

        @classmethod
        def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
            return x.lgamma()

    for call in lambda z: z + x, lambda z: torch.cat([x, z]), model:
        with strictly, pytest.raises(NotReproducibleError, match="lgamma"):
            call(Wrapper())
