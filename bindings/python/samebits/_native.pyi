from typing import NewType

from samebits._arrays import ArrayT, FloatArray

ContextHandle = NewType("ContextHandle", object)
Layout = NewType("Layout", object)

VERSION: str
ORDER: str
DEFAULT_ISA: str
DEFAULT_THREADS: int
MAX_THREADS: int

def linear(
    context: ContextHandle, x: ArrayT, w: object, bias: object, out: object, /
) -> ArrayT: ...
def matmul(context: ContextHandle, a: ArrayT, b: object, out: object, /) -> ArrayT: ...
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
    out: object,
    /,
) -> ArrayT: ...
def hash(values: object, /) -> int: ...
def pack(context: ContextHandle, w: FloatArray, groups: int, transposed: bool, /) -> Layout: ...
def unpack(layout: Layout, /) -> FloatArray: ...
def new_context(threads: int, isa: str, /) -> tuple[ContextHandle, str]: ...
def self_test(context: ContextHandle, /) -> int: ...
def isa_name(index: int, /) -> str | None: ...
