#ifndef SB_STATUS_H
#define SB_STATUS_H

#include "samebits.h"

#if defined(__MINGW32__) && !defined(__clang__)
#define SB_PRINTF(index) __attribute__((format(gnu_printf, index, (index) + 1)))
#elif defined(__GNUC__)
#define SB_PRINTF(index) __attribute__((format(printf, index, (index) + 1)))
#else
#define SB_PRINTF(index)
#endif

/* Keeps the text for samebits_status_message(). */
SB_PRINTF(2) void sb_explain(samebits_status status, const char *format, ...);

#define SB_FAIL(status, ...) (sb_explain(status, __VA_ARGS__), (status))
#define SB_INVALID(...) SB_FAIL(SAMEBITS_INVALID_ARGUMENT, __VA_ARGS__)

#define SB_REFUSE_IF(condition, ...)                                                               \
  do {                                                                                             \
    if (condition) {                                                                               \
      return SB_INVALID(__VA_ARGS__);                                                              \
    }                                                                                              \
  } while (0)

#define SB_TRY(call)                                                                               \
  do {                                                                                             \
    const samebits_status tried = (call);                                                          \
    if (tried != SAMEBITS_OK) {                                                                    \
      return tried;                                                                                \
    }                                                                                              \
  } while (0)

#endif
