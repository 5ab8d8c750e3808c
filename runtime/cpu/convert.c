#include <string.h>

#include "core/status.h"
#include "cpu/costs.h"
#include "cpu/job.h"
#include "cpu/tiles/tiles.h"
#include "ops/shapes.h"

typedef struct {
  sb_job job;
  sb_convert_kernel *kernel;
  const char *x;
  char *out;
  const sb_convert_shape *shape;
} plan;

/* The steps are in bytes. */
static void copy_elements(char *target, ptrdiff_t target_step, const char *source,
                          ptrdiff_t source_step, size_t count, ptrdiff_t size) {
  for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++) {
    if (size == sizeof(float)) {
      memcpy(target + i * target_step, source + i * source_step, sizeof(float));
    } else {
      memcpy(target + i * target_step, source + i * source_step, sizeof(uint16_t));
    }
  }
}

/* `count` elements along the innermost axis, from these offsets. */
static void convert_row(const plan *self, ptrdiff_t x_at, ptrdiff_t out_at, size_t count) {
  const samebits_dtype from = self->shape->from;
  const samebits_dtype to = self->shape->to;
  const ptrdiff_t x_size = (ptrdiff_t)sb_dtype_bytes(from);
  const ptrdiff_t out_size = (ptrdiff_t)sb_dtype_bytes(to);
  const sb_convert_axis *axis = self->shape->axes;
  const size_t most = axis->x == 1 && axis->out == 1 ? count : SB_GATHERED_ELEMENTS;
  union {
    float floats[SB_GATHERED_ELEMENTS];
    uint16_t halves[SB_GATHERED_ELEMENTS];
  } gathered, converted;
  for (size_t done = 0; done < count; done += most) {
    const size_t piece = sb_min(most, count - done);
    const char *x = self->x + (x_at + (ptrdiff_t)done * axis->x) * x_size;
    char *out = self->out + (out_at + (ptrdiff_t)done * axis->out) * out_size;
    if (axis->x != 1) {
      copy_elements((char *)&gathered, x_size, x, axis->x * x_size, piece, x_size);
      x = (const char *)&gathered;
    }
    self->kernel(x, from, axis->out == 1 ? out : (char *)&converted, to, piece);
    if (axis->out != 1) {
      copy_elements(out, axis->out * out_size, (const char *)&converted, out_size, piece, out_size);
    }
  }
}

static void compute(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  (void)worker;
  const plan *self = (const plan *)job;
  const sb_convert_axis *axes = self->shape->axes;
  for (size_t row = 0; row < slice->rows.count; row++) {
    ptrdiff_t x_at = (ptrdiff_t)slice->columns.first * axes->x;
    ptrdiff_t out_at = (ptrdiff_t)slice->columns.first * axes->out;
    size_t rest = slice->rows.first + row;
    for (const sb_convert_axis *axis = axes + 1; rest > 0; rest /= axis->size, axis++) {
      x_at += (ptrdiff_t)(rest % axis->size) * axis->x;
      out_at += (ptrdiff_t)(rest % axis->size) * axis->out;
    }
    convert_row(self, x_at, out_at, slice->columns.count);
  }
}

samebits_status samebits_convert(samebits_context *context, const samebits_convert_desc *desc) {
  const samebits_context *settings = sb_context(context);
  sb_convert_shape shape;
  SB_TRY(sb_describe_convert(desc, &shape));
  size_t rows = 1;
  for (size_t axis = 1; axis < shape.rank; axis++) {
    rows *= shape.axes[axis].size;
  }
  plan self = {{.compute = compute},
               sb_isa_for_halves(settings->kernels)->convert,
               desc->x->data,
               desc->out->data,
               &shape};
  return sb_run_light_job(settings, &self.job, 1, rows, shape.axes->size, sb_copy_ticks(2));
}
