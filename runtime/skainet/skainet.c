/* libsamebits_skainet: SKaiNET's arguments, translated for the public interface. */
#include "samebits_skainet.h"

#include <stdio.h>

#include "samebits.h"

static void refuse(const char *function, const char *reason) {
  (void)fprintf(stderr, "samebits: %s: %s\n", function, reason);
}

static void report(const char *function, samebits_status status) {
  if (status != SAMEBITS_OK) {
    refuse(function, samebits_status_message(status));
  }
}

void skainet_fp32_matmul_wt(const float *in, int32_t in_offset, const float *w, int32_t w_offset,
                            float *out, int32_t out_offset, int32_t m, int32_t n, int32_t k) {
  if (m > 0 && n > 0) {
    /* NULL stays NULL, to be refused by name, or ignored when k is 0. */
    report(__func__, samebits_linear(NULL, (size_t)m, (size_t)n, k > 0 ? (size_t)k : 0,
                                     in ? in + in_offset : NULL, w ? w + w_offset : NULL, NULL,
                                     out ? out + out_offset : NULL));
  }
}

/* Places in `geo`. From INPUT on, each is a (depth, height, width) triple. */
enum {
  BATCH,
  IN_CHANNELS,
  OUT_CHANNELS,
  GROUPS,
  INPUT,
  KERNEL = 7,
  STRIDE = 10,
  PADDING = 13,
  DILATION = 16,
  OUTPUT = 19,
  GEO_SIZE = 22
};

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is SKaiNET's */
void skainet_f32_conv(const float *in, const float *w, const float *bias, float *out, float *col,
                      const int32_t *geo) {
  (void)col;
  if (!geo) {
    refuse(__func__, "geo is NULL");
    return;
  }
  for (int i = 0; i < GEO_SIZE; i++) {
    if (geo[i] < (i == GROUPS)) {
      (void)fprintf(stderr, "samebits: %s: geo[%d]%s is %d\n", __func__, i,
                    i == GROUPS ? " (groups)" : "", (int)geo[i]);
      return;
    }
  }
  samebits_conv_desc desc = {
      .rank = 3,
      .batch = (size_t)geo[BATCH],
      .in_channels = (size_t)geo[IN_CHANNELS],
      .out_channels = (size_t)geo[OUT_CHANNELS],
      .groups = (size_t)geo[GROUPS],
      .x = in,
      .w = w,
      .bias = bias,
      .out = out,
  };
  for (int a = 0; a < 3; a++) {
    if (geo[OUTPUT + a] == 0) {
      return;
    }
    desc.input[a] = (size_t)geo[INPUT + a];
    desc.kernel[a] = (size_t)geo[KERNEL + a];
    desc.stride[a] = (size_t)geo[STRIDE + a];
    desc.dilation[a] = (size_t)geo[DILATION + a];
    desc.pad_before[a] = (size_t)geo[PADDING + a];
    desc.output[a] = (size_t)geo[OUTPUT + a];
    const int64_t reach = (int64_t)(geo[OUTPUT + a] - 1) * geo[STRIDE + a] +
                          (int64_t)(geo[KERNEL + a] - 1) * geo[DILATION + a] + 1;
    const int64_t beyond = reach - geo[PADDING + a] - geo[INPUT + a];
    desc.pad_after[a] = beyond > 0 ? (size_t)beyond : 0;
  }
  report(__func__, samebits_conv(NULL, &desc));
}
