#include "cpu/costs.h"
#include "ops/shapes.h"

typedef struct {
  sb_job job;
  sb_map_kernel *kernel;
  const samebits_elementwise_desc *desc;
  const sb_elementwise_shape *shape;
} plan;

static void compute(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  (void)worker;
  const plan *self = (const plan *)job;
  const samebits_elementwise_desc *desc = self->desc;
  const sb_elementwise_shape *shape = self->shape;
  const size_t row = slice->rows.first;
  const size_t column = slice->columns.first;
  self->kernel(&(sb_map){
      .rows = slice->rows.count,
      .columns = slice->columns.count,
      .x = desc->x + row * shape->x_stride + column,
      .y = shape->has_y ? desc->y + row * shape->y_stride + (shape->y_repeats ? 0 : column) : NULL,
      .out = desc->out + row * shape->out_stride + column,
      .x_stride = shape->x_stride,
      .y_stride = shape->y_stride,
      .out_stride = shape->out_stride,
      .y_repeats = shape->y_repeats,
      .parameters = desc->parameters,
  });
}

samebits_status samebits_elementwise(samebits_context *context,
                                     const samebits_elementwise_desc *desc) {
  const samebits_context *settings = sb_context(context);
  const sb_kernels *isa = settings->kernels;
  sb_elementwise_shape shape;
  SB_TRY(sb_describe_elementwise(desc, &shape));
  SB_TRY(sb_check_elementwise_memory(desc, &shape));
  plan self = {{.compute = compute}, isa->map[desc->op], desc, &shape};
  return sb_run_light_job(settings, &self.job, 1, shape.rows, shape.columns,
                          sb_op_ticks(isa, desc->op));
}
