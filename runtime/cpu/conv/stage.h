/* A box is a block of outputs. Staging copies its input for tiles to read through offset tables.
 *
 * In the staged copy the padding is real zeros, and one tap's inputs for neighbouring outputs are
 * neighbours, whatever the stride. Taps share what they can: a 3x3 layer stages its input once,
 * where im2col would copy it nine times. */
#ifndef SB_CONV_STAGE_H
#define SB_CONV_STAGE_H

#include "cpu/job.h"
#include "ops/shapes.h"

/* A staged axis is `segments` runs of `length` inputs, one stride apart within a run. Tap t reads
 * run t % segments, starting t / segments * shift places in. */
typedef struct {
  size_t segments, length, shift;
  size_t pitch, segment_pitch; /* floats from one place to the next, and from one run */
} sb_staged_axis;

typedef struct {
  sb_staged_axis axes[SB_AXES];
  size_t channel_pitch;
} sb_stage;

typedef struct {
  sb_range axes[SB_AXES];
} sb_box;

static inline size_t sb_first_pixel(const sb_conv_geometry *conv, const sb_box *box) {
  size_t pixel = 0;
  for (size_t a = 0; a < SB_AXES; a++) {
    pixel = pixel * conv->axes[a].output + box->axes[a].first;
  }
  return pixel;
}

static inline size_t sb_common_divisor(size_t a, size_t b) {
  return b ? sb_common_divisor(b, a % b) : a;
}

static inline void sb_fill(float *target, size_t count, float value) {
  for (size_t i = 0; i < count; i++) {
    target[i] = value;
  }
}

/* A layout for any box no larger than this one. With `join_rows`, each tap along the width gets its
 * own run: more to copy, but then one row of outputs continues into the next. */
sb_stage sb_stage_layout(const sb_conv_geometry *conv, const sb_box *largest, bool join_rows);

/* With room to read a whole vector at the last input. */
size_t sb_stage_floats(const sb_stage *stage, size_t channels);

/* For each term p, its offset from the place of an output's first term. It goes to
 * offsets[slots[p]], or to offsets[p] if `slots` is NULL. */
void sb_stage_offsets(const sb_conv_geometry *conv, const sb_stage *stage, const size_t *slots,
                      size_t *offsets);

/* Pads what sb_stage_fill() will not write. That lasts for as long as the box stays the same. */
void sb_stage_clear(const sb_conv_geometry *conv, const sb_stage *stage, const sb_box *box,
                    size_t channels, float padding, float *staged);

/* Whether so few channels, if last, are copied float by float. A transpose would be mostly idle. */
static inline bool sb_gathers(const sb_kernels *isa, size_t channels) {
  return channels * SB_TRANSPOSED_SHARE <= isa->width;
}

/* An x that is channels last is transposed as it is copied. `by_channel` has each one's offset. */
void sb_stage_fill(const sb_kernels *isa, const sb_conv_geometry *conv, const sb_stage *stage,
                   const sb_box *box, const size_t *by_channel, const float *x, size_t channels,
                   float *staged);

/* A box's outputs as runs that are contiguous in the staged copy: `planes` of `rows` of `length`.
 */
typedef struct {
  size_t planes, rows, length;
} sb_runs;

sb_runs sb_stage_runs(const sb_stage *stage, const sb_box *box);

/* Where the first term of a run's first output is staged. */
static inline size_t sb_run_offset(const sb_stage *stage, size_t plane, size_t row) {
  return plane * stage->axes[SB_DEPTH].pitch + row * stage->axes[SB_HEIGHT].pitch;
}

/* ---- Depthwise layers with vectors across channels. A vector's worth of channels is staged
 * at a time, so that every tap is one aligned load whatever the width and stride. */

/* The padded input of a box, one vector for each position. */
typedef struct {
  size_t pitch[SB_AXES]; /* in floats */
  size_t floats;
  size_t plane_inputs; /* the most that one of its planes takes from x */
} sb_depthwise_layout;

sb_depthwise_layout sb_lay_out_depthwise(const sb_kernels *isa, const sb_conv_geometry *conv,
                                         const sb_box *largest);

/* Where each tap is, from an output's first; and where each of a plane's inputs goes. */
void sb_depthwise_offsets(const sb_kernels *isa, const sb_conv_geometry *conv,
                          const sb_depthwise_layout *layout, size_t *taps, size_t *inputs);

/* As sb_stage_clear(). */
void sb_depthwise_clear(const sb_kernels *isa, const sb_conv_geometry *conv,
                        const sb_depthwise_layout *layout, const sb_box *box, float padding,
                        float *staged);

/* Copies up to a vector's worth of channels. If they are the first and x is channels last,
 * `fetches` prefetches all the others: one line of each pixel is a pattern that hardware does not
 * follow. */
void sb_depthwise_fill(const sb_kernels *isa, const sb_conv_geometry *conv,
                       const sb_depthwise_layout *layout, const sb_box *box, const size_t *inputs,
                       const float *x, size_t channels, bool fetches, float *staged);

#endif
