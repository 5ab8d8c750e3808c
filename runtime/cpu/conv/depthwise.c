#include "cpu/conv/stage.h"

static size_t extent(const sb_axis *axis, size_t outputs) {
  return (outputs - 1) * axis->stride + (axis->kernel - 1) * axis->dilation + 1;
}

sb_depthwise_layout sb_lay_out_depthwise(const sb_kernels *isa, const sb_conv_geometry *conv,
                                         const sb_box *largest) {
  sb_depthwise_layout layout = {.floats = isa->width, .plane_inputs = 1};
  for (size_t a = SB_AXES; a-- > 0;) {
    const size_t positions = extent(&conv->axes[a], largest->axes[a].count);
    layout.pitch[a] = layout.floats;
    layout.floats = sb_multiply(layout.floats, positions);
    layout.plane_inputs *= a == SB_DEPTH ? 1 : sb_min(positions, conv->axes[a].input);
  }
  return layout;
}

void sb_depthwise_offsets(const sb_kernels *isa, const sb_conv_geometry *conv,
                          const sb_depthwise_layout *layout, size_t *taps, size_t *inputs) {
  for (size_t tap = 0; tap < conv->taps; tap++) {
    taps[tap] = 0;
    for (size_t a = SB_AXES, rest = tap; a-- > 0; rest /= conv->axes[a].kernel) {
      taps[tap] += rest % conv->axes[a].kernel * conv->axes[a].dilation * layout->pitch[a];
    }
  }
  const size_t columns = sb_min(conv->axes[SB_WIDTH].input, layout->pitch[SB_HEIGHT] / isa->width);
  for (size_t done = 0, row = 0; done < layout->plane_inputs; done += columns, row++) {
    for (size_t column = 0; column < columns; column++) {
      inputs[done + column] = row * layout->pitch[SB_HEIGHT] + column * isa->width;
    }
  }
}

void sb_depthwise_fill(const sb_kernels *isa, const sb_conv_geometry *conv,
                       const sb_depthwise_layout *layout, const sb_box *box, const size_t *inputs,
                       const float *x, size_t channels, float *staged) {
  size_t counts[SB_AXES];
  size_t source = 0;
  for (size_t a = 0; a < SB_AXES; a++) {
    const sb_axis *axis = &conv->axes[a];
    const size_t start = box->axes[a].first * axis->stride;
    const size_t first = sb_max(start, axis->pad);
    const size_t end = sb_min(start + extent(axis, box->axes[a].count), axis->pad + axis->input);
    if (first >= end) {
      return;
    }
    counts[a] = end - first;
    source = source * axis->input + first - axis->pad;
    staged += (first - start) * layout->pitch[a];
  }
  const size_t width = conv->axes[SB_WIDTH].input;
  /* Whole rows follow one another in x, and make one long run. */
  const size_t rows_at_once = counts[SB_WIDTH] == width ? counts[SB_HEIGHT] : 1;
  for (size_t plane = 0; plane < counts[SB_DEPTH]; plane++) {
    for (size_t row = 0; row < counts[SB_HEIGHT]; row += rows_at_once) {
      isa->transpose(x + source + (plane * conv->axes[SB_HEIGHT].input + row) * width,
                     conv->input_plane, channels, rows_at_once * counts[SB_WIDTH],
                     staged + plane * layout->pitch[SB_DEPTH] + row * layout->pitch[SB_HEIGHT],
                     inputs, isa->width);
    }
  }
}
