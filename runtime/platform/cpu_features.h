#ifndef SB_CPU_FEATURES_H
#define SB_CPU_FEATURES_H

#include <stddef.h>

/* Each means that the CPU has the instructions and that the OS saves their registers. */
enum { SB_CPU_AVX2_FMA = 1, SB_CPU_AVX512 = 2, SB_CPU_F16C = 8 };
/* Dot products of bytes. Each is optional within an ISA. */
enum { SB_CPU_AVX512_VNNI = 16, SB_CPU_AVX_VNNI = 32, SB_CPU_ARM_DOT = 64 };
/* The WebAssembly engine rounds its relaxed multiply-add once. */
enum { SB_CPU_WASM_FMA = 4 };

/* One core's, for data. */
typedef struct {
  size_t l1_bytes, l2_bytes;
} sb_caches;

typedef struct {
  unsigned features;
  sb_caches caches;
} sb_cpu;

/* Probes on the first call. */
const sb_cpu *sb_this_cpu(void);

#endif
