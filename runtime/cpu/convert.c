#include <math.h>
#include <string.h>

#include "core/float_bits.h"
#include "cpu/costs.h"
#include "cpu/tiles/tiles.h"
#include "cpu/walk.h"
#include "ops/shapes.h"

typedef struct {
  sb_convert_kernel *kernel;
  samebits_dtype from, to;
} plan;

typedef union {
  double doubles[SB_GATHERED_ELEMENTS];
  float floats[SB_GATHERED_ELEMENTS];
} piece;

static double canonical(double value) {
  const uint64_t nan_bits = 0x7ff8000000000000;
  double nan;
  memcpy(&nan, &nan_bits, sizeof nan);
  return value == value ? value : nan; /* MinGW's isnan() warns of a conversion to float */
}

/* Of the two floats round an inexact value, the odd one. It rounds to 16 bits as the value does. */
static float rounded_to_odd(double value) {
  const float nearest = (float)value;
  const bool away = fabs((double)nearest) > fabs(value);
  return sb_float((sb_bits(nearest) - away) | ((double)nearest != value));
}

/* The kernel has no float64, so that goes through float32, at most a piece at a time. */
static void convert(const plan *self, const void *x, void *out, size_t count) {
  float floats[SB_GATHERED_ELEMENTS];
  const double *wide = x;
  if (self->from == SAMEBITS_FLOAT64 && self->to == SAMEBITS_FLOAT64) {
    for (size_t i = 0; i < count; i++) {
      ((double *)out)[i] = canonical(wide[i]);
    }
  } else if (self->from == SAMEBITS_FLOAT64) {
    for (size_t i = 0; i < count; i++) {
      floats[i] = self->to == SAMEBITS_FLOAT32 ? (float)wide[i] : rounded_to_odd(wide[i]);
    }
    self->kernel(floats, SAMEBITS_FLOAT32, out, self->to, count);
  } else if (self->to == SAMEBITS_FLOAT64) {
    self->kernel(x, self->from, floats, SAMEBITS_FLOAT32, count);
    for (size_t i = 0; i < count; i++) {
      ((double *)out)[i] = canonical(floats[i]);
    }
  } else {
    self->kernel(x, self->from, out, self->to, count);
  }
}

static void visit(const void *argument, const sb_patch *patch) {
  const plan *self = argument;
  const ptrdiff_t out_step = patch->steps[0];
  const ptrdiff_t x_step = patch->steps[1];
  const size_t out_size = sb_dtype_bytes(self->to);
  const size_t x_size = sb_dtype_bytes(self->from);
  const bool gathers = x_step != (ptrdiff_t)x_size;
  const bool scatters = out_step != (ptrdiff_t)out_size;
  const bool in_pieces = gathers || scatters || sb_max(x_size, out_size) > sizeof(float);
  const size_t most = in_pieces ? SB_GATHERED_ELEMENTS : patch->columns;
  piece gathered, converted;
  for (ptrdiff_t row = 0; row < (ptrdiff_t)patch->rows; row++) {
    for (size_t done = 0; done < patch->columns; done += most) {
      const size_t count = sb_min(most, patch->columns - done);
      char *out = patch->data[0] + row * patch->row_steps[0] + (ptrdiff_t)done * out_step;
      const char *x = patch->data[1] + row * patch->row_steps[1] + (ptrdiff_t)done * x_step;
      if (gathers) {
        sb_copy_elements(&gathered, (ptrdiff_t)x_size, x, x_step, count, x_size);
      }
      convert(self, gathers ? (char *)&gathered : x, scatters ? (char *)&converted : out, count);
      if (scatters) {
        sb_copy_elements(out, out_step, &converted, (ptrdiff_t)out_size, count, out_size);
      }
    }
  }
}

samebits_status samebits_convert(samebits_context *context, const samebits_convert_desc *desc) {
  const samebits_context *settings = sb_context(context);
  SB_TRY(sb_check_convert(desc));
  const plan self = {sb_isa_for_halves(settings->kernels)->convert, (samebits_dtype)desc->x->dtype,
                     (samebits_dtype)desc->out->dtype};
  return sb_run_walk(settings, &(sb_walk){.tensors = {desc->out, desc->x},
                                          .count = 2,
                                          .ticks = sb_copy_ticks(2),
                                          .visit = visit,
                                          .plan = &self});
}
