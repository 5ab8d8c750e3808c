"""SIMD128 with one relaxed instruction. An engine is free to round it twice, so the runtime offers
this ISA only after it has seen the instruction round once."""

from dataclasses import replace

from gen.isa import wasm_simd128

ISA = replace(
    wasm_simd128.ISA,
    name="wasm_relaxed",
    cpu_features="SB_CPU_WASM_FMA",
    flags=f"{wasm_simd128.ISA.flags} -mrelaxed-simd",
    native_fma=True,
    formulas_call_fma=False,
    prelude=wasm_simd128.CONVERSIONS,
    fma="wasm_f32x4_relaxed_madd(a, b, c)",
)
