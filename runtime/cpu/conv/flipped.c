/* A transposed convolution's weights. Term p of the flipped convolution is input channel p / taps,
 * and tap p % taps counted from the kernel's end. */
#include <stdlib.h>
#include <string.h>

#include "core/checks.h"
#include "cpu/conv/transposed.h"
#include "cpu/weights.h"

sb_flipped sb_lay_out_flipped(const sb_kernels *isa, size_t outputs, size_t k, size_t taps) {
  sb_flipped layout = {.k = k,
                       .taps = taps,
                       .inputs = k / taps,
                       .outputs = outputs,
                       .panel_width = sb_min(outputs, isa->width),
                       .body = k - k % sb_lanes,
                       .turns = k / sb_lanes};
  while ((size_t)1 << layout.lane_bits < sb_lanes) {
    layout.lane_bits++;
  }
  sb_term_slots(sb_lanes, 1, layout.chain_of_lane);
  /* A tile of several phases reads a slot of zeros for each. */
  const size_t slots = sb_add(k, 1 + taps / sb_lanes);
  layout.panel_stride = sb_multiply(slots, layout.panel_width);
  if (outputs > isa->width) {
    layout.panel_stride = sb_odd_lines(layout.panel_stride);
  }
  layout.group_stride = sb_multiply(sb_divide_up(outputs, isa->width), layout.panel_stride);
  return layout;
}

static void flip_narrow(sb_flipped layout, const float *w, float *panel) {
  for (size_t input = 0; input < layout.inputs; input++) {
    for (size_t output = 0; output < layout.outputs; output++) {
      for (size_t p = (input + 1) * layout.taps; p-- > input * layout.taps;) {
        memcpy(panel + sb_flipped_offset(&layout, p) + output, w++, sizeof(float));
      }
    }
  }
}

static void flip_wide(const sb_kernels *isa, const sb_flipped *layout, const float *w,
                      float *panels) {
  size_t offsets[SB_GATHERED_ELEMENTS];
  const size_t taps = layout->taps;
  for (size_t input = 0; input < layout->inputs; input++, w += layout->outputs * taps) {
    for (size_t done = 0; done < taps; done += SB_COUNT(offsets)) {
      const size_t count = sb_min(SB_COUNT(offsets), taps - done);
      for (size_t i = 0; i < count; i++) {
        offsets[i] = sb_flipped_offset(layout, (input + 1) * taps - 1 - done - i);
      }
      float *panel = panels;
      for (size_t output = 0; output < layout->outputs; output += isa->width) {
        isa->transpose(w + output * taps + done, taps, sb_min(isa->width, layout->outputs - output),
                       count, panel, offsets, isa->width);
        panel += layout->panel_stride;
      }
    }
  }
}

void sb_flip_weights(const sb_kernels *isa, const sb_flipped *layout, size_t groups, const float *w,
                     float *flipped) {
  const size_t terms = layout->k * layout->panel_width;
  for (size_t done = 0; done < groups * layout->group_stride; done += layout->panel_stride) {
    memset(flipped + done + terms, 0, (layout->panel_stride - terms) * sizeof(float));
  }
  for (size_t group = 0; group < groups; group++) {
    const float *own = w + group * layout->outputs * layout->k;
    if (layout->outputs < isa->width) {
      flip_narrow(*layout, own, flipped + group * layout->group_stride);
    } else {
      flip_wide(isa, layout, own, flipped + group * layout->group_stride);
    }
  }
}

samebits_status sb_pack_flipped(const sb_kernels *isa, const sb_conv_geometry *conv, const float *w,
                                samebits_weights **weights) {
  SB_TRY(sb_check_given(weights, "weights"));
  const sb_flipped layout = sb_lay_out_flipped(isa, conv->group_outputs, conv->k, conv->taps);
  const size_t count = sb_multiply(conv->groups, layout.group_stride);
  SB_TRY(sb_check_count(count, "w", "once packed"));
  sb_weights *self = malloc(sizeof *self + SB_CACHE_LINE + count * sizeof(float));
  if (!self) {
    return SAMEBITS_OUT_OF_MEMORY;
  }
  *self = (sb_weights){
      .shape = {isa->id.name, conv->groups, conv->group_outputs, conv->k, SAMEBITS_FLOAT32,
                conv->taps},
      .isa = isa,
      .in_panels = true,
      .group_stride = layout.group_stride,
      .data = sb_align(self + 1),
  };
  sb_flip_weights(isa, &layout, count ? conv->groups : 0, sb_readable(w, conv->w_floats),
                  self->data);
  *weights = &self->shape;
  return SAMEBITS_OK;
}

void sb_unpack_flipped(const sb_weights *self, float *w) {
  const samebits_weights *shape = &self->shape;
  const size_t taps = shape->transposed_taps;
  const size_t width = self->isa->width;
  const sb_flipped layout = sb_lay_out_flipped(self->isa, shape->rows, shape->k, taps);
  for (size_t filter = 0; filter < shape->groups * layout.inputs * layout.outputs; filter++) {
    const size_t input = filter / layout.outputs;
    const size_t output = filter % layout.outputs;
    const float *row = (const float *)self->data + input / layout.inputs * layout.group_stride +
                       output / width * layout.panel_stride + output % width;
    for (size_t tap = taps; tap-- > 0;) {
      const size_t p = input % layout.inputs * taps + tap;
      memcpy(w++, row + sb_flipped_offset(&layout, p), sizeof(float));
    }
  }
}
