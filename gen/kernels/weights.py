"""The types that weights can have. To the proof, a 16-bit weight is the float that it widens to."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from gen.c_types import FLOAT, FLOATS, INDEX, Type
from gen.expressions import Expression, Primitive
from gen.kernels.steps import LINE_FLOATS
from gen.primitives import sb_stream, vec_load, vec_load_first


@dataclass(frozen=True)
class WeightType:
    name: str
    pointer: Type
    suffix: str  # of the tile's field that points to them
    in_line: int  # how many fill a cache line
    load: Primitive
    load_first: Primitive
    stream: Primitive
    widen: Callable[[Expression], Expression]  # one element


def _half(name: str) -> WeightType:
    element = Type(name)
    pointer = Type("const uint16_t *", element)
    return WeightType(
        name,
        pointer,
        suffix="16",
        in_line=2 * LINE_FLOATS,
        load=replace(vec_load, name=f"vec_load_{name}", parameters=(pointer,)),
        load_first=replace(
            vec_load_first, name=f"vec_load_first_{name}", parameters=(pointer, INDEX)
        ),
        stream=replace(sb_stream, parameters=(pointer,)),
        widen=Primitive(f"sb_widen_{name}", (element,), FLOAT, lambda _, value: value),
    )


FLOAT32 = WeightType(
    "float32", FLOATS, "", LINE_FLOATS, vec_load, vec_load_first, sb_stream, lambda value: value
)
HALVES = _half("bfloat16"), _half("float16")
