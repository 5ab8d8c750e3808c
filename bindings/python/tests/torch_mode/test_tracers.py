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
                assert_same_bits(scripted(b, scale=3.0, b=a), written(b, a, 3.0))
        scripted(a, b)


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
