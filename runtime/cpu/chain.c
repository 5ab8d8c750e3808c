/* The elementwise ops of samebits_apply(). All the steps run on one block of elements, which fits
 * the first-level cache, before the next. An operand that the kernels cannot take where it lies is
 * staged: copied to or from a dense buffer. */
#include "ops/chain.h"

#include <string.h>

#include "cpu/costs.h"
#include "cpu/walk.h"

enum { OUT = 0, TENSORS = 1 + SB_CHAIN_INPUTS }; /* in the walk; input i is tensor 1 + i */

typedef struct {
  const sb_kernels *isa;
  sb_chain chain;
  size_t bytes, block;            /* of an element; the elements in a buffer */
  bool may_repeat[TENSORS];       /* every kernel that reads it can repeat an element */
  uint8_t buffers[SB_MOST_STEPS]; /* for each result; buffer t stages tensor t */
  size_t tensor_count, buffer_count;
} plan;

/* A value within one block. The stride counts elements. */
typedef struct {
  void *data;
  size_t stride;
  bool repeats;
} view;

typedef struct {
  size_t rows, columns;
} extent;

static bool is_flat(view value, size_t columns) {
  return value.stride == (value.repeats ? 0 : columns);
}

/* The kernels of float64 take only whole vectors, so the last elements go by way of a copy. */
static void run_float64(const plan *self, size_t op, const double *x, const double *y, double *out,
                        size_t count) {
  sb_float64_kernel *kernel = self->isa->float64[op];
  const size_t rest = count % self->isa->width;
  const size_t whole = count - rest;
  kernel(x, y, out, whole / self->isa->width);
  if (rest) {
    double last[2][SB_MOST_WIDTH] = {{0}};
    memcpy(last[0], x + whole, rest * sizeof *x);
    memcpy(last[1], y + whole, rest * sizeof *y);
    kernel(last[0], last[1], last[0], 1);
    memcpy(out + whole, last[0], rest * sizeof *out);
  }
}

static void run_step(const plan *self, const sb_chain_step *step, view x, view y, view out,
                     extent size) {
  if (is_flat(x, size.columns) && is_flat(y, size.columns) && is_flat(out, size.columns)) {
    size = (extent){1, size.rows * size.columns};
  }
  if (self->bytes == sizeof(float)) {
    self->isa->map[step->op](&(sb_map){.rows = size.rows,
                                       .columns = size.columns,
                                       .x = x.data,
                                       .y = y.data,
                                       .out = out.data,
                                       .x_stride = x.stride,
                                       .y_stride = y.stride,
                                       .out_stride = out.stride,
                                       .x_repeats = x.repeats,
                                       .y_repeats = y.repeats,
                                       .parameters = step->parameters});
    return;
  }
  for (size_t row = 0; row < size.rows; row++) {
    run_float64(self, step->op, (double *)x.data + row * x.stride,
                (double *)y.data + row * y.stride, (double *)out.data + row * out.stride,
                size.columns);
  }
}

/* ---- Staging */

/* A block of elements anywhere. The steps count bytes. */
typedef struct {
  char *data;
  ptrdiff_t row_step, step;
} place;

static void copy_block(place to, place from, extent size, size_t bytes) {
  if (size.columns < SB_SHORT_ROW && size.columns < size.rows) {
    to = (place){to.data, to.step, to.row_step};
    from = (place){from.data, from.step, from.row_step};
    size = (extent){size.columns, size.rows};
  }
  for (ptrdiff_t row = 0; row < (ptrdiff_t)size.rows; row++) {
    sb_copy_elements(to.data + row * to.row_step, to.step, from.data + row * from.row_step,
                     from.step, size.columns, bytes);
  }
}

static void transpose_block(const sb_kernels *isa, float *to, const float *from, size_t stride,
                            extent size) {
  size_t offsets[SB_TRANSPOSED_ROWS];
  for (size_t row = 0; row < size.rows; row++) {
    offsets[row] = row * size.columns;
  }
  for (size_t column = 0; column < size.columns; column += isa->width) {
    const size_t count = sb_min(isa->width, size.columns - column);
    isa->transpose(from + column * stride, stride, count, size.rows, to + column, offsets, count);
  }
}

static bool is_transposed(const plan *self, const sb_patch *patch, size_t t) {
  return patch->rows > 1 && patch->row_steps[t] == (ptrdiff_t)self->bytes &&
         patch->steps[t] > patch->row_steps[t];
}

static bool needs_staging(const plan *self, const sb_patch *patch, size_t t) {
  const bool repeats = patch->steps[t] == 0;
  if (patch->columns > 1 &&
      (repeats ? !self->may_repeat[t] : patch->steps[t] != (ptrdiff_t)self->bytes)) {
    return true;
  }
  /* Short rows fill vectors badly, unless they follow one another and so make one long row. */
  const ptrdiff_t flat_step = patch->steps[t] * (ptrdiff_t)patch->columns;
  return patch->rows > 1 && (patch->row_steps[t] < 0 ||
                             (patch->columns < SB_SHORT_ROW && patch->row_steps[t] != flat_step));
}

/* ---- Blocks */

typedef struct {
  const plan *plan;
  const sb_patch *patch;
  bool staged[TENSORS];
  view values[SB_CHAIN_INPUTS + SB_MOST_STEPS];
} pass;

static view buffer(const pass *self, size_t index, extent size) {
  return (view){self->patch->scratch + index * self->plan->block * self->plan->bytes, size.columns,
                false};
}

static place place_of(const sb_patch *patch, size_t t, size_t row, size_t column) {
  const ptrdiff_t offset =
      (ptrdiff_t)row * patch->row_steps[t] + (ptrdiff_t)column * patch->steps[t];
  return (place){patch->data[t] + offset, patch->row_steps[t], patch->steps[t]};
}

static place place_of_buffer(view dense, size_t bytes) {
  return (place){dense.data, (ptrdiff_t)(dense.stride * bytes), (ptrdiff_t)bytes};
}

static view view_of(const pass *self, size_t t, place at, extent size) {
  if (self->staged[t]) {
    return buffer(self, t, size);
  }
  const size_t stride = (size_t)at.row_step / (self->plan->bytes == sizeof(float) ? 4 : 8);
  return (view){at.data, stride, at.step == 0 && self->plan->may_repeat[t]};
}

static void read_input(pass *self, size_t t, size_t row, size_t column, extent size) {
  const plan *job = self->plan;
  const place from = place_of(self->patch, t, row, column);
  const view value = self->values[t - 1] = view_of(self, t, from, size);
  const bool is_ready = row > 0 && from.row_step == 0 && size.columns == self->patch->columns;
  if (!self->staged[t] || is_ready) {
    return;
  }
  if (job->bytes == sizeof(float) && is_transposed(job, self->patch, t)) {
    transpose_block(job->isa, value.data, (const void *)from.data,
                    (size_t)from.step / sizeof(float), size);
  } else {
    copy_block(place_of_buffer(value, job->bytes), from, size, job->bytes);
  }
}

static void run_block(pass *self, size_t row, size_t column, extent size) {
  const plan *job = self->plan;
  for (size_t t = 1; t < job->tensor_count; t++) {
    if (job->chain.inputs[t - 1]) {
      read_input(self, t, row, column, size);
    }
  }
  const place target = place_of(self->patch, OUT, row, column);
  const view out = view_of(self, OUT, target, size);
  for (size_t i = 0; i < job->chain.step_count; i++) {
    const sb_chain_step *step = &job->chain.steps[i];
    const view result = i + 1 < job->chain.step_count ? buffer(self, job->buffers[i], size) : out;
    self->values[SB_CHAIN_INPUTS + i] = result;
    run_step(job, step, self->values[step->x], self->values[step->y], result, size);
  }
  if (self->staged[OUT]) {
    copy_block(target, place_of_buffer(out, job->bytes), size, job->bytes);
  }
}

static void visit(const void *planned, const sb_patch *patch) {
  const plan *job = planned;
  pass self;
  self.plan = job;
  self.patch = patch;
  memset(self.staged, 0, sizeof self.staged);
  bool needs_buffers = job->chain.step_count > 1;
  bool transposes = false;
  for (size_t t = 0; t < job->tensor_count; t++) {
    self.staged[t] = (t == OUT || job->chain.inputs[t - 1]) && needs_staging(job, patch, t);
    needs_buffers |= self.staged[t];
    transposes |= self.staged[t] && is_transposed(job, patch, t);
  }
  extent most = {patch->rows, patch->columns};
  if (transposes) {
    most.rows = sb_min(most.rows, SB_TRANSPOSED_ROWS);
    most.columns = sb_min(most.columns, job->block / most.rows);
  } else if (needs_buffers) {
    most.columns = sb_min(most.columns, job->block);
    most.rows = sb_min(most.rows, job->block / most.columns);
  }
  for (size_t row = 0; row < patch->rows; row += most.rows) {
    for (size_t column = 0; column < patch->columns; column += most.columns) {
      const extent size = {sb_min(most.rows, patch->rows - row),
                           sb_min(most.columns, patch->columns - column)};
      run_block(&self, row, column, size);
    }
  }
}

/* ---- Planning */

/* A result takes the first buffer that nothing later reads, which may be its own operand's. */
static void assign_buffers(plan *self) {
  const sb_chain *chain = &self->chain;
  uint8_t last_reader[SB_CHAIN_INPUTS + SB_MOST_STEPS] = {0};
  uint8_t busy_until[TENSORS + SB_MOST_STEPS] = {0};
  for (size_t i = 0; i < chain->step_count; i++) {
    last_reader[chain->steps[i].x] = last_reader[chain->steps[i].y] = (uint8_t)i;
  }
  self->buffer_count = self->tensor_count;
  for (size_t i = 0; i + 1 < chain->step_count; i++) {
    size_t vacant = self->tensor_count;
    while (busy_until[vacant] > i) {
      vacant++;
    }
    busy_until[vacant] = last_reader[SB_CHAIN_INPUTS + i];
    self->buffers[i] = (uint8_t)vacant;
    self->buffer_count = sb_max(self->buffer_count, vacant + 1);
  }
}

samebits_status sb_apply_elementwise(const samebits_context *context,
                                     const samebits_apply_desc *desc) {
  plan self;
  SB_TRY(sb_read_chain(desc, &self.chain));
  const samebits_tensor *out = desc->outputs[0];
  self.isa = context->kernels;
  self.bytes = sb_dtype_bytes((samebits_dtype)out->dtype);
  self.block = sb_round_up(sb_min(sb_elements(out), SB_CHAIN_BLOCK), SB_CACHE_LINE / sizeof(float));
  self.tensor_count = 1 + self.chain.input_count;
  assign_buffers(&self);
  sb_walk walk = {.tensors = {out},
                  .count = self.tensor_count,
                  .scratch_bytes = self.buffer_count * self.block * self.bytes,
                  .visit = visit,
                  .plan = &self};
  self.may_repeat[OUT] = false;
  for (size_t t = 1; t < self.tensor_count; t++) {
    walk.tensors[t] = self.chain.inputs[t - 1];
    self.may_repeat[t] = self.bytes == sizeof(float);
  }
  for (size_t i = 0; i < self.chain.step_count; i++) {
    const sb_chain_step *step = &self.chain.steps[i];
    walk.ticks += sb_op_ticks(self.isa, step->op) * (self.bytes / sizeof(float));
    if (step->x < SB_CHAIN_INPUTS && !sb_op_is(step->op, SB_BINARY)) {
      self.may_repeat[1 + step->x] = false;
    }
  }
  return sb_run_walk(context, &walk);
}
