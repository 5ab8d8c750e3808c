/* Lays the columns of b out in the panels of cpu/integer_kernels.h. */
#include <string.h>

#include "cpu/costs.h"
#include "cpu/integers/integers.h"
#include "cpu/kernel_support.h"
#include "cpu/walk.h"
#include "platform/cpu_features.h"

sb_bytes sb_matrix_of(const samebits_tensor *tensor, ptrdiff_t offset) {
  const size_t *shape = tensor->shape + tensor->rank - 2;
  const ptrdiff_t *strides = tensor->strides + tensor->rank - 2;
  if (shape[0] == 0 || shape[1] == 0) {
    static uint8_t stand_in; /* for data that may be NULL */
    return (sb_bytes){&stand_in, shape[0], shape[1], 0, 0};
  }
  return (sb_bytes){(uint8_t *)tensor->data + offset, shape[0], shape[1],
                    shape[0] > 1 ? strides[0] : 0, shape[1] > 1 ? strides[1] : 0};
}

const sb_integer_tiles *sb_usable_tiles(const samebits_context *context) {
  const sb_integer_tiles *const *tiles = context->kernels->integer_tiles;
  return tiles[0]->cpu_features & ~sb_this_cpu()->features ? tiles[1] : tiles[0];
}

/* With constant sizes and steps, the compiler makes shuffles or whole words of this. */
static inline void pack_group(const uint8_t *restrict b, ptrdiff_t row_step, ptrdiff_t column_step,
                              size_t rows, size_t columns, uint8_t flip, uint8_t *restrict group) {
  for (ptrdiff_t j = 0; j < (ptrdiff_t)columns; j++) {
    for (ptrdiff_t p = 0; p < (ptrdiff_t)rows; p++) {
      group[j * SB_GROUP_TERMS + p] = b[p * row_step + j * column_step] ^ flip;
    }
  }
}

static void pack_any_group(const sb_bytes *b, size_t row, sb_range columns, uint8_t flip,
                           uint8_t *group) {
  const uint8_t *first =
      b->data + (ptrdiff_t)row * b->row_step + (ptrdiff_t)columns.first * b->column_step;
  const size_t rows = sb_min(SB_GROUP_TERMS, b->rows - row);
  const bool whole = rows == SB_GROUP_TERMS && columns.count == SB_PANEL_COLUMNS;
  if (whole && b->column_step == 1) {
    pack_group(first, b->row_step, 1, SB_GROUP_TERMS, SB_PANEL_COLUMNS, flip, group);
  } else if (whole && b->row_step == 1) {
    pack_group(first, 1, b->column_step, SB_GROUP_TERMS, SB_PANEL_COLUMNS, flip, group);
  } else {
    memset(group, 0, SB_GROUP_BYTES);
    pack_group(first, b->row_step, b->column_step, rows, columns.count, flip, group);
  }
}

/* Hardware does not foresee short pieces of rows that lie far apart. */
static void fetch_group(const sb_bytes *b, size_t first_row, sb_range columns) {
  for (size_t row = first_row; row < sb_min(first_row + SB_GROUP_TERMS, b->rows); row++) {
    const uintptr_t first = (uintptr_t)(b->data + (ptrdiff_t)row * b->row_step + columns.first);
    for (uintptr_t at = first - first % SB_CACHE_LINE; at < first + columns.count;
         at += SB_CACHE_LINE) {
      sb_prefetch(at);
    }
  }
}

void sb_pack_columns(const sb_integer_tiles *tiles, const sb_bytes *b, size_t dtype,
                     sb_range columns, uint8_t *panels) {
  const size_t groups = sb_divide_up(b->rows, SB_GROUP_TERMS), stride = sb_panel_bytes(b->rows);
  const size_t count = sb_divide_up(columns.count, SB_PANEL_COLUMNS);
  /* Whichever way b lies, this uses up each of its cache lines soon. */
  const size_t run = b->column_step == 1 ? 1 : groups;
  for (size_t start = 0; start < groups; start += run) {
    if (b->column_step == 1) {
      fetch_group(b, (start + SB_GROUPS_AHEAD) * SB_GROUP_TERMS, columns);
    }
    for (size_t panel = 0; panel < count; panel++) {
      const size_t done = panel * SB_PANEL_COLUMNS;
      const sb_range own = {columns.first + done, sb_min(SB_PANEL_COLUMNS, columns.count - done)};
      for (size_t group = start; group < start + run; group++) {
        pack_any_group(b, group * SB_GROUP_TERMS, own, sb_flip(dtype, true),
                       panels + panel * stride + group * SB_GROUP_BYTES);
      }
    }
  }
  for (size_t panel = 0; panel < count; panel++) {
    tiles->sum_columns(panels + panel * stride, groups);
  }
}

void sb_transfer_bytes(const sb_bytes *packed, sb_range bytes, uint8_t *buffer, bool to_buffer) {
  for (size_t done = 0, n = 0; done < bytes.count; done += n) {
    const size_t row = (bytes.first + done) / packed->columns;
    const size_t column = (bytes.first + done) % packed->columns;
    const ptrdiff_t step = packed->column_step;
    uint8_t *own = packed->data + (ptrdiff_t)row * packed->row_step + (ptrdiff_t)column * step;
    n = sb_min(bytes.count - done, packed->columns - column);
    if (to_buffer) {
      sb_copy_elements(buffer + done, 1, own, step, n, 1);
    } else {
      sb_copy_elements(own, step, buffer + done, 1, n, 1);
    }
  }
}

/* ---- The op */

typedef struct {
  const sb_integer_tiles *tiles;
  const samebits_tensor *b, *out;
  size_t block_columns;
} plan;

static void pack_matrix(const plan *self, sb_bytes b, sb_bytes out, uint8_t *scratch) {
  sb_range bytes = {0, 0};
  for (size_t first = 0; first < b.columns; first += self->block_columns) {
    const sb_range columns = {first, sb_min(self->block_columns, b.columns - first)};
    sb_pack_columns(self->tiles, &b, self->b->dtype, columns, scratch);
    bytes.count = sb_panels_bytes(columns.count, b.rows);
    sb_transfer_bytes(&out, bytes, scratch, false);
    bytes.first += bytes.count;
  }
  memset(scratch, 0, SB_GROUP_BYTES);
  for (size_t at = bytes.first; at < out.rows * out.columns; at += SB_GROUP_BYTES) {
    const sb_range unused = {at, sb_min(SB_GROUP_BYTES, out.rows * out.columns - at)};
    sb_transfer_bytes(&out, unused, scratch, false);
  }
}

/* Each element of the patch is the start of a matrix. */
static void pack_matrices(const void *argument, const sb_patch *patch) {
  const plan *self = argument;
  for (ptrdiff_t i = 0; i < (ptrdiff_t)patch->rows; i++) {
    for (ptrdiff_t j = 0; j < (ptrdiff_t)patch->columns; j++) {
      ptrdiff_t offsets[2] = {0, 0};
      for (size_t t = 0; t < 2 && patch->data[t]; t++) {
        offsets[t] = patch->data[t] - (char *)(t ? self->b : self->out)->data +
                     i * patch->row_steps[t] + j * patch->steps[t];
      }
      pack_matrix(self, sb_matrix_of(self->b, offsets[1]), sb_matrix_of(self->out, offsets[0]),
                  (uint8_t *)patch->scratch);
    }
  }
}

samebits_status sb_integer_pack(const samebits_context *context, const samebits_apply_desc *desc) {
  samebits_tensor b = *desc->inputs[0], out = *desc->outputs[0];
  const sb_bytes matrix = sb_matrix_of(&b, 0);
  const plan self = {sb_usable_tiles(context), desc->inputs[0], desc->outputs[0],
                     sb_min(matrix.columns, SB_PACKED_COLUMNS)};
  b.data = matrix.rows ? b.data : NULL;
  b.rank = out.rank -= 2;
  const size_t bytes = sb_panels_bytes(self.block_columns, matrix.rows);
  return sb_run_walk(context, &(sb_walk){.tensors = {&out, &b},
                                         .count = 2,
                                         .ticks = sb_copy_ticks(matrix.rows * matrix.columns),
                                         .unit = 1,
                                         .scratch_bytes = bytes,
                                         .visit = pack_matrices,
                                         .plan = &self});
}
