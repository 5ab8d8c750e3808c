/* samebits: FP32 inference kernels that give the same bits everywhere.
 *
 * An output depends on its two rows of operands and its bias alone: not on CPU, thread count,
 * batch, slice, strides, packing or the caller's floating-point state. See docs/order.md.
 *
 * Sizes are size_t and strides count elements. Start every struct from zero, as designated
 * initialisers do: a zeroed option means its default, and later releases give meaning to
 * `reserved`. Any function may be called from several threads at once. */
#ifndef SAMEBITS_H
#define SAMEBITS_H

#include <stddef.h>
#include <stdint.h>

#define SAMEBITS_VERSION "0.1.0"

/* Only the shared library's own build defines this. */
#ifndef SAMEBITS_API
#define SAMEBITS_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors. A call that fails has written nothing. ---- */

typedef enum samebits_status {
  SAMEBITS_OK = 0,
  SAMEBITS_INVALID_ARGUMENT = 1,
  SAMEBITS_UNSUPPORTED = 2, /* well formed, but beyond this CPU or this release */
  SAMEBITS_OUT_OF_MEMORY = 3,
  SAMEBITS_SELF_TEST_FAILED = 4
} samebits_status;

/* Explains the status that this thread has just received, naming the argument at fault.
 * The text lasts until the thread's next failing call. */
SAMEBITS_API const char *samebits_status_message(samebits_status status);

/* ---- Contexts. NULL is the shared default context, which SAMEBITS_NUM_THREADS and
 * SAMEBITS_ISA steer. They are read once, at its first use. ---- */

typedef struct samebits_context samebits_context;

/* Must call task(job, i) once for each i < count, on any threads in any order, and return when
 * all have finished. Tasks never wait for one another. */
typedef void samebits_parallel_for(void *host, size_t count, void (*task)(void *job, size_t index),
                                   void *job);

#define SAMEBITS_MAX_THREADS 1024

typedef struct samebits_context_options {
  size_t threads;  /* the caller included; default: what affinity and the cgroup quota allow */
  const char *isa; /* a name from samebits_isa_name(), in any letter case; default: the fastest */
  samebits_parallel_for *parallel_for; /* if set, samebits starts no threads of its own */
  void *host;                          /* passed to parallel_for */
  size_t reserved[8];
} samebits_context_options;

/* `options` may be NULL. */
SAMEBITS_API samebits_status samebits_context_create(const samebits_context_options *options,
                                                     samebits_context **context);
/* No call may be running on the context. NULL is ignored. */
SAMEBITS_API void samebits_context_free(samebits_context *context);
SAMEBITS_API size_t samebits_context_threads(const samebits_context *context);
SAMEBITS_API const char *samebits_context_isa(const samebits_context *context);

/* ---- Packed weights: an immutable copy in the layout that one ISA's kernels read fastest.
 * Any thread and any context on that ISA may use them. They are not a file format. ---- */

typedef struct samebits_weights samebits_weights;

/* Writes the weights back to `w`, which holds `count` floats: dense [n, k] after
 * samebits_matmul_pack(), the convolution's own layout after samebits_conv_pack(). */
SAMEBITS_API samebits_status samebits_weights_unpack(const samebits_weights *weights, float *w,
                                                     size_t count);
/* NULL is ignored. */
SAMEBITS_API void samebits_weights_free(samebits_weights *weights);

/* ---- Matmul: out = x·Wᵀ + bias ---- */

/* Dense x [m, k], w [n, k] and out [m, n]; bias is [n] or NULL. */
SAMEBITS_API samebits_status samebits_linear(samebits_context *context, size_t m, size_t n,
                                             size_t k, const float *x, const float *w,
                                             const float *bias, float *out);

#define SAMEBITS_MAX_BATCH_RANK 4

enum { SAMEBITS_W_NK = 0, SAMEBITS_W_KN = 1 };

typedef struct samebits_matmul_desc {
  size_t m, n, k;
  const float *x;                   /* [m, k] */
  const float *w;                   /* [n, k], or [k, n]: see w_layout */
  const samebits_weights *packed_w; /* in place of w */
  const float *bias;                /* [n], or NULL */
  float *out;                       /* [m, n]; overlaps no input */

  size_t w_layout;                       /* SAMEBITS_W_NK or SAMEBITS_W_KN */
  size_t x_stride, w_stride, out_stride; /* from one row to the next; default: dense */

  /* Leading axes, outermost first. As in NumPy, x and w agree on each or one of them has 1.
   * packed_w is a single matrix, and w_batch is ignored with it. Each stride's default is dense. */
  size_t batch_rank;
  size_t x_batch[SAMEBITS_MAX_BATCH_RANK], w_batch[SAMEBITS_MAX_BATCH_RANK];
  size_t x_batch_stride[SAMEBITS_MAX_BATCH_RANK], w_batch_stride[SAMEBITS_MAX_BATCH_RANK];
  size_t out_batch_stride[SAMEBITS_MAX_BATCH_RANK];

  void *scratch;        /* any alignment; default: the context's own */
  size_t scratch_bytes; /* at least what samebits_matmul_scratch_bytes() gives */
  size_t reserved[16];
} samebits_matmul_desc;

SAMEBITS_API samebits_status samebits_matmul(samebits_context *context,
                                             const samebits_matmul_desc *desc);
/* The answer holds for this context, these sizes and strides, and this packed_w or none.
 * The other pointers may still be NULL. */
SAMEBITS_API samebits_status samebits_matmul_scratch_bytes(const samebits_context *context,
                                                           const samebits_matmul_desc *desc,
                                                           size_t *bytes);
/* Reads n, k, w, w_layout and w_stride. */
SAMEBITS_API samebits_status samebits_matmul_pack(const samebits_context *context,
                                                  const samebits_matmul_desc *desc,
                                                  samebits_weights **weights);

/* ---- Convolution (cross-correlation), channels first, dense ---- */

#define SAMEBITS_MAX_CONV_RANK 3

/* Each array holds `rank` values: (width), (height, width) or (depth, height, width). */
typedef struct samebits_conv_desc {
  size_t rank;
  size_t batch, in_channels, out_channels;
  size_t input[SAMEBITS_MAX_CONV_RANK], kernel[SAMEBITS_MAX_CONV_RANK];
  const float *x;                   /* [batch, in_channels, input...] */
  const float *w;                   /* [out_channels, in_channels / groups, kernel...] */
  const samebits_weights *packed_w; /* in place of w */
  const float *bias;                /* [out_channels], or NULL */
  float *out;                       /* [batch, out_channels, output...]; overlaps no input */

  /* Leave all three zeroed for a plain convolution (every value 1), or give all three:
   * a zero among given values is an error. */
  size_t groups, stride[SAMEBITS_MAX_CONV_RANK], dilation[SAMEBITS_MAX_CONV_RANK];
  size_t pad_before[SAMEBITS_MAX_CONV_RANK], pad_after[SAMEBITS_MAX_CONV_RANK];
  size_t output[SAMEBITS_MAX_CONV_RANK]; /* keeps the first positions; default: all that fit */

  void *scratch;        /* any alignment; default: the context's own */
  size_t scratch_bytes; /* at least what samebits_conv_scratch_bytes() gives */
  size_t reserved[16];
} samebits_conv_desc;

SAMEBITS_API samebits_status samebits_conv(samebits_context *context,
                                           const samebits_conv_desc *desc);
/* Writes `rank` sizes. Reads no pointer in desc. */
SAMEBITS_API samebits_status samebits_conv_output_shape(const samebits_conv_desc *desc,
                                                        size_t *output);
/* As samebits_matmul_scratch_bytes(). */
SAMEBITS_API samebits_status samebits_conv_scratch_bytes(const samebits_context *context,
                                                         const samebits_conv_desc *desc,
                                                         size_t *bytes);
/* Reads rank, in_channels, out_channels, groups (zero means 1), kernel and w. The result serves
 * any batch, input size, stride, dilation and padding. */
SAMEBITS_API samebits_status samebits_conv_pack(const samebits_context *context,
                                                const samebits_conv_desc *desc,
                                                samebits_weights **weights);

/* ---- This build and this machine ---- */

SAMEBITS_API const char *samebits_version(void);
/* Builds that report the same order give the same bits.
 * The default is "v1-8-fused-halving-ascending". */
SAMEBITS_API const char *samebits_order(void);
/* The ISAs that this machine can run, fastest first; NULL past the last. */
SAMEBITS_API const char *samebits_isa_name(size_t index);
/* 64-bit FNV-1a of the values' little-endian bytes, for comparing results between machines. */
SAMEBITS_API uint64_t samebits_hash(const float *values, size_t count);
/* Runs fixed products and convolutions through every kernel form on the context, and checks them
 * against hashes pinned for the order. `hash`, unless NULL, receives the hash of what was
 * computed, pass or fail. */
SAMEBITS_API samebits_status samebits_self_test(samebits_context *context, uint64_t *hash);

#ifdef __cplusplus
}
#endif

#endif
