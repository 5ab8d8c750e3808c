#include "core/checks.h"
#include "core/sizes.h"
#include "cpu/costs.h"
#include "cpu/job.h"
#include "ops/operations.h"

typedef struct {
  sb_job job;
  sb_row_kernel *kernel;
  sb_row first;
  size_t x_stride, out_stride;
} plan;

static void compute(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  (void)worker;
  const plan *self = (const plan *)job;
  for (size_t i = slice->rows.first; i < slice->rows.first + slice->rows.count; i++) {
    sb_row row = self->first;
    row.x += i * self->x_stride;
    row.out += i * self->out_stride;
    self->kernel(row);
  }
}

static samebits_status check_options(const samebits_rowwise_desc *desc) {
  SB_TRY(sb_check_given(desc, "desc"));
  SB_TRY(sb_check_reserved(desc->reserved, sizeof desc->reserved));
  if (!sb_op_is(desc->op, SB_ROWWISE)) {
    return SB_INVALID("op is %zu, which is not an op along rows", desc->op);
  }
  if (!sb_operations[desc->op].takes_weight && (desc->weight || desc->bias)) {
    return SB_INVALID("%s is set, but only LayerNorm and RMSNorm take one",
                      desc->weight ? "weight" : "bias");
  }
  return sb_check_epsilon(&desc->epsilon);
}

samebits_status samebits_rowwise(samebits_context *context, const samebits_rowwise_desc *desc) {
  static const float no_columns = 0; /* stands in for an x that has no elements */
  const samebits_context *settings = sb_context(context);
  const sb_kernels *isa = settings->kernels;
  SB_TRY(check_options(desc));
  const size_t results = sb_operations[desc->op].reduces ? 1 : desc->columns;
  SB_TRY(sb_check_stride("x_stride", desc->x_stride, "columns", desc->columns));
  SB_TRY(sb_check_stride("out_stride", desc->out_stride, "columns", results));
  if (desc->rows == 0 || results == 0) {
    return SAMEBITS_OK;
  }
  plan self = {
      .job.compute = compute,
      .kernel = isa->row[desc->op],
      .first = {desc->columns, desc->columns ? desc->x : &no_columns, desc->weight, desc->bias,
                desc->out, NULL, desc->epsilon},
      .x_stride = desc->columns ? sb_max(desc->x_stride, desc->columns) : 0,
      .out_stride = sb_max(desc->out_stride, results),
  };
  sb_span spans[] = {
      {"out", desc->out, sb_rows_span(desc->rows, results, self.out_stride)},
      {"x", desc->x, sb_rows_span(desc->rows, desc->columns, self.x_stride)},
      {"weight", desc->weight, desc->weight ? desc->columns : 0},
      {"bias", desc->bias, desc->bias ? desc->columns : 0},
  };
  SB_TRY(sb_check_in_place(spans, 4, results == desc->columns, "rows, columns and the stride"));
  return sb_run_light_job(settings, &self.job, 1, desc->rows, 1,
                          sb_op_ticks(isa, desc->op) * desc->columns);
}
