/* Each operation's validation and shape, for any device. Both C11 and C++ can include this.
 *
 * sb_describe_X() checks a descriptor's sizes and options, and fills in a shape, where no default
 * is left to apply. It reads no tensor, so it also serves queries that are made without any.
 * sb_check_X_memory() then checks the pointers: none is NULL or misaligned, and nothing that is
 * written overlaps anything else. It compares addresses only, so they may be a device's.
 *
 * Strides count elements. A span counts those from an operand's first to its last. */
#ifndef SB_SHAPES_H
#define SB_SHAPES_H

#include <stdbool.h>

#include "ops/dtypes.h"

/* In lower case. `dtype` may be any number. */
const char *sb_dtype_name(size_t dtype);

samebits_status sb_check_dtype(const char *name, size_t dtype);

/* An operand that has elements is neither NULL nor misaligned. */
samebits_status sb_check_elements(const char *name, const void *data, size_t count,
                                  samebits_dtype dtype);

/* ---- Conversion */

/* This checks the pointers too, which are part of a tensor. */
samebits_status sb_check_convert(const samebits_convert_desc *desc);

/* ---- What matmul and convolution share */

/* The first member of any device's packed weights: `groups` matrices of `rows` by k. */
struct samebits_weights {
  const char *target; /* names the ISA or device that can read them */
  size_t groups, rows, k;
  samebits_dtype dtype;
  size_t transposed_taps; /* those of a transposed convolution's kernel, or 0 */
};

/* Passes if `packed` is NULL, or is given without w and is what the call needs. Targets are
 * compared by address. */
samebits_status sb_check_packed(const samebits_weights *packed, const float *w, const char *target,
                                size_t groups, size_t rows, size_t k, size_t transposed_taps);

samebits_status sb_check_activation(size_t activation);

/* ---- Matmul */

/* An axis along which x, w and out move by these strides. A broadcast operand's is 0. */
typedef struct {
  size_t size, x, w, out;
} sb_matmul_axis;

typedef struct {
  size_t n, k;
  sb_matmul_axis rows;  /* m of them, or more where a batch shares its weights */
  size_t w_row, w_term; /* strides between the weights of two outputs, and of two terms */
  size_t batch_rank;
  sb_matmul_axis batch[SAMEBITS_MAX_BATCH_RANK]; /* innermost first */
  size_t x_span, w_span, out_span;               /* w's is 0 if the weights are packed */
  samebits_dtype w_dtype;                        /* that of packed weights too */
  bool zero_extended;
} sb_matmul_shape;

/* `target` is what any packed weights must have been packed for. */
samebits_status sb_describe_matmul(const samebits_matmul_desc *desc, const char *target,
                                   sb_matmul_shape *shape);
samebits_status sb_check_matmul_memory(const samebits_matmul_desc *desc,
                                       const sb_matmul_shape *shape);

/* For packing. Checks w or w_data, and fills only n, k, w_row, w_term, w_span and w_dtype. */
samebits_status sb_describe_matmul_weights(const samebits_matmul_desc *desc,
                                           sb_matmul_shape *shape);

/* ---- Convolution and pooling */

enum { SB_DEPTH, SB_HEIGHT, SB_WIDTH, SB_AXES };

typedef struct {
  size_t input, kernel, stride, dilation, pad, output; /* `pad` comes before the input */
} sb_axis;

/* Floats from one channel of an image to the next, and from one pixel. Where the layouts are the
 * same, because there is one channel or one pixel, they are those of channels first. */
typedef struct {
  size_t channel, pixel;
} sb_image_strides;

typedef struct sb_conv_geometry {
  size_t batch, groups, group_inputs, group_outputs;
  sb_axis axes[SB_AXES]; /* a lower rank has leading axes of size 1 */
  size_t taps, k;        /* positions in the kernel; and terms, which is taps * group_inputs */
  size_t input_plane, output_plane; /* floats in one channel */
  size_t x_floats, w_floats, out_floats;
  sb_image_strides x, out;
  bool transposed; /* then each axis's `pad` is cropped from the start of the output */
} sb_conv_geometry;

/* The input that a tap reads for an output. Padding, on either side, gives axis->input or more. */
static inline size_t sb_input_position(const sb_axis *axis, size_t output, size_t tap) {
  return output * axis->stride + tap * axis->dilation - axis->pad;
}

/* Whether each output reads just the input pixel in its own place. */
bool sb_is_pointwise(const sb_conv_geometry *conv);

samebits_status sb_describe_conv(const samebits_conv_desc *desc, const char *target,
                                 sb_conv_geometry *conv);
samebits_status sb_check_conv_memory(const samebits_conv_desc *desc, const sb_conv_geometry *conv);

/* For packing. Checks w, and fills only what describes it. */
samebits_status sb_describe_conv_weights(const samebits_conv_desc *desc, sb_conv_geometry *conv);

/* sb_describe_conv() without the checks of packed_w and activation. */
samebits_status sb_conv_whole_geometry(const samebits_conv_desc *desc, sb_conv_geometry *conv);

samebits_status sb_conv_output_sizes(const sb_conv_geometry *conv, size_t rank, size_t *output);

typedef struct {
  sb_conv_geometry windows; /* those of a depthwise convolution */
  /* On each axis, the positions in the padded input that an average's divisor counts. */
  size_t first_counted[SB_AXES], counted[SB_AXES];
} sb_pooling_shape;

samebits_status sb_describe_pooling(const samebits_pooling_desc *desc, sb_pooling_shape *shape);
samebits_status sb_check_pooling_memory(const samebits_pooling_desc *desc,
                                        const sb_pooling_shape *shape);

/* ---- Elementwise ops, ops along rows, and batch normalisation */

typedef struct {
  size_t rows, columns; /* rows that follow one another in every operand count as one long row */
  size_t x_stride, y_stride, out_stride;
  bool has_y;
  bool y_repeats; /* y has one value for each row */
} sb_elementwise_shape;

samebits_status sb_describe_elementwise(const samebits_elementwise_desc *desc,
                                        sb_elementwise_shape *shape);
samebits_status sb_check_elementwise_memory(const samebits_elementwise_desc *desc,
                                            const sb_elementwise_shape *shape);

typedef struct {
  size_t rows, columns, results; /* `results` for each row: 1, or `columns` */
  size_t x_stride, out_stride;
} sb_rowwise_shape;

samebits_status sb_describe_rowwise(const samebits_rowwise_desc *desc, sb_rowwise_shape *shape);
samebits_status sb_check_rowwise_memory(const samebits_rowwise_desc *desc,
                                        const sb_rowwise_shape *shape);

/* Its descriptor has no defaults, so its shape is just the number of floats in x. */
samebits_status sb_describe_batch_norm(const samebits_batch_norm_desc *desc, size_t *floats);
samebits_status sb_check_batch_norm_memory(const samebits_batch_norm_desc *desc, size_t floats);

/* ---- Attention */

typedef struct {
  size_t batch, head, position; /* strides; 0 along an axis that broadcasts */
  size_t span;                  /* 0 for a mask or bias that is not given */
} sb_heads_layout;

static inline size_t sb_heads_offset(const sb_heads_layout *layout, size_t batch, size_t head,
                                     size_t position) {
  return batch * layout->batch + head * layout->head + position * layout->position;
}

typedef struct {
  size_t kv_heads, value_size;
  size_t queries_end; /* the position after the last query's */
  sb_heads_layout q, k, v, out, mask, bias;
} sb_attention_shape;

samebits_status sb_describe_attention(const samebits_attention_desc *desc,
                                      sb_attention_shape *shape);
samebits_status sb_check_attention_memory(const samebits_attention_desc *desc,
                                          const sb_attention_shape *shape);

#endif
