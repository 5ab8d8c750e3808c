/* What the emulated avx512 kernels see in place of the probe's header: they need only AVX2. */
#include_next "platform/cpu_features.h"

#define SB_CPU_AVX512 0
