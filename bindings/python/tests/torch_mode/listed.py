"""Calls of each operation that is listed as exact, in each dtype, on rows that fill vectors."""

import contextlib
import sys
import zlib

import torch
from cases import random
from opinfo import EFFORT
from replay import UNINITIALISED, Recorder
from samebits.torch import _exact, _exact_on_cpu
from support import ROOT
from torch.utils._pytree import tree_map_only

sys.path.append(str(ROOT / "tests/released/torch_mode"))
from calls import calls_of, read_pins

aten = torch.ops.aten
NAMES = {
    name
    for module in (_exact, _exact_on_cpu)
    for table, names in vars(module).items()
    if table.isupper()
    for name in names
}
TRIALS = [(torch.float32, "special"), (torch.int64, "ordinary")]
TRIALS += [
    (dtype, kind)
    for dtype in (torch.float64, torch.bfloat16, torch.float16, torch.complex64)
    for kind in ("round", "tiny", "special")
]
TRIALS += [(torch.float32, "round")]
TRIALS += [(dtype, "ordinary") for dtype in (torch.int32, torch.int8, torch.uint8, torch.bool)]


def _as(dtype, x):
    if x.dtype is not torch.float32:
        return x
    if dtype.is_complex:
        return torch.complex(x, x.flatten().flip(0).view_as(x))
    return x.to(dtype) if dtype.is_floating_point else (x * 2**20).long().to(dtype)


def _from_the_pins():
    for operation, labels in read_pins().items():
        owner, name, *overload = operation.split(".")
        if owner == "aten" and name in NAMES and "out" not in overload[0]:
            calls = calls_of(operation)
            for label in labels:
                for number, (dtype, kind) in enumerate(TRIALS):
                    chance = zlib.crc32(f"{operation} {label} {number}".encode()) % 200
                    if chance < EFFORT or (number < 2 and label == next(iter(labels))):
                        yield calls[label].prepare(
                            kind,
                            lambda operands, to=dtype: tree_map_only(
                                torch.Tensor, lambda x: _as(to, x), operands
                            ),
                        )


def _of_integers(dtype):
    """Those that the pins lack."""
    x = _as(dtype, random(5, 70))
    small, places = x % 5 + 1, x[0].long() % 5
    for name in "__lshift__", "__rshift__", "bitwise_left_shift", "bitwise_right_shift":
        yield getattr(aten, name), x, small
    for name in "bitwise_and", "bitwise_or", "bitwise_xor", "gcd", "lcm":
        yield getattr(aten, name), x, x.flip(1)
    for name in "bitwise_not", "_conj_physical", "nansum", "prod", "trace", "_unique":
        yield getattr(aten, name), x
    yield aten.relu6, x
    yield aten.linear, x, x
    yield aten.linalg_cross, x[:, :3], x[:, 3:6]
    yield aten.unique_dim_consecutive, small, 1
    for shape in (70,), (7, 10), (7, 5, 2):
        yield getattr(aten, f"max_pool{len(shape)}d"), x.view(1, 5, *shape), [2] * len(shape)
    yield aten.conj_physical_, x.clone()
    yield aten.__ilshift__, x.clone(), 3
    yield aten.__irshift__, x.clone(), 3
    yield aten.bincount, places
    yield aten.repeat_interleave, places
    yield aten.index_reduce, x, 1, places, x, "prod"
    yield aten.scatter_reduce, x, 1, small.long(), x, "mean"
    yield aten._unsafe_index_put, x, [None, places], x, True
    yield aten._unsafe_masked_index_put_accumulate, x, x > 0, [None, places], x
    yield aten.unfold_backward, x, [74], 0, 70, 1


def _others():
    x = random(5, 70)
    for name in "detach_copy", "is_pinned":
        yield getattr(aten, name), x
    yield aten._is_all_true, x > 0
    yield aten._is_any_true, x > 0
    yield aten._chunk_cat, [x, x], 0, 2
    yield aten._reshape_copy, x, [70, 5]
    yield aten.as_strided_copy, x, [70, 5], [1, 70]
    yield aten.as_strided_scatter, x, x.T, [70, 5], [1, 70]
    yield aten.native_channel_shuffle, x.view(1, 10, 35), 2
    yield aten.tril_indices, 40, 70
    yield aten.triu_indices, 40, 70
    yield (lambda: torch.range(3, 300, 7, dtype=torch.int64),)
    yield (lambda: [torch.randint(9, [99]), torch.randperm(99), torch.randint_like(x, 9)],)
    yield (lambda: x.clone().random_(),)
    whole, scales = _as(torch.int8, x), x[:, 0].abs().double()
    sparse = torch.sparse_coo_tensor(whole[:1].long() % 5, whole[1], [5], check_invariants=False)
    yield torch.sparse_coo_tensor, sparse._indices(), whole[1], [5]
    yield (lambda: [sparse.coalesce().to_dense(), sparse._nnz()],)
    yield (lambda: [whole.to_sparse(), whole.to_sparse_csr()],)
    q = aten._make_per_tensor_quantized_tensor(whole, 0.3, 5)
    by_row = aten._make_per_channel_quantized_tensor(whole, scales, whole[:, 0].long(), 0)
    yield aten._make_per_tensor_quantized_tensor, whole, 0.3, 5
    yield (lambda: [q.clone().copy_(q), q.flip(1), q.int_repr(), q.equal(q), aten._to_copy(q)],)
    yield (lambda: [q[[1, 0]], q.index_select(1, whole[0].long() % 9), q.T.reshape(-1)],)
    yield (lambda: [q.q_scale(), q.q_zero_point(), aten.qscheme(q), by_row.q_per_channel_axis()],)
    yield (lambda: [by_row.q_per_channel_scales(), by_row.q_per_channel_zero_points()],)


def recorded():
    calls = [(each,) for each in _from_the_pins()]
    calls += [call for dtype in (torch.int64, torch.uint8) for call in _of_integers(dtype)]
    others = list(_others())
    with Recorder() as recorder:
        for function, *args in calls:
            # PyTorch lacks some for a dtype. In inference mode it does not split any.
            with contextlib.suppress(RuntimeError, TypeError), torch.inference_mode():
                function(*args)
        for function, *args in others:
            function(*args)
    return recorder.calls


def has_no_values(name):
    """A view, an uninitialised tensor, a check, or help for a GPU."""
    packet = getattr(aten, name, None) or getattr(aten, name + "_")
    is_view = any(getattr(packet, each).is_view for each in packet.overloads())
    return is_view or any(
        word in name + "_" for word in (*UNINITIALISED, "_assert", "_pin_", "_stream")
    )
