"""SIMD128 with one relaxed instruction. An engine is free to round it twice, so the runtime offers
this ISA only after it has seen the instruction round once."""

from dataclasses import replace

from gen.isa import wasm_simd128
from gen.spec import Tile

ISA = replace(
    wasm_simd128.ISA,
    name="wasm_relaxed",
    cpu_features="SB_CPU_WASM_FMA",
    flags="-msimd128 -mrelaxed-simd",
    native_fma=True,
    broadcast_tile=Tile(8, 4),
    prelude="#include <wasm_simd128.h>",
    fma="wasm_f32x4_relaxed_madd(a, b, c)",
)
