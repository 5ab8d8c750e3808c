/* Takes each signal of a call through its transform: from the tensor to a row of interleaved parts,
 * from there to planes, and back. A signal that already lies as such a row is not copied. */
#include <string.h>

#include "cpu/costs.h"
#include "cpu/fourier/transform.h"
#include "cpu/transpose.h"
#include "cpu/walk.h"
#include "ops/fourier.h"
#include "ops/tensors.h"

enum { OUT, X, WALKED };

/* The signals of x or of out. In a row, elements are `pitch` floats apart: 2, or 1 if two real
 * values make each point. What the elements do not fill is zero. */
typedef struct {
  size_t elements, parts, pitch, points;
  ptrdiff_t step, part_step; /* in bytes */
} side;

typedef struct {
  const sb_kernels *isa;
  const samebits_tensor *window;
  sb_fourier_shape shape;
  bool untangles;
  sb_transform transform;
  side x, out;
  sb_divisor divisor;
  size_t lanes;             /* the most signals at a time */
  size_t plane, row_floats; /* the floats in each of four planes, and in each row */
} plan;

static bool lies_as_row(const side *signal) {
  return signal->elements * signal->parts == 2 * signal->points &&
         signal->step == (ptrdiff_t)(signal->pitch * sizeof(float)) &&
         (signal->parts == 1 || signal->part_step == sizeof(float));
}

static void gather(const side *signal, const char *source, float *row) {
  if (signal->elements * signal->parts < 2 * signal->points) {
    memset(row, 0, 2 * signal->points * sizeof(float));
  }
  for (size_t part = 0; signal->elements && part < signal->parts; part++) {
    sb_copy_elements(row + part, (ptrdiff_t)(signal->pitch * sizeof(float)),
                     source + (ptrdiff_t)part * signal->part_step, signal->step, signal->elements,
                     sizeof(float));
  }
}

static void scatter(const side *signal, const float *row, char *target) {
  for (size_t part = 0; part < signal->parts; part++) {
    sb_copy_elements(target + (ptrdiff_t)part * signal->part_step, signal->step, row + part,
                     (ptrdiff_t)(signal->pitch * sizeof(float)), signal->elements, sizeof(float));
  }
}

/* `count` signals, `step` bytes apart in each tensor, and the scratch for them. */
typedef struct {
  size_t count, lanes;
  char *data[WALKED];
  const ptrdiff_t *steps;
  sb_planes x, spare;
  float *rows, *window;
} batch;

static void load(const plan *self, const batch *at) {
  const sb_kernels *isa = self->isa;
  const size_t points = self->x.points;
  const float *rows = (const float *)at->data[X];
  size_t stride = (size_t)at->steps[X] / sizeof(float);
  if (!lies_as_row(&self->x) || at->steps[X] < 0) {
    for (size_t i = 0; i < at->count; i++) {
      gather(&self->x, at->data[X] + (ptrdiff_t)i * at->steps[X], at->rows + i * self->row_floats);
    }
    rows = at->rows;
    stride = self->row_floats;
  }
  if (self->window) {
    isa->map[SAMEBITS_MULTIPLY](&(sb_map){.rows = at->count,
                                          .columns = 2 * points,
                                          .x = rows,
                                          .y = at->window,
                                          .out = at->rows,
                                          .x_stride = stride,
                                          .out_stride = self->row_floats});
    rows = at->rows;
    stride = self->row_floats;
  }
  if (at->lanes == 1) {
    isa->copy(&(sb_copy_box){.planes = 2,
                             .rows = 1,
                             .columns = points,
                             .source = rows,
                             .source_plane = 1,
                             .source_column = 2,
                             .target = at->x.re,
                             .target_plane = self->plane});
    return;
  }
  size_t offsets[32];
  for (size_t j = 0; j < SB_COUNT(offsets); j++) {
    offsets[j] = j % 2 * self->plane + j / 2 * at->lanes;
  }
  for (size_t j = 0; j < 2 * points; j += SB_COUNT(offsets)) {
    isa->transpose(rows + j, stride, at->count, sb_min(SB_COUNT(offsets), 2 * points - j),
                   at->x.re + j / 2 * at->lanes, offsets, at->lanes);
  }
}

static void store(const plan *self, const batch *at) {
  const sb_kernels *isa = self->isa;
  const bool direct = lies_as_row(&self->out) && at->steps[OUT] >= 0;
  float *rows = direct ? (float *)at->data[OUT] : at->rows;
  const size_t stride = direct ? (size_t)at->steps[OUT] / sizeof(float) : self->row_floats;
  /* The two spare planes are neighbours, in either order. */
  float *spare = at->spare.re < at->spare.im ? at->spare.re : at->spare.im;
  isa->fourier->finish(at->x, self->divisor, at->lanes == 1 ? rows : spare, self->out.points,
                       at->lanes);
  if (at->lanes > 1) {
    sb_transpose_rows(isa, spare, at->lanes, 2 * self->out.points, at->count, rows, stride, 0);
  }
  for (size_t i = 0; !direct && i < at->count; i++) {
    scatter(&self->out, rows + i * stride, at->data[OUT] + (ptrdiff_t)i * at->steps[OUT]);
  }
}

/* In a real signal's spectrum, the first frequency and an even length's last are real. */
static void clear_real_ends(const plan *self, const batch *at) {
  memset(at->x.im, 0, at->lanes * sizeof(float));
  if (self->untangles) {
    memset(at->x.im + self->transform.points * at->lanes, 0, at->lanes * sizeof(float));
  }
}

static void untangle(const plan *self, batch *at) {
  const sb_planes x = at->x;
  self->isa->fourier->untangle(x, self->transform.untangling, at->spare, self->transform.points,
                               at->lanes, self->shape.inverse);
  at->x = at->spare;
  at->spare = x;
}

/* The frequencies that a real signal's spectrum leaves out are the conjugates of the others. */
static void mirror(const batch *at, size_t points) {
  for (size_t k = 1; k <= points / 2; k++) {
    for (size_t lane = 0; lane < at->lanes; lane++) {
      at->x.re[(points - k) * at->lanes + lane] = at->x.re[k * at->lanes + lane];
      at->x.im[(points - k) * at->lanes + lane] = -at->x.im[k * at->lanes + lane];
    }
  }
}

static void transform(const plan *self, batch *at) {
  const size_t points = self->transform.points;
  if (self->shape.real_out) {
    clear_real_ends(self, at);
    if (self->untangles) {
      untangle(self, at);
    } else {
      mirror(at, points);
    }
  }
  at->x = self->shape.inverse ? sb_parts_exchanged(at->x) : at->x;
  sb_run_transform(&self->transform, &at->x, &at->spare, at->lanes);
  at->x = self->shape.inverse ? sb_parts_exchanged(at->x) : at->x;
  if (self->shape.real_x) {
    if (self->untangles) {
      memcpy(at->x.re + points * at->lanes, at->x.re, at->lanes * sizeof(float));
      memcpy(at->x.im + points * at->lanes, at->x.im, at->lanes * sizeof(float));
      untangle(self, at);
    }
    clear_real_ends(self, at);
  }
}

static void visit(const void *argument, const sb_patch *patch) {
  const plan *self = argument;
  float *planes = (float *)patch->scratch;
  batch at = {.steps = patch->steps, .rows = planes + 4 * self->plane};
  at.window = at.rows + self->lanes * self->row_floats;
  if (self->window) {
    side window = self->x;
    window.elements = self->shape.length;
    window.step = window.elements > 1 ? self->window->strides[0] * (ptrdiff_t)sizeof(float) : 0;
    window.part_step = 0;
    gather(&window, self->window->data, at.window);
  }
  for (size_t row = 0; row < patch->rows; row++) {
    for (size_t done = 0; done < patch->columns; done += at.count) {
      /* Lanes are worth it only if at least half are in use. */
      at.lanes = 2 * (patch->columns - done) >= self->lanes ? self->lanes : 1;
      at.count = sb_min(at.lanes, patch->columns - done);
      for (size_t t = 0; t < WALKED; t++) {
        at.data[t] = patch->data[t] + (ptrdiff_t)row * patch->row_steps[t] +
                     (ptrdiff_t)done * patch->steps[t];
      }
      at.x = (sb_planes){planes, planes + self->plane};
      at.spare = (sb_planes){planes + 2 * self->plane, planes + 3 * self->plane};
      load(self, &at);
      transform(self, &at);
      store(self, &at);
    }
  }
}

/* Describes a tensor's signals, and leaves the tensor with one element for each of them. */
static side take_signals(const plan *self, samebits_tensor *tensor, bool is_real,
                         bool other_is_real) {
  const size_t axis = self->shape.axis, length = self->shape.length;
  const size_t wanted = other_is_real ? length / 2 + 1 : length;
  side signal = {.elements = sb_min(tensor->shape[axis], wanted), .parts = 1};
  signal.pitch = is_real && self->untangles ? 1 : 2;
  signal.points = wanted * signal.pitch / 2;
  signal.step = signal.elements > 1 ? tensor->strides[axis] * (ptrdiff_t)sizeof(float) : 0;
  if (!is_real && tensor->shape[--tensor->rank] == 2 && signal.elements) {
    signal.parts = 2;
    signal.part_step = tensor->strides[tensor->rank] * (ptrdiff_t)sizeof(float);
  }
  tensor->shape[axis] = 1;
  return signal;
}

sb_family_apply sb_apply_fourier;

samebits_status sb_apply_fourier(const samebits_context *context, const samebits_apply_desc *desc) {
  plan self;
  self.isa = context->kernels;
  self.window = desc->inputs[1];
  SB_TRY(sb_describe_fourier(desc, &self.shape));
  const sb_fourier_shape *shape = &self.shape;
  samebits_tensor x = *desc->inputs[0], out = *desc->outputs[0];
  if (shape->frames) {
    x.shape[x.rank] = shape->length;
    x.strides[x.rank] = x.strides[x.rank - 1];
    x.shape[x.rank - 1] = shape->frames;
    x.strides[x.rank++ - 1] *= shape->frames > 1 ? (ptrdiff_t)desc->hop : 0;
  }
  self.untangles = (shape->real_x || shape->real_out) && shape->length % 2 == 0;
  self.x = take_signals(&self, &x, shape->real_x, shape->real_out);
  self.out = take_signals(&self, &out, shape->real_out, shape->real_x);
  if (self.x.elements == 0) {
    x = out; /* none of it is read, and its own data may be NULL */
  }
  const size_t dividing = shape->inverse ? SAMEBITS_NORM_BACKWARD : SAMEBITS_NORM_FORWARD;
  self.divisor.root = desc->norm == SAMEBITS_NORM_ORTHO;
  self.divisor.count = self.divisor.root || desc->norm == dividing ? shape->length : 1;

  const size_t points = self.untangles ? shape->length / 2 : shape->length;
  SB_TRY(sb_open_transform(context, points, self.untangles, &self.transform));
  const size_t padded = self.transform.padded;
  const bool laned = padded == points && points <= SB_MOST_LANED_POINTS &&
                     sb_elements(&out) >= self.isa->width / 2;
  self.lanes = laned ? self.isa->width : 1;
  self.plane = sb_odd_lines((padded + 1) * self.lanes);
  self.row_floats = sb_odd_lines(2 * points + 2);
  const size_t floats = sb_add(sb_multiply(4, self.plane), (self.lanes + 1) * self.row_floats);
  const samebits_status status =
      sb_run_walk(context, &(sb_walk){.tensors = {&out, &x},
                                      .count = WALKED,
                                      .ticks = sb_transpose_ticks(self.isa, 2 * padded) *
                                               (self.transform.count + 2),
                                      .unit = self.lanes,
                                      .scratch_bytes = sb_multiply(floats, sizeof(float)),
                                      .visit = visit,
                                      .plan = &self});
  sb_close_transform(&self.transform);
  return status;
}
