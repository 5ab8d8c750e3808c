#include "ops/fourier.h"

#include "ops/apply.h"

/* So that the sizes of Bluestein's convolution fit 32 bits. */
#define MOST_POINTS ((size_t)1 << 28)

static samebits_status find_length(const samebits_apply_desc *desc, sb_fourier_shape *shape) {
  const samebits_tensor *window = desc->inputs[1];
  const size_t given = desc->inputs[0]->shape[shape->axis];
  SB_REFUSE_IF(window && window->rank != 1, "window has rank %zu, but it must have rank 1",
               window->rank);
  SB_REFUSE_IF(desc->op == SAMEBITS_STFT && !window && !desc->length,
               "stft needs a window or a length");
  if (desc->length) {
    shape->length = desc->length;
  } else if (desc->op == SAMEBITS_STFT) {
    shape->length = window->shape[0];
  } else {
    shape->length = shape->real_out && given ? sb_multiply(given - 1, 2) : given;
  }
  SB_REFUSE_IF(shape->length == 0 || shape->length > MOST_POINTS,
               "the transform's length is %zu, but it must be from 1 to 2^28", shape->length);
  SB_REFUSE_IF(window && window->shape[0] != shape->length,
               "window has %zu values, but the transform's length is %zu", window->shape[0],
               shape->length);
  return SAMEBITS_OK;
}

samebits_status sb_describe_fourier(const samebits_apply_desc *desc, sb_fourier_shape *shape) {
  const samebits_tensor *x = desc->inputs[0];
  const bool framed = desc->op == SAMEBITS_STFT;
  *shape = (sb_fourier_shape){.real_x = framed || desc->op == SAMEBITS_RFFT,
                              .real_out = desc->op == SAMEBITS_IRFFT,
                              .inverse = desc->op == SAMEBITS_IFFT || desc->op == SAMEBITS_IRFFT};
  const size_t least = shape->real_x ? 1 : 2;
  const size_t most = (size_t)SAMEBITS_MAX_RANK - shape->real_x - framed;
  SB_REFUSE_IF(x->rank < least || x->rank > most, "x has rank %zu, but it must be from %zu to %zu",
               x->rank, least, most);
  const size_t rank = x->rank + 1 - least, parts = shape->real_x ? 1 : x->shape[rank];
  SB_REFUSE_IF(parts != 1 && parts != 2,
               "x's last axis has %zu values, but it must hold a complex number's 2 parts, or 1",
               parts);
  SB_TRY(sb_check_axis(desc->axis, rank));
  shape->axis = framed ? rank - 1 : sb_axis_index(desc->axis, rank);
  SB_TRY(find_length(desc, shape));
  if (framed) {
    const size_t samples = x->shape[shape->axis++];
    SB_REFUSE_IF(desc->hop == 0, "hop is 0");
    SB_REFUSE_IF(samples < shape->length, "x has %zu samples, fewer than a frame's %zu", samples,
                 shape->length);
    shape->frames = (samples - shape->length) / desc->hop + 1;
  }
  return SAMEBITS_OK;
}

sb_family_outputs sb_fourier_outputs;

samebits_status sb_fourier_outputs(const samebits_apply_desc *desc, samebits_tensor *outputs) {
  sb_fourier_shape shape;
  SB_TRY(sb_describe_fourier(desc, &shape));
  sb_copy_shape(outputs, desc->inputs[0]);
  outputs->rank -= !shape.real_x;
  if (shape.frames) {
    outputs->shape[outputs->rank++ - 1] = shape.frames;
  }
  outputs->shape[shape.axis] = shape.real_x ? shape.length / 2 + 1 : shape.length;
  if (!shape.real_out) {
    outputs->shape[outputs->rank++] = 2;
  }
  return SAMEBITS_OK;
}
