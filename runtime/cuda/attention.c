/* Attention as four kernels: dot products into scratch, weights in their place, the weights times
 * v, and the division. A call whose scores would be too large is done in parts. */
#include "core/checks.h"
#include "core/sizes.h"
#include "cuda/product.h"
#include "cuda/tuning.h"

enum { LINE_FLOATS = 32 };

/* So many of each, or from which of each on. */
typedef struct {
  size_t batch, kv_heads, queries;
} part;

typedef struct {
  const samebits_attention_desc *desc;
  sb_attention_shape shape;
  size_t sharing; /* heads to one of k and v */
  size_t window;  /* never 0, and never so large that positions overflow */
  part most;
  size_t pitch, bytes;
} plan;

static size_t keys_in_reach(const plan *self, size_t queries) {
  return sb_min(self->desc->keys, 2 * self->window + queries + sb_cuda_lanes);
}

static samebits_status make_plan(const samebits_attention_desc *desc, plan *self) {
  *self = (plan){.desc = desc};
  SB_TRY(sb_describe_attention(desc, &self->shape));
  if (self->shape.out.span == 0) {
    return SAMEBITS_OK;
  }
  if (desc->keys > SB_MOST_TERMS || desc->heads > SB_MOST_TERMS) {
    return SB_FAIL(SAMEBITS_UNSUPPORTED, "on a GPU, keys and heads must be below 2^31");
  }
  const size_t everything = desc->keys + desc->queries;
  self->sharing = desc->heads / self->shape.kv_heads;
  self->window = desc->window ? sb_min(desc->window, everything) : everything;
  const size_t queries = sb_min(desc->queries, sb_max(self->window, SB_WINDOW_QUERIES));
  self->pitch = sb_round_up(keys_in_reach(self, queries), LINE_FLOATS);
  /* A row has its total too. */
  const size_t query_bytes = sb_multiply(self->sharing, (self->pitch + 1) * sizeof(float));
  const size_t fitting = sb_max(SB_MOST_SCORE_MIB * SB_KIB * SB_KIB / sb_max(query_bytes, 1), 1);
  part *most = &self->most;
  most->queries = sb_max(sb_min(queries, fitting), 1);
  most->kv_heads = sb_max(sb_min(self->shape.kv_heads, fitting / most->queries), 1);
  most->batch = sb_min(desc->batch, fitting / most->queries / most->kv_heads);
  self->bytes =
      sb_add(sb_multiply(most->batch * most->kv_heads * most->queries, query_bytes), SB_CACHE_LINE);
  return sb_check_count(self->bytes / sizeof(float), "scratch", "heads and keys");
}

samebits_status samebits_cuda_attention_scratch_bytes(const samebits_attention_desc *desc,
                                                      size_t *bytes) {
  plan self;
  SB_TRY(make_plan(desc, &self));
  SB_TRY(sb_check_given(bytes, "bytes"));
  *bytes = self.bytes;
  return SAMEBITS_OK;
}

static size_t clamp(ptrdiff_t position, size_t end) {
  return position < 0 ? 0 : sb_min((size_t)position, end);
}

/* The product of a part's queries, or their weights, with its keys or values. */
static samebits_status multiply(const sb_gpu *gpu, sb_product call, sb_w_layout layout,
                                const plan *self, part count, const sb_heads_layout *x,
                                const sb_heads_layout *w, const sb_heads_layout *out) {
  const size_t sharing = self->sharing;
  const sb_matmul_axis queries = {count.queries, x->position, 0, out->position};
  const sb_matmul_axis heads = {sharing, x->head, 0, out->head};
  /* In decoding, the heads that share keys are the rows, and so read those once. */
  const sb_matmul_axis rows = count.queries > 1 ? queries : heads;
  call.band.kind = count.queries > 1 ? call.band.kind : SB_NO_BAND;
  call.rows = rows.size;
  call.run = call.columns;
  call.x_stride = rows.x;
  call.w_stride = w->position;
  call.out_stride = rows.out;
  call.batch_rank = 3;
  call.batch[0] = count.queries > 1 ? heads : queries;
  call.batch[1] = (sb_matmul_axis){count.kv_heads, sharing * x->head, w->head, sharing * out->head};
  call.batch[2] = (sb_matmul_axis){count.batch, x->batch, w->batch, out->batch};
  sb_product_plan chosen;
  SB_TRY(sb_plan_product(gpu, &call, layout, SAMEBITS_FLOAT32, SB_ANY_TILE, &chosen));
  return sb_launch_product(gpu, &call, &chosen);
}

static samebits_status attend(const sb_gpu *gpu, const plan *self, part first, part count) {
  const samebits_attention_desc *desc = self->desc;
  const sb_attention_shape *shape = &self->shape;
  const ptrdiff_t position =
      (ptrdiff_t)(shape->queries_end + first.queries) - (ptrdiff_t)desc->queries;
  const ptrdiff_t begin = position + 1 - (ptrdiff_t)self->window;
  const ptrdiff_t end = position + (desc->causal ? 1 : (ptrdiff_t)self->window);
  /* The part's keys start on a whole turn of the chains, so that each keeps its lane. */
  const size_t key = clamp(begin, desc->keys) / sb_cuda_lanes * sb_cuda_lanes;
  const size_t keys = clamp(end + (ptrdiff_t)count.queries - 1, desc->keys) - key;
  const size_t head = first.kv_heads * self->sharing;
  const size_t heads = count.kv_heads * self->sharing;
  const size_t rows = count.batch * heads * count.queries;
  const size_t head_floats = count.queries * self->pitch;
  const sb_heads_layout scores = {heads * head_floats, head_floats, self->pitch, 0};
  sb_cuda_heads call = {
      .blocks = {.rows = rows, .n = keys},
      .heads = sb_divisor_of(heads),
      .queries = sb_divisor_of(count.queries),
      .pitch = self->pitch,
      .sharing = self->sharing,
      .head_size = desc->head_size,
      .reach = {SB_BAND_OF_COLUMNS, begin - (ptrdiff_t)key, end - (ptrdiff_t)key},
      .shape = *shape,
      .scores = (float *)sb_align(desc->scratch),
      .out = desc->out + sb_heads_offset(&shape->out, first.batch, head, first.queries),
      .scale = desc->scale,
      .soft_cap = desc->soft_cap,
  };
  call.totals = call.scores + rows * self->pitch;
  if (keys) {
    call.v = desc->v + sb_heads_offset(&shape->v, first.batch, first.kv_heads, key);
    call.bias =
        desc->bias
            ? desc->bias + sb_heads_offset(&shape->bias, first.batch, head, first.queries) + key
            : NULL;
    call.mask =
        desc->mask
            ? desc->mask + sb_heads_offset(&shape->mask, first.batch, head, first.queries) + key
            : NULL;
    const sb_product dots = {
        .columns = keys,
        .k = desc->head_size,
        .body = desc->head_size - desc->head_size % sb_cuda_lanes,
        .x = desc->q + sb_heads_offset(&shape->q, first.batch, head, first.queries),
        .w = desc->k + sb_heads_offset(&shape->k, first.batch, first.kv_heads, key),
        .out = call.scores,
        .band = call.reach,
    };
    SB_TRY(multiply(gpu, dots, SB_W_BY_ROW, self, count, &shape->q, &shape->k, &scores));
  }
  SB_TRY(sb_launch_rows(gpu, sb_cuda_weigh, &call.blocks, &call));
  const sb_product sums = {
      .columns = shape->value_size,
      .k = keys,
      .body = keys,
      .x = call.scores,
      .w = call.v,
      .out = call.out,
      .band = {SB_BAND_OF_TERMS, call.reach.first, call.reach.end},
  };
  SB_TRY(multiply(gpu, sums, SB_W_BY_TERM, self, count, &scores, &shape->v, &shape->out));
  return sb_launch_threads(gpu, &sb_cuda_divide_sums, rows * shape->value_size, &call);
}

samebits_status samebits_cuda_attention(samebits_cuda_stream stream,
                                        const samebits_attention_desc *desc) {
  plan self;
  SB_TRY(make_plan(desc, &self));
  const sb_attention_shape *shape = &self.shape;
  SB_TRY(sb_check_attention_memory(desc, shape));
  if (shape->out.span == 0) {
    return SAMEBITS_OK;
  }
  if (desc->scratch_bytes < self.bytes) {
    return SB_INVALID("scratch_bytes is %zu, but this call needs %zu", desc->scratch_bytes,
                      self.bytes);
  }
  const sb_gpu_operand operands[] = {
      {"q", desc->q},
      {"k", shape->k.span ? desc->k : NULL},
      {"v", shape->v.span ? desc->v : NULL},
      {"mask", shape->mask.span ? desc->mask : NULL},
      {"bias", shape->bias.span ? desc->bias : NULL},
      {"out", desc->out},
      {"scratch", desc->scratch},
  };
  sb_gpu gpu;
  SB_TRY(sb_open_gpu(stream, operands, sizeof operands / sizeof *operands, &gpu));
  const part most = self.most;
  for (part at = {0}; at.batch < desc->batch; at.batch += most.batch) {
    for (at.kv_heads = 0; at.kv_heads < shape->kv_heads; at.kv_heads += most.kv_heads) {
      for (at.queries = 0; at.queries < desc->queries; at.queries += most.queries) {
        const part count = {sb_min(most.batch, desc->batch - at.batch),
                            sb_min(most.kv_heads, shape->kv_heads - at.kv_heads),
                            sb_min(most.queries, desc->queries - at.queries)};
        SB_TRY(attend(&gpu, &self, at, count));
      }
    }
  }
  return SAMEBITS_OK;
}
