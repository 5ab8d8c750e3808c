#include "cpu/costs.h"

#include "core/sizes.h"
#include "cpu/tiles/broadcast.h"
#include "ops/operations.h"

/* One FMA or one load. */
#define SLOT (SB_CYCLE / 2)
#define EMULATED_FMA_SLOTS 12
/* Two units, four cycles deep: a turn of a tile's loop takes at least this. */
#define FMAS_IN_FLIGHT 8
/* Setting up a tile and calling it. */
#define TILE_SLOTS 60
/* For each accumulator: zeroing, the tree and the store. */
#define DOT_FINISH_SLOTS 4
#define BROADCAST_FINISH_SLOTS 16
#define PAIRED_FINISH_SLOTS 5
#define STENCIL_FINISH_SLOTS 12
/* Tiles that do half as many FMAs for each byte lose about this share to the second-level cache. */
#define GROUPED_DOT_LOSS 40
#define PAIRED_LOSS 16
/* What exp and its kin cost. */
#define FUNCTION_FMAS 24

static size_t turn_slots(const sb_kernels *isa, size_t fmas, size_t loads) {
  return isa->emulates_fma ? fmas * EMULATED_FMA_SLOTS
                           : sb_max(sb_max(fmas, loads), FMAS_IN_FLIGHT);
}

/* Beyond a few tiles, edges no longer matter, and products stay small. */
static size_t sample(size_t size) { return sb_min(size, 1024); }

uint64_t sb_peak_ticks(const sb_kernels *isa, size_t k) {
  return k * SLOT * (isa->emulates_fma ? EMULATED_FMA_SLOTS : 1) / isa->width;
}

uint64_t sb_dot_ticks(const sb_kernels *isa, size_t rows, size_t columns, size_t k) {
  const size_t tall = sb_min(rows, isa->dot_strips->rows);
  const size_t wide = sb_min(columns, isa->dot_strips->columns);
  const size_t parts = sb_divide_up(sb_lanes, isa->width);
  const size_t groups = sb_divide_up(tall, isa->dot_group);
  const size_t sums = groups * wide * parts;
  /* A tail term is put together from single floats. */
  const uint64_t tail = k % sb_lanes * 3 * (tall + wide);
  const uint64_t slots = (uint64_t)(k / sb_lanes) * turn_slots(isa, sums, (groups + wide) * parts) +
                         tail + sums * DOT_FINISH_SLOTS + TILE_SLOTS;
  return (slots + (isa->dot_group > 1 ? slots / GROUPED_DOT_LOSS : 0)) * SLOT / (tall * wide) + 1;
}

uint64_t sb_broadcast_ticks(const sb_kernels *isa, size_t rows, size_t columns, size_t k) {
  const size_t vectors = sb_divide_up(sample(columns), isa->width);
  const size_t strips = sb_divide_up(vectors, isa->broadcast_vectors);
  const size_t tall = sample(rows) / sb_divide_up(sample(rows), isa->broadcast_rows);
  const size_t sums = tall * vectors;
  const size_t loads = vectors + strips * (tall + 2);
  const uint64_t turn = sb_max(turn_slots(isa, sums, loads), strips * FMAS_IN_FLIGHT);
  const uint64_t slots = k * turn + sums * BROADCAST_FINISH_SLOTS + strips * TILE_SLOTS;
  return slots * SLOT / (tall * sample(columns)) + 1;
}

uint64_t sb_paired_ticks(const sb_kernels *isa, size_t rows, size_t columns, size_t k) {
  const size_t vectors = sb_divide_up(sample(columns), isa->width);
  const size_t strips = sb_divide_up(vectors, isa->paired_vectors);
  const size_t sums = isa->paired_rows * vectors;
  /* A narrow strip that keeps the load units full loses a little more. */
  const size_t loads = (vectors + strips * isa->paired_rows) * 6 / 5;
  /* A turn serves two terms. */
  const uint64_t chains = (uint64_t)k * sb_max(sb_max(sums, loads), strips * FMAS_IN_FLIGHT / 2);
  const uint64_t loss = k * isa->paired_vectors * isa->width * sizeof(float) <= SB_PAIRED_W_BYTES
                            ? 0
                            : chains / PAIRED_LOSS * (strips > 2 ? 3 : 1);
  const uint64_t slots = chains + loss + sums * PAIRED_FINISH_SLOTS + TILE_SLOTS;
  return slots * SLOT * sb_divide_up(sample(rows), isa->paired_rows) /
             (sample(rows) * sample(columns)) +
         1;
}

uint64_t sb_depthwise_ticks(const sb_kernels *isa, size_t channels, size_t k) {
  const uint64_t slots =
      (uint64_t)k * (isa->emulates_fma ? EMULATED_FMA_SLOTS : 1) + STENCIL_FINISH_SLOTS / 2;
  return (slots * SLOT + sb_transpose_ticks(isa, isa->width)) *
         sb_divide_up(sample(channels), isa->width) / sample(channels);
}

uint64_t sb_stencil_ticks(const sb_kernels *isa, size_t columns, size_t k) {
  /* Each term is an unaligned load, which the wider it is the more often straddles two lines. */
  const uint64_t slots =
      (uint64_t)k * (isa->emulates_fma ? EMULATED_FMA_SLOTS : 1 + isa->width / 6) +
      STENCIL_FINISH_SLOTS;
  return slots * SLOT * sb_divide_up(sample(columns), isa->width) / sample(columns);
}

uint64_t sb_op_ticks(const sb_kernels *isa, size_t op) {
  const sb_operation *record = &sb_operations[op];
  const size_t passes = record->kind == SB_ROWWISE && !record->reduces ? 3 : 1;
  return sb_copy_ticks(2 * passes) +
         (record->has_polynomial ? sb_peak_ticks(isa, FUNCTION_FMAS) : 0);
}

/* At the 32 bytes a cycle of a shared cache. */
uint64_t sb_copy_ticks(size_t floats) { return floats * SB_CYCLE / 8; }

/* A vector takes a few shuffles, and three trips to the second-level cache. */
uint64_t sb_transpose_ticks(const sb_kernels *isa, size_t floats) {
  return floats * SB_CYCLE * 5 / isa->width;
}

uint64_t sb_tables_ticks(size_t k) { return k * SB_CYCLE * 6; }

uint64_t sb_gather_ticks(size_t floats) { return floats * SB_CYCLE * 2; }
