/* The caller's floating-point state may trap or round another way, so all of this is in integers.
 * The limits keep every position below 2^50. */
#include "ops/resize.h"

#include <string.h>

#include "core/float_bits.h"
#include "ops/apply.h"

#define MOST_PIXELS ((uint64_t)1 << 30)
enum { MOST_SCALE_EXPONENT = 20, MOST_CROP_EXPONENT = 16 };

static uint64_t bits_at(const double *value) {
  uint64_t bits;
  memcpy(&bits, value, sizeof bits);
  return bits;
}

/* floor(length * scale), where the product is first rounded to a double, as Python's is. */
static samebits_status scaled_size(size_t length, const double *scale, uint64_t *size) {
  const uint64_t bits = bits_at(scale);
  const int exponent = (int)(bits >> 52) - 1023;
  SB_REFUSE_IF(exponent < -MOST_SCALE_EXPONENT || exponent >= MOST_SCALE_EXPONENT,
               "scales has a value that is not from 2^-20 up to 2^20");
  const uint64_t one = (uint64_t)1 << 52, mantissa = one | (bits & (one - 1));
  const uint64_t low = length * (mantissa & UINT32_MAX), high = length * (mantissa >> 32);
  uint64_t half_ulp = 0;
  for (uint64_t excess = (high + (low >> 32)) >> 21; excess; excess >>= 1) {
    half_ulp = half_ulp ? 2 * half_ulp : 1;
  }
  *size = (high + ((low + half_ulp) >> 32)) >> (20 - exponent);
  return SAMEBITS_OK;
}

static samebits_status check_options(const samebits_apply_desc *desc, size_t count) {
  const bool nearest = desc->interpolation == SAMEBITS_INTERPOLATION_NEAREST;
  const bool crops = desc->coordinates == SAMEBITS_COORDINATES_TF_CROP_AND_RESIZE;
  SB_REFUSE_IF(count == 0, "resize needs sizes or scales");
  SB_REFUSE_IF(desc->size_count && desc->scale_count && desc->size_count != desc->scale_count,
               "there are %zu sizes, but %zu scales", desc->size_count, desc->scale_count);
  SB_REFUSE_IF(count > desc->inputs[0]->rank, "there are %zu sizes or scales, but x has rank %zu",
               count, desc->inputs[0]->rank);
  SB_REFUSE_IF(desc->aspect && desc->scale_count, "aspect is set, but it applies only to sizes");
  SB_REFUSE_IF(nearest && desc->antialias, "antialias is set, but the interpolation is nearest");
  SB_REFUSE_IF(
      desc->inputs[0]->dtype != SAMEBITS_FLOAT32 && (!nearest || crops),
      "x is %s, which takes only nearest interpolation with no crop; convert it to float32",
      sb_dtype_name(desc->inputs[0]->dtype));
  SB_REFUSE_IF(desc->rounding == SAMEBITS_ROUNDING_PYTORCH &&
                   desc->coordinates != SAMEBITS_COORDINATES_HALF_PIXEL &&
                   desc->coordinates != SAMEBITS_COORDINATES_ASYMMETRIC,
               "rounding is pytorch, which needs half_pixel or asymmetric coordinates");
  SB_REFUSE_IF(desc->crop_count != (crops ? 2 * count : 0),
               "crop has %zu values, but these coordinates need %zu", desc->crop_count,
               crops ? 2 * count : 0);
  for (size_t i = 0; i < desc->crop_count; i++) {
    SB_REFUSE_IF(bits_at(&desc->crop[i]) << 1 >> 53 >= 1023 + MOST_CROP_EXPONENT,
                 "crop[%zu] is not between -2^16 and 2^16", i);
  }
  SB_REFUSE_IF(sb_bits(desc->cubic_a) << 1 >> 1 >= SB_INFINITY_BITS, "cubic_a is not finite");
  return SAMEBITS_OK;
}

/* The i-th of the `count` resized axes. */
static samebits_status describe_axis(const samebits_apply_desc *desc, size_t i, size_t count,
                                     sb_resize_axis *axis) {
  SB_REFUSE_IF(axis->length == 0 || axis->length > MOST_PIXELS,
               "x has %zu pixels on a resized axis, but it must have 1 to 2^30", axis->length);
  uint64_t size = desc->size_count ? desc->sizes[i] : 0;
  if (desc->scale_count && (bits_at(&desc->scales[i]) || !desc->size_count)) {
    uint64_t scaled = 0;
    SB_TRY(scaled_size(axis->length, &desc->scales[i], &scaled));
    size = desc->size_count ? size : scaled;
    /* Otherwise the taps could far outnumber the pixels. */
    SB_REFUSE_IF(desc->antialias && size / 4 > scaled,
                 "sizes[%zu] is %zu, far more than scales[%zu] gives", i, (size_t)size, i);
    axis->scale = desc->scales[i];
  }
  SB_REFUSE_IF(size > MOST_PIXELS, "a resized axis would have more than 2^30 pixels");
  axis->inputs = axis->length;
  axis->outputs = axis->size = (size_t)size;
  if (desc->crop_count) {
    axis->start = desc->crop[i];
    axis->end = desc->crop[count + i];
  }
  return SAMEBITS_OK;
}

/* Gives every resized axis the least ratio among them, or the greatest. */
static samebits_status keep_aspect(bool least, sb_resize_axis *axes, size_t rank) {
  uint64_t inputs = 0, outputs = 0;
  for (const sb_resize_axis *axis = axes; axis < axes + rank; axis++) {
    if (axis->resized && (!inputs || (axis->size * inputs < outputs * axis->length) == least)) {
      inputs = axis->length;
      outputs = axis->size;
    }
  }
  for (sb_resize_axis *axis = axes; axis < axes + rank; axis++) {
    if (axis->resized && inputs) {
      const uint64_t size = (2 * outputs * axis->length + inputs) / (2 * inputs);
      SB_REFUSE_IF(size > MOST_PIXELS, "aspect gives an axis more than 2^30 pixels");
      axis->size = (size_t)size;
      axis->inputs = (size_t)inputs;
      axis->outputs = (size_t)outputs;
    }
  }
  return SAMEBITS_OK;
}

samebits_status sb_describe_resize(const samebits_apply_desc *desc, sb_resize_axis *axes) {
  const samebits_tensor *x = desc->inputs[0];
  const size_t count = sb_max(desc->size_count, desc->scale_count);
  SB_TRY(check_options(desc, count));
  size_t named = 0;
  for (size_t i = 0; i < x->rank; i++) {
    axes[i] = (sb_resize_axis){.resized = desc->axes ? desc->axes >> i & 1 : i + count >= x->rank,
                               .length = x->shape[i],
                               .size = x->shape[i]};
    named += axes[i].resized;
  }
  SB_REFUSE_IF(named != count, "axes names %zu axes, but there are %zu sizes or scales", named,
               count);
  for (size_t i = 0, done = 0; i < x->rank; i++) {
    if (axes[i].resized) {
      SB_TRY(describe_axis(desc, done++, count, &axes[i]));
    }
  }
  return desc->aspect ? keep_aspect(desc->aspect == SAMEBITS_ASPECT_NOT_LARGER, axes, x->rank)
                      : SAMEBITS_OK;
}

sb_family_outputs sb_resize_outputs;

samebits_status sb_resize_outputs(const samebits_apply_desc *desc, samebits_tensor *outputs) {
  sb_resize_axis axes[SAMEBITS_MAX_RANK];
  SB_TRY(sb_describe_resize(desc, axes));
  outputs->dtype = desc->inputs[0]->dtype;
  outputs->rank = desc->inputs[0]->rank;
  for (size_t i = 0; i < outputs->rank; i++) {
    outputs->shape[i] = axes[i].size;
  }
  return SAMEBITS_OK;
}
