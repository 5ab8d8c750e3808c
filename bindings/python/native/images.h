/* The shapes of a convolution's or a pooling's x and result, in either layout. */
#ifndef SB_PYTHON_IMAGES_H
#define SB_PYTHON_IMAGES_H

#include "operand.h"

typedef struct {
  size_t batch, channels, sizes[SAMEBITS_MAX_CONV_RANK];
} images;

/* x has `rank` spatial axes, one for channels, and perhaps one for a batch. */
static inline images images_in(const operand *x, size_t rank, size_t layout) {
  const int first = x->view.ndim - (int)rank - 1;
  const bool last = layout == SAMEBITS_CHANNELS_LAST;
  images found = {size_along(x, first - 1), size_along(x, last ? x->view.ndim - 1 : first), {0}};
  for (int i = 0; i < (int)rank; i++) {
    found.sizes[i] = size_along(x, first + !last + i);
  }
  return found;
}

/* Writes as many axes as x has, so a batch only if that has one. */
static inline void shape_of_images(const images *self, const operand *x, size_t rank, size_t layout,
                                   Py_ssize_t *shape) {
  const int first = x->view.ndim - (int)rank - 1;
  const bool last = layout == SAMEBITS_CHANNELS_LAST;
  shape[0] = (Py_ssize_t)self->batch;
  shape[last ? x->view.ndim - 1 : first] = (Py_ssize_t)self->channels;
  for (int i = 0; i < (int)rank; i++) {
    shape[first + !last + i] = (Py_ssize_t)self->sizes[i];
  }
}

#endif
