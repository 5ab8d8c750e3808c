/* The CPU as a device under test. */
#include "self_test/self_test.h"

#include "cpu/job.h"

#define FORWARD(call)                                                                              \
  static samebits_status call(void *context, const samebits_##call##_desc *desc) {                 \
    return samebits_##call(context, desc);                                                         \
  }

FORWARD(matmul)
FORWARD(conv)
FORWARD(elementwise)
FORWARD(rowwise)
FORWARD(batch_norm)
FORWARD(pooling)
FORWARD(attention)
FORWARD(sample)

const sb_device_calls sb_cpu_calls = {matmul,  conv,      elementwise, rowwise, batch_norm,
                                      pooling, attention, sample,      NULL,    NULL};

samebits_status samebits_self_test(samebits_context *context, uint64_t *hash) {
  samebits_context copies[SB_FORM_COUNT];
  void *contexts[SB_FORM_COUNT];
  for (sb_form form = SB_FORM_BY_SHAPE; form < SB_FORM_COUNT; form++) {
    copies[form] = *sb_context(context);
    copies[form].least_task_ticks = 1;
    copies[form].form = form;
    contexts[form] = &copies[form];
  }
  const sb_tested_device cpu = {samebits_context_isa(context), &sb_cpu_calls, contexts,
                                SB_FORM_COUNT};
  return sb_run_self_test(&cpu, sb_pinned_checks, sb_pinned_check_count, hash);
}
