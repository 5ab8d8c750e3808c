#include "core/checks.h"
#include "core/float_bits.h"
#include "ops/shapes.h"

static samebits_status lay_out(const char *name, const size_t given[3], size_t batch, size_t heads,
                               size_t positions, size_t size, sb_heads_layout *layout) {
  const size_t head = sb_multiply(positions, size);
  *layout = (sb_heads_layout){sb_multiply(heads, head), head, size, 0};
  const size_t counts[] = {batch, heads, positions};
  if (given && (given[0] || given[1] || given[2])) {
    *layout = (sb_heads_layout){given[0], given[1], given[2], 0};
    for (size_t i = 0; i < 3; i++) {
      SB_REFUSE_IF(counts[i] > 1 && given[i] < size,
                   "%s_stride[%zu] (%zu) is less than a row (%zu)", name, i, given[i], size);
    }
  }
  layout->span = sb_rows_span(
      batch, sb_rows_span(heads, sb_rows_span(positions, size, layout->position), layout->head),
      layout->batch);
  /* An axis of one position broadcasts. */
  layout->batch *= batch > 1 && layout->span;
  layout->head *= heads > 1 && layout->span;
  layout->position *= positions > 1 && layout->span;
  return sb_check_count(layout->span, name, "its sizes and strides");
}

static samebits_status lay_out_mask(const samebits_attention_desc *desc, const char *name,
                                    const char *shape_name, const size_t given[3],
                                    sb_heads_layout *layout) {
  size_t sizes[] = {desc->batch, desc->heads, desc->queries};
  for (size_t i = 0; i < 3; i++) {
    SB_TRY(sb_check_broadcast(shape_name, i, given[i], sizes[i]));
    sizes[i] = given[i] == 1 ? 1 : sizes[i];
  }
  return lay_out(name, NULL, sizes[0], sizes[1], sizes[2], desc->keys, layout);
}

samebits_status sb_describe_attention(const samebits_attention_desc *desc,
                                      sb_attention_shape *shape) {
  SB_CHECK_DESC(desc);
  shape->kv_heads = desc->kv_heads ? desc->kv_heads : desc->heads;
  shape->value_size = desc->value_size ? desc->value_size : desc->head_size;
  shape->queries_end = desc->upper_left ? desc->queries : desc->keys;
  SB_REFUSE_IF(desc->head_size == 0, "head_size is 0");
  SB_REFUSE_IF((sb_bits(desc->scale) & SB_INFINITY_BITS) == SB_INFINITY_BITS,
               "scale is not finite");
  SB_REFUSE_IF(sb_bits(desc->soft_cap) >= SB_INFINITY_BITS && sb_bits(desc->soft_cap) << 1,
               "soft_cap is negative or not finite");
  SB_REFUSE_IF(desc->kv_heads && desc->heads % desc->kv_heads,
               "heads (%zu) is not divisible by kv_heads (%zu)", desc->heads, desc->kv_heads);
  const size_t batch = desc->batch;
  SB_TRY(
      lay_out("q", desc->q_stride, batch, desc->heads, desc->queries, desc->head_size, &shape->q));
  SB_TRY(
      lay_out("k", desc->k_stride, batch, shape->kv_heads, desc->keys, desc->head_size, &shape->k));
  SB_TRY(lay_out("v", desc->v_stride, batch, shape->kv_heads, desc->keys, shape->value_size,
                 &shape->v));
  SB_TRY(lay_out("out", desc->out_stride, batch, desc->heads, desc->queries, shape->value_size,
                 &shape->out));
  sb_step steps[] = {{batch, shape->out.batch},
                     {desc->heads, shape->out.head},
                     {desc->queries, shape->out.position}};
  SB_REFUSE_IF(shape->out.span && sb_rows_collide(steps, 3, shape->value_size),
               "out_stride makes the outputs overlap one another");
  shape->mask = shape->bias = (sb_heads_layout){0};
  if (desc->mask) {
    SB_TRY(lay_out_mask(desc, "mask", "mask_shape", desc->mask_shape, &shape->mask));
  }
  return desc->bias ? lay_out_mask(desc, "bias", "bias_shape", desc->bias_shape, &shape->bias)
                    : SAMEBITS_OK;
}

samebits_status sb_check_attention_memory(const samebits_attention_desc *desc,
                                          const sb_attention_shape *shape) {
  if (shape->out.span == 0) {
    return SAMEBITS_OK;
  }
  const sb_span spans[] = {
      {"out", desc->out, shape->out.span},    {"q", desc->q, shape->q.span},
      {"k", desc->k, shape->k.span},          {"v", desc->v, shape->v.span},
      {"bias", desc->bias, shape->bias.span},
  };
  SB_TRY(sb_check_memory(spans, SB_COUNT(spans), desc->scratch, desc->scratch_bytes));
  SB_REFUSE_IF(sb_overlap(desc->mask, shape->mask.span, desc->out, shape->out.span * sizeof(float)),
               "out overlaps mask");
  SB_REFUSE_IF(sb_overlap(desc->mask, shape->mask.span, desc->scratch, desc->scratch_bytes),
               "scratch overlaps mask");
  return SAMEBITS_OK;
}
