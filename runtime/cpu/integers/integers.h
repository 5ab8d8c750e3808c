/* The ops of the integers family, and what their products share. */
#ifndef SB_CPU_INTEGERS_H
#define SB_CPU_INTEGERS_H

#include "cpu/job.h"
#include "ops/integers.h"

sb_family_apply sb_requantize; /* to or from integers, with the given scales */
sb_family_apply sb_dynamic_quantize, sb_integer_matmul, sb_integer_pack;

/* ---- panels.c */

/* One matrix of a tensor of bytes. */
typedef struct {
  uint8_t *data;
  size_t rows, columns;
  ptrdiff_t row_step, column_step;
} sb_bytes;

/* The last two axes, `offset` bytes after the tensor's first element. */
sb_bytes sb_matrix_of(const samebits_tensor *tensor, ptrdiff_t offset);

static inline bool sb_is_dense(const sb_bytes *matrix) {
  return matrix->column_step == 1 &&
         (matrix->rows == 1 || matrix->row_step == (ptrdiff_t)matrix->columns);
}

/* The fastest tiles of the context's ISA that this CPU runs. */
const sb_integer_tiles *sb_usable_tiles(const samebits_context *context);

static inline size_t sb_panel_bytes(size_t k) {
  return sb_multiply(sb_divide_up(k, SB_GROUP_TERMS) + 1, SB_GROUP_BYTES);
}

/* For so many columns. */
static inline size_t sb_panels_bytes(size_t columns, size_t k) {
  return sb_multiply(sb_divide_up(columns, SB_PANEL_COLUMNS), sb_panel_bytes(k));
}

/* Tiles read each operand with a fixed signedness. Flipping a byte's top bit, with this mask, turns
 * one into the other, and moves a value and its zero point alike. */
static inline uint8_t sb_flip(size_t dtype, bool to_signed) {
  return (dtype == SAMEBITS_INT8) == to_signed ? 0 : 0x80;
}

void sb_pack_columns(const sb_integer_tiles *tiles, const sb_bytes *b, size_t dtype,
                     sb_range columns, uint8_t *panels);

/* Copies some of a packed matrix's bytes, counted in row-major order, to `buffer` or from it. */
void sb_transfer_bytes(const sb_bytes *packed, sb_range bytes, uint8_t *buffer, bool to_buffer);

#endif
