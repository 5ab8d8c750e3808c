/* The self-test, for any device. Each check makes public calls on one arena of floats: its inputs,
 * then its results, then any mask or 16-bit weights. gen/self_test/ describes the checks and works
 * out their pins. */
#ifndef SB_SELF_TEST_H
#define SB_SELF_TEST_H

#include <stdbool.h>

#include "samebits.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A device's versions of the public calls. */
typedef struct {
  samebits_status (*matmul)(void *context, const samebits_matmul_desc *desc);
  samebits_status (*conv)(void *context, const samebits_conv_desc *desc);
  samebits_status (*elementwise)(void *context, const samebits_elementwise_desc *desc);
  samebits_status (*rowwise)(void *context, const samebits_rowwise_desc *desc);
  samebits_status (*batch_norm)(void *context, const samebits_batch_norm_desc *desc);
  samebits_status (*pooling)(void *context, const samebits_pooling_desc *desc);
  samebits_status (*attention)(void *context, const samebits_attention_desc *desc);
  samebits_status (*sample)(void *context, const samebits_sample_desc *desc);
  /* Both are NULL if the calls work on the host's memory. The first allocates the device's copy of
   * the arena. The second waits for the calls, copies it back, and frees it even if it fails. */
  samebits_status (*upload)(void *context, const float *arena, size_t floats, float **copy);
  samebits_status (*download)(void *context, float *copy, size_t floats, float *arena);
} sb_device_calls;

extern const sb_device_calls sb_cpu_calls;

typedef struct {
  const char *name;
  const sb_device_calls *calls;
  /* The first plans as usual. Each other insists on one form of computing a product. */
  void *const *contexts;
  size_t context_count;
} sb_tested_device;

enum { SB_MOST_WAYS = 2 };

typedef struct {
  struct {
    const char *name;
    uint64_t hash; /* of the results */
  } pin;
  bool in_hash;    /* false for all that were added after the first release */
  bool every_form; /* so it runs on every context */
  bool cpu_only;   /* it has options that other devices refuse; never in the hash */
  size_t inputs, results, mask_bytes;
  void (*fill)(float *arena);
  /* Sequences of calls that each give those results; then NULL. */
  samebits_status (*ways[SB_MOST_WAYS])(const sb_device_calls *calls, void *context, float *arena);
} sb_pinned_check;

extern const sb_pinned_check sb_pinned_checks[];
extern const size_t sb_pinned_check_count;

/* As samebits_self_test(). */
samebits_status sb_run_self_test(const sb_tested_device *device, const sb_pinned_check *checks,
                                 size_t count, uint64_t *hash);

/* `exponent` is their smallest, biased. */
void sb_self_test_inputs(float *values, size_t count, uint32_t exponent);
/* The high half of each. */
void sb_self_test_halves(const float *values, size_t count, uint16_t *halves);

#ifdef __cplusplus
}
#endif

#endif
