/* A convolution's slices are boxes of pixels (the grid's rows) by output channels (its columns).
 * Where the groups are too small to be slices, the columns are whole groups instead. */
#ifndef SB_CONV_PLAN_H
#define SB_CONV_PLAN_H

#include "cpu/conv/transposed.h"
#include "cpu/epilogue.h"
#include "cpu/tiles/tiles.h"

/* A box is a range on one axis, whole on the axes inside it and one position on those outside, so
 * its pixels are contiguous in the output. The outer positions count as items. */
typedef struct {
  size_t axis;
  size_t outer_positions;
  size_t inner_pixels;
} sb_boxing;

typedef struct {
  sb_job job;
  const sb_kernels *isa;
  sb_conv_geometry conv;
  const float *x, *w, *bias;
  float *out;
  sb_epilogue epilogue;
  sb_finish finish; /* the part of it that the tiles have taken */
  size_t w_group_stride;
  bool w_in_panels;

  /* Pooling is planned as a depthwise convolution, with another stencil and other padding. */
  const sb_pooling_shape *pooling; /* or NULL */
  sb_stencil_kernel *stencil;
  float padding;
  bool averages;

  sb_form form;
  sb_boxing boxing;
  sb_stage stage;
  sb_depthwise_layout depthwise;
  bool x_in_place;   /* x already has the staged layout, so it is not copied */
  bool x_is_far;     /* it is too large for the core's own cache */
  bool out_is_far;   /* it does not stay there beside x */
  bool out_in_place; /* the form's vectors run along the axis that is contiguous in out */
  /* A slice is computed in pieces of at most so many groups, and so many channels of each. */
  size_t piece_groups, piece_channels;
  size_t strip; /* the channels of the widest tile */

  /* Offsets in the shared scratch, which starts with those of the staged terms. */
  size_t by_slot_at, by_term_at, input_offsets_at, result_offsets_at;
  /* Offsets in a worker's scratch, which starts with the staged input or the patches. */
  size_t copy_at;    /* of the weights, of the patches interleaved, or of an average's divisors */
  size_t results_at; /* a piece's outputs, if they must be transposed into place */
  sb_image_strides results;
  sb_passes passes;
  size_t saved_at; /* their partial sums */

  /* Weights that are not packed are flipped into the shared scratch, at by_slot_at. */
  struct {
    sb_flipped weights;
    size_t most_turns;
    size_t taps_at, x_offsets_at, w_offsets_at; /* in a worker's scratch */
  } transposed;
} sb_conv_plan;

/* Plans the call that plan->conv describes. It reads nothing through x, w, bias or out. */
void sb_plan_conv(const samebits_context *context, const samebits_conv_desc *desc,
                  sb_conv_plan *plan);

sb_epilogue sb_conv_epilogue(const sb_kernels *isa, const samebits_conv_desc *desc,
                             const sb_conv_geometry *conv);

/* Fills in the job, and all from `form` on. The call has outputs. */
void sb_plan_slices(const samebits_context *context, sb_conv_plan *plan);

sb_box sb_conv_box(const sb_conv_geometry *conv, size_t axis, size_t outer_position,
                   sb_range range);

static inline bool sb_vectors_hold_pixels(sb_form form) {
  return form == SB_FORM_PIXELS || form == SB_FORM_STENCIL;
}

static inline bool sb_reads_panels(sb_form form) {
  return form == SB_FORM_DIRECT || form == SB_FORM_BROADCAST || form == SB_FORM_PIXELS;
}

/* One way to run the call. */
typedef struct {
  sb_form form;
  sb_boxing boxing;
  size_t strip;
  sb_work work;
} sb_conv_choice;

/* ---- choice.c. These read only the plan's isa, conv, w_in_panels and pooling. */

sb_conv_choice sb_choose_form(const samebits_context *context, const sb_conv_plan *plan);
bool sb_writes_in_place(const sb_conv_plan *plan, sb_form form);
/* Whether the grid's columns are groups. */
bool sb_spans_groups(const sb_conv_plan *plan, sb_form form);
/* How many groups it takes to fill the vectors, those of any transpose included. */
size_t sb_least_piece_groups(const sb_conv_plan *plan, sb_form form);

/* ---- compute.c: the job's functions. */

void sb_conv_prepare(const sb_job *job, char *shared);
void sb_conv_compute(const sb_job *job, sb_worker *worker, const sb_slice *slice);

#endif
