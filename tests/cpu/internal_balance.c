/* Plans for more cores than the test machine has, judged by the outputs that each would compute. */
#include "core/sizes.h"
#include "cpu/conv/plan.h"
#include "cpu/matmul/plan.h"
#include "support/samples.h"

/* At an unlucky thread count a plan may leave some idle, where finer slices would each have to
 * fetch the weights again. */
enum { FEWEST_THREADS = 4, MOST_THREADS = 64, WORST_PERCENT_BUSY = 70, MEAN_PERCENT_BUSY = 88 };

/* With the slices dealt to whichever worker is free first, as stealing does. */
static uint64_t percent_busy(const sb_grid *grid, size_t threads) {
  uint64_t outputs[MOST_THREADS] = {0};
  uint64_t all = 0;
  uint64_t most = 1;
  for (size_t index = 0; index < grid->slices; index++) {
    const sb_slice slice = sb_grid_slice(grid, index);
    const uint64_t size = (uint64_t)slice.rows.count * slice.columns.count;
    cr_assert(size > 0, "slice %zu is empty", index);
    uint64_t *idlest = outputs;
    for (size_t worker = 1; worker < grid->workers; worker++) {
      idlest = outputs[worker] < *idlest ? &outputs[worker] : idlest;
    }
    *idlest += size;
    all += size;
    most = *idlest > most ? *idlest : most;
  }
  return 100 * all / (threads * most);
}

static void check_balance(const samebits_matmul_desc *matmul, const samebits_conv_desc *conv,
                          size_t index) {
  FOR_EACH_ISA(context) {
    samebits_context wide = *context;
    wide.cache_bytes = 1024 * SB_KIB;
    uint64_t total = 0;
    for (wide.threads = FEWEST_THREADS; wide.threads <= MOST_THREADS; wide.threads++) {
      sb_matmul_plan matmul_plan;
      sb_conv_plan conv_plan;
      if (matmul) {
        assert_ok(sb_plan_matmul(&wide, matmul, &matmul_plan));
      } else {
        assert_ok(sb_describe_conv(conv, NULL, &conv_plan.conv));
        sb_plan_conv(&wide, conv, &conv_plan);
      }
      const sb_grid *grid = matmul ? &matmul_plan.job.grid : &conv_plan.job.grid;
      const uint64_t busy = percent_busy(grid, wide.threads);
      cr_assert(busy >= WORST_PERCENT_BUSY, "shape %zu on %s keeps %zu threads %d%% busy", index,
                samebits_context_isa(context), wide.threads, (int)busy);
      total += busy;
    }
    const uint64_t mean = total / (MOST_THREADS - FEWEST_THREADS + 1);
    cr_assert(mean >= MEAN_PERCENT_BUSY, "shape %zu on %s keeps threads %d%% busy on average",
              index, samebits_context_isa(context), (int)mean);
  }
}

/* Each has enough work for 64 threads. */
Test(balance, a_matmul_keeps_4_to_64_threads_busy) {
  const samebits_matmul_desc shapes[] = {
      {.m = 63, .n = 2624, .k = 1024},
      {.m = 63, .n = 1024, .k = 2624},
      {.m = 183, .n = 1024, .k = 1024},
      {.m = 1024, .n = 1024, .k = 1024},
      {.m = 1, .n = 50257, .k = 768},
      {.m = 100000, .n = 3, .k = 512},
      {.m = 4096, .n = 512, .k = 64},
      {.m = 511, .n = 1023, .k = 257, .w_layout = SAMEBITS_W_KN},
      {.m = 128, .n = 128, .k = 64, .batch_rank = 2, .x_batch = {8, 12}, .w_batch = {8, 12}},
      {.m = 512, .n = 512, .k = 512, .batch_rank = 1, .x_batch = {3}, .w_batch = {3}},
  };
  for (size_t i = 0; i < COUNT_OF(shapes); i++) {
    check_balance(&shapes[i], NULL, i);
  }
}

Test(balance, a_convolution_keeps_4_to_64_threads_busy) {
  const samebits_conv_desc shapes[] = {
      square_conv(3, 64, 1, 224, 7, 2, 3),
      square_conv(64, 64, 1, 56, 3, 1, 1),
      square_conv(256, 256, 1, 14, 3, 1, 1),
      square_conv(512, 512, 1, 7, 3, 1, 1),
      square_conv(512, 2048, 1, 14, 1, 1, 0),
      square_conv(512, 512, 32, 56, 3, 1, 1),
      square_conv(144, 144, 144, 224, 3, 1, 1),
      square_conv(1, 1, 1, 2048, 5, 1, 2),
      {.rank = 1,
       .batch = 1,
       .in_channels = 80,
       .out_channels = 384,
       .input = {3000},
       .kernel = {3}},
      {.rank = 3,
       .batch = 1,
       .in_channels = 32,
       .out_channels = 8,
       .input = {5, 112, 112},
       .kernel = {3, 3, 3}},
  };
  for (size_t i = 0; i < COUNT_OF(shapes); i++) {
    check_balance(NULL, &shapes[i], i);
  }
}
