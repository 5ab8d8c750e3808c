/* A convolution's slices are boxes of pixels (the grid's rows) by output channels (its columns). */
#ifndef SB_CONV_PLAN_H
#define SB_CONV_PLAN_H

#include "cpu/conv/stage.h"
#include "cpu/epilogue.h"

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
  size_t w_group_stride;
  bool w_in_panels;

  sb_form form;
  sb_boxing boxing;
  sb_stage stage;
  sb_depthwise_layout depthwise;
  bool x_in_place;      /* x already has the staged layout, so it is not copied */
  size_t staged_groups; /* at once: more than one only for stencils */

  /* Offsets in the shared scratch, which starts with those of the staged terms. */
  size_t by_slot_at, by_term_at, channel_offsets_at, input_offsets_at;
  /* Offsets in a worker's scratch, which starts with the staged input or the patches. */
  size_t copy_at; /* of the weights in panels, or of the patches interleaved */
  /* Results in [pixel, channel] layout, before the transpose to [channel, pixel]. */
  size_t results_at, result_channels;
} sb_conv_plan;

/* Checks the sizes and plans the call. It reads nothing through x, w, bias or out. */
samebits_status sb_plan_conv(const samebits_context *context, const samebits_conv_desc *desc,
                             sb_conv_plan *plan);

/* Plans plan->conv as stencils, whatever its shape. The job's compute() is left to the caller. */
void sb_plan_stencils(const samebits_context *context, sb_conv_plan *plan);

sb_box sb_conv_box(const sb_conv_geometry *conv, size_t axis, size_t outer_position,
                   sb_range range);

/* A stencil's groups are too small to be slices, so its columns run through all of them. */
static inline bool sb_spans_groups(sb_form form) {
  return form == SB_FORM_STENCIL || form == SB_FORM_DEPTHWISE;
}

/* One way to run the call. */
typedef struct {
  sb_form form;
  sb_boxing boxing;
  sb_work work;
} sb_conv_choice;

/* In choice.c. Both read only the plan's isa, conv and w_in_panels. */
sb_conv_choice sb_consider_form(const samebits_context *context, const sb_conv_plan *plan,
                                sb_form form);
sb_conv_choice sb_choose_form(const samebits_context *context, const sb_conv_plan *plan);

/* The job's functions, in compute.c. */
void sb_conv_prepare(const sb_job *job, char *shared);
void sb_conv_compute(const sb_job *job, sb_worker *worker, const sb_slice *slice);

#endif
