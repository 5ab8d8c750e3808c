from collections.abc import Callable
from typing import Any, NewType

from numpy.typing import NDArray

from samebits._arrays import Array, ArrayT

ContextHandle = NewType("ContextHandle", object)
Layout = NewType("Layout", object)

VERSION: str
ORDER: str
DEFAULT_ISA: str
DEFAULT_THREADS: int
MAX_THREADS: int

def apply(
    context: ContextHandle,
    op: str,
    inputs: tuple[object, ...],
    options: tuple[object, ...],
    outs: tuple[object, ...],
    /,
) -> Any: ...
def linear(
    context: ContextHandle,
    x: ArrayT,
    w: object,
    activation: object,
    residual: object,
    out: object,
    zero_extended: bool,
    bias: object,
    /,
) -> ArrayT: ...
def matmul(
    context: ContextHandle,
    a: ArrayT,
    b: object,
    activation: object,
    residual: object,
    out: object,
    zero_extended: bool,
    /,
) -> ArrayT: ...
def conv(
    context: ContextHandle,
    rank: int,
    x: ArrayT,
    w: object,
    bias: object,
    stride: object,
    padding: object,
    dilation: object,
    groups: int,
    transposed: bool,
    output_padding: object,
    channels_last: object,
    batch_norm: object,
    activation: object,
    residual: object,
    out: object,
    /,
) -> ArrayT: ...
def parametric(
    context: ContextHandle, op: str, x: ArrayT, out: object, /, *parameters: float
) -> ArrayT: ...
def unary(context: ContextHandle, op: str, x: ArrayT, out: object, /) -> ArrayT: ...
def binary(context: ContextHandle, op: str, x: object, y: object, out: object, /) -> Array: ...
def rowwise(
    context: ContextHandle,
    op: str,
    x: ArrayT,
    axis: object,
    keepdims: bool,
    weight: object,
    bias: object,
    eps: float,
    out: object,
    /,
) -> ArrayT: ...
def batch_norm(
    context: ContextHandle,
    x: ArrayT,
    mean: object,
    variance: object,
    weight: object,
    bias: object,
    eps: float,
    out: object,
    /,
) -> ArrayT: ...
def pool(
    context: ContextHandle,
    op: str,
    rank: int,
    x: ArrayT,
    kernel_size: object,
    stride: object,
    padding: object,
    dilation: object,
    ceil_mode: bool,
    channels_last: object,
    out: object,
    /,
) -> ArrayT: ...
def attention(
    context: ContextHandle,
    q: ArrayT,
    k: object,
    v: object,
    mask: object,
    bias: object,
    causal: bool,
    upper_left: bool,
    window: object,
    scale: object,
    soft_cap: object,
    out: object,
    /,
) -> ArrayT: ...
def sample(
    context: ContextHandle,
    logits: object,
    seeds_address: int,
    steps_address: int,
    tokens_address: int,
    temperature: float,
    top_k: int,
    top_p: float,
    /,
) -> None: ...
def hash(values: object, /) -> int: ...
def pack(
    context: ContextHandle, w: Array, dtype: int, groups: int, transposed: bool, /
) -> Layout: ...
def unpack(layout: Layout, dtype: int, /) -> NDArray[Any]: ...
def new_context(threads: int, isa: str, /) -> tuple[ContextHandle, str]: ...
def self_test(context: ContextHandle, gpu_index: int = -1, /) -> int: ...
def isa_name(index: int, /) -> str | None: ...
def replace_loop(api: object, slot: int, ufunc: object, op: str | None, /) -> None: ...
def converted(context: ContextHandle, tensor: object, dtype: int, /) -> Any: ...
def set_routes(*settings: object) -> None: ...

AS_WRITTEN: int
UNQUANTISED: int
KEEPS_FLOATS: int
ROUNDED_ONCE: int
ON_CPU: int
FLOAT32: int
WIDENED: int
BUT_THE_SECOND: int
ADDS: int
MULTIPLIES: int
IN_PLACE: int

class Router:
    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None, /
    ) -> Any: ...
    def is_running(self) -> bool: ...

class Suspension:
    def __init__(self, pop: Callable[[], Any], push: Callable[[Any], None], /) -> None: ...
    def __enter__(self) -> Any: ...
    def __exit__(self, *exception: object) -> None: ...

class ModelHandle: ...

_Bytes = bytes | bytearray | memoryview
_Port = tuple[str, int, list[int | str | None]]

def onnx_load(
    context: ContextHandle,
    source: _Bytes,
    is_path: bool,
    files: tuple[tuple[str, _Bytes], ...],
    unoptimized: bool,
    quantize_by_row: bool,
    /,
) -> ModelHandle: ...
def onnx_describe(
    model: ModelHandle, /
) -> tuple[list[_Port], list[_Port], list[tuple[bytes, bytes]]]: ...
def onnx_run(
    model: ModelHandle,
    context: ContextHandle,
    feeds: tuple[tuple[str, int, NDArray[Any]], ...],
    output_names: tuple[str, ...],
    seed: int,
    /,
) -> list[tuple[tuple[int, ...], int, memoryview]]: ...
def onnx_hash(values: NDArray[Any], type: int, /) -> int: ...
def onnx_type_name(number: int, /) -> str | None: ...
