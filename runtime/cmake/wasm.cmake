# WebAssembly, under emcmake.

# Off by default, because an engine that lacks relaxed SIMD rejects the whole module.
option(SAMEBITS_RELAXED_SIMD "Add the wasm_relaxed kernels; the engine must have relaxed SIMD" OFF)
if(SAMEBITS_RELAXED_SIMD)
  set_source_files_properties(runtime/platform/cpu_features.c PROPERTIES
    COMPILE_OPTIONS "-msimd128;-mrelaxed-simd")
else()
  set(samebits_omitted_isas wasm_relaxed)
endif()

# The libraries are linked into the user's own module.
set(samebits_library_type STATIC)
