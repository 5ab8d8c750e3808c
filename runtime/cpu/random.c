#include "cpu/costs.h"
#include "cpu/walk.h"

typedef struct {
  sb_random_kernel *kernel;
  const samebits_apply_desc *desc;
} plan;

static void fill(const void *argument, const sb_patch *patch) {
  const plan *self = argument;
  const samebits_apply_desc *desc = self->desc;
  const ptrdiff_t step = patch->steps[0];
  float numbers[SB_RANDOM_BLOCK];
  uint64_t held = UINT64_MAX; /* the counter that `numbers` starts at, which short rows share */
  for (size_t row = 0; row < patch->rows; row++) {
    for (size_t done = 0, count = 0; done < patch->columns; done += count) {
      const uint64_t index = desc->offset + patch->index + row * patch->row_index + done;
      const size_t skipped = index % SB_RANDOM_BLOCK;
      const sb_random_block block = {desc->seed, desc->stream, (index - skipped) / 4,
                                     desc->op == SAMEBITS_RANDOM_NORMAL};
      char *out = patch->data[0] + (ptrdiff_t)row * patch->row_steps[0] + (ptrdiff_t)done * step;
      count = sb_min(SB_RANDOM_BLOCK - skipped, patch->columns - done);
      if (count == SB_RANDOM_BLOCK && step == sizeof(float)) {
        self->kernel(&block, (float *)out);
        continue;
      }
      if (held != block.counter) {
        self->kernel(&block, numbers);
        held = block.counter;
      }
      sb_copy_elements(out, step, numbers + skipped, sizeof(float), count, sizeof(float));
    }
  }
}

sb_family_apply sb_apply_random;

samebits_status sb_apply_random(const samebits_context *context, const samebits_apply_desc *desc) {
  const plan self = {context->kernels->random, desc};
  return sb_run_walk(context, &(sb_walk){.tensors = {desc->outputs[0]},
                                         .count = 1,
                                         .in_order = true,
                                         .ticks = sb_op_ticks(context->kernels, SAMEBITS_LOG),
                                         .unit = SB_RANDOM_BLOCK,
                                         .visit = fill,
                                         .plan = &self});
}
