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
  /* A tile of several phases reads a slot of zeros for each, in whole vectors. */
  const size_t slots = sb_add(k, 1 + taps / sb_lanes);
  const size_t spare = outputs < isa->width && taps > sb_lanes ? isa->width : 0;
  layout.panel_stride = sb_add(sb_multiply(slots, layout.panel_width), spare);
  if (outputs > isa->width) {
    layout.panel_stride = sb_odd_lines(layout.panel_stride);
  }
  layout.group_stride = sb_multiply(sb_divide_up(outputs, isa->width), layout.panel_stride);
  return layout;
}

/* A lane's terms take neighbouring slots. */
static void flip_narrow(sb_flipped layout, const float *w, float *panel) {
  const size_t lanes = sb_lanes;
  for (size_t filter = 0; filter < layout.inputs * layout.outputs; filter++, w += layout.taps) {
    const size_t first = filter / layout.outputs * layout.taps;
    const size_t end = first + layout.taps;
    const size_t body = sb_max(first, sb_min(end, layout.body));
    float *row = panel + filter % layout.outputs;
    for (size_t start = first; start < sb_min(first + lanes, body); start++) {
      size_t offset = sb_flipped_offset(&layout, start);
      for (size_t p = start; p < body; p += lanes, offset += layout.panel_width) {
        memcpy(row + offset, w + (end - 1 - p), sizeof(float));
      }
    }
    for (size_t p = body; p < end; p++) {
      memcpy(row + sb_flipped_offset(&layout, p), w + (end - 1 - p), sizeof(float));
    }
  }
}

static void flip_panel(const sb_kernels *isa, sb_flipped layout, const float *w, size_t outputs,
                       float *panel) {
  size_t offsets[SB_GATHERED_ELEMENTS];
  const size_t taps = layout.taps;
  for (size_t input = 0; input < layout.inputs; input++) {
    for (size_t done = 0; done < taps; done += SB_COUNT(offsets)) {
      const size_t count = sb_min(SB_COUNT(offsets), taps - done);
      for (size_t i = 0; i < count; i++) {
        offsets[i] = sb_flipped_offset(&layout, (input + 1) * taps - 1 - done - i);
      }
      isa->transpose(w + input * layout.outputs * taps + done, taps, outputs, count, panel, offsets,
                     isa->width);
    }
  }
}

void sb_flip_weights(const sb_kernels *isa, const sb_flipped *layout, size_t groups, const float *w,
                     float *flipped) {
  const size_t terms = layout->k * layout->panel_width;
  for (size_t done = 0; done < groups * layout->group_stride; done += layout->panel_stride) {
    memset(flipped + done + terms, 0, (layout->panel_stride - terms) * sizeof(float));
  }
  for (size_t group = 0; layout->k && group < groups; group++) {
    const float *own = w + group * layout->outputs * layout->k;
    for (size_t output = 0; output < layout->outputs; output += isa->width) {
      if (layout->outputs < isa->width) {
        flip_narrow(*layout, own, flipped);
      } else {
        flip_panel(isa, *layout, own + output * layout->taps,
                   sb_min(isa->width, layout->outputs - output), flipped);
      }
      flipped += layout->panel_stride;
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
