/* A valid Fourier transform, with its defaults filled in. */
#ifndef SB_FOURIER_H
#define SB_FOURIER_H

#include <stdbool.h>

#include "samebits.h"

typedef struct {
  size_t length;
  size_t axis; /* of x's and out's signals, which an STFT has once it is cut into frames */
  size_t frames;
  bool real_x, real_out; /* it has no last axis of parts */
  bool inverse;
} sb_fourier_shape;

samebits_status sb_describe_fourier(const samebits_apply_desc *desc, sb_fourier_shape *shape);

#endif
