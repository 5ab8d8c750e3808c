/* Moves a group's terms between a tensor and dense rows in scratch memory. */
#include "cpu/rows/passes.h"
#include "cpu/transpose.h"
#include "cpu/walk.h"

typedef struct {
  float *data;
  ptrdiff_t steps[2];
} plane;

static void copy_plane(const sb_kernels *isa, plane to, plane from, const size_t counts[2]) {
  const size_t read = from.steps[1] == 1, other = !read;
  if (from.steps[read] == 1 && to.steps[other] == 1 && from.steps[other] > 1 &&
      to.steps[read] > 1 && sb_min(counts[0], counts[1]) >= SB_LEAST_TRANSPOSED) {
    sb_transpose_rows(isa, from.data, (size_t)from.steps[other], counts[other], counts[read],
                      to.data, (size_t)to.steps[read], 0);
    return;
  }
  const ptrdiff_t bytes = sizeof(float);
  const size_t inner = counts[0] < counts[1], outer = !inner;
  for (ptrdiff_t i = 0; i < (ptrdiff_t)counts[outer]; i++) {
    sb_copy_elements(to.data + i * to.steps[outer], to.steps[inner] * bytes,
                     from.data + i * from.steps[outer], from.steps[inner] * bytes, counts[inner],
                     sizeof(float));
  }
}

/* How many runs from this one on lie side by side in memory, as a group's channels do in an image
 * with its channels last. */
static size_t runs_side_by_side(const sb_row_axes *axes, const sb_run *run, size_t end) {
  const sb_row_axis *next = &axes->axes[1];
  if (axes->rank < 2 || next->steps[SB_ROW_X] != 1 || run->count < axes->axes->size) {
    return 1;
  }
  return sb_min(next->size - run->first / run->count % next->size, (end - run->first) / run->count);
}

void sb_move_terms(const sb_group *group, size_t operand, sb_range terms) {
  const sb_row_axes *axes = &group->plan->own[operand];
  const ptrdiff_t stride = group->strides[operand], length = (ptrdiff_t)group->plan->gathered;
  const size_t end = terms.first + terms.count;
  for (sb_run run = {.first = terms.first}; sb_next_run(axes, end, &run);) {
    /* A plane is that run of every row, or else several runs of one row. */
    const size_t runs = runs_side_by_side(axes, &run, end);
    const size_t counts[] = {run.count, runs > 1 ? runs : group->rows};
    for (ptrdiff_t row = 0; row < (runs > 1 ? (ptrdiff_t)group->rows : 1); row++) {
      const plane tensor = {group->data[operand] + run.offsets[SB_ROW_X] + row * stride,
                            {axes->axes->steps[SB_ROW_X], runs > 1 ? 1 : stride}};
      const plane dense = {group->scratch + (run.first - terms.first) + row * length,
                           {1, runs > 1 ? (ptrdiff_t)run.count : length}};
      const bool gathers = operand == SB_ROW_X;
      copy_plane(group->plan->isa, gathers ? dense : tensor, gathers ? tensor : dense, counts);
    }
    run.count *= runs;
  }
}
