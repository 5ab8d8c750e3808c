/* What convolutions and pooling share. */
#ifndef OX_WINDOWS_H
#define OX_WINDOWS_H

#include "onnx/operator.h"

#define OX_WINDOW_ATTRIBUTES "auto_pad dilations kernel_shape pads strides"

/* Along each axis after the batch and the channels. */
typedef struct {
  size_t rank;
  size_t kernel[SAMEBITS_MAX_CONV_RANK], stride[SAMEBITS_MAX_CONV_RANK];
  size_t dilation[SAMEBITS_MAX_CONV_RANK];
  size_t before[SAMEBITS_MAX_CONV_RANK], after[SAMEBITS_MAX_CONV_RANK];
} ox_window;

/* From the node's attributes. `kernel` may be NULL if kernel_shape gives it. */
ox_window ox_window_of(ox_run *run, ox_tensor x, const size_t *kernel);
/* From its first tap to its last. */
size_t ox_window_span(ox_run *run, const ox_window *window, size_t axis);
/* A view of padded x as [batch, channels, positions..., taps...], with so many positions. */
ox_tensor ox_windows_of(ox_run *run, ox_tensor x, const ox_window *window, const size_t *positions);

#endif
