/* The public matmul, convolution and pooling calls. */
#include <string.h>

#include "core/checks.h"
#include "core/sizes.h"
#include "cuda/product.h"
#include "cuda/tuning.h"
#include "ops/operations.h"

static samebits_status refuse_packed(const samebits_weights *packed) {
  return packed ? SB_INVALID("packed_w is for a CPU; on a GPU give w, which needs no packing")
                : SAMEBITS_OK;
}

static sb_cuda_epilogue epilogue_of(size_t activation, const float *residual) {
  const uint16_t *ops = sb_operations[activation].epilogues[residual != NULL];
  return (sb_cuda_epilogue){residual, {ops[0], ops[1]}};
}

samebits_status sb_cuda_matmul_by(samebits_cuda_stream stream, const samebits_matmul_desc *desc,
                                  size_t tile) {
  sb_matmul_shape shape;
  SB_TRY(refuse_packed(desc ? desc->packed_w : NULL));
  SB_TRY(sb_describe_matmul(desc, NULL, &shape));
  SB_TRY(sb_check_matmul_memory(desc, &shape));
  if (shape.out_span == 0) {
    return SAMEBITS_OK;
  }
  const void *w = desc->w_data ? desc->w_data : desc->w;
  const sb_gpu_operand operands[] = {
      {"x", shape.x_span ? desc->x : NULL},
      {desc->w_data ? "w_data" : "w", shape.w_span ? w : NULL},
      {"bias", desc->bias},
      {"residual", desc->residual},
      {"out", desc->out},
  };
  sb_gpu gpu;
  SB_TRY(sb_open_gpu(stream, operands, sizeof operands / sizeof *operands, &gpu));
  const sb_w_layout layout = shape.w_term == 1 ? SB_W_BY_ROW : SB_W_BY_TERM;
  sb_product call = {
      .rows = shape.rows.size,
      .columns = shape.n,
      .k = shape.k,
      .body = shape.k - (shape.zero_extended ? 0 : shape.k % sb_cuda_lanes),
      .x = desc->x,
      .w = w,
      .column_bias = desc->bias,
      .epilogue = epilogue_of(desc->activation, desc->residual),
      .out = desc->out,
      .x_stride = shape.rows.x,
      .w_stride = layout == SB_W_BY_ROW ? shape.w_row : shape.w_term,
      .out_stride = shape.rows.out,
      .run = shape.n,
      .batch_rank = shape.batch_rank,
  };
  memcpy(call.batch, shape.batch, shape.batch_rank * sizeof *shape.batch);
  sb_product_plan plan;
  SB_TRY(sb_plan_product(&gpu, &call, layout, shape.w_dtype, tile, &plan));
  return sb_launch_product(&gpu, &call, &plan);
}

samebits_status samebits_cuda_matmul(samebits_cuda_stream stream,
                                     const samebits_matmul_desc *desc) {
  return sb_cuda_matmul_by(stream, desc, SB_ANY_TILE);
}

/* From the first input that an axis's taps read to the last, padding included. */
static size_t extent(const sb_axis *axis) {
  return (axis->output - 1) * axis->stride + (axis->kernel - 1) * axis->dilation + 1;
}

static sb_patches patches_of(const sb_conv_geometry *conv) {
  enum { MOST_FLAGS = 31, MOST_SMALL = 1 << 30 };
  sb_patches patches = {.input_plane = conv->input_plane, .taps = conv->taps};
  memcpy(patches.axes, conv->axes, sizeof patches.axes);
  size_t flags = 0;
  size_t padded_floats = sb_max(conv->group_inputs, 1);
  for (size_t a = 0; a < SB_AXES; a++) {
    const sb_axis *axis = &conv->axes[a];
    padded_floats = sb_multiply(padded_floats, sb_max(extent(axis), axis->pad + axis->input));
    if (axis->pad || extent(axis) > axis->input) {
      patches.first_flag[a] = flags < MOST_FLAGS ? 1U << flags : 0;
      flags = sb_add(flags, axis->kernel);
    }
  }
  patches.is_small = flags <= MOST_FLAGS && padded_floats <= MOST_SMALL;
  if (patches.is_small) {
    patches.by_taps = sb_divisor_of(conv->taps);
    patches.by_width = sb_divisor_of(conv->axes[SB_WIDTH].kernel);
    patches.by_height = sb_divisor_of(conv->axes[SB_HEIGHT].kernel);
  }
  return patches;
}

static samebits_status refuse_option(bool given, const char *name) {
  return given ? SB_FAIL(SAMEBITS_UNSUPPORTED, "%s is set, which only the CPU supports", name)
               : SAMEBITS_OK;
}

static samebits_status refuse_layouts(size_t x_layout, size_t out_layout) {
  SB_TRY(refuse_option(x_layout, "x_layout"));
  return refuse_option(out_layout, "out_layout");
}

/* Products commute, so the filters play x, and the pixels of all images are the columns. */
static sb_product as_product(const sb_windows *windows) {
  const sb_conv_geometry *conv = &windows->shape.windows;
  const sb_matmul_axis groups = {conv->groups, conv->group_outputs * conv->k,
                                 conv->group_inputs * conv->input_plane,
                                 conv->group_outputs * conv->output_plane};
  return (sb_product){
      .rows = conv->group_outputs,
      .columns = conv->batch * conv->output_plane,
      .k = conv->k,
      .body = conv->k - conv->k % sb_cuda_lanes,
      .x = windows->w,
      .w = windows->x,
      .row_bias = windows->bias,
      .epilogue = windows->epilogue,
      .out = windows->out,
      .x_stride = conv->k,
      .w_stride = conv->input_plane,
      .out_stride = conv->output_plane,
      .run = conv->output_plane,
      .w_run_stride = groups.size * groups.w,
      .out_run_stride = groups.size * groups.out,
      .batch_rank = 1,
      .batch = {groups},
      .patches = windows->patches,
  };
}

static uint64_t stencil_cycles(const sb_gpu *gpu, const sb_conv_geometry *conv) {
  const uint64_t instructions = (uint64_t)conv->k * SB_TAP_INSTRUCTIONS + SB_START_INSTRUCTIONS;
  const uint64_t warps = sb_divide_up(conv->out_floats, gpu->cores * SB_SCHEDULERS * SB_WARP);
  return instructions * (warps + SB_SCHEDULERS) + SB_FETCH_CYCLES;
}

samebits_status sb_cuda_conv_by(samebits_cuda_stream stream, const samebits_conv_desc *desc,
                                size_t tile) {
  sb_windows windows = {0};
  const sb_conv_geometry *conv = &windows.shape.windows;
  if (!desc) {
    return sb_check_given(desc, "desc");
  }
  SB_TRY(refuse_packed(desc->packed_w));
  SB_TRY(sb_describe_conv(desc, NULL, &windows.shape.windows));
  SB_TRY(sb_check_conv_memory(desc, conv));
  SB_TRY(refuse_layouts(desc->x_layout, desc->out_layout));
  SB_TRY(refuse_option(desc->norm_mean, "norm_mean"));
  SB_TRY(refuse_option(desc->transposed, "transposed"));
  if (conv->out_floats == 0) {
    return SAMEBITS_OK;
  }
  const sb_gpu_operand operands[] = {
      {"x", conv->x_floats ? desc->x : NULL},
      {"w", conv->w_floats ? desc->w : NULL},
      {"bias", desc->bias},
      {"residual", desc->residual},
      {"out", desc->out},
  };
  sb_gpu gpu;
  SB_TRY(sb_open_gpu(stream, operands, sizeof operands / sizeof *operands, &gpu));
  windows.patches = patches_of(conv);
  windows.x = desc->x;
  windows.w = desc->w;
  windows.bias = desc->bias;
  windows.epilogue = epilogue_of(desc->activation, desc->residual);
  windows.out = desc->out;

  sb_product call = as_product(&windows);
  sb_product_plan plan;
  SB_TRY(sb_plan_product(&gpu, &call, sb_is_pointwise(conv) ? SB_W_BY_TERM : SB_W_PATCHES,
                         SAMEBITS_FLOAT32, tile, &plan));
  if (tile == SB_ANY_TILE && stencil_cycles(&gpu, conv) < plan.cycles) {
    return sb_launch_threads(&gpu, &sb_cuda_stencil, conv->out_floats, &windows);
  }
  return sb_launch_product(&gpu, &call, &plan);
}

samebits_status samebits_cuda_conv(samebits_cuda_stream stream, const samebits_conv_desc *desc) {
  return sb_cuda_conv_by(stream, desc, SB_ANY_TILE);
}

samebits_status samebits_cuda_pooling(samebits_cuda_stream stream,
                                      const samebits_pooling_desc *desc) {
  sb_windows windows = {0};
  const sb_conv_geometry *conv = &windows.shape.windows;
  SB_TRY(sb_describe_pooling(desc, &windows.shape));
  SB_TRY(sb_check_pooling_memory(desc, &windows.shape));
  SB_TRY(refuse_layouts(desc->x_layout, desc->out_layout));
  if (conv->out_floats == 0) {
    return SAMEBITS_OK;
  }
  const sb_gpu_operand operands[] = {{"x", conv->x_floats ? desc->x : NULL}, {"out", desc->out}};
  sb_gpu gpu;
  SB_TRY(sb_open_gpu(stream, operands, sizeof operands / sizeof *operands, &gpu));
  windows.patches = patches_of(conv);
  windows.x = desc->x;
  windows.out = desc->out;
  return sb_launch_threads(&gpu, sb_cuda_pooling_kernel(desc->op), conv->out_floats, &windows);
}
