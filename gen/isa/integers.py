"""How an ISA spells the products of 8-bit integers."""

from dataclasses import dataclass

from gen.spec import Tile

PANEL_COLUMNS = 16  # as in runtime/cpu/integer_kernels.h


@dataclass(frozen=True, kw_only=True)
class Integers:
    """Spellings as in Isa. An element has 32 bits, and sums and products wrap around."""

    width: int
    tile: Tile  # its columns fill whole panels
    prelude: str = ""
    vector_type: str
    broadcast: str  # value
    load: str  # p, of any type and alignment
    store: str  # p, v
    multiply_add: str  # a * b + c
    dot: str  # c, plus the products of each element's four bytes in a and in b. b's are signed.
    signed_a: bool = False

    # For instructions that only some of the ISA's CPUs have.
    cpu_features: str = "0"
    flags: str = ""  # left out if the compiler refuses them
    compiles_if: str = ""  # a condition for the preprocessor


PLAIN_C = Integers(
    width=16,
    tile=Tile(16, 1),
    prelude="#define EACH(i) for (size_t i = 0; i < 16; i++)",
    vector_type="struct { uint32_t of[16]; }",
    broadcast="""
        ints v;
        EACH(i) { v.of[i] = value; }
        return v;""",
    load="""
        ints v;
        memcpy(&v, p, sizeof v);
        return v;""",
    store="memcpy(p, &v, sizeof v)",
    multiply_add="""
        EACH(i) { c.of[i] += a.of[i] * b.of[i]; }
        return c;""",
    dot="""
        for (int shift = 0; shift < 32; shift += 8) {
          EACH(i) {
            const int product = (uint8_t)(a.of[i] >> shift) * (int8_t)(b.of[i] >> shift);
            c.of[i] += (uint32_t)product;
          }
        }
        return c;""",
)


def x86(bits: int, tile: Tile) -> Integers:
    """By products of 16 bits, because the instruction that multiplies bytes saturates."""
    mm, si = f"_mm{bits}".removesuffix("128"), f"si{bits}"
    return Integers(
        width=bits // 32,
        tile=tile,
        prelude=f"""
            #include <{"emmintrin" if bits == 128 else "immintrin"}.h>

            /* Emits nothing. Without it GCC keeps each sum twice, as two types, and spills. */
            SB_INLINE __m{bits}i held(__m{bits}i v) {{
            #ifdef __GNUC__
              __asm__("" : "+v"(v));
            #endif
              return v;
            }}""",
        vector_type=f"__m{bits}i",
        broadcast=f"{mm}_set1_epi32((int)value)",
        load=f"{mm}_loadu_{si}(p)",
        store=f"{mm}_storeu_{si}(p, v)",
        multiply_add=f"{mm}_add_epi32({mm}_mullo_epi32(a, b), c)",
        dot=f"""
            const ints even_a = {mm}_and_{si}(a, {mm}_set1_epi16(0xff));
            const ints even_b = {mm}_srai_epi16({mm}_slli_epi16(b, 8), 8);
            const ints odd = {mm}_madd_epi16({mm}_srli_epi16(a, 8), {mm}_srai_epi16(b, 8));
            c = held({mm}_add_epi32(c, odd));
            return held({mm}_add_epi32(c, {mm}_madd_epi16(even_a, even_b)));""",
    )


MSVC = "(defined(_MSC_VER) && !defined(__clang__))"  # needs no flag for an intrinsic
