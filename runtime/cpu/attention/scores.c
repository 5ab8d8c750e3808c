/* A block's scores. However a key is hidden, it gets a bias of -Inf, which replaces its score. */
#include "core/float_bits.h"
#include "cpu/attention/plan.h"
#include "cpu/kernel_support.h"

static size_t minus(size_t a, size_t b) { return a > b ? a - b : 0; }

sb_range sb_keys_in_reach(const sb_attention_plan *plan, size_t first, size_t last) {
  const samebits_attention_desc *desc = plan->desc;
  const size_t end = plan->shape.queries_end;
  const size_t window = desc->window ? desc->window : SIZE_MAX;
  const size_t begin = sb_min(desc->keys, minus(end + first + 1, sb_add(desc->queries, window)));
  const size_t beyond = sb_add(end + last, desc->causal ? 1 : window);
  return (sb_range){begin, minus(sb_min(desc->keys, minus(beyond, desc->queries)), begin)};
}

/* The part of a piece that a row reaches, counted from the piece's first key. */
static sb_range reach_of(const sb_queries *block, size_t row, sb_range piece) {
  const size_t query = block->query + row * block->query_step;
  const sb_range all = sb_keys_in_reach(block->plan, query, query);
  const size_t start = block->keys.first + piece.first;
  const size_t first = sb_min(minus(all.first, start), piece.count);
  return (sb_range){first, sb_min(minus(all.first + all.count, start), piece.count) - first};
}

static void hide(float *biases, size_t count) {
  for (size_t i = 0; i < count; i++) {
    biases[i] = sb_float(SB_MINUS_INFINITY_BITS);
  }
}

static bool is_masked(const sb_queries *block, sb_range piece) {
  for (size_t row = 0; block->mask && row < (block->mask_stride ? block->rows : 1); row++) {
    if (memchr(block->mask + row * block->mask_stride + piece.first, 0, piece.count)) {
      return true;
    }
  }
  return false;
}

/* Each row's biases for a piece of the block's keys. They have no data if all are 0. */
static sb_matrix biases_of(const sb_queries *block, sb_range piece) {
  const float *given = block->bias ? block->bias + piece.first : NULL;
  const bool has_edge = reach_of(block, 0, piece).count < piece.count ||
                        reach_of(block, block->rows - 1, piece).count < piece.count;
  if (!has_edge && !is_masked(block, piece)) {
    return (sb_matrix){given, block->bias_stride, 1};
  }
  const bool rows_differ = has_edge || block->mask_stride || block->bias_stride;
  float *rows = sb_part(block, SB_BIAS_ROWS);
  for (size_t row = 0; row < (rows_differ ? block->rows : 1); row++) {
    float *own = rows + row * piece.count;
    block->plan->isa->attention_mask(
        block->mask ? block->mask + row * block->mask_stride + piece.first : NULL,
        given ? given + row * block->bias_stride : NULL, piece.count, own);
    if (has_edge) {
      const sb_range reach = reach_of(block, row, piece);
      hide(own, reach.first);
      hide(own + reach.first + reach.count, piece.count - reach.first - reach.count);
    }
  }
  return (sb_matrix){rows, rows_differ ? piece.count : 0, 1};
}

static sb_range piece_from(const sb_queries *block, size_t key) {
  return (sb_range){key, sb_min(block->plan->piece, block->keys.count - key)};
}

static void finish_scores(const sb_queries *block, sb_query_rows rows, float *peaks) {
  const samebits_attention_desc *desc = block->plan->desc;
  block->plan->isa->attention_scores(rows, desc->scale, desc->head_size, desc->soft_cap, peaks);
}

static void run_dots(const sb_queries *block, sb_dot_block dots) {
  const sb_kernels *isa = block->plan->isa;
  dots.k = block->plan->desc->head_size;
  dots.interleaved = sb_part(block, SB_OPERAND);
  sb_interleave(isa, dots.x, dots.x_stride, dots.rows, dots.k, sb_part(block, SB_OPERAND));
  sb_run_dot(isa, &dots);
}

void sb_weigh_in_rows(const sb_queries *block) {
  const sb_attention_plan *plan = block->plan;
  float *scores = sb_part(block, SB_SCORES), *totals = sb_part(block, SB_TOTALS);
  run_dots(block, (sb_dot_block){.rows = block->rows,
                                 .columns = block->keys.count,
                                 .x = block->q,
                                 .w = block->k,
                                 .out = scores,
                                 .x_stride = block->q_stride,
                                 .w_stride = plan->shape.k.position,
                                 .out_stride = plan->score_stride});
  for (size_t key = 0; key < block->keys.count; key += plan->piece) {
    const sb_range piece = piece_from(block, key);
    const sb_matrix biases = biases_of(block, piece);
    finish_scores(block,
                  (sb_query_rows){block->rows, piece.count, scores + key, biases.data,
                                  plan->score_stride, biases.row_stride},
                  NULL);
  }
  for (size_t row = 0; row < block->rows; row++) {
    float *own = scores + row * plan->score_stride;
    plan->isa->attention_weights(
        (sb_row){.n = block->keys.count, .x = own, .out = own, .total = totals + row});
  }
}

/* ---- Across. The keys are the tiles' rows, and the queries their columns. */

/* Hardware alone fetches too late from memory, and not at all where rows lie far apart. */
static void direct_piece(const sb_queries *block, sb_range piece, float *dots) {
  const sb_attention_plan *plan = block->plan;
  const size_t size = plan->desc->head_size, stride = plan->shape.k.position;
  const sb_broadcast_block scores = {
      .rows = piece.count,
      .columns = sb_pitch(block),
      .k = size,
      .a = {.data = block->k + piece.first * stride},
      .b = {.data = sb_part(block, SB_OPERAND), .panel_stride = sb_panel_stride(plan->isa, size)},
      .out = dots,
      .out_stride = sb_pitch(block),
  };
  sb_run_direct(plan->isa, &scores, stride, &(sb_fetched){.a = true});
  const size_t end = piece.first + piece.count, left = block->keys.count - end;
  if (left) { /* the next piece's first rows, which its own tiles will not prefetch */
    const size_t rows = SB_PAIRED_TILES_AHEAD * plan->isa->paired_rows;
    sb_fetch_rows(block->k + end * stride, stride, sb_min(rows, left), size);
  }
}

static void dot_piece(const sb_queries *block, sb_range piece, float *dots) {
  const size_t pitch = sb_pitch(block), stride = block->plan->shape.k.position;
  if (pitch > block->rows) { /* the spare columns might hold subnormals, which are slow */
    memset(dots, 0, piece.count * pitch * sizeof(float));
  }
  run_dots(block, (sb_dot_block){.rows = piece.count,
                                 .columns = block->rows,
                                 .x = block->k + piece.first * stride,
                                 .w = block->q,
                                 .out = dots,
                                 .x_stride = stride,
                                 .w_stride = block->q_stride,
                                 .out_stride = pitch});
}

static const float *biases_across(const sb_queries *block, sb_range piece) {
  const sb_kernels *isa = block->plan->isa;
  const sb_matrix biases = biases_of(block, piece);
  float *across = biases.data ? sb_part(block, SB_BIASES_ACROSS) : NULL;
  for (size_t row = 0; across && row < block->rows; row += isa->width) {
    isa->transpose(biases.data + row * biases.row_stride, biases.row_stride,
                   sb_min(isa->width, block->rows - row), piece.count, across + row,
                   sb_part(block, SB_BY_SLOT), isa->width);
  }
  return across;
}

void sb_score_across(const sb_queries *block) {
  const sb_attention_plan *plan = block->plan;
  const sb_kernels *isa = plan->isa;
  const size_t pitch = sb_pitch(block), size = plan->desc->head_size;
  float *scores = sb_part(block, SB_SCORES), *peaks = sb_part(block, SB_PEAKS);
  size_t *by_term = sb_part(block, SB_BY_TERM), *by_key = sb_part(block, SB_BY_SLOT);
  if (plan->direct) {
    sb_term_slots(size, isa->width, by_term);
    sb_pack_panels(isa, (sb_matrix){block->q, block->q_stride, 1}, block->rows, size, by_term,
                   sb_part(block, SB_OPERAND));
  }
  for (size_t key = 0; key < plan->piece; key++) {
    by_key[key] = key * pitch;
  }
  hide(peaks, pitch);
  for (size_t key = 0; key < block->keys.count; key += plan->piece) {
    const sb_range piece = piece_from(block, key);
    float *own = scores + key * pitch;
    /* Only the last piece can be too short for a paired tile, so the panels may be lost. */
    (plan->direct && piece.count >= isa->paired_rows ? direct_piece : dot_piece)(block, piece, own);
    finish_scores(
        block, (sb_query_rows){piece.count, pitch, own, biases_across(block, piece), pitch, pitch},
        peaks);
  }
}
