/* A tensor is a small value that views memory. Most ways of moving data only make a new view.
 *
 * Memory that a function here allocates is temporary: it lasts until the node ends, unless it
 * becomes part of an output. Write only to memory that you allocated. A function that takes the run
 * checks its arguments and may fail; one that does not relies on its caller. */
#ifndef OX_TENSOR_H
#define OX_TENSOR_H

#include "onnx/bounds.h"
#include "onnx/failure.h"

#define OX_MAX_RANK SAMEBITS_MAX_RANK
#define OX_COUNT(array) (sizeof(array) / sizeof *(array))
/* Stands for two arguments, a rank and its sizes: ox_new(run, type, OX_SHAPE(m, n)). */
#define OX_SHAPE(...) OX_COUNT(((const size_t[]){__VA_ARGS__})), ((const size_t[]){__VA_ARGS__})

typedef enum {
  OX_ABSENT = 0,
  OX_FLOAT32 = SAMEBITS_ONNX_FLOAT32,
  OX_UINT8 = SAMEBITS_ONNX_UINT8,
  OX_INT8 = SAMEBITS_ONNX_INT8,
  OX_UINT16 = SAMEBITS_ONNX_UINT16,
  OX_INT16 = SAMEBITS_ONNX_INT16,
  OX_INT32 = SAMEBITS_ONNX_INT32,
  OX_INT64 = SAMEBITS_ONNX_INT64,
  OX_BOOL = SAMEBITS_ONNX_BOOL,
  OX_FLOAT16 = SAMEBITS_ONNX_FLOAT16,
  OX_FLOAT64 = SAMEBITS_ONNX_FLOAT64,
  OX_UINT32 = SAMEBITS_ONNX_UINT32,
  OX_UINT64 = SAMEBITS_ONNX_UINT64,
  OX_BFLOAT16 = SAMEBITS_ONNX_BFLOAT16,
  OX_SEQUENCE = 31 /* not a number of ONNX's; its data is shape[0] tensors */
} ox_type;

typedef struct ox_block ox_block;

typedef struct {
  void *data;
  ox_block *block;                /* counts the references to data; NULL if it is not the run's */
  const samebits_weights *packed; /* in place of data, for weights that were packed at load */
  ox_type type;
  size_t rank;
  size_t shape[OX_MAX_RANK];
  ptrdiff_t strides[OX_MAX_RANK]; /* in elements; may be negative, and 0 repeats */
} ox_tensor;

#define OX_NONE ((ox_tensor){.type = OX_ABSENT})

static inline size_t ox_min(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t ox_max(size_t a, size_t b) { return a > b ? a : b; }
static inline int64_t ox_clamp(int64_t x, int64_t low, int64_t high) {
  return x < low ? low : x > high ? high : x;
}

/* ---- types.c ---- */

typedef struct {
  const char *name;
  unsigned bytes;         /* 0 for a type that the engine does not have */
  unsigned fraction_bits; /* 0 unless it is floating-point */
  bool is_signed;
  int dtype; /* the core's samebits_dtype, or -1 */
} ox_type_facts;

extern const ox_type_facts ox_types[];

static inline size_t ox_bytes(ox_type type) { return ox_types[type].bytes; }
static inline bool ox_is_float(ox_type type) { return ox_types[type].fraction_bits != 0; }
static inline bool ox_is_half(ox_type type) { return type == OX_FLOAT16 || type == OX_BFLOAT16; }
static inline const char *ox_name(ox_type type) { return ox_types[type].name; }
/* The bits of a floating-point type's -0 and +Inf. */
static inline uint64_t ox_sign_bit(ox_type type) { return (uint64_t)1 << (8 * ox_bytes(type) - 1); }
static inline uint64_t ox_infinity(ox_type type) {
  return ox_sign_bit(type) - ((uint64_t)1 << ox_types[type].fraction_bits);
}
static inline uint64_t ox_nan(ox_type type) { return ox_infinity(type) | ox_infinity(type) >> 1; }
/* Without <math.h>'s INFINITY, which a parent project's fast-math can undefine. */
float ox_infinite(bool negative);
/* Of any of ONNX's types, for messages. */
const char *ox_name_of_number(uint64_t number);
ox_type ox_type_of_number(ox_run *run, uint64_t number);

/* ---- views.c ---- */

size_t ox_count(ox_tensor x);
/* The product of the sizes of axes [first, end). */
size_t ox_count_axes(ox_tensor x, size_t first, size_t end);
bool ox_same_shape(ox_tensor a, ox_tensor b);
bool ox_is_dense(ox_tensor x);
/* Whether it is dense with axis 1 last, and not as it is. */
bool ox_is_channels_last(ox_tensor x);
/* For messages, as "float32 [2, 3]". */
const char *ox_describe(ox_run *run, ox_tensor x);

/* A number from the model as a size, and as an axis, which counts from the end if negative. */
size_t ox_size(ox_run *run, int64_t size);
size_t ox_axis(ox_run *run, int64_t axis, size_t rank);
/* a * b, for sizes. */
size_t ox_times(ox_run *run, size_t a, size_t b);

/* A dense view of memory that outlives it. */
ox_tensor ox_view(ox_run *run, const void *data, ox_type type, size_t rank, const size_t *shape);
/* Axis i of the result is axis order[i] of x. */
ox_tensor ox_permute(ox_tensor x, const size_t *order);
ox_tensor ox_move_axis(ox_tensor x, size_t from, size_t to);
/* Swaps the last two axes. */
ox_tensor ox_transpose(ox_tensor x);
/* Positions start, start + step and so on, which are all in range. */
ox_tensor ox_stride(ox_tensor x, size_t axis, size_t start, size_t count, ptrdiff_t step);
ox_tensor ox_narrow(ox_tensor x, size_t axis, size_t start, size_t count);
ox_tensor ox_reverse(ox_tensor x, size_t axis);
/* One position, without its axis. */
ox_tensor ox_select(ox_tensor x, size_t axis, size_t index);
ox_tensor ox_unsqueeze(ox_run *run, ox_tensor x, size_t axis);
/* A list, as one axis of a tensor of this rank. */
ox_tensor ox_along(ox_run *run, ox_tensor list, size_t axis, size_t rank);
/* Broadcasts x to this shape, and the tensors to one another's. Absent ones stay absent. */
ox_tensor ox_expand(ox_run *run, ox_tensor x, size_t rank, const size_t *shape);
void ox_broadcast(ox_run *run, ox_tensor *tensors, size_t count);
/* Copies only if no view can do it. */
ox_tensor ox_reshape(ox_run *run, ox_tensor x, size_t rank, const size_t *shape);
/* Makes axes [first, end) into one. */
ox_tensor ox_merge(ox_run *run, ox_tensor x, size_t first, size_t end);
/* The axes from the largest stride to the smallest. One that repeats keeps its place. */
void ox_memory_order(ox_tensor x, size_t *order);

/* ---- copies.c ---- */

/* Dense and not initialised. */
ox_tensor ox_new(ox_run *run, ox_type type, size_t rank, const size_t *shape);
/* Of like's shape, with its axes in the same order in memory. */
ox_tensor ox_new_like(ox_run *run, ox_type type, ox_tensor like);
/* The same, with x's type and other sizes. */
ox_tensor ox_new_grown(ox_run *run, ox_tensor x, const size_t *shape);
/* Of like's type and shape. */
ox_tensor ox_new_image(ox_run *run, ox_tensor like, bool channels_last);
ox_tensor ox_zeros(ox_run *run, ox_type type, size_t rank, const size_t *shape);
/* Of rank 0. */
ox_tensor ox_real_tensor(ox_run *run, float value);
ox_tensor ox_int_tensor(ox_run *run, int64_t value);
/* Zeroed temporary memory. */
void *ox_temporary(ox_run *run, size_t count, size_t bytes_each);
/* `from` has the same type, and is broadcast. */
void ox_copy(ox_run *run, ox_tensor to, ox_tensor from);
/* A dense copy that may be written, and x itself if it is dense already. */
ox_tensor ox_clone(ox_run *run, ox_tensor x);
ox_tensor ox_dense(ox_run *run, ox_tensor x);
ox_tensor ox_concat(ox_run *run, const ox_tensor *parts, size_t count, size_t axis);

/* ---- casts.c ---- */

/* x itself if it has the type, or is absent. */
ox_tensor ox_cast(ox_run *run, ox_tensor x, ox_type type);
/* x itself, except that a bool of any byte but 0 becomes 1. */
ox_tensor ox_from_outside(ox_run *run, ox_tensor x);

/* ---- walk.c: for (ox_walk w = ox_walk_of(2, (ox_tensor[]){y, x}, OX_ROW); ox_next_row(&w);) */

#define OX_WALK_TENSORS 4
#define OX_ROW 256 /* a row of 64-bit values that suits the stack */

/* Visits tensors of one shape together, a row at a time, in the first one's order in memory. */
typedef struct {
  size_t count; /* this row's elements */
  char *at[OX_WALK_TENSORS];
  ptrdiff_t step[OX_WALK_TENSORS]; /* in bytes */

  size_t tensors, longest, rank, left;
  ox_type types[OX_WALK_TENSORS];
  struct {
    size_t size, index;
    ptrdiff_t step[OX_WALK_TENSORS];
  } axes[OX_MAX_RANK]; /* innermost first */
} ox_walk;

ox_walk ox_walk_of(size_t count, const ox_tensor *tensors, size_t longest_row);
bool ox_next_row(ox_walk *walk);
/* Calls `work` on matching parts of tensors of one shape, on several threads if they are large. */
void ox_share(ox_run *run, size_t count, const ox_tensor *tensors,
              void (*work)(const ox_tensor *parts));
/* One tensor's row, as integers that are widened or wrapped. A float is its bits. */
void ox_load_row(const ox_walk *walk, size_t tensor, int64_t *values);
void ox_store_row(const ox_walk *walk, size_t tensor, const int64_t *values);

#endif
