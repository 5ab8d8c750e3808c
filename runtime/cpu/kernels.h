/* The contract between the runtime and the generated kernels, which gen/proof/ assumes too.
 *
 * An output of a product sums k terms, as docs/order.md says: in sb_lanes partial sums, called
 * chains, and then a tail. A tile is a kernel that computes a few rows by a few columns of outputs
 * in registers. A vector is one register, of `width` floats. Strides and offsets count elements.
 * A tile's `extended` is 0, or k mod sb_lanes to put the tail's terms in their lanes instead.
 *
 * Every kernel expects the default floating-point state, checks nothing and cannot fail. Unless its
 * contract says otherwise, it needs no alignment, touches only the elements named, and writes to
 * memory that no input overlaps. Results have +0 for any zero, and one pattern for any NaN. */
#ifndef SB_KERNELS_H
#define SB_KERNELS_H

#include <stdbool.h>

#include "core/context.h"
#include "cpu/integer_kernels.h"
#include "cpu/row_kernels.h"
#include "cpu/signal_kernels.h"

/* Memory for a tile to prefetch, from address `next`, `step` bytes further on each turn of its
 * loop. It must be mapped, or every turn walks the page tables. */
typedef struct {
  uintptr_t next;
  size_t step;
} sb_ahead;

/* A dot tile's vectors run along k, so the weights need no packing:
 *   out[i * out_stride + j] = (row i of x) · (row j of w) + bias[j]
 * k may be 0, and bias NULL. Where dot_group is above 1, x comes from the interleave kernel.
 * A tile of one row always reads a plain row of x, and computes out[j * out_stride] with
 * bias[j * bias_step]. Taller tiles need a bias_step of 1.
 *
 * Several calls may share a long sum, each with the next k terms. All but the last have a k that is
 * a multiple of SB_DOT_PIECE, and store their chains at `pause` instead of any output. The next
 * call takes them up from `resume`. They need sb_lanes floats for each output, and whole vectors.
 */
enum { SB_DOT_PIECE = 16 };
typedef struct {
  size_t k, extended;
  const float *x, *w, *bias, *resume;
  float *pause;
  const uint16_t *w16; /* in place of w, for the tiles of sb_half_kernels */
  float *out;
  size_t x_stride, w_stride, out_stride, bias_step;
  sb_ahead ahead;
} sb_dot_tile;
typedef void sb_dot_kernel(const sb_dot_tile *tile);

/* The dot tiles with this many columns: kernels[r - 1] computes r rows, for r up to `rows`. */
typedef struct {
  size_t columns, rows;
  sb_dot_kernel *const *kernels;
} sb_dot_strip;

/* A broadcast tile's vectors run across its columns, and it runs one chain after another. A term's
 * slot is its index in that order. With s as the slot, it sums over all terms:
 *   out[i * out_stride + v * width + j] = a[a_offsets[s] + i] * b[v * b_stride + b_offsets[s] + j]
 * and adds row_bias[i] or column_bias[v * width + j]; at most one is not NULL. The last vector of b
 * is read whole, but only `last_columns` of its outputs are stored. Before the store it adds
 * `residual`, if that is not NULL, which lies as out does; and applies the activation that is set.
 *
 * A panel is `width` rows of an operand, stored slot by slot, so that each offset is s * width.
 * A paired tile has the whole tree unrolled, which is faster for a short k. Its a is a panel.
 * A direct tile, paired or not, instead has b in panels, reads term p of row i at
 * a[i * a_stride + p], and runs the whole of k. An extended paired tile is a direct one whose
 * `extended` is never 0; the other paired ones' always is. */
typedef struct {
  size_t k, extended;
  const float *a, *b, *row_bias, *column_bias, *residual;
  bool relu, relu6;
  const uint16_t *b16; /* in place of b, for the tiles of sb_half_kernels */
  const size_t *a_offsets, *b_offsets;
  float *out;
  size_t b_stride, out_stride, last_columns;
  sb_ahead ahead;
  size_t strips;   /* paired tiles and sweeps only: how many tiles to compute, side by side */
  size_t a_stride; /* direct ones only */
  /* In place of `ahead` for a direct tile that is not paired: each chain prefetches k floats. */
  const uintptr_t *ahead_of_chain;

  /* With `saved`, the call is one sb_pass, and slots count from its first. Only the last pass of
   * the last chain writes outputs. One that pauses has `chain` and `extended` 0. Sums lie row by
   * row, in whole vectors, at `resume`, at `pause`, and sb_most_saved times at `saved`. */
  float *saved, *pause;
  const float *resume;
  size_t saved_stride, chain, a_tail, b_tail;
} sb_broadcast_tile;
typedef void sb_broadcast_kernel(const sb_broadcast_tile *tile);

/* A turn is one term of each chain. A span is some of a product's turns, at least one. The span
 * with the last turn has the tail as well. */
typedef struct {
  size_t k, first_turn, end_turn;
} sb_terms;

/* The slot of a pass's first term, and how many slots on from there the tail starts. */
typedef struct {
  size_t first, tail;
} sb_slots;

/* Some turns of one chain. A block of tiles takes one pass before the next, so that only that much
 * of each operand need be in the cache. */
typedef struct {
  size_t chain, turn, end_turn;
  size_t k;               /* the tile's */
  size_t resumes, pauses; /* 1 if the chain has earlier turns, and if it has later ones */
  sb_slots in_all;        /* for an operand that is laid out for all k terms */
  sb_slots in_span;       /* for one that is laid out as if the span were all */
} sb_pass;

/* Moves on to the span's next pass of `most` turns or fewer, if any. Start from a zeroed one. */
bool sb_next_pass(const sb_terms *span, size_t most, sb_pass *pass);

/* A stencil slides one row of weights over a plane of at least one output. Summing over p, and then
 * adding *bias, which is not NULL, and applying the activation that is set:
 *   out[(i * columns + j) * out_step] = x[i * x_stride + j * x_step + offsets[p]] * w[p]
 * It reads x in whole vectors, so up to width - 1 floats past the last that it uses.
 *
 * If `channels` is 0, a vector holds neighbouring outputs and both steps are taken as 1. Otherwise
 * each element of out, x, w and bias is a vector, of which only so many floats are stored.
 *
 * A pooling kernel applies its op to a stencil's k inputs, of which there is at least one. It reads
 * no bias or activation, and an average divides by the float w[i * columns + j]. */
typedef struct {
  size_t k, rows, columns, channels, x_stride, x_step, out_step;
  const float *x, *w, *bias;
  bool relu, relu6;
  const size_t *offsets;
  float *out;
} sb_stencil_tile;
typedef void sb_stencil_kernel(const sb_stencil_tile *tile);

/* Copies source[i * stride + j] to target[offsets[j] + i], for 1 to `width` rows. It writes `kept`
 * floats for each column: either `rows`, or `width`, which repeats the last row. */
typedef void sb_transpose_kernel(const float *source, size_t stride, size_t rows, size_t columns,
                                 float *target, const size_t *offsets, size_t kept);

/* Copies source[i * stride + j] to target[offsets[i] + j / width * panel_stride + j % width], and
 * fills each row's last vector with zeros. */
typedef void sb_spread_kernel(const float *source, size_t stride, size_t rows, size_t columns,
                              float *target, const size_t *offsets, size_t panel_stride);

/* Copies planes of rows. source_* and target_* are the strides on each axis, and the target's
 * columns are contiguous. `columns` is at least 1. */
typedef struct {
  size_t planes, rows, columns;
  const float *source;
  size_t source_plane, source_row, source_column;
  float *target;
  size_t target_plane, target_row;
} sb_copy_box;
typedef void sb_copy_kernel(const sb_copy_box *box);

/* Writes SB_RANDOM_BLOCK uniform or normal numbers: four for each counter from `counter` on. */
enum { SB_RANDOM_BLOCK = 256 };
typedef struct {
  uint64_t seed, stream, counter;
  bool normal;
} sb_random_block;
typedef void sb_random_kernel(const sb_random_block *block, float *out);

/* Lays x out for a dot tile of `tile_rows` rows, a multiple of dot_group: the first sb_lanes terms
 * of each row in turn, then the next sb_lanes of each, and so on. One call writes dot_group rows,
 * repeating the last if `rows` is fewer; `target` is where its first row starts. */
typedef void sb_interleave_kernel(const float *x, size_t stride, size_t rows, size_t k,
                                  float *target, size_t tile_rows);

/* Widens rows of 16-bit values. It keeps the sign of a zero, and a NaN stays some NaN. */
typedef void sb_widen_kernel(const uint16_t *source, size_t stride, size_t rows, size_t columns,
                             float *target, size_t target_stride);

/* `count` contiguous elements, as samebits_convert() says. */
typedef void sb_convert_kernel(const void *source, samebits_dtype from, void *target,
                               samebits_dtype to, size_t count);

/* For weights of one 16-bit type. The tiles have one row, and widen the weights as they load.
 * They are NULL where has_half_tiles() in gen/kernels/dot.py says so. */
typedef struct {
  sb_widen_kernel *widen;
  const sb_dot_strip *lone_row_strips;
  sb_broadcast_kernel *const *lone_row; /* of one vector, then lone_row_vectors; b is in panels */
} sb_half_kernels;

/* out[i * out_stride + j] = op(x[i * x_stride + j], y[i * y_stride + j]). With `y_repeats`, y's j
 * is always 0, and likewise x's. An op of one operand ignores y and both flags. out may be exactly
 * x, or y. `columns` is at least 1. A zero keeps its sign if the op's record says so. */
typedef struct {
  size_t rows, columns;
  const float *x, *y;
  float *out;
  size_t x_stride, y_stride, out_stride;
  bool x_repeats, y_repeats;
  const float *parameters; /* as many as the op reads */
} sb_map;
typedef void sb_map_kernel(const sb_map *map);

/* The same for contiguous doubles, so many times `width` of them. */
typedef void sb_float64_kernel(const void *x, const void *y, void *out, size_t vectors);
enum { SB_MOST_WIDTH = 16, SB_MOST_LANES = 16 };

/* Attention's weights for the n scores at x: a softmax that stores its divisor in `total` instead
 * of dividing. out may be x. */
typedef struct {
  size_t n;
  const float *x;
  float *out, *total;
} sb_row;
typedef void sb_row_kernel(sb_row row);

/* For each of `count` queries or keys, `columns` values to update in place. Rows of `values` are
 * `stride` apart, and those of `other`, which is only read, are other_stride apart. */
typedef struct {
  size_t count, columns;
  float *values;
  const float *other;
  size_t stride, other_stride;
} sb_query_rows;
/* Scales and caps attention's dot products and adds `other`, its biases, which may be NULL. A bias
 * of -Inf gives -Inf, whatever the product. A given_scale of 0 stands for 1 / sqrt(head_size), and
 * a soft_cap of 0 for none. The scores are intermediates, so they may hold -0 or any NaN.
 * If there are `peaks`, the columns fill whole vectors, and each raises its peak to its largest. */
typedef void sb_scores_kernel(sb_query_rows rows, float given_scale, size_t head_size,
                              float soft_cap, float *peaks);
/* n biases, with -Inf where the mask is 0. Without a bias they are 0; mask may be NULL too. */
typedef void sb_mask_kernel(const uint8_t *mask, const float *bias, size_t n, float *out);
/* Turns dense [keys, queries] scores into panels of weights, with key p at offset by_term[p]. The
 * queries fill whole vectors. `peaks` has each one's largest score, and -Inf there becomes 0. */
typedef void sb_panels_kernel(const float *scores, size_t keys, size_t queries, float *peaks,
                              const size_t *by_term, float *panels, size_t panel_stride);
/* Divides attention's weighted sums by `other`, which has each query's total weight. */
typedef void sb_outputs_kernel(sb_query_rows rows);

/* Batch normalisation of `pixels` values in each channel. In x and out, channels are `stride`
 * apart. Pixels are neighbours, unless that stride is 1: then they are pixel_stride apart, which is
 * not 0. The other operands have one value a channel; weight and bias may be NULL. out may be x. */
typedef struct {
  size_t channels, pixels, stride, pixel_stride;
  const float *x, *mean, *variance, *weight, *bias;
  float *out;
  float epsilon;
} sb_channels;
typedef void sb_channels_kernel(const sb_channels *call);

/* Replaces n logits with their masses, not yet rounded down. `top` is their row's largest. */
typedef void sb_masses_kernel(float *values, size_t n, float top, float temperature);

/* Broadcast tiles for common cases. They ignore the offset table of an operand in panels. */
enum {
  SB_TILE_BOTH_IN_PANELS, /* the largest */
  SB_TILE_A_IN_PANELS,
  SB_PASS_BOTH_IN_PANELS, /* that again, for passes alone */
  SB_PASS_B_IN_PANELS,
  SB_TILE_LONE_ROW, /* one row by lone_row_vectors */
  SB_TILE_LONE_ROW_B_IN_PANELS,
  /* Then sweeps: a lone row's, and the widest tile of each height. One runs a pass that pauses,
   * through both tables, for `strips` tiles whose sums are saved_stride apart. It prefetches each
   * weight's twin from ahead.next on. */
  SB_FIRST_SWEEP
};

enum { SB_PAIRED_TABLES, SB_PAIRED_DIRECT, SB_PAIRED_EXTENDED };

/* One ISA's kernels, and the sizes of its largest tiles. */
struct sb_kernels {
  sb_isa id;
  size_t width; /* floats in a vector */
  bool emulates_fma;
  size_t dot_group;                    /* rows of x that share a vector */
  const sb_dot_strip *dot_strips;      /* widest first; the last has one column */
  const sb_dot_strip *lone_row_strips; /* for one row of x: those, or a narrower ISA's */
  size_t broadcast_rows, broadcast_vectors;
  sb_broadcast_kernel *const *broadcast; /* [rows - 1][vectors - 1] */
  /* The same up to wide_vectors, for b in panels. Some are NULL. Tiles that are wider than the
   * others are called wide, and have direct_rows at most. */
  size_t wide_vectors;
  sb_broadcast_kernel *const *b_in_panels;
  sb_broadcast_kernel *const *special; /* by SB_TILE_* */
  size_t lone_row_vectors;
  size_t paired_rows, paired_vectors;                    /* 0 if there are no paired tiles */
  sb_broadcast_kernel *const *paired;                    /* [SB_PAIRED_*][vectors - 1] */
  size_t least_direct_rows, direct_rows, direct_vectors; /* likewise */
  sb_broadcast_kernel *const *direct; /* [rows - least_direct_rows][vectors - 1] */
  sb_stencil_kernel *stencil;
  sb_transpose_kernel *transpose;
  sb_copy_kernel *copy;
  sb_spread_kernel *spread;
  sb_random_kernel *random;
  sb_interleave_kernel *interleave;
  unsigned half_features; /* that `halves` and `convert` need, beyond the ISA's own */
  sb_half_kernels halves[SAMEBITS_FLOAT16 + 1]; /* by dtype */
  sb_convert_kernel *convert;
  const sb_quantize_kernels *quantize;
  const sb_integer_tiles *integer_tiles[2]; /* the fastest, and those that need no cpu_features */
  sb_map_kernel *const *map;                /* by op, for the elementwise ones */
  const sb_pass_kernels *passes;            /* by a step's `kernel` */
  sb_float64_kernel *const *float64;        /* by op, for those that take float64 */
  sb_mask_kernel *attention_mask;
  sb_scores_kernel *attention_scores;
  sb_panels_kernel *attention_panels;
  sb_row_kernel *attention_weights;
  sb_outputs_kernel *attention_outputs;
  sb_channels_kernel *batch_norm;
  sb_stencil_kernel *const *pooling; /* by op */
  sb_masses_kernel *sampling_masses;
  sb_blend_kernel *blend;
  const sb_grid_kernels *grid;
  sb_cell_kernel *cell;
  const sb_fourier_kernels *fourier;
};

/* A family's sb_apply_<family>(), in runtime/cpu/. sb_check_apply() has passed, and at least one
 * output has elements. */
typedef samebits_status sb_family_apply(const samebits_context *context,
                                        const samebits_apply_desc *desc);
extern sb_family_apply *const sb_families[]; /* by op */

extern const char sb_order[];
extern const size_t sb_lanes;
extern const size_t sb_most_saved; /* partial sums that wait while a chain runs */

/* Fills table[p] with term p's slot times `scale`. */
void sb_term_slots(size_t k, size_t scale, size_t *table);
/* Fills table[s] with the term in slot s times `scale`. */
void sb_slot_terms(size_t k, size_t scale, size_t *table);

/* Gathers the k terms of each of `pixels` outputs of a convolution into a row of `patches`, with +0
 * for padding. `x` is the group's first channel. */
struct sb_conv_geometry;
void sb_im2col(const struct sb_conv_geometry *conv, const float *x, size_t first_pixel,
               size_t pixels, float *patches);

#endif
