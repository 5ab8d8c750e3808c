#include "cpu/costs.h"

#include "cpu/tiles/tiles.h"
#include "ops/operations.h"

static size_t turn_slots(const sb_kernels *isa, size_t fmas, size_t loads) {
  const size_t percent = isa->width == SB_MOST_WIDTH ? SB_WIDE_LOAD_PERCENT : SB_LOAD_PERCENT;
  return isa->emulates_fma ? fmas * SB_EMULATED_FMA_SLOTS
                           : sb_max(sb_max(fmas, loads * percent / 100), SB_FMAS_IN_FLIGHT);
}

static size_t sample(size_t size) { return sb_min(size, SB_MOST_SAMPLED); }

uint64_t sb_peak_ticks(const sb_kernels *isa, size_t k) {
  return k * SB_ISSUE_SLOT * (isa->emulates_fma ? SB_EMULATED_FMA_SLOTS : 1) / isa->width;
}

uint64_t sb_dot_ticks(const sb_kernels *isa, size_t rows, size_t columns, size_t k) {
  const size_t tall = sb_min(rows, isa->dot_strips->rows);
  const size_t wide = sb_min(columns, isa->dot_strips->columns);
  const size_t parts = sb_divide_up(sb_lanes, isa->width);
  const size_t groups = sb_divide_up(tall, isa->dot_group);
  const size_t sums = groups * wide * parts;
  const uint64_t tail = k % sb_lanes * SB_DOT_TAIL_SLOTS * (tall + wide);
  const uint64_t slots = (uint64_t)(k / sb_lanes) * turn_slots(isa, sums, (groups + wide) * parts) +
                         tail + sums * SB_DOT_FINISH_SLOTS + SB_TILE_SLOTS;
  return (slots + (isa->dot_group > 1 ? slots / SB_GROUPED_DOT_LOSS : 0)) * SB_ISSUE_SLOT /
             (tall * wide) +
         1;
}

/* Tiles of so many rows and vectors at most, each of which reads so many tables. */
static uint64_t chain_ticks(const sb_kernels *isa, size_t rows, size_t columns, size_t k,
                            size_t tallest, size_t widest, size_t tables) {
  const size_t vectors = sb_divide_up(sample(columns), isa->width);
  const size_t strips = sb_divide_up(vectors, widest);
  const size_t bands = sb_divide_up(sample(rows), tallest);
  const size_t sums = sample(rows) * vectors, tiles = strips * bands;
  const size_t loads = bands * vectors + strips * sample(rows) + tiles * tables;
  const uint64_t turn = sb_max(turn_slots(isa, sums, loads), tiles * SB_FMAS_IN_FLIGHT);
  const uint64_t slots = k * turn + sums * SB_BROADCAST_FINISH_SLOTS + tiles * SB_TILE_SLOTS;
  return slots * SB_ISSUE_SLOT / (sample(rows) * sample(columns)) + 1;
}

uint64_t sb_broadcast_ticks(const sb_kernels *isa, size_t rows, size_t columns, size_t k,
                            bool wide) {
  return chain_ticks(isa, rows, columns, k, sb_tallest_tile(isa, wide),
                     wide ? isa->wide_vectors : isa->broadcast_vectors, 2);
}

bool sb_gains_by_wide_tiles(const sb_kernels *isa, size_t rows, size_t columns, size_t k) {
  return isa->wide_vectors > isa->broadcast_vectors && columns > sb_strip_columns(isa) &&
         sb_broadcast_ticks(isa, rows, columns, k, true) <=
             sb_broadcast_ticks(isa, rows, columns, k, false);
}

uint64_t sb_direct_ticks(const sb_kernels *isa, size_t rows, size_t columns, size_t k) {
  return chain_ticks(isa, rows, columns, k, isa->direct_rows, isa->direct_vectors, 1);
}

uint64_t sb_paired_ticks(const sb_kernels *isa, size_t rows, size_t columns, size_t k) {
  const size_t vectors = sb_divide_up(sample(columns), isa->width);
  const size_t strips = sb_divide_up(vectors, sb_paired_vectors(isa, k));
  const size_t sums = isa->paired_rows * vectors;
  const size_t loads = vectors + strips * isa->paired_rows;
  /* A turn serves two terms. */
  const uint64_t turn = sb_max(turn_slots(isa, 2 * sums, 2 * loads), strips * SB_FMAS_IN_FLIGHT);
  const uint64_t slots = k * turn / 2 + sums * SB_PAIRED_FINISH_SLOTS + SB_TILE_SLOTS;
  return slots * SB_ISSUE_SLOT * sb_divide_up(sample(rows), isa->paired_rows) /
             (sample(rows) * sample(columns)) +
         1;
}

uint64_t sb_depthwise_ticks(const sb_kernels *isa, size_t channels, size_t k) {
  const uint64_t slots =
      (uint64_t)k * (isa->emulates_fma ? SB_EMULATED_FMA_SLOTS : 1) + SB_DEPTHWISE_FINISH_SLOTS;
  return slots * SB_ISSUE_SLOT * sb_divide_up(sample(channels), isa->width) / sample(channels);
}

uint64_t sb_stencil_ticks(const sb_kernels *isa, size_t columns, size_t k) {
  /* Each term is an unaligned load, and wider ones more often straddle two cache lines. */
  const uint64_t slots =
      (uint64_t)k *
          (isa->emulates_fma ? SB_EMULATED_FMA_SLOTS : 1 + isa->width / SB_FLOATS_PER_SPLIT_LOAD) +
      SB_STENCIL_FINISH_SLOTS;
  return slots * SB_ISSUE_SLOT * sb_divide_up(sample(columns), isa->width) / sample(columns);
}

uint64_t sb_op_ticks(const sb_kernels *isa, size_t op) {
  const sb_operation *record = &sb_operations[op];
  const size_t passes =
      record->takes_weight || (record->kind == SB_ROWWISE && !record->reduces) ? SB_ROW_PASSES : 1;
  return sb_copy_ticks(2 * passes) +
         (record->has_polynomial ? sb_peak_ticks(isa, SB_FUNCTION_FMAS) : 0);
}

uint64_t sb_copy_ticks(size_t floats) { return floats * SB_CYCLE / SB_COPIES_PER_CYCLE; }

uint64_t sb_transpose_ticks(const sb_kernels *isa, size_t floats) {
  return floats * SB_CYCLE * SB_TRANSPOSE_CYCLES / isa->width;
}

uint64_t sb_tables_ticks(size_t k) { return k * SB_CYCLE * SB_TABLE_CYCLES; }

uint64_t sb_gather_ticks(size_t floats) { return floats * SB_CYCLE * SB_GATHER_CYCLES; }
