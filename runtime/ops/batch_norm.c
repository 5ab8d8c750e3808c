#include "core/checks.h"
#include "ops/shapes.h"

samebits_status sb_describe_batch_norm(const samebits_batch_norm_desc *desc, size_t *floats) {
  SB_CHECK_DESC(desc);
  *floats = sb_multiply(sb_multiply(desc->batch, desc->channels), desc->pixels);
  return sb_check_epsilon(&desc->epsilon);
}

samebits_status sb_check_batch_norm_memory(const samebits_batch_norm_desc *desc, size_t floats) {
  sb_span spans[] = {
      {"out", desc->out, floats},
      {"x", desc->x, floats},
      {"mean", desc->mean, desc->channels},
      {"variance", desc->variance, desc->channels},
      {"weight", desc->weight, desc->weight ? desc->channels : 0},
      {"bias", desc->bias, desc->bias ? desc->channels : 0},
  };
  return sb_check_in_place(spans, SB_COUNT(spans), 1, "batch, channels and pixels");
}
