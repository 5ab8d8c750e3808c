#include "cpu/epilogue.h"

#include "tuning.h"

sb_finish sb_take_finish(sb_epilogue *epilogue, bool with_residual) {
  if (epilogue->norm || (epilogue->residual && !with_residual)) {
    return (sb_finish){0};
  }
  const size_t op = epilogue->activation;
  const sb_finish finish = {epilogue->residual, epilogue->out, op == SAMEBITS_RELU,
                            op == SAMEBITS_RELU6};
  const size_t left = finish.relu || finish.relu6 ? SAMEBITS_IDENTITY : op;
  *epilogue = sb_plan_epilogue(epilogue->isa, left, NULL, epilogue->out);
  return finish;
}

static void normalise(const sb_epilogue *epilogue, const sb_map *block) {
  const samebits_conv_desc *norm = epilogue->norm;
  const size_t stride = epilogue->channel_stride;
  const size_t channel = (size_t)(block->out - epilogue->out) / stride % norm->out_channels;
  epilogue->isa->batch_norm(&(sb_channels){
      .channels = stride == 1 ? block->columns : block->rows,
      .pixels = stride == 1 ? block->rows : block->columns,
      .stride = stride,
      .pixel_stride = sb_max(block->out_stride, 1),
      .x = block->x,
      .mean = norm->norm_mean + channel,
      .variance = norm->norm_variance + channel,
      .weight = norm->norm_weight ? norm->norm_weight + channel : NULL,
      .bias = norm->norm_bias ? norm->norm_bias + channel : NULL,
      .out = block->out,
      .epsilon = norm->norm_epsilon,
  });
}

static void run_steps(const sb_epilogue *epilogue, float *out, size_t rows, size_t columns,
                      size_t stride) {
  sb_map block = {
      .rows = rows,
      .columns = columns,
      .x = out,
      .y = epilogue->residual ? epilogue->residual + (out - epilogue->out) : NULL,
      .out = out,
      .x_stride = stride,
      .y_stride = stride,
      .out_stride = stride,
  };
  if (epilogue->norm) {
    normalise(epilogue, &block);
  }
  if (columns == stride) {
    block.columns *= rows;
    block.rows = 1;
  }
  for (const uint16_t *op = epilogue->ops; *op != SAMEBITS_IDENTITY; op++) {
    epilogue->isa->map[*op](&block);
  }
}

void sb_run_epilogue(const sb_epilogue *epilogue, float *out, size_t rows, size_t columns,
                     size_t stride) {
  if (epilogue->ops[0] == SAMEBITS_IDENTITY && !epilogue->norm) {
    return;
  }
  /* Every step runs on a piece while that is in the first-level cache. */
  const bool by_column = epilogue->norm && epilogue->channel_stride == 1;
  const size_t wide =
      sb_min(columns, sb_rows_in(SB_EPILOGUE_BYTES, by_column ? SB_LEAST_NORMALISED_PIXELS : 1));
  const size_t tall = sb_rows_in(SB_EPILOGUE_BYTES, wide);
  for (size_t row = 0; row < rows; row += tall) {
    for (size_t column = 0; column < columns; column += wide) {
      run_steps(epilogue, out + row * stride + column, sb_min(tall, rows - row),
                sb_min(wide, columns - column), stride);
    }
  }
}
