#include "cpu/conv/stage.h"

#define LINE_FLOATS (SB_CACHE_LINE / sizeof(float))

/* Taps whose inputs lie a whole number of strides apart can share a run, unless they are so far
 * apart that a run for each is smaller. */
static sb_staged_axis axis_layout(const sb_axis *axis, size_t outputs, bool share) {
  const size_t divisor = sb_common_divisor(axis->stride, axis->dilation);
  const size_t segments = sb_min(axis->kernel, axis->stride / divisor);
  const size_t shift = axis->dilation / divisor;
  const size_t length = outputs + (axis->kernel - 1) / segments * shift;
  if (share && sb_multiply(segments, length) < sb_multiply(axis->kernel, outputs)) {
    return (sb_staged_axis){.segments = segments, .length = length, .shift = shift};
  }
  return (sb_staged_axis){.segments = axis->kernel, .length = outputs};
}

sb_stage sb_stage_layout(const sb_conv_geometry *conv, const sb_box *largest, bool join_rows) {
  sb_stage stage;
  size_t pitch = 1;
  for (size_t a = SB_AXES; a-- > 0;) {
    const bool joined = join_rows && a == SB_WIDTH && largest->axes[SB_HEIGHT].count > 1;
    stage.axes[a] = axis_layout(&conv->axes[a], largest->axes[a].count, !joined);
    stage.axes[a].pitch = pitch;
    pitch = sb_multiply(pitch, stage.axes[a].length);
  }
  for (size_t a = SB_AXES; a-- > 0;) {
    stage.axes[a].segment_pitch = pitch;
    pitch = sb_multiply(pitch, stage.axes[a].segments);
  }
  stage.channel_pitch = pitch < SB_LEAST_PADDED_LINES * LINE_FLOATS ? pitch : sb_odd_lines(pitch);
  return stage;
}

size_t sb_stage_floats(const sb_stage *stage, size_t channels) {
  return sb_add(sb_multiply(channels, stage->channel_pitch), LINE_FLOATS);
}

static size_t tap_offset(const sb_staged_axis *axis, size_t tap) {
  return tap % axis->segments * axis->segment_pitch +
         tap / axis->segments * axis->shift * axis->pitch;
}

void sb_stage_offsets(const sb_conv_geometry *conv, const sb_stage *stage, const size_t *slots,
                      size_t *offsets) {
  for (size_t tap = 0; tap < conv->taps; tap++) {
    size_t offset = 0;
    for (size_t a = SB_AXES, rest = tap; a-- > 0; rest /= conv->axes[a].kernel) {
      offset += tap_offset(&stage->axes[a], rest % conv->axes[a].kernel);
    }
    for (size_t p = tap; p < conv->k; p += conv->taps, offset += stage->channel_pitch) {
      offsets[slots ? slots[p] : p] = offset;
    }
  }
}

/* The part of one run that is real input. */
typedef struct {
  size_t count, source, target;
} part;

static part real_part(const sb_axis *axis, const sb_staged_axis *staged, sb_range outputs,
                      size_t segment) {
  const size_t start = outputs.first * axis->stride + segment * axis->dilation;
  const size_t end = axis->pad + axis->input;
  const size_t length = outputs.count + (axis->kernel - 1) / staged->segments * staged->shift;
  const size_t first = start < axis->pad ? sb_divide_up(axis->pad - start, axis->stride) : 0;
  const size_t last = start < end ? sb_min(length, sb_divide_up(end - start, axis->stride)) : 0;
  if (first >= last) {
    return (part){0};
  }
  return (part){last - first, start + first * axis->stride - axis->pad,
                segment * staged->segment_pitch + first * staged->pitch};
}

/* How many of a channel's first floats sb_stage_fill() writes without a gap. */
static size_t solid_floats(const sb_conv_geometry *conv, const sb_stage *stage, const sb_box *box) {
  size_t floats = 1;
  for (size_t a = SB_AXES; a-- > 0;) {
    const part real = real_part(&conv->axes[a], &stage->axes[a], box->axes[a], 0);
    if (real.target != 0 || real.count == 0) {
      return 0;
    }
    floats *= floats == stage->axes[a].pitch ? real.count : 1;
  }
  return floats;
}

/* Besides padding this clears the gaps that whole vectors run into: stale bits there could be
 * subnormal, which is very slow on some CPUs. */
void sb_stage_clear(const sb_conv_geometry *conv, const sb_stage *stage, const sb_box *box,
                    size_t channels, float padding, float *staged) {
  const size_t solid = solid_floats(conv, stage, box);
  if (solid < stage->channel_pitch / 2) {
    sb_fill(staged, sb_stage_floats(stage, channels), padding);
    return;
  }
  for (size_t channel = 0; channel < channels; channel++, staged += stage->channel_pitch) {
    sb_fill(staged + solid, stage->channel_pitch - solid, padding);
  }
  sb_fill(staged, LINE_FLOATS, padding);
}

/* The same copy, of a source whose planes are interleaved. */
static void transpose_box(const sb_kernels *isa, const sb_copy_box *box, const size_t *by_plane) {
  for (size_t row = 0; row < box->rows; row++) {
    for (size_t column = 0; column < box->columns; column += isa->width) {
      const size_t count = sb_min(isa->width, box->columns - column);
      isa->transpose(box->source + row * box->source_row + column * box->source_column,
                     box->source_column, count, box->planes,
                     box->target + row * box->target_row + column, by_plane, count);
    }
  }
}

static void fill_plane(const sb_kernels *isa, const sb_conv_geometry *conv, const sb_stage *stage,
                       const sb_box *box, const size_t *by_channel, const float *x, size_t channels,
                       float *staged) {
  const sb_axis *height = &conv->axes[SB_HEIGHT];
  const sb_axis *width = &conv->axes[SB_WIDTH];
  for (size_t down = 0; down < stage->axes[SB_HEIGHT].segments; down++) {
    const part rows = real_part(height, &stage->axes[SB_HEIGHT], box->axes[SB_HEIGHT], down);
    for (size_t across = 0; rows.count && across < stage->axes[SB_WIDTH].segments; across++) {
      const part columns = real_part(width, &stage->axes[SB_WIDTH], box->axes[SB_WIDTH], across);
      if (columns.count == 0) {
        continue;
      }
      sb_copy_box copy = {
          .planes = channels,
          .rows = rows.count,
          .columns = columns.count,
          .source = x + (rows.source * width->input + columns.source) * conv->x.pixel,
          .source_plane = conv->x.channel,
          .source_row = height->stride * width->input * conv->x.pixel,
          .source_column = width->stride * conv->x.pixel,
          .target = staged + rows.target + columns.target,
          .target_plane = stage->channel_pitch,
          .target_row = stage->axes[SB_HEIGHT].pitch,
      };
      if (copy.target_row == copy.columns && copy.source_row == copy.columns * copy.source_column) {
        copy.columns *= copy.rows;
        copy.rows = 1;
      }
      if (conv->x.pixel == 1 || sb_gathers(isa, channels)) {
        isa->copy(&copy);
      } else {
        transpose_box(isa, &copy, by_channel);
      }
    }
  }
}

void sb_stage_fill(const sb_kernels *isa, const sb_conv_geometry *conv, const sb_stage *stage,
                   const sb_box *box, const size_t *by_channel, const float *x, size_t channels,
                   float *staged) {
  const sb_axis *depth = &conv->axes[SB_DEPTH];
  const size_t plane = conv->axes[SB_HEIGHT].input * conv->axes[SB_WIDTH].input * conv->x.pixel;
  for (size_t segment = 0; segment < stage->axes[SB_DEPTH].segments; segment++) {
    const part planes = real_part(depth, &stage->axes[SB_DEPTH], box->axes[SB_DEPTH], segment);
    for (size_t i = 0; i < planes.count; i++) {
      fill_plane(isa, conv, stage, box, by_channel, x + (planes.source + i * depth->stride) * plane,
                 channels, staged + planes.target + i * stage->axes[SB_DEPTH].pitch);
    }
  }
}

sb_runs sb_stage_runs(const sb_stage *stage, const sb_box *box) {
  sb_runs runs = {box->axes[SB_DEPTH].count, box->axes[SB_HEIGHT].count, box->axes[SB_WIDTH].count};
  if (runs.length == stage->axes[SB_HEIGHT].pitch) {
    runs = (sb_runs){runs.planes, 1, runs.rows * runs.length};
  }
  if (runs.rows == 1 && runs.length == stage->axes[SB_DEPTH].pitch) {
    runs = (sb_runs){1, 1, runs.planes * runs.length};
  }
  return runs;
}
