/* Runs a projection and a convolution in every way this machine can, and shows that the speed
 * changes while the bits do not. Exits with 1 if any hash differs. */
#include <inttypes.h>
#include <samebits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { M = 63, N = 1024, K = 1024 };
enum { CHANNELS = 64, SIDE = 56, PIXELS = SIDE * SIDE, PATCH = CHANNELS * 3 * 3 };

/* Each line of the table shows the best of the runs that fit in this time. */
static const double SECONDS_PER_LINE = 0.1;

typedef struct operands {
  float *x, *w, *bias, *out;
} operands;

/* `out` is `rows` by `columns`, and each output sums `terms` products. */
typedef struct workload {
  const char *title, *row_name;
  size_t rows, columns, terms;
  size_t x_count, w_count, bias_count;
  samebits_status (*compute)(samebits_context *context, const operands *data, size_t first_row,
                             size_t rows);
} workload;

static samebits_status project(samebits_context *context, const operands *data, size_t first_row,
                               size_t rows) {
  return samebits_linear(context, rows, N, K, data->x + first_row * K, data->w, data->bias,
                         data->out + first_row * N);
}

static samebits_status convolve(samebits_context *context, const operands *data, size_t first_row,
                                size_t rows) {
  const samebits_conv_desc desc = {
      .rank = 2,
      .batch = 1,
      .in_channels = CHANNELS,
      .out_channels = rows,
      .input = {SIDE, SIDE},
      .kernel = {3, 3},
      .pad_before = {1, 1},
      .pad_after = {1, 1},
      .x = data->x,
      .w = data->w + first_row * PATCH,
      .bias = data->bias + first_row,
      .out = data->out + first_row * PIXELS,
  };
  return samebits_conv(context, &desc);
}

static const workload WORKLOADS[] = {
    {.title = "Projection, m x n x k = 63 x 1024 x 1024",
     .row_name = "one per row",
     .rows = M,
     .columns = N,
     .terms = K,
     .x_count = (size_t)M * K,
     .w_count = (size_t)N * K,
     .bias_count = N,
     .compute = project},
    {.title = "Convolution, 64 -> 64 channels, 3 x 3, 56 x 56",
     .row_name = "one per filter",
     .rows = CHANNELS,
     .columns = PIXELS,
     .terms = PATCH,
     .x_count = (size_t)CHANNELS * PIXELS,
     .w_count = (size_t)CHANNELS * PATCH,
     .bias_count = CHANNELS,
     .compute = convolve},
};

static void check(samebits_status status) {
  if (status != SAMEBITS_OK) {
    fprintf(stderr, "demo: %s\n", samebits_status_message(status));
    exit(EXIT_FAILURE);
  }
}

static float *allocate(size_t count) {
  float *values = malloc(count * sizeof *values);
  if (!values) {
    perror("demo");
    exit(EXIT_FAILURE);
  }
  return values;
}

/* Values in [-1, 1) that involve no rounding, so any language can make the same ones. JavaScript:
 *   seed = (Math.imul(seed, 1664525) + 1013904223) | 0;  value = (seed >>> 8) / 2 ** 23 - 1; */
static float *random_values(size_t count, uint32_t seed) {
  float *values = allocate(count);
  for (size_t i = 0; i < count; i++) {
    seed = seed * 1664525u + 1013904223u;
    values[i] = (float)(seed >> 8) / 0x1p23f - 1;
  }
  return values;
}

static double seconds(void) {
#ifdef TIME_UTC
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
#else /* MinGW's older C library, where clock() is wall time. */
  return (double)clock() / CLOCKS_PER_SEC;
#endif
}

/* Computes the whole output in calls of `rows_per_call`, prints a line and returns its hash. */
static uint64_t measure(const workload *work, const operands *data, const char *isa, size_t threads,
                        size_t rows_per_call) {
  samebits_context *context;
  check(samebits_context_create(&(samebits_context_options){.isa = isa, .threads = threads},
                                &context));
  const size_t outputs = work->rows * work->columns;
  memset(data->out, 0xff, outputs * sizeof(float)); /* no credit for the previous line's work */

  double best = 0;
  for (double spent = 0; spent < SECONDS_PER_LINE;) {
    const double start = seconds();
    for (size_t row = 0; row < work->rows; row += rows_per_call)
      check(work->compute(context, data, row, rows_per_call));
    const double taken = seconds() - start;
    if (best <= 0 || taken < best)
      best = taken;
    spent += taken;
  }
  samebits_context_free(context);

  const uint64_t hash = samebits_hash(data->out, outputs);
  printf("  %-8s %7zu  %-14s %9.2f %9.1f  %016" PRIx64 "\n", isa, threads,
         rows_per_call == 1 ? work->row_name : "one", best * 1e3,
         2e-9 * (double)outputs * (double)work->terms / best, hash);
  return hash;
}

static bool every_way_agrees(const workload *work) {
  const operands data = {.x = random_values(work->x_count, 1),
                         .w = random_values(work->w_count, 2),
                         .bias = random_values(work->bias_count, 3),
                         .out = allocate(work->rows * work->columns)};
  const size_t cores = samebits_context_threads(NULL), threads = cores > 2 ? cores : 2;

  printf("\n%s\n  %-8s %7s  %-14s %9s %9s  %s\n", work->title, "ISA", "threads", "calls", "ms",
         "GFLOP/s", "hash");
  bool same = true;
  uint64_t first = 0;
  const char *isa;
  for (size_t i = 0; (isa = samebits_isa_name(i)) != NULL; i++) {
    const uint64_t hash = measure(work, &data, isa, threads, work->rows);
    if (i == 0)
      first = hash;
    same &= hash == first;
    same &= measure(work, &data, isa, 1, work->rows) == first;
  }
  same &= measure(work, &data, samebits_isa_name(0), 1, 1) == first;

  free(data.x);
  free(data.w);
  free(data.bias);
  free(data.out);
  return same;
}

int main(void) {
  printf("samebits %s, order %s\n", samebits_version(), samebits_order());
  bool same = true;
  for (size_t i = 0; i < sizeof WORKLOADS / sizeof *WORKLOADS; i++)
    same &= every_way_agrees(&WORKLOADS[i]);
  puts(same ? "\nThe same bits every way." : "\nMISMATCH: the hashes in a table differ.");
  return same ? EXIT_SUCCESS : EXIT_FAILURE;
}
