/* The im2col gather. Term p runs over (channel, depth, height, width), last fastest, and padding is
 * a +0 that keeps its place. */
#ifndef SB_PATCHES_CUH
#define SB_PATCHES_CUH

#include "cuda/support.cuh"

/* The inputs of one output pixel. */
struct sb_patch {
  size_t pixel;
  int origin;       /* for small patches: the offset of the first tap, were it not padding */
  unsigned padding; /* for small patches: the flags of the taps that fall in the padding */
};

/* The offset of a pixel's term in one image's group, or -1 for padding. */
SB_APART ptrdiff_t sb_term_offset(const sb_patches &patches, size_t pixel, size_t term) {
  size_t offset = term / patches.taps * patches.input_plane, pitch = 1;
  bool inside = true;
#pragma unroll 1
  for (unsigned a = SB_AXES; a-- > 0;) {
    const sb_axis &axis = patches.axes[a];
    const size_t position =
        pixel % axis.output * axis.stride + term % axis.kernel * axis.dilation - axis.pad;
    inside &= position < axis.input;
    offset += position * pitch;
    pitch *= axis.input;
    pixel /= axis.output;
    term /= axis.kernel;
  }
  return inside ? (ptrdiff_t)offset : -1;
}

SB_INLINE sb_patch sb_find_patch(const sb_patches &patches, size_t pixel) {
  sb_patch patch = {pixel, 0, 0};
  unsigned rest = (unsigned)pixel, pitch = 1, origin = 0;
#pragma unroll 1
  for (unsigned a = SB_AXES; patches.is_small && a-- > 0;) {
    const sb_axis &axis = patches.axes[a];
    const unsigned outputs = (unsigned)axis.output;
    const unsigned start = rest % outputs * (unsigned)axis.stride - (unsigned)axis.pad;
#pragma unroll 1
    for (unsigned tap = 0; patches.first_flag[a] && tap < axis.kernel; tap++) {
      const bool outside = start + tap * (unsigned)axis.dilation >= (unsigned)axis.input;
      patch.padding |= outside ? patches.first_flag[a] << tap : 0;
    }
    origin += start * pitch;
    pitch *= (unsigned)axis.input;
    rest /= outputs;
  }
  patch.origin = (int)origin;
  return patch;
}

/* A term of any small patch. */
struct sb_tap {
  unsigned offset; /* from the origin */
  unsigned flags;  /* one for its tap on each padded axis */
};

SB_INLINE sb_tap sb_find_tap(const sb_patches &patches, unsigned term) {
  const sb_axis *axes = patches.axes;
  const unsigned channel = sb_divide(term, patches.by_taps);
  const unsigned tap = term - channel * patches.by_taps.value;
  const unsigned line = sb_divide(tap, patches.by_width), w = tap - line * patches.by_width.value;
  const unsigned d = sb_divide(line, patches.by_height), h = line - d * patches.by_height.value;
  const unsigned row = d * (unsigned)(axes[SB_DEPTH].dilation * axes[SB_HEIGHT].input) +
                       h * (unsigned)axes[SB_HEIGHT].dilation;
  return {channel * (unsigned)patches.input_plane + row * (unsigned)axes[SB_WIDTH].input +
              w * (unsigned)axes[SB_WIDTH].dilation,
          patches.first_flag[SB_DEPTH] << d % 32 | patches.first_flag[SB_HEIGHT] << h % 32 |
              patches.first_flag[SB_WIDTH] << w % 32};
}

/* One term, for a thread that works alone. `group` is the first channel of the patch's group. */
SB_INLINE float sb_patch_term(const float *group, const sb_patches &patches, const sb_patch &patch,
                              size_t term, float padding) {
  if (patches.is_small) {
    const sb_tap tap = sb_find_tap(patches, (unsigned)term);
    return tap.flags & patch.padding ? padding : group[(unsigned)patch.origin + tap.offset];
  }
  const ptrdiff_t at = sb_term_offset(patches, patch.pixel, term);
  return at < 0 ? padding : group[at];
}

/* Fills box[term][column] with `count` terms from `first` on, and zeros after them. A thread keeps
 * to one column. A warp decodes each of its terms once, and shares the answer. */
template <unsigned DEPTH, unsigned COLUMNS, unsigned PITCH, unsigned THREADS>
SB_INLINE void sb_gather(float *box, const float *group, const sb_patches &patches,
                         const sb_patch &patch, unsigned first, unsigned count) {
  constexpr unsigned EACH = DEPTH * COLUMNS / THREADS;
  static_assert(COLUMNS % SB_WARP == 0 && EACH <= SB_WARP, "a warp shares its terms");
  const unsigned own = threadIdx.x / COLUMNS * EACH;
  float *target = box + own * PITCH + threadIdx.x % COLUMNS;
  if (patches.is_small) {
    /* No axis uses the top flag, so it can stand for a term past the end. */
    constexpr unsigned ABSENT = 1U << 31;
    const unsigned term = own + threadIdx.x % EACH, hidden = patch.padding | ABSENT;
    const sb_tap tap = sb_find_tap(patches, first + term);
    const unsigned flags = term < count ? tap.flags : ABSENT;
    const float *origin = group + patch.origin;
#pragma unroll
    for (unsigned i = 0; i < EACH; i++) {
      sb_start_copy<4>(target + i * PITCH, origin + __shfl_sync(SB_WHOLE_WARP, tap.offset, i),
                       __shfl_sync(SB_WHOLE_WARP, flags, i) & hidden ? 0 : 4);
    }
    return;
  }
#pragma unroll 1
  for (unsigned i = 0; i < EACH; i++) {
    const ptrdiff_t at =
        own + i < count ? sb_term_offset(patches, patch.pixel, first + own + i) : -1;
    sb_start_copy<4>(target + i * PITCH, group + (at < 0 ? 0 : at), at < 0 ? 0 : 4);
  }
}

#endif
