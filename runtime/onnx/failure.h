/* A failure does not return: it jumps to the nearest ox_attempt(). All memory belongs to the run's
 * arena or to the model, so the code in between has nothing to check and nothing to clean up. */
#ifndef OX_FAILURE_H
#define OX_FAILURE_H

#include <stdbool.h>

#include "samebits_onnx.h"

#define OX_MESSAGE_BYTES 8192

/* The state of one run, or of loading. See graph.h. */
typedef struct ox_run ox_run;

#if defined(__MINGW32__) && !defined(__clang__)
#define OX_PRINTF(first) __attribute__((format(gnu_printf, first, first + 1)))
#elif defined(__GNUC__)
#define OX_PRINTF(first) __attribute__((format(printf, first, (first) + 1)))
#else
#define OX_PRINTF(first)
#endif

samebits_status ox_attempt(ox_run *run, void (*work)(ox_run *run, void *argument), void *argument);

/* The message starts with the node that is running, if there is one. */
OX_PRINTF(3) _Noreturn void ox_fail(ox_run *run, samebits_status status, const char *format, ...);

/* For what ONNX forbids, and for what it allows but the engine does not do. */
#define OX_REQUIRE(run, condition, ...)                                                            \
  ((condition) ? (void)0 : ox_fail(run, SAMEBITS_INVALID_ARGUMENT, __VA_ARGS__))
#define OX_SUPPORT(run, condition, ...)                                                            \
  ((condition) ? (void)0 : ox_fail(run, SAMEBITS_UNSUPPORTED, __VA_ARGS__))

/* Passes on a failure of the core library. */
void ox_check(ox_run *run, samebits_status status);
/* Fails if an allocation gave NULL. */
void *ox_allocated(ox_run *run, void *memory);
/* Checks a public descriptor, which a caller built for a later release may have made longer. */
void ox_check_desc(ox_run *run, const void *desc, size_t known_size);

#endif
