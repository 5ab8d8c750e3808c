"""Each operation in the mode gives the CPU's bits on a GPU, or is reported."""

import os
import re
import runpy
import zlib

import cases
import pytest
import torch
from calls import REFUSED, calls_of, read_pins
from gpu import DEVICE, assert_same, difference, moved, replayed
from samebits.torch import NotReproducibleError, _exact, reproducible
from samples import RESULTS_THAT_COUNT, WITHOUT_VALUES
from torch.nn import functional as F
from torch.utils._pytree import tree_map_only

aten = torch.ops.aten
PINS = read_pins()
EFFORT = int(os.environ.get("EFFORT", "100"))  # the percentage of operations, and of their trials
KINDS = {
    torch.float32: ("ordinary", "round", "tiny", "large", "special"),
    torch.bfloat16: ("ordinary", "special"),
    torch.float16: ("round", "large"),
}
REPORTED = re.compile(r"aten\.(rand|_safe_softmax)")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # PyTorch's, on old overloads


def sampled(names):
    return [name for name in names if zlib.crc32(name.encode()) % 100 < EFFORT]


def strictly(function, *args):
    with torch.no_grad(), reproducible(strict=True, pad_invariant=True):
        return function(*args)


def result_on(device, call, kind, dtype):
    name = call.operation.split(".")[1]

    def convert(tensor):
        tensor = tensor.to(dtype) if tensor.dtype is torch.float32 else tensor
        is_lengths = name == "_pack_padded_sequence" and tensor.dtype is torch.int64
        return tensor if is_lengths else tensor.to(device)

    def converted(operands):
        args, kwargs = tree_map_only(torch.Tensor, convert, operands)
        if call.operation.startswith("aten.") and "device=" in str(schema_of(call.operation)):
            kwargs["device"] = device
        return args, kwargs

    function = call.prepare(kind, converted)
    with torch.inference_mode(), reproducible(strict=True, pad_invariant=True):
        result = function()
    return result[: RESULTS_THAT_COUNT.get(name)] if isinstance(result, tuple) else result


def schema_of(operation):
    _, name, overload = operation.split(".")
    found = getattr(getattr(aten, name, None), overload, None)
    return found._schema if found else pytest.skip("this PyTorch lacks it")


def fault_in(call, kind, dtype):
    try:
        expected = result_on("cpu", call, kind, dtype)
    except (RuntimeError, TypeError):
        if dtype is torch.float32:
            raise
        return None  # the sample is not for 16 bits
    try:
        return difference(result_on(DEVICE, call, kind, dtype), expected, any_nan=True)
    except Exception as error:
        lacks_dtype = dtype is not torch.float32 and "not implemented for" in str(error)
        return None if lacks_dtype else repr(error)[:300]


@pytest.mark.parametrize("operation", sampled(each for each in PINS if not REPORTED.match(each)))
def test_an_operation_has_the_cpus_bits(operation):
    # The in-place and out= forms share their kernels with the plain ones.
    writes = operation.startswith("aten.") and schema_of(operation).is_mutable
    trials = {
        f"sample {label}, {kind} {dtype}": (call, kind, dtype)
        for label, call in calls_of(operation).items()
        for dtype, kinds in KINDS.items()
        for kind in kinds[: 1 if writes else None]
        if PINS[operation].get(label, {}).get(kind, REFUSED) != REFUSED
    }
    chosen = dict.fromkeys([*list(trials)[:1], *sampled(trials)])
    faults = [f"{name}: {fault}" for name in chosen if (fault := fault_in(*trials[name]))]
    assert not faults, "\n".join([f"{len(faults)} faults", *faults[:4]])


whole = (cases.random(7, 300) * 2**20).long()
small, places = whole % 5 + 1, whole[0].abs() % 7
ties, values = small.float(), cases.random(7, 300)
OF_INTEGERS = {
    **dict.fromkeys(("__lshift__", "__rshift__", "floor_divide", "fmod"), (whole, small)),
    **{f"bitwise_{name}": (whole, small) for name in ("and", "or", "xor")},
    **{f"bitwise_{side}_shift": (whole, small) for side in ("left", "right")},
    **dict.fromkeys(("cumprod", "cumsum", "prod", "sum"), (whole, 1)),
    **dict.fromkeys(("bitwise_not", "relu"), (whole,)),
    "remainder": (whole, -7),
    "pow": (whole, small),
    "bincount": (places,),
    "repeat_interleave": (places,),
    "index_add": (whole, 1, places, whole),
    "scatter_add": (whole, 1, small, whole),
    "scatter_reduce": (whole, 1, small, whole, "amax"),
}
HARD_CALLS = {
    **{name: (getattr(aten, name), *args) for name, args in OF_INTEGERS.items()},
    "__ilshift__": (lambda x: aten.__ilshift__(x.clone(), 3), whole),
    "__irshift__": (lambda x: aten.__irshift__(x.clone(), 3), whole),
    "arange": (lambda x: torch.arange(-5, 999, 7, device=x.device), whole),
    "tril_indices": (lambda x: torch.tril_indices(40, 70, 3, device=x.device), whole),
    "triu_indices": (lambda x: torch.triu_indices(40, 70, 3, device=x.device), whole),
    "div": (lambda x: [x.div(7, rounding_mode=each) for each in (None, "floor", "trunc")], whole),
    "division by numbers": (lambda x: [x / 3, x.double() / 3, x / 1e300, x[0, 0] / 7], values),
    "division by a host's tensor": (lambda x: x.clone().div_(torch.tensor(3.0)), values),
    "float64": (lambda x: (x.double() * 0.3 + x - 0.1).reciprocal().float(), values),
    "conversions": (lambda x: [(x * 1e3).long(), (x * 60).char(), (x * 1e-5).half()], values),
    "conversions of integers": (lambda x: [(x * x).float(), x.bfloat16(), x.double()], whole),
    "a sum of integers as floats": (lambda x: x.cumsum(1, dtype=torch.float32), whole),
    "ties": (lambda x: [x.topk(9), x.sort(), x.argsort(), x.median(1), x.mode(), x.max(1)], ties),
    "ties of integers": (lambda x: [x.topk(9), x.sort(descending=True), x.kthvalue(7)], small),
    "scatter to one place": (torch.scatter, values, 1, small, values),
    "index_copy to one place": (torch.index_copy, values, 1, places, values),
    "index_put to one place": (lambda x, at: x.index_put((at,), x.T[:, :1]), values, places),
    "index_put, broadcast": (lambda x, at: aten.index_put(x, [None, at], x[0]), values, places),
    "put to one place": (torch.put, values, small, values),
    **{
        f"{mode} by {scale}": (lambda x, m=mode, s=scale: F.interpolate(x, None, s, m), cases.image)
        for mode in ("nearest", "nearest-exact")
        for scale in (4, 2.02, 20.5, 0.3)
    },
}


@pytest.mark.parametrize("name", HARD_CALLS)
def test_integers_ties_and_repeated_places_give_the_cpus_results(name):
    function, *args = HARD_CALLS[name]
    assert_same(strictly(function, *moved(args)), strictly(function, *args))


def test_every_operation_that_is_listed_as_exact_is_compared():
    listed = set().union(*(names for name, names in vars(_exact).items() if name.isupper()))
    compared = {each.split(".")[1].removesuffix("_") for each in PINS} | set(HARD_CALLS)
    assert set(_exact.OF_INTEGERS) <= set(HARD_CALLS)
    for name in listed - compared:
        assert any(re.fullmatch(pattern, f"aten.{name}.") for pattern in WITHOUT_VALUES), name


@pytest.fixture(scope="module")
def cases_on_gpu():
    with torch.device(DEVICE):
        return runpy.run_path(cases.__file__)["CASES"]


# PyTorch gives these to cuDNN whole, or draws them on the device.
REPORTED_CASES = "rand", "gru", "lstm", "packed sequences"


@pytest.mark.parametrize(
    "name", sampled(each for each in cases.CASES if each not in REPORTED_CASES)
)
def test_a_call_that_pytorch_splits_has_the_cpus_bits(name, cases_on_gpu):
    expected = strictly(cases.result_of, name)
    with torch.device(DEVICE):
        result = strictly(cases_on_gpu[name])
    assert_same(result[0] if isinstance(result, tuple) else result, expected, any_nan=True)


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("aten.rand.*another generator", lambda x: torch.rand(3, device=x.device)),
        ("aten.rand_like.*another generator", torch.rand_like),
        ("aten.randint.*not known", lambda x: torch.randint(9, [3], device=x.device)),
        ("aten.randperm.*not known", lambda x: torch.randperm(9, device=x.device)),
        ("aten._safe_softmax.*other steps", lambda x: aten._safe_softmax(x, 1)),
        ("aten.lgamma.*no recipe", torch.lgamma),
        (r"aten.mm.*k \(300\).*pad_invariant=True", lambda x: x @ x.T),
        (r"aten.mm.*k \(300\).*pad_invariant=True", lambda x: x.bfloat16() @ x.T.bfloat16()),
    ],
)
def test_what_a_gpu_cannot_promise_is_reported(message, call):
    with reproducible(strict=True), pytest.raises(NotReproducibleError, match=message):
        call(moved(values))


@pytest.mark.parametrize("k", [1, 8, 296])
def test_a_product_without_a_tail_needs_no_option(k):
    a, b = values[:, :k].softmax(-1), values[:, :k].T
    with reproducible(strict=True):
        assert_same(moved(a) @ moved(b), a @ b)


def test_a_cuda_graph_captures_the_modes_recipes():
    def steps(x, at):
        x = (x / 3).lerp(x, 0.3) + 2**x + x % 0.7 + torch.arange(0, 30, 0.1, device=x.device)
        x = x.index_copy(1, at, x).scatter(1, at.expand(7, -1), x) * at.cumsum(0)
        image = F.interpolate(x[None, None], scale_factor=2)
        return image, (x.bfloat16() / 7).softmax(-1)

    x, at = moved((values, places))
    result = replayed(lambda: strictly(steps, x, at), x.neg_)
    assert_same(result, strictly(steps, -values, places))
