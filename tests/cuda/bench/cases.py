"""Each kind of work, in samebits and in PyTorch, on the same operands."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import torch
from timing import Work
from torch import Tensor
from torch.nn import functional

PLANNED = 2**64 - 1
UNSUPPORTED = 2
DTYPES = (torch.float32, torch.bfloat16, torch.float16)  # in samebits_dtype's order
SCRATCH_BYTES = 1 << 29


class UnsupportedError(RuntimeError):
    pass


class Library:
    """The calls of calls.c, which take only sizes and pointers."""

    def __init__(self, path: str) -> None:
        self._library = ctypes.CDLL(path)
        self._library.samebits_cuda_status_message.restype = ctypes.c_char_p
        self._library.tile_name.restype = ctypes.c_char_p
        self.tiles = [
            self._library.tile_name(ctypes.c_size_t(tile)).decode()
            for tile in range(self._library.tile_count())
        ]

    def call(self, name: str, *arguments: int | Tensor) -> None:
        words = [each.data_ptr() if isinstance(each, Tensor) else each for each in arguments]
        stream = torch.cuda.current_stream().cuda_stream
        status = self._library[f"bench_{name}"](*map(ctypes.c_size_t, (stream, *words)))
        if status:
            message = self._library.samebits_cuda_status_message(status).decode()
            raise (UnsupportedError if status == UNSUPPORTED else RuntimeError)(message)


@dataclass
class Case:
    name: str
    out: Tensor
    ours: Callable[[int], None]  # given the tile
    peers: list[Callable[[], Tensor]]  # PyTorch's ways to the same result; the fastest counts
    operands: list[Tensor] = field(default_factory=list)

    def on(self, tile: int = PLANNED) -> Work:
        return partial(self.ours, tile)

    def is_right(self, tile: int = PLANNED) -> bool:
        """Roughly: the suites check the bits, and this keeps a broken kernel from winning."""
        self.out.fill_(torch.nan)
        self.ours(tile)
        expected = self.peers[0]().reshape(self.out.shape)
        return bool((self.out - expected).abs().max() <= 1e-3 * expected.abs().max())


def _name(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


def matmul(library: Library, shape: tuple[int, ...], layout: int = 0, dtype: int = 0) -> Case:
    m, n, k = shape
    x, out = torch.randn(m, k), torch.empty(m, n)
    w = torch.randn((k, n) if layout else (n, k)).to(DTYPES[dtype])
    by_term = w.float() if layout else w.float().T
    theirs = torch.empty(m, n)

    def through(backend: str) -> Tensor:
        torch.backends.cuda.preferred_blas_library(backend)
        return torch.mm(x, by_term, out=theirs)

    return Case(
        _name(shape) + ":kn" * layout + ("", ":bfloat16", ":float16")[dtype],
        out,
        lambda tile: library.call("matmul", tile, m, n, k, layout, dtype, x, w, out),
        [partial(through, "cublaslt"), partial(through, "cublas")],
        [x, w],
    )


def conv(library: Library, images: int, shape: tuple[int, ...]) -> Case:
    inputs, outputs, side, kernel, stride = shape
    x, w = torch.randn(images, inputs, side, side), torch.randn(outputs, inputs, kernel, kernel)
    peer = partial(functional.conv2d, x, w, stride=stride, padding=kernel // 2)
    out = torch.empty(peer().shape)
    return Case(
        f"{images}:{inputs}:{outputs}:{side}x{side}:k{kernel}:s{stride}",
        out,
        lambda tile: library.call("conv", tile, images, *shape, x, w, out),
        [peer],
    )


def attention(library: Library, shape: tuple[int, ...]) -> Case:
    batch, heads, kv_heads, queries, keys, size, causal = shape
    q = torch.randn(batch, heads, queries, size)
    k, v = torch.randn(batch, kv_heads, keys, size), torch.randn(batch, kv_heads, keys, size)
    out, scratch = torch.empty_like(q), torch.empty(SCRATCH_BYTES, dtype=torch.uint8)
    # PyTorch's fused float32 kernel has no shared heads, so it gets copies of them for free.
    all_k, all_v = (each.repeat_interleave(heads // kv_heads, dim=1) for each in (k, v))
    fused = functional.scaled_dot_product_attention
    peers: list[Callable[[], Tensor]] = [partial(fused, q, all_k, all_v, is_causal=bool(causal))]
    if not causal:
        grouped = q.view(batch, kv_heads, -1, size)
        peers.append(partial(fused, grouped, k, v))
        peers.append(lambda: (grouped * size**-0.5 @ k.mT).softmax(-1) @ v)
    return Case(
        f"{batch}x{heads}/{kv_heads}x{queries}x{keys}x{size}" + ":causal" * causal,
        out,
        lambda _: library.call("attention", *shape, q, k, v, out, scratch, SCRATCH_BYTES),
        peers,
    )


def along_rows(library: Library, op: str, shape: tuple[int, ...]) -> Case:
    x, out = torch.randn(shape), torch.empty(shape)
    weight, bias = torch.randn(shape[1]), torch.randn(shape[1])
    ways: dict[str, tuple[Callable[[], Tensor], Tensor | int, Tensor | int]] = {
        "softmax": (partial(x.softmax, -1), 0, 0),
        "layer_norm": (partial(functional.layer_norm, x, shape[1:], weight, bias), weight, bias),
        "rms_norm": (partial(functional.rms_norm, x, shape[1:], weight, 1e-5), weight, 0),
    }
    peer, own_weight, own_bias = ways[op]
    return Case(
        f"{op}:{_name(shape)}",
        out,
        lambda _: library.call(op, *shape, x, own_weight, own_bias, out),
        [peer],
    )
