/* All that the kernel suites need beyond C11. */
#ifndef TESTS_PLATFORM_H
#define TESTS_PLATFORM_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The fmaf of wasi-libc, Emscripten and MinGW can round twice. */
#if defined(__GLIBC__) || defined(__ARM_FEATURE_FMA)
#define FMAF_IS_EXACT 1
#else
#define FMAF_IS_EXACT 0
#endif

/* MinGW's sin and cos are the x87's, whose pi is too short to judge large angles by. The pinned
 * hashes cover those there. */
#ifdef __MINGW32__
#define LIBM_REDUCES_ANGLES 0
#else
#define LIBM_REDUCES_ANGLES 1
#endif

#if defined(__wasm__) && !defined(__EMSCRIPTEN_PTHREADS__)
#define HAS_THREADS 0
#else
#define HAS_THREADS 1
#endif

/* Whole pages that hold at least *bytes, with a no-access page on each side where the platform has
 * them. *bytes becomes their size. NULL on failure. */
char *map_guarded(size_t *bytes);
void unmap_guarded(char *pages, size_t bytes);

/* Calls body(argument, i) for each i < count, each on a new thread, all released together. Without
 * threads it calls them in turn. */
void run_on_threads(size_t count, void (*body)(void *argument, size_t index), void *argument);

/* The floating-point control register, and on x86 its exception flags too. */
uint64_t fp_state(void);
void set_fp_state(uint64_t state);
/* States that another library might leave behind; false past the last. WebAssembly has none. */
bool foreign_fp_state(size_t index, uint64_t *state);

#endif
