#include <stdatomic.h>

#include "core/float_bits.h"
#include "cpu/costs.h"
#include "cpu/integers/integers.h"
#include "cpu/walk.h"

enum { OUT, X, SCALE, ZERO_POINT, WALKED };

typedef struct {
  const sb_quantize_kernels *kernels;
  samebits_dtype dtypes[WALKED];
} plan;

/* Some of one tensor's elements. `step` counts bytes. */
typedef struct {
  char *data;
  ptrdiff_t step;
} line;

static line line_of(const sb_patch *patch, size_t tensor, size_t row) {
  char *data = patch->data[tensor];
  return (line){data ? data + (ptrdiff_t)row * patch->row_steps[tensor] : NULL,
                patch->steps[tensor]};
}

/* Elements from `first` on as dense floats, in place or else in `room`. */
static const float *floats_of(const sb_quantize_kernels *kernels, line from, samebits_dtype dtype,
                              size_t first, size_t n, float *room) {
  const size_t bytes = sb_dtype_bytes(dtype);
  const void *source = from.data + (ptrdiff_t)first * from.step;
  int32_t gathered[SB_QUANTIZED_BLOCK];
  if (n > 1 && from.step != (ptrdiff_t)bytes) {
    sb_copy_elements(gathered, (ptrdiff_t)bytes, source, from.step, n, bytes);
    source = gathered;
  } else if (dtype == SAMEBITS_FLOAT32) {
    return source;
  }
  kernels->widen(source, dtype, n, room);
  return room;
}

static void convert_line(const plan *self, const line *lines, size_t count) {
  static const float zero = 0;
  float room[WALKED][SB_QUANTIZED_BLOCK];
  const size_t bytes = sb_dtype_bytes(self->dtypes[OUT]);
  for (size_t first = 0; first < count; first += SB_QUANTIZED_BLOCK) {
    const size_t n = sb_min(SB_QUANTIZED_BLOCK, count - first);
    const float *inputs[WALKED] = {[ZERO_POINT] = &zero};
    for (size_t t = X; t < WALKED && lines[t].data; t++) {
      const size_t distinct = t == X || lines[t].step ? n : 1;
      inputs[t] = floats_of(self->kernels, lines[t], self->dtypes[t], first, distinct, room[t]);
    }
    const sb_quantization with = {n, inputs[SCALE], inputs[ZERO_POINT], !lines[SCALE].step,
                                  !lines[ZERO_POINT].step};
    void *out = lines[OUT].data + (ptrdiff_t)first * lines[OUT].step;
    void *results = lines[OUT].step == (ptrdiff_t)bytes ? out : room[OUT];
    if (self->dtypes[OUT] == SAMEBITS_FLOAT32) {
      self->kernels->dequantize(with, inputs[X], results);
    } else {
      self->kernels->quantize(with, inputs[X], self->dtypes[OUT], results);
    }
    if (results != out) {
      sb_copy_elements(out, lines[OUT].step, results, (ptrdiff_t)bytes, n, bytes);
    }
  }
}

static void convert_patch(const void *self, const sb_patch *patch) {
  for (size_t row = 0; row < patch->rows; row++) {
    const line lines[] = {line_of(patch, OUT, row), line_of(patch, X, row),
                          line_of(patch, SCALE, row), line_of(patch, ZERO_POINT, row)};
    convert_line(self, lines, patch->columns);
  }
}

/* A zero point that is absent has no data. */
static samebits_status convert(const samebits_context *context, const samebits_tensor *tensors) {
  plan self = {context->kernels->quantize, {0}};
  sb_walk walk = {.count = WALKED,
                  .ticks = sb_op_ticks(context->kernels, SAMEBITS_DIVIDE),
                  .visit = convert_patch,
                  .plan = &self};
  for (size_t t = 0; t < WALKED; t++) {
    self.dtypes[t] = (samebits_dtype)tensors[t].dtype;
    walk.tensors[t] = &tensors[t];
  }
  return sb_run_walk(context, &walk);
}

/* Some `blocks` of `size` elements each, as a new last axis of blocks. */
static samebits_status convert_blocks(const samebits_context *context, const samebits_tensor *whole,
                                      const samebits_apply_desc *desc, sb_range blocks,
                                      size_t size) {
  if (blocks.count == 0 || size == 0) {
    return SAMEBITS_OK;
  }
  const size_t axis = sb_quantized_axis(desc);
  samebits_tensor parts[WALKED];
  for (size_t t = 0; t < WALKED; t++) {
    samebits_tensor *part = &parts[t];
    *part = whole[t];
    const size_t each = t <= X ? sb_min(desc->block_size, part->shape[axis]) : 1;
    const ptrdiff_t stride = part->shape[axis] > 1 ? part->strides[axis] * (ptrdiff_t)each : 0;
    const size_t bytes = sb_dtype_bytes((samebits_dtype)part->dtype);
    if (stride) {
      part->data = (char *)part->data + stride * (ptrdiff_t)(blocks.first * bytes);
    }
    part->shape[axis] = t <= X ? size : 1;
    part->shape[part->rank] = blocks.count;
    part->strides[part->rank++] = stride;
  }
  return convert(context, parts);
}

samebits_status sb_requantize(const samebits_context *context, const samebits_apply_desc *desc) {
  static const samebits_tensor absent = {0};
  const samebits_tensor *x = desc->inputs[0];
  const size_t axis = sb_quantized_axis(desc), block = desc->block_size;
  const samebits_tensor tensors[] = {
      *desc->outputs[0], *x, sb_lined_up(desc->inputs[1], x->rank, axis),
      sb_lined_up(desc->inputs[2] ? desc->inputs[2] : &absent, x->rank, axis)};
  if (!block) {
    return convert(context, tensors);
  }
  const size_t whole = x->shape[axis] / block;
  SB_TRY(convert_blocks(context, tensors, desc, (sb_range){0, whole}, block));
  return convert_blocks(context, tensors, desc, (sb_range){whole, 1}, x->shape[axis] % block);
}

/* ---- With scales that come from the values */

static void extend_range(const sb_quantize_kernels *kernels, line x, size_t count,
                         sb_float_range *range) {
  float room[SB_QUANTIZED_BLOCK];
  const size_t most = x.step == sizeof(float) ? count : SB_QUANTIZED_BLOCK;
  for (size_t first = 0; first < count; first += most) {
    const size_t n = sb_min(most, count - first);
    kernels->extend_range(floats_of(kernels, x, SAMEBITS_FLOAT32, first, n, room), n, range);
  }
}

static void cover_range(const sb_quantize_kernels *kernels, sb_float_range range, void *scale,
                        void *zero_point) {
  float level = 0;
  kernels->cover_range(range, scale, &level);
  *(uint8_t *)zero_point = (uint8_t)level;
}

typedef struct {
  plan plan;
  size_t columns; /* of a row, or 0 for the whole tensor */
  ptrdiff_t out_step, x_step;
  _Atomic uint32_t *low, *high; /* of the whole tensor */
} dynamic_plan;

static void raise_to(_Atomic uint32_t *shared, uint32_t value) {
  uint32_t seen = atomic_load(shared);
  while (seen < value && !atomic_compare_exchange_weak(shared, &seen, value)) {
  }
}

static void measure_patch(const void *argument, const sb_patch *patch) {
  const dynamic_plan *self = argument;
  sb_float_range range = SB_RANGE_OF_ZERO;
  for (size_t row = 0; row < patch->rows; row++) {
    extend_range(self->plan.kernels, line_of(patch, 0, row), patch->columns, &range);
  }
  raise_to(self->low, range.low);
  raise_to(self->high, range.high);
}

/* Each element of the patch is the start of a row. */
static void quantize_rows(const void *argument, const sb_patch *patch) {
  const dynamic_plan *self = argument;
  for (size_t i = 0; i < patch->rows * patch->columns; i++) {
    line lines[WALKED];
    for (size_t t = 0; t < WALKED; t++) {
      const line starts = line_of(patch, t, i / patch->columns);
      const ptrdiff_t along = (ptrdiff_t)(i % patch->columns) * starts.step;
      lines[t] = (line){starts.data ? starts.data + along : NULL, 0};
    }
    lines[OUT].step = self->out_step;
    lines[X].step = self->x_step;
    sb_float_range range = {atomic_load(self->low), atomic_load(self->high)};
    extend_range(self->plan.kernels, lines[X], self->columns, &range);
    cover_range(self->plan.kernels, range, lines[SCALE].data, lines[ZERO_POINT].data);
    convert_line(&self->plan, lines, self->columns);
  }
}

samebits_status sb_dynamic_quantize(const samebits_context *context,
                                    const samebits_apply_desc *desc) {
  const samebits_tensor *x = desc->inputs[0];
  const samebits_tensor tensors[] = {*desc->outputs[0], *x, *desc->outputs[1], *desc->outputs[2]};
  const uint64_t ticks = sb_op_ticks(context->kernels, SAMEBITS_DIVIDE);
  _Atomic uint32_t low = SB_RANGE_OF_ZERO.low, high = SB_RANGE_OF_ZERO.high;
  dynamic_plan self = {
      .plan = {context->kernels->quantize,
               {SAMEBITS_UINT8, SAMEBITS_FLOAT32, SAMEBITS_FLOAT32, SAMEBITS_UINT8}},
      .low = &low,
      .high = &high};
  samebits_tensor out_rows = tensors[SCALE], x_rows = tensors[SCALE];
  out_rows.data = x_rows.data = NULL;
  if (!desc->per_row) {
    const sb_walk walk = {{x}, 1, .ticks = sb_copy_ticks(1), .visit = measure_patch, .plan = &self};
    SB_TRY(sb_run_walk(context, &walk));
  } else if (sb_elements(x)) {
    const size_t last = x->rank - 1;
    out_rows = tensors[OUT];
    x_rows = *x;
    out_rows.shape[last] = x_rows.shape[last] = 1;
    self.columns = x->shape[last];
    self.out_step = out_rows.strides[last];
    self.x_step = self.columns > 1 ? x->strides[last] * (ptrdiff_t)sizeof(float) : 0;
  }
  /* For the whole tensor, this finds only the scale and zero point, as those of an empty row. */
  const sb_walk rows = {.tensors = {&out_rows, &x_rows, &tensors[SCALE], &tensors[ZERO_POINT]},
                        .count = WALKED,
                        .ticks = (self.columns + 1) * ticks,
                        .unit = 1,
                        .visit = quantize_rows,
                        .plan = &self};
  SB_TRY(sb_run_walk(context, &rows));
  return desc->per_row ? SAMEBITS_OK : convert(context, tensors);
}
