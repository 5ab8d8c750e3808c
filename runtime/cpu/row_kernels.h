/* The contract of the kernels for ops along rows, which is a part of kernels.h.
 *
 * An op's program is a list of steps, which a group of rows goes through together. A step is a pass
 * over the rows' elements, or works on the few numbers that each row has, which are kept in slots.
 * Vectors run along each row where its elements are neighbours in memory, and across the rows where
 * those are. */
#ifndef SB_ROW_KERNELS_H
#define SB_ROW_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SB_ALONG, SB_ACROSS, SB_DIRECTIONS };
enum { SB_GROUP_ROWS = 256, SB_SLOT_UNIT = 16, SB_SLOTS = 12, SB_PASS_NUMBERS = 3 };

/* Kernels read the slots in whole vectors, so each is filled up to a multiple of SB_SLOT_UNIT rows.
 */
typedef struct {
  float of[SB_SLOTS][SB_GROUP_ROWS];
  float n, epsilon, freedom; /* the recipe's parameters */
} sb_row_slots;

/* Reduces n terms of each row i to out[i], which may be -0 or any NaN.
 *
 * Along, row i is at x + i * stride, and its numbers at numbers[...][i * number_step].
 *
 * Across, its element p is x[i + offsets[p]] and its numbers are at numbers[...][i]. A row may come
 * in several calls: `first` counts the terms so far, and every call but the last `pauses` after a
 * multiple of sb_lanes terms. Between calls, `out` and `lanes` hold the state. `lanes` has sb_lanes
 * floats for each of SB_GROUP_ROWS, or of the rows rounded up to whole vectors. */
typedef struct {
  size_t rows, n;
  const float *x, *numbers[SB_PASS_NUMBERS];
  float *out;
  ptrdiff_t stride;
  size_t number_step;
  const size_t *offsets;
  size_t first;
  bool pauses;
  float *lanes;
} sb_reduce_pass;
typedef void sb_reduce_kernel(const sb_reduce_pass *call);

/* Stores lines of results, whose elements are neighbours in x and out. out may be x. Along, line i
 * is a part of row i. Across, element i of every line belongs to row i. Each step is 0 or 1. */
typedef struct {
  size_t lines, length;
  const float *x, *weight, *bias, *numbers[SB_PASS_NUMBERS];
  float *out;
  ptrdiff_t x_line, out_line, weight_line, bias_line, weight_step, bias_step;
} sb_store_pass;
typedef void sb_store_kernel(const sb_store_pass *call);

typedef union {
  void (*numbers)(sb_row_slots *slots, size_t rows);
  sb_reduce_kernel *reduce[SB_DIRECTIONS];
  sb_store_kernel *store[SB_DIRECTIONS];
} sb_pass_kernels;

typedef enum {
  SB_STEP_END,
  SB_STEP_NUMBERS,
  SB_STEP_STORE,
  SB_STEP_RESULT, /* copies `target` to the op's next output */
  /* The reductions, as gen/functions/layers.py defines them. */
  SB_STEP_SUM,
  SB_STEP_SUM_OF_SQUARES,
  SB_STEP_UNBROKEN_SUM,
  SB_STEP_LARGEST,
  SB_STEP_SMALLEST,
  SB_STEP_FIRST /* gives +Inf for a block that has none; the position is the op's output */
} sb_step_kind;

/* The last three are slots. Unless `condition` is 0, a reduction is needed only for rows that have
 * other than +0 there. */
typedef struct {
  uint8_t kind, kernel;
  bool reads_out; /* in place of x */
  uint8_t target, condition, numbers[SB_PASS_NUMBERS];
} sb_row_step;

/* By op. NULL for one that has no such program. */
extern const sb_row_step *const sb_row_programs[];

/* Every reduction but an unbroken sum takes a row in blocks of so many terms. */
extern const size_t sb_block_terms;

/* Joins one result for each row, of the block that starts at term `first`, to those before it. */
void sb_join_block(sb_step_kind kind, const float *results, size_t rows, size_t first,
                   double *totals);
void sb_round_totals(const double *totals, size_t rows, float *results);

/* Carries so_far[i] on over n elements of each row i, or starts it if `first` is 0. A cumulative op
 * stores every value, and the other only the last. out may be x. */
typedef struct {
  size_t rows, n, first;
  const void *x;
  void *out;
  ptrdiff_t x_row, x_step, out_row, out_step;
  double *so_far;
} sb_running_pass;
typedef void sb_running_kernel(const sb_running_pass *call);
enum { SB_RUNNING_PRODUCT, SB_RUNNING_CUMULATIVE_SUM };
extern sb_running_kernel *const sb_running_kernels[][2]; /* of float32, and of float64 */

#endif
