/* The public elementwise, row and batch normalisation calls. */
#include "core/sizes.h"
#include "cuda/device.h"

samebits_status samebits_cuda_elementwise(samebits_cuda_stream stream,
                                          const samebits_elementwise_desc *desc) {
  sb_elementwise_shape shape;
  SB_TRY(sb_describe_elementwise(desc, &shape));
  SB_TRY(sb_check_elementwise_memory(desc, &shape));
  if (shape.rows == 0 || shape.columns == 0) {
    return SAMEBITS_OK;
  }
  const sb_gpu_operand operands[] = {{"x", desc->x}, {"y", desc->y}, {"out", desc->out}};
  sb_gpu gpu;
  SB_TRY(sb_open_gpu(stream, operands, sizeof operands / sizeof *operands, &gpu));
  sb_cuda_map call = {shape, desc->x, desc->y, desc->out, {0}};
  for (size_t i = 0; i < sb_operations[desc->op].parameters; i++) {
    call.parameters[i] = desc->parameters[i];
  }
  return sb_launch_threads(&gpu, sb_cuda_map_kernel(desc->op),
                           shape.rows * sb_divide_up(shape.columns, SB_QUAD), &call);
}

samebits_status samebits_cuda_rowwise(samebits_cuda_stream stream,
                                      const samebits_rowwise_desc *desc) {
  sb_rowwise_shape shape;
  SB_TRY(sb_describe_rowwise(desc, &shape));
  SB_TRY(sb_check_rowwise_memory(desc, &shape));
  if (shape.rows == 0 || shape.results == 0) {
    return SAMEBITS_OK;
  }
  const sb_gpu_operand operands[] = {{"x", shape.columns ? desc->x : NULL},
                                     {"weight", desc->weight},
                                     {"bias", desc->bias},
                                     {"out", desc->out}};
  sb_gpu gpu;
  SB_TRY(sb_open_gpu(stream, operands, sizeof operands / sizeof *operands, &gpu));
  sb_cuda_rows call = {
      .blocks = {.rows = shape.rows, .n = shape.columns},
      .x = desc->x,
      .weight = desc->weight,
      .bias = desc->bias,
      .out = desc->out,
      .x_stride = shape.x_stride,
      .out_stride = shape.out_stride,
      .epsilon = desc->epsilon,
  };
  return sb_launch_rows(&gpu, sb_cuda_row_kernels(desc->op), &call.blocks, &call);
}

samebits_status samebits_cuda_batch_norm(samebits_cuda_stream stream,
                                         const samebits_batch_norm_desc *desc) {
  size_t floats = 0;
  SB_TRY(sb_describe_batch_norm(desc, &floats));
  SB_TRY(sb_check_batch_norm_memory(desc, floats));
  if (floats == 0) {
    return SAMEBITS_OK;
  }
  const sb_gpu_operand operands[] = {
      {"x", desc->x},           {"mean", desc->mean}, {"variance", desc->variance},
      {"weight", desc->weight}, {"bias", desc->bias}, {"out", desc->out}};
  sb_gpu gpu;
  SB_TRY(sb_open_gpu(stream, operands, sizeof operands / sizeof *operands, &gpu));
  return sb_launch_threads(&gpu, &sb_cuda_normalize,
                           desc->batch * desc->channels * sb_divide_up(desc->pixels, SB_QUAD),
                           desc);
}
