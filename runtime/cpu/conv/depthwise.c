#include "cpu/conv/stage.h"
#include "cpu/kernel_support.h"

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

/* On one axis, the staged positions that are real input, and the first one's place in x. */
typedef struct {
  size_t first, count, source;
} part;

static part real_part(const sb_axis *axis, sb_range outputs) {
  const size_t start = outputs.first * axis->stride;
  const size_t first = sb_max(start, axis->pad);
  const size_t end = sb_min(start + extent(axis, outputs.count), axis->pad + axis->input);
  return first < end ? (part){first - start, end - first, first - axis->pad} : (part){0};
}

void sb_depthwise_clear(const sb_kernels *isa, const sb_conv_geometry *conv,
                        const sb_depthwise_layout *layout, const sb_box *box, float padding,
                        float *staged) {
  part real[SB_AXES];
  for (size_t a = 0; a < SB_AXES; a++) {
    real[a] = real_part(&conv->axes[a], box->axes[a]);
  }
  /* Where a copy leaves part of a vector, stale bits could be subnormal, and so very slow. */
  const bool fills_vectors = conv->x.pixel == 1 || conv->groups % isa->width == 0;
  size_t done = 0;
  for (size_t plane = 0; fills_vectors && plane < real[SB_DEPTH].count; plane++) {
    for (size_t row = 0; row < real[SB_HEIGHT].count; row++) {
      const size_t start = (real[SB_DEPTH].first + plane) * layout->pitch[SB_DEPTH] +
                           (real[SB_HEIGHT].first + row) * layout->pitch[SB_HEIGHT] +
                           real[SB_WIDTH].first * isa->width;
      sb_fill(staged + done, start - done, padding);
      done = start + real[SB_WIDTH].count * isa->width;
    }
  }
  sb_fill(staged + done, layout->floats - done, padding);
}

void sb_depthwise_fill(const sb_kernels *isa, const sb_conv_geometry *conv,
                       const sb_depthwise_layout *layout, const sb_box *box, const size_t *inputs,
                       const float *x, size_t channels, bool fetches, float *staged) {
  size_t counts[SB_AXES];
  size_t source = 0;
  for (size_t a = 0; a < SB_AXES; a++) {
    const part real = real_part(&conv->axes[a], box->axes[a]);
    if (real.count == 0) {
      return;
    }
    counts[a] = real.count;
    source = source * conv->axes[a].input + real.source;
    staged += real.first * layout->pitch[a];
  }
  const size_t width = conv->axes[SB_WIDTH].input;
  /* Whole rows follow one another in x, and make one long run. */
  const size_t rows_at_once = counts[SB_WIDTH] == width ? counts[SB_HEIGHT] : 1;
  for (size_t plane = 0; plane < counts[SB_DEPTH]; plane++) {
    const float *from = x + (source + plane * conv->axes[SB_HEIGHT].input * width) * conv->x.pixel;
    float *to = staged + plane * layout->pitch[SB_DEPTH];
    if (conv->x.pixel > 1) {
      if (fetches) {
        sb_fetch_rows(from, width * conv->x.pixel, counts[SB_HEIGHT],
                      counts[SB_WIDTH] * conv->x.pixel);
      }
      isa->copy(&(sb_copy_box){.planes = counts[SB_HEIGHT],
                               .rows = counts[SB_WIDTH],
                               .columns = channels,
                               .source = from,
                               .source_plane = width * conv->x.pixel,
                               .source_row = conv->x.pixel,
                               .source_column = 1,
                               .target = to,
                               .target_plane = layout->pitch[SB_HEIGHT],
                               .target_row = isa->width});
      continue;
    }
    for (size_t row = 0; row < counts[SB_HEIGHT]; row += rows_at_once) {
      isa->transpose(from + row * width, conv->x.channel, channels, rows_at_once * counts[SB_WIDTH],
                     to + row * layout->pitch[SB_HEIGHT], inputs, isa->width);
    }
  }
}
