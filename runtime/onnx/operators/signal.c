/* Fourier transforms, their windows, and the mel filters. The last two are made in float64. */
#include <string.h>

#include "onnx/operator.h"

/* x ends in an axis of 1 for a real signal, or of 2 for a complex one. */
static ox_tensor spectrum(ox_run *run, ox_tensor x, ox_tensor window, size_t axis, size_t length,
                          bool onesided) {
  const bool real = onesided && x.shape[x.rank - 1] == 1;
  const ox_tensor y = OX_APPLY(
      run, (.op = real ? SAMEBITS_RFFT : SAMEBITS_FFT, .axis = (int64_t)axis, .length = length),
      real ? ox_select(x, x.rank - 1, 0) : x, window);
  return onesided ? ox_narrow(y, axis, 0, length / 2 + 1) : y;
}

static size_t length_of(ox_run *run, size_t input, int64_t absent) {
  const size_t length = ox_size(run, ox_input_int(run, input, absent));
  OX_REQUIRE(run, length > 0, "a length or a step is 0");
  return length;
}

static void dft(ox_run *run) {
  const ox_tensor x = ox_float(run, 0);
  const int64_t given = ox_opset(run) < 20 ? ox_int(run, "axis", 1) : ox_input_int(run, 2, -2);
  const size_t axis = ox_axis(run, given, x.rank);
  OX_REQUIRE(run, axis + 1 < x.rank, "the last axis holds real and imaginary parts, not a signal");
  const bool onesided = ox_int(run, "onesided", 0);
  const int64_t count = (int64_t)x.shape[axis];
  if (!ox_int(run, "inverse", 0)) {
    ox_output(run, 0, spectrum(run, x, OX_NONE, axis, length_of(run, 1, count), onesided));
    return;
  }
  const ox_tensor y =
      OX_APPLY(run,
               (.op = onesided ? SAMEBITS_IRFFT : SAMEBITS_IFFT, .axis = (int64_t)axis,
                .length = length_of(run, 1, onesided ? 2 * (count - 1) : count)),
               x);
  ox_output(run, 0, onesided ? ox_unsqueeze(run, y, y.rank) : y);
}

static void stft(ox_run *run) {
  ox_tensor x = ox_float(run, 0);
  ox_require_rank(run, x, 2, 3);
  x = x.rank == 2 ? ox_unsqueeze(run, x, 2) : x; /* as PyTorch's exporter writes it */
  const ox_tensor window = ox_optional_float(run, 2);
  const size_t samples = x.shape[1], hop = length_of(run, 1, 0);
  const size_t length = length_of(run, 3, (int64_t)(window.type ? ox_count(window) : samples));
  OX_REQUIRE(run, length <= samples, "a frame has %zu samples, but the signal only %zu", length,
             samples);
  /* A view in which the frames overlap. */
  ox_tensor frames =
      ox_unsqueeze(run, ox_stride(x, 1, 0, 1 + (samples - length) / hop, (ptrdiff_t)hop), 2);
  frames.shape[2] = length;
  frames.strides[2] = x.strides[1];
  ox_view(run, NULL, OX_FLOAT32, frames.rank, frames.shape); /* checks its size */
  ox_output(run, 0, spectrum(run, frames, window, 2, length, ox_int(run, "onesided", 1)));
}

/* ---- Arithmetic in float64 ---- */

static ox_tensor number(ox_run *run, double value) {
  return ox_clone(run, ox_view(run, &value, OX_FLOAT64, 0, NULL));
}

/* first + i * span / parts, for each i < count */
static ox_tensor ramp(ox_run *run, size_t count, ox_tensor first, ox_tensor span, size_t parts) {
  ox_tensor x =
      ox_binary(run, SAMEBITS_MULTIPLY, ox_cast(run, ox_iota(run, count), OX_FLOAT64), span);
  return ox_binary(run, SAMEBITS_ADD, ox_by_int(run, SAMEBITS_DIVIDE, x, (int64_t)parts), first);
}

static void give_as_asked(ox_run *run, ox_tensor x) {
  const int64_t type = ox_int(run, "output_datatype", OX_FLOAT32);
  ox_output(run, 0, ox_cast(run, x, ox_type_of_number(run, (uint64_t)type)));
}

/* ---- Windows ---- */

enum { HANN, HAMMING, BLACKMAN, HAMMING_HAS_ATTRIBUTES = 29 };

/* Sums of cosines: a0 - a1 cos(t) + a2 cos(2t). */
static void window(ox_run *run) {
  static const double terms[][3] = {
      [HANN] = {0.5, 0.5, 0}, [HAMMING] = {25. / 46, 21. / 46, 0}, [BLACKMAN] = {0.42, 0.5, 0.08}};
  static const double turns[] = {0, 6.283185307179586, 12.566370614359172};
  double a[3];
  memcpy(a, terms[ox_variant(run)], sizeof a);
  if (ox_variant(run) == HAMMING && ox_opset(run) >= HAMMING_HAS_ATTRIBUTES) {
    a[0] = ox_real(run, "alpha", 0.54F);
    a[1] = ox_real(run, "beta", 0.46F);
  }
  const size_t size = ox_size(run, ox_input_int(run, 0, -1));
  const size_t period = size - (size && !ox_int(run, "periodic", 1));
  ox_tensor sum = number(run, a[0]);
  for (size_t i = 1; i < 3; i++) {
    const ox_tensor angles = ramp(run, size, number(run, 0), number(run, turns[i]), period);
    const ox_tensor term =
        ox_binary(run, SAMEBITS_MULTIPLY, ox_unary(run, SAMEBITS_COS, angles), number(run, a[i]));
    sum = ox_binary(run, i == 1 ? SAMEBITS_SUBTRACT : SAMEBITS_ADD, sum, term);
  }
  give_as_asked(run, sum);
}

/* ---- Mel filters ---- */

enum { CORNER_HERTZ = 700 };

/* The mel scale, but for a constant factor. */
static ox_tensor pitch_of(ox_run *run, size_t input) {
  ox_tensor x = ox_reshape(run, ox_cast(run, ox_input(run, input), OX_FLOAT64), OX_SHAPE(1));
  x = ox_by_int(run, SAMEBITS_DIVIDE, x, CORNER_HERTZ);
  return ox_unary(run, SAMEBITS_LOG, ox_by_int(run, SAMEBITS_ADD, x, 1));
}

/* The spectrum's bins at `count` evenly spaced pitches, of which the upper edge is not one. */
static const int64_t *mel_points(ox_run *run, size_t count, size_t length) {
  const ox_tensor low = pitch_of(run, 3);
  ox_tensor x =
      ramp(run, count, low, ox_binary(run, SAMEBITS_SUBTRACT, pitch_of(run, 4), low), count);
  x = ox_by_int(run, SAMEBITS_SUBTRACT, ox_unary(run, SAMEBITS_EXP, x), 1);
  x = ox_by_int(run, SAMEBITS_MULTIPLY, x, CORNER_HERTZ * ((int64_t)length + 1));
  x = ox_by_int(run, SAMEBITS_DIVIDE, x, (int64_t)length_of(run, 2, 0));
  return ox_dense(run, ox_cast(run, x, OX_INT64)).data;
}

/* Each filter is a triangle over three points, so each weight is a ratio of whole numbers. */
static void mel_weight_matrix(ox_run *run) {
  const size_t filters = length_of(run, 0, 0), length = length_of(run, 1, 0), bins = length / 2 + 1;
  const ox_tensor heights = ox_zeros(run, OX_INT64, OX_SHAPE(bins, filters));
  const ox_tensor widths = ox_new(run, OX_INT64, OX_SHAPE(bins, filters));
  ox_copy(run, widths, ox_int_tensor(run, 1));
  const int64_t *points = mel_points(run, filters + 2, length);
  for (size_t filter = 0; filter < filters; filter++) {
    const int64_t left = points[filter], peak = points[filter + 1], right = points[filter + 2];
    OX_REQUIRE(run, left >= 0 && left <= peak && peak < (int64_t)bins && right <= (int64_t)bins,
               "the edges do not lie in order between 0 and half the sample rate");
    for (int64_t bin = left; bin <= peak || bin < right; bin++) {
      const size_t at = (size_t)bin * filters + filter;
      ((int64_t *)heights.data)[at] = bin == peak ? 1 : bin < peak ? bin - left : right - bin;
      ((int64_t *)widths.data)[at] = bin == peak ? 1 : bin < peak ? peak - left : right - peak;
    }
  }
  give_as_asked(run, ox_binary(run, SAMEBITS_DIVIDE, ox_cast(run, heights, OX_FLOAT64),
                               ox_cast(run, widths, OX_FLOAT64)));
}

const ox_operator ox_signal_operators[] = {
    OX_OP("DFT", dft, 3, "axis inverse onesided"),
    OX_OP("STFT", stft, 4, "onesided"),
    OX_OP("HannWindow", window, 1, "output_datatype periodic", .variant = HANN),
    OX_OP("HammingWindow", window, 1, "output_datatype periodic alpha beta", .variant = HAMMING),
    OX_OP("BlackmanWindow", window, 1, "output_datatype periodic", .variant = BLACKMAN),
    OX_OP("MelWeightMatrix", mel_weight_matrix, 5, "output_datatype"),
    OX_END};
