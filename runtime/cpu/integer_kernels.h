/* The part of kernels.h that serves 8-bit integers. */
#ifndef SB_INTEGER_KERNELS_H
#define SB_INTEGER_KERNELS_H

#include <stdbool.h>

#include "samebits.h"

/* ---- Quantisation */

enum { SB_QUANTIZED_BLOCK = 512 };

/* For n values, from 1 to SB_QUANTIZED_BLOCK. An array that repeats has one element for them all.
 */
typedef struct {
  size_t n;
  const float *scales, *zero_points;
  bool scale_repeats, zero_point_repeats;
} sb_quantization;

/* The bits of the lowest and the highest of some floats and 0. A NaN lies beyond the infinity of
 * its sign. As a range widens, neither number falls. */
typedef struct {
  uint32_t low, high;
} sb_float_range;
#define SB_RANGE_OF_ZERO ((sb_float_range){0x80000000U, 0})

typedef struct {
  /* From int8, uint8, int32 or float32. */
  void (*widen)(const void *source, samebits_dtype dtype, size_t n, float *target);
  void (*quantize)(sb_quantization with, const float *x, samebits_dtype dtype, uint8_t *out);
  void (*dequantize)(sb_quantization with, const float *x, float *out); /* out may be x */
  void (*extend_range)(const float *x, size_t n, sb_float_range *range);
  void (*cover_range)(sb_float_range range, float *scale, float *zero_point);
} sb_quantize_kernels;

/* ---- Products. They wrap around at 32 bits, so the order of a sum does not matter.
 *
 * A panel holds 16 columns of b as signed bytes. Each group in it has four terms of each column in
 * turn, and zeros stand for missing terms and columns. After the last group come the columns' sums.
 * SAMEBITS_INTEGER_PACK hands panels to the caller, so they are the same on every ISA. */
enum { SB_PANEL_COLUMNS = 16, SB_GROUP_TERMS = 4, SB_GROUP_BYTES = 64 };

/* out[i * out_stride + j] = (row i of a + a_shifts[i]) · (column j of b + b_shifts[j])
 * Rows are a_stride bytes apart, and panels b_stride. b_shifts may be NULL for zeros. If not, it
 * needs row_sums, the sum of each shifted row. */
typedef struct {
  size_t groups;
  const uint8_t *a, *b;
  const uint32_t *a_shifts, *b_shifts, *row_sums;
  int32_t *out;
  size_t a_stride, b_stride, out_stride;
} sb_integer_tile;
typedef void sb_integer_kernel(const sb_integer_tile *tile);

typedef struct {
  unsigned cpu_features; /* beyond the ISA's own */
  bool signed_a;
  size_t rows, columns;                   /* of the largest tile */
  sb_integer_kernel *const (*kernels)[2]; /* [rows - 1], of one panel and then of `columns` */
  uint32_t (*sum_row)(const uint8_t *row, size_t bytes); /* a multiple of SB_GROUP_BYTES */
  void (*sum_columns)(uint8_t *panel, size_t groups);    /* completes the panel */
} sb_integer_tiles;

#endif
