#include "platform/cpu_features.h"

#include <stdbool.h>

#include "platform/os.h"
#include "tuning.h"

static sb_cpu cpu;

#if defined(__x86_64__) || defined(_M_X64)

typedef struct {
  unsigned eax, ebx, ecx, edx;
} registers;

#ifdef _MSC_VER
#include <intrin.h>

static registers subleaf(unsigned leaf, unsigned index) {
  int r[4];
  __cpuidex(r, (int)leaf, (int)index);
  return (registers){(unsigned)r[0], (unsigned)r[1], (unsigned)r[2], (unsigned)r[3]};
}

static unsigned saved_state(void) { return (unsigned)_xgetbv(0); }
#else
#include <cpuid.h>

static registers subleaf(unsigned leaf, unsigned index) {
  registers r;
  __cpuid_count(leaf, index, r.eax, r.ebx, r.ecx, r.edx);
  return r;
}

static unsigned saved_state(void) {
  unsigned low = 0;
  __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}
#endif

static registers cpuid(unsigned leaf) { return subleaf(leaf, 0); }

static bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

#ifdef __APPLE__
#include <stdlib.h>
#include <sys/sysctl.h>

/* macOS sets XCR0's bits only once a thread has used AVX-512, so it must be asked. Before
 * macOS 12.2 (Darwin 21.3) it can lose the mask registers on a signal, which would change results.
 */
static bool saves_avx512(void) {
  char release[64] = "";
  char *dot = NULL;
  int present = 0;
  if (sysctlbyname("kern.osrelease", release, &(size_t){sizeof release - 1}, NULL, 0) ||
      sysctlbyname("hw.optional.avx512f", &present, &(size_t){sizeof present}, NULL, 0)) {
    return false;
  }
  const long major = strtol(release, &dot, 10);
  return present && (major > 21 || (major == 21 && strtol(dot + 1, NULL, 10) >= 3));
}
#else
static bool saves_avx512(void) {
  const unsigned mask_zmm_state = 0xe0;
  return has_all(saved_state(), mask_zmm_state);
}
#endif

static unsigned features(void) {
  const unsigned fma_osxsave_avx = 1U << 12 | 1U << 27 | 1U << 28;
  const unsigned f16c = 1U << 29;
  const unsigned avx2 = 1U << 5;
  const unsigned avx512_f_dq_bw_vl = 1U << 16 | 1U << 17 | 1U << 30 | 1U << 31;
  const unsigned xmm_ymm_state = 0x06;

  /* XGETBV itself faults without OSXSAVE. */
  if (cpuid(0).eax < 7 || !has_all(cpuid(1).ecx, fma_osxsave_avx)) {
    return 0;
  }
  const unsigned extended = cpuid(7).ebx;
  if (!has_all(extended, avx2) || !has_all(saved_state(), xmm_ymm_state)) {
    return 0;
  }
  const bool avx512 = has_all(extended, avx512_f_dq_bw_vl) && saves_avx512();
  const bool avx512_vnni = avx512 && has_all(cpuid(7).ecx, 1U << 11);
  const bool avx_vnni = cpuid(7).eax >= 1 && has_all(subleaf(7, 1).eax, 1U << 4);
  return SB_CPU_AVX2_FMA | (avx512_vnni ? SB_CPU_AVX512_VNNI : 0) |
         (avx_vnni ? SB_CPU_AVX_VNNI : 0) | (avx512 ? SB_CPU_AVX512 : 0) |
         (has_all(cpuid(1).ecx, f16c) ? SB_CPU_F16C : 0);
}

/* Intel's leaf and AMD's have one format, and each maker leaves the other's empty. The older leaf
 * 0x80000006 understates the second level on Intel's servers. */
static void read_caches(unsigned leaf) {
  enum { MOST_CACHES = 8, INSTRUCTIONS = 2 };
  for (unsigned i = 0; leaf <= cpuid(leaf & 0x80000000).eax && i < MOST_CACHES; i++) {
    const registers r = subleaf(leaf, i);
    const unsigned type = r.eax & 31;
    const unsigned level = r.eax >> 5 & 7;
    if (type == 0) {
      return;
    }
    const size_t set =
        (size_t)((r.ebx >> 22) + 1) * ((r.ebx >> 12 & 1023) + 1) * ((r.ebx & 4095) + 1);
    if (type != INSTRUCTIONS && level <= 2) {
      *(level == 1 ? &cpu.caches.l1_bytes : &cpu.caches.l2_bytes) = set * ((size_t)r.ecx + 1);
    }
  }
}

static void probe(void) {
  const unsigned summary = 0x80000006;
  cpu.features = features();
  if (cpuid(0x80000000).eax >= summary) {
    cpu.caches.l2_bytes = (cpuid(summary).ecx >> 16) * SB_KIB;
  }
  read_caches(4);
  read_caches(0x8000001d);
}

#elif defined(__ARM_FEATURE_DOTPROD)

/* The whole build takes them for granted, as it does for Apple's Macs. */
static void probe(void) { cpu.features = SB_CPU_ARM_DOT; }

#elif defined(__aarch64__) && defined(__linux__)

#include <sys/auxv.h>

static void probe(void) {
  const unsigned long asimddp = 1UL << 20;
  cpu.features = getauxval(AT_HWCAP) & asimddp ? SB_CPU_ARM_DOT : 0;
}

#elif defined(__wasm_relaxed_simd__)

#include <wasm_simd128.h>

/* An engine must round the instruction the same way each time, so one look is enough. */
static void probe(void) {
  /* Rounding the product spoils the first lane, going through a double the second and third, and
   * flushing subnormals the third and fourth. Volatile, so that the engine does the arithmetic. */
  const volatile v128_t a = wasm_u32x4_make(0x3f800800, 0x3f800800, 0x97000800, 0x00000200);
  const volatile v128_t b = wasm_u32x4_make(0x3f800800, 0x3f800800, 0x1cfff001, 0x71800000);
  const volatile v128_t c = wasm_u32x4_make(0xbf801000, 0x21800000, 0x00010002, 0x00000000);
  const v128_t fused = wasm_u32x4_make(0x33800000, 0x3f801001, 0x00010001, 0x2b800000);
  if (wasm_i32x4_all_true(wasm_i32x4_eq(wasm_f32x4_relaxed_madd(a, b, c), fused))) {
    cpu.features = SB_CPU_WASM_FMA;
  }
}

#else

static void probe(void) {}

#endif

static size_t believable(size_t reported, size_t usual, size_t least, size_t most) {
  return reported ? sb_min(sb_max(reported, least), most) : usual;
}

static void describe(void) {
  probe();
  sb_caches *caches = &cpu.caches;
  if (!caches->l2_bytes) {
    *caches = (sb_caches){sb_cache_bytes("", 1), sb_cache_bytes("", 2)};
  }
  caches->l1_bytes = believable(caches->l1_bytes, SB_USUAL_L1, SB_LEAST_L1, SB_MOST_L1);
  caches->l2_bytes = believable(caches->l2_bytes, SB_USUAL_CACHE, SB_LEAST_CACHE, SB_MOST_CACHE);
}

const sb_cpu *sb_this_cpu(void) {
  static sb_once once = SB_ONCE_INIT;
  sb_call_once(&once, describe);
  return &cpu;
}
