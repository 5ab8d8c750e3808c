"""What the generator needs to know of an ISA. Each module here that defines `ISA` is one."""

import importlib
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field

from gen.errors import GeneratorError
from gen.isa.integers import PLAIN_C, Integers
from gen.spec import Tile


@dataclass(frozen=True, kw_only=True)
class Doubles:
    """The operations of Isa, on one register of doubles or of 64-bit integers. Two such registers
    have as many elements as a vector, unless the width is 1."""

    type: str
    broadcast: str
    widen: str  # v: the registers of its elements, with a comma between
    narrow: str  # a, b: the vector of their elements, rounded to nearest even
    add: str
    subtract: str
    multiply: str
    divide: str
    sqrt: str
    if_less: str
    if_equal: str
    any_less: str
    bits_and: str
    bits_xor: str
    add_bits: str
    shift_left: str
    shift_right: str


@dataclass(frozen=True, kw_only=True)
class Isa:
    """Each spelling is a C expression over the names in its comment, or a body that ends in `;`
    or `}`. `p` is a float pointer of any alignment; `a`, `b`, `c` and `v` are vectors."""

    name: str
    architecture: str  # as runtime/cmake/library.cmake names it, or "any"
    cpu_features: str = "0"  # a mask of runtime/platform/cpu_features.h
    flags: str = ""
    msvc_flags: str = ""

    width: int  # floats in a vector
    registers: int
    native_fma: bool
    formulas_call_fma: bool = False  # its emulation is too long to repeat at every use
    dot_tiles: tuple[Tile, ...] = ()  # beyond the spec's
    # An ISA that runs wherever this one does. Its dot tiles take over a lone row, if that would
    # fill only a part of this one's vectors.
    narrower: str = ""
    broadcast_tile: Tile  # columns fill whole vectors, and rows divide the width
    # Likewise. Twice the accumulators must fit, for tiles that have eight or fewer.
    paired_tile: Tile | None = None
    # With paired tiles: the shape with the fewest loads, where rows need not divide the width.
    direct_tile: Tile | None = None
    has_twins: bool = False  # the longest formulas run on two vectors at a time

    prelude: str  # includes and helpers
    vector_type: str
    zero: str
    broadcast: str  # value
    set: str  # a format with {} for the elements
    load: str  # p
    load_first: str  # p, count: reads 1 <= count <= width floats, and zeroes the rest
    # p, by number of floats: loads fewer than a vector holds and repeats them to fill it.
    load_repeated: Mapping[int, str] = field(default_factory=dict)
    store: str  # p, v
    store_first: str  # p, v, count
    add: str  # a, b
    multiply: str  # a, b
    fma: str  # a * b + c, rounded once
    fma_element: str = ""  # v[i] * b + c for a constant i, where that is one instruction
    subtract: str  # a, b
    divide: str  # a, b, correctly rounded
    sqrt: str  # v, correctly rounded
    if_less: str  # a < b ? yes : no
    if_equal: str  # a == b ? yes : no
    any_less: str  # a, b: an int that is 0 unless a < b in some element
    lesser: str = "vec_if_less(a, b, a, b)"  # an instruction must match this on NaNs and zeros too
    greater: str = "vec_if_less(b, a, a, b)"
    floor: str = """
        const vec sign = vec_and(v, vec_broadcast(-0.0F)), size = vec_xor(v, sign);
        const vec large = vec_broadcast(0x1p23F); /* no float from here on has a fraction */
        const vec rounded = vec_subtract(vec_add(size, large), large);
        const vec nearest = vec_xor(vec_if_less(size, large, rounded, size), sign);
        return vec_if_less(v, nearest, vec_subtract(nearest, vec_broadcast(1)), nearest);"""
    # These take each element as a 32-bit unsigned integer.
    bits_and: str  # a, b
    bits_xor: str  # a, b
    add_bits: str  # a, b
    shift_left: str  # v, count
    shift_right: str  # v, count
    canonical: str  # v, with every zero as +0 and every NaN as 0x7fc00000
    # a, b, by block size: cut both into blocks of that many floats, and alternate their
    # even-numbered blocks (a0 b0 a2 b2 ...), then their odd-numbered ones (a1 b1 a3 b3 ...).
    shuffles: Mapping[int, tuple[str, str]]
    every_other: str  # a, b: elements 0, 2, 4 ... of a, then those of b
    doubles: Doubles

    # Here `p` points to a vector's worth of uint16_t.
    load_high: str  # p: each becomes the high half of an element, whose low half is 0
    store_high: str  # p, v: the high half of each element
    load_float16: str = ""  # p, where instructions widen them; subnormals too
    half_features: str = "0"  # what these need beyond cpu_features

    integers: Integers = PLAIN_C
    dot_product: Integers | None = None  # in their place, on a CPU that has the instructions

    def __post_init__(self) -> None:
        usual, paired, direct = self.broadcast_tile, self.paired_tile, self.direct_tile
        for tile in filter(None, (usual, paired)):
            if tile.columns % self.width or self.width % tile.rows:
                raise GeneratorError(
                    f"{self.name}'s tiles must fill whole vectors, with rows that divide the width"
                )
        if bool(paired) != bool(direct):
            raise GeneratorError(f"{self.name} needs both paired_tile and direct_tile, or neither")
        if paired and direct:
            if direct.rows > min(usual.rows, 2 * paired.rows):
                raise GeneratorError(f"{self.name}'s direct_tile is too tall for its other tiles")
            if direct.columns not in (usual.columns, usual.columns + self.width):
                raise GeneratorError(
                    f"{self.name}'s direct_tile must be as wide as broadcast_tile, or a vector more"
                )


def all_isas() -> list[Isa]:
    """Fastest first, which is the order of preference at run time."""
    modules = [
        importlib.import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)
    ]
    isas: list[Isa] = [module.ISA for module in modules if hasattr(module, "ISA")]
    return sorted(isas, key=lambda isa: (not isa.native_fma, -isa.width, isa.name))
