#include "cpu/costs.h"
#include "ops/shapes.h"

typedef struct {
  sb_job job;
  sb_row_kernel *kernel;
  const samebits_rowwise_desc *desc;
  const sb_rowwise_shape *shape;
} plan;

static void compute(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  (void)worker;
  const plan *self = (const plan *)job;
  const samebits_rowwise_desc *desc = self->desc;
  const float *x = sb_readable(desc->x, desc->columns);
  for (size_t i = slice->rows.first; i < slice->rows.first + slice->rows.count; i++) {
    self->kernel((sb_row){desc->columns, x + i * self->shape->x_stride, desc->weight, desc->bias,
                          desc->out + i * self->shape->out_stride, NULL, desc->epsilon});
  }
}

samebits_status samebits_rowwise(samebits_context *context, const samebits_rowwise_desc *desc) {
  const samebits_context *settings = sb_context(context);
  const sb_kernels *isa = settings->kernels;
  sb_rowwise_shape shape;
  SB_TRY(sb_describe_rowwise(desc, &shape));
  SB_TRY(sb_check_rowwise_memory(desc, &shape));
  plan self = {{.compute = compute}, isa->row[desc->op], desc, &shape};
  return sb_run_light_job(settings, &self.job, 1, shape.rows, shape.results > 0,
                          sb_op_ticks(isa, desc->op) * shape.columns);
}
